#include "core/cli/search.h"

#include "core/cli/terminal.h"
#include "core/explain/hunt.h"
#include "core/explain/place.h"
#include "core/expr/type.h"

#include <inttypes.h>

static const char *interned_place(const struct case_spec *spec, const struct find *find)
{
    g_autofree char *text = place_text(spec->expression, find->point.inputs);
    return g_intern_string(text);
}

static const char *figure_text(double figure, char text[VALUE_TEXT_SIZE])
{
    return value_text(TYPE_F64, bits_of_double(figure), text);
}

/* A share of outliers says nothing of one point that was hunted for. */
static bool fails_by_search(const struct row_result *row, const struct haul *haul)
{
    bool allows_outliers = row->tolerance.kind == TOLERANCE_BOUNDS && row->tolerance.outliers > 0;
    return haul->over.is_found && !allows_outliers &&
           (row->status == ROW_PASS || row->status == ROW_UNRESOLVED);
}

static void take_haul(const struct case_spec *spec, const struct haul *haul, struct row_result *row)
{
    char figure[VALUE_TEXT_SIZE];
    GString *note = g_string_new(NULL);
    g_string_printf(note, "lower bound, from a search of %" PRIu64 " points", haul->points);
    g_autofree char *sampled_at =
        row->worst_point == NO_POINT ? NULL : domain_point_text(&spec->domain, row->worst_point);
    row->searched_worst_at = g_intern_string(sampled_at ? sampled_at : "");

    bool has_mismatch = row->counts[COUNT_MISMATCH] > 0;
    if (haul->worst.is_found && !(haul->max_ulp <= row->max_ulp)) {
        if (!isnan(row->max_ulp))
            g_string_append_printf(note, "; the domain's own gave %s",
                                   figure_text(row->max_ulp, figure));
        row->max_ulp = haul->max_ulp;
        if (has_mismatch || haul->mismatch.is_found)
            g_string_append_printf(note, "; max_ulp is at %s", interned_place(spec, &haul->worst));
        else
            row->searched_worst_at = interned_place(spec, &haul->worst);
    }
    if (haul->worst.is_found) {
        row->max_abs = fmax(row->max_abs, haul->max_abs);
        row->max_rel = fmax(row->max_rel, haul->max_rel);
    }
    if (haul->mismatch.is_found && !has_mismatch) {
        row->searched_worst_at = interned_place(spec, &haul->mismatch);
        row->searched_mismatch = true;
        g_string_append(note, "; it found a mismatch");
    }
    if (fails_by_search(row, haul)) {
        row->status = ROW_FAIL;
        row->searched_over_at = interned_place(spec, &haul->over);
        g_string_append(note, "; it found a point over the tolerance");
    }
    if (row->note)
        g_string_append_printf(note, "; %s", row->note);
    g_free(row->note);
    row->note = g_string_free(note, false);
}

static size_t baseline_of(const struct lineup *lineup, const struct suite_case *entry)
{
    return entry->spec->baseline == BASELINE_TARGET ? lineup_find(lineup, &entry->baseline) : 0;
}

static bool can_search(const struct lineup *lineup, const struct suite_case *entry)
{
    bool needs_replay = entry->spec->baseline == BASELINE_TARGET &&
                        lineup->targets[baseline_of(lineup, entry)].feed;
    return domain_is_sample(&entry->spec->domain) && !needs_replay;
}

static void search_case(struct hunt_plan plan, struct case_summary *summary)
{
    size_t output_count = plan.spec->expression->output_count;
    g_autofree struct tolerance *tolerances = g_new(struct tolerance, summary->row_count);
    for (size_t row = 0; row < summary->row_count; row++)
        tolerances[row % plan.shown_count * output_count + row / plan.shown_count] =
            summary->rows[row].tolerance;
    plan.tolerances = tolerances;
    plan.rows = summary->rows;

    g_autofree struct haul *hauls = g_new(struct haul, summary->row_count);
    struct error err;
    if (hunt_case(&plan, hauls, &err) != STATUS_OK) {
        error_set(&err, STATUS_FAILED, "the search of case \"%s\" ended early on %s",
                  plan.spec->name, err.message);
        terminal_warn(err.message);
    }
    for (size_t row = 0; row < summary->row_count; row++)
        if (hauls[row].points > 0)
            take_haul(plan.spec, &hauls[row], &summary->rows[row]);
}

void search_suite(const struct options *options, const struct lineup *lineup,
                  const struct suite *suite, struct report *report)
{
    size_t left = 0;
    for (size_t i = 0; i < suite->cases->len; i++)
        left += can_search(lineup, suite_case(suite, i));
    g_autofree char *message = g_strdup_printf("searching %zu case%s for %g s", left, plural(left),
                                               options->search_seconds);
    if (left == 0)
        terminal_warn("--search has nothing to do: no domain leaves out a point within its bounds, "
                      "or its axes are zipped, or its baseline is a replay");
    else if (!options->quiet)
        terminal_say(message);

    gint64 began_microseconds = g_get_monotonic_time();
    for (size_t i = 0; i < suite->cases->len; i++) {
        const struct suite_case *entry = suite_case(suite, i);
        if (!can_search(lineup, entry))
            continue;
        double spent = (double)(g_get_monotonic_time() - began_microseconds) / G_USEC_PER_SEC;
        search_case(
            (struct hunt_plan){
                .spec = entry->spec,
                .targets = lineup->targets,
                .shown_count = lineup->shown_count,
                .baseline_target = baseline_of(lineup, entry),
                .promisers = lineup->promisers,
                .threads = (unsigned)options->threads,
                .seconds = fmax(options->search_seconds - spent, 0) / (double)left--,
            },
            &report->cases[i]);
    }
}
