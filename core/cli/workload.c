#include "core/cli/workload.h"

#include "core/store/share.h"
#include "core/store/stored_case.h"

static struct setup describe_setup(const struct lineup *lineup, const struct options *options)
{
    GString *checksums = g_string_new(NULL);
    for (size_t i = 0; i < lineup->count; i++)
        if (lineup->recordings[i])
            put_number(checksums, recording_checksum(lineup->recordings[i]));
    const char *preloaded = g_getenv("LD_PRELOAD");
    return (struct setup){
        .release = ULPSCOPE_VERSION,
        .preloaded = preloaded ? preloaded : "",
        .judge = judge_place_names[options->judge_place],
        .recordings = stamp_of(checksums),
        .table_points = options->table_points,
        .wants_pictures = !options->no_images,
        .targets = lineup->descriptions,
        .promisers = lineup->promisers,
        .target_count = lineup->count,
        .shown_count = lineup->shown_count,
    };
}

static enum status plan_case(struct tally_plan *plan, const struct suite_case *entry,
                             const struct lineup *lineup, struct error *err)
{
    size_t output_count = entry->spec->expression->output_count;
    struct tolerance *tolerances = g_new0(struct tolerance, lineup->shown_count * output_count);
    plan->spec = entry->spec;
    plan->tolerances = tolerances;
    enum status status = tally_plan_check(plan, err);
    for (size_t t = 0; t < lineup->shown_count && status == STATUS_OK; t++)
        status =
            suite_tolerances(entry, &lineup->targets[t].target, lineup->targets[t].name,
                             lineup->descriptions[t].device, tolerances + t * output_count, err);
    return status;
}

static void take_shares(struct workload *workload, const struct suite *suite,
                        const struct lineup *lineup)
{
    size_t count = workload->case_count;
    workload->points = g_new(GArray *, count);
    share_cases(workload->specs, count, workload->header.shard, workload->header.shard_count,
                workload->points);
    workload->shares = g_new(struct run_case, count);
    workload->case_of_share = g_new(size_t, count);
    for (size_t i = 0; i < count; i++) {
        if (workload->points[i]->len == 0)
            continue;
        const struct suite_case *entry = suite_case(suite, i);
        struct run_case *share = &workload->shares[workload->share_count];
        *share = (struct run_case){.spec = entry->spec, .points = workload->points[i]};
        if (entry->spec->baseline == BASELINE_TARGET)
            share->baseline_target = lineup_find(lineup, &entry->baseline);
        workload->case_of_share[workload->share_count++] = i;
        workload->point_count += (double)spans_count(share->points);
    }
}

static uint64_t stamp_cases(const struct workload *workload)
{
    GString *stamps = g_string_new(NULL);
    for (size_t i = 0; i < workload->case_count; i++)
        put_number(stamps, tally_plan_stamp(&workload->plans[i]));
    return stamp_of(stamps);
}

enum status workload_plan(struct workload *workload, const struct suite *suite,
                          const struct lineup *lineup, const struct options *options,
                          GDateTime *started, struct error *err)
{
    size_t count = suite->cases->len;
    *workload = (struct workload){
        .specs = g_new(const struct case_spec *, count),
        .plans = g_new0(struct tally_plan, count),
        .case_count = count,
    };
    workload->header = (struct tally_header){
        .setup = describe_setup(lineup, options),
        .case_count = count,
        .shard = MAX(options->shard.number, 1),
        .shard_count = MAX(options->shard.count, 1),
        .started_microseconds =
            g_date_time_to_unix(started) * G_USEC_PER_SEC + g_date_time_get_microsecond(started),
        .host = g_get_host_name(),
        .command = (char **)options->command_line,
    };
    for (size_t i = 0; i < count; i++) {
        workload->specs[i] = suite_case(suite, i)->spec;
        workload->plans[i] = setup_plan(&workload->header.setup);
        enum status status = plan_case(&workload->plans[i], suite_case(suite, i), lineup, err);
        if (status != STATUS_OK)
            return status;
    }
    take_shares(workload, suite, lineup);
    if (options->shard.count > 0)
        workload->header.stamp = stamp_cases(workload);
    return STATUS_OK;
}

void workload_clear(struct workload *workload)
{
    for (size_t i = 0; i < workload->case_count; i++)
        g_free((void *)workload->plans[i].tolerances);
    for (size_t i = 0; workload->points && i < workload->case_count; i++)
        g_array_unref(workload->points[i]);
    g_free(workload->points);
    g_free(workload->specs);
    g_free(workload->plans);
    g_free(workload->shares);
    g_free(workload->case_of_share);
}
