/* A comparison in words and tables. */
#include "core/fleet/subject.h"

static void add_caveat(GString *text, size_t rows, const char *caveat)
{
    if (rows > 0)
        g_string_append_printf(text, "\nIn %zu row%s, %s.", rows, rows == 1 ? "" : "s", caveat);
}

char *comparison_verdict(const struct comparison *comparison, size_t unread_results)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%zu result%s, %u row%s: ", comparison->outcome_count,
                    comparison->outcome_count == 1 ? "" : "s", comparison->subjects->len,
                    comparison->subjects->len == 1 ? "" : "s");
    if (comparison->rows_compared == 0)
        g_string_append(text, "nothing was compared, since no two ran one case on one target.");
    else if (comparison->rows_differing == 0)
        g_string_append(text, "no difference found.");
    else if (comparison->odd_count == 0)
        g_string_append_printf(text, "nodes differ in %zu, and none is the odd one out.",
                               comparison->rows_differing);
    else
        g_string_append_printf(text, "nodes differ in %zu, and %zu %s out.",
                               comparison->rows_differing, comparison->odd_count,
                               comparison->odd_count == 1 ? "is the odd one" : "are odd ones");
    if (comparison->rows_compared > 0)
        add_caveat(text, comparison->subjects->len - comparison->rows_compared,
                   "no two nodes ran the same, so nothing was compared");
    g_autofree char *failing =
        g_strdup_printf("the status is fail, unresolved or error, on %zu of %u nodes",
                        comparison->failing_count, comparison->nodes->len);
    add_caveat(text, comparison->rows_failing, failing);
    add_caveat(text, comparison->rows_broken,
               "some node has an error, and so no result to compare");
    add_caveat(text, comparison->rows_undecided,
               "nodes with the same device and driver disagree, and have no majority");
    add_caveat(text, comparison->rows_redefined,
               "the expression or the inputs vary; only nodes with the same were compared");
    add_caveat(text, comparison->rows_incomplete, "some nodes did not run the case");
    if (unread_results > 0)
        g_string_append_printf(text, "\n%zu more could not be read.", unread_results);
    return g_string_free(text, false);
}

char *fleet_node_suspect(const struct fleet_node *node)
{
    const char *const traits[][3] = {
        {"LD_PRELOAD", node->outcome->preloaded, node->usual->outcome->preloaded},
        {"compiler", node->target->compiler, node->usual->target->compiler},
        {"flags", node->target->flags, node->usual->target->flags},
    };
    if (!*node->odd_row->digest)
        return g_strdup(node->odd_row->status);
    for (size_t i = 0; i < G_N_ELEMENTS(traits); i++)
        if (!g_str_equal(traits[i][1], traits[i][2]))
            return g_strdup_printf("%s: %s", traits[i][0], *traits[i][1] ? traits[i][1] : "none");
    return g_strdup("");
}

static void add_nodes(struct findings *findings, const struct comparison *comparison)
{
    findings_begin_table(
        findings, "Nodes", "nodes.csv",
        "result,host,target,device,driver,#cases_differing,odd_one_out,#rows_failing");
    for (unsigned i = 0; i < comparison->nodes->len; i++) {
        const struct fleet_node *node = comparison->nodes->pdata[i];
        g_autofree char *differing = g_strdup_printf("%zu", node->cases_differing);
        g_autofree char *failing = g_strdup_printf("%zu", node->rows_failing);
        const char *const cells[] = {
            node->outcome->folder,        node->target->host,
            node->target->name,           node->target->device,
            node->target->driver,         differing,
            node->odd_row ? "yes" : "no", failing,
        };
        enum row_tone tone =
            node->cases_differing + node->rows_failing > 0 ? TONE_NOTABLE : TONE_PLAIN;
        findings_add_row(findings, node->odd_row ? TONE_BAD : tone, cells);
    }
}

static void add_distinct(GPtrArray *texts, const char *text)
{
    if (!g_ptr_array_find_with_equal_func(texts, text, g_str_equal, NULL))
        g_ptr_array_add(texts, (char *)text);
}

static char *join(const GPtrArray *texts)
{
    return g_strjoinv("; ", (char **)texts->pdata);
}

static void add_group(struct findings *findings, const struct subject *subject, unsigned index)
{
    /* nodes.csv accounts for the rest. */
    enum {
        MAX_RESULTS_LISTED = 10
    };
    const GArray *group = subject->groups->pdata[index];
    g_autoptr(GPtrArray) devices = g_ptr_array_new_null_terminated(1, NULL, true);
    g_autoptr(GPtrArray) drivers = g_ptr_array_new_null_terminated(1, NULL, true);
    g_autoptr(GPtrArray) results = g_ptr_array_new_null_terminated(1, NULL, true);
    g_autoptr(GPtrArray) statuses = g_ptr_array_new_null_terminated(1, NULL, true);
    for (unsigned i = 0; i < group->len; i++) {
        const struct fleet_node *node = member_at(group, i)->node;
        add_distinct(statuses, member_at(group, i)->row->status);
        add_distinct(devices, node->target->device);
        add_distinct(drivers, node->target->driver);
        if (i <= MAX_RESULTS_LISTED)
            g_ptr_array_add(results,
                            i < MAX_RESULTS_LISTED ? (char *)node->outcome->folder : "...");
    }
    const struct outcome_row *row = member_at(group, 0)->row;
    const struct outcome_case *usual = member_at(subject->groups->pdata[0], 0)->row->of_case;
    const char *note = NULL;
    if (row->of_case->stamps.expression != usual->stamps.expression)
        note = "another expression than group 1";
    else if (row->of_case->stamps.inputs != usual->stamps.inputs)
        note = "other inputs than group 1";

    g_autofree char *number = g_strdup_printf("%u", index + 1);
    g_autofree char *size = g_strdup_printf("%u", group->len);
    g_autofree char *device_list = join(devices);
    g_autofree char *driver_list = join(drivers);
    g_autofree char *status_list = join(statuses);
    g_autofree char *result_list = join(results);
    const char *const cells[] = {
        row->of_case->scenario,
        row->of_case->name,
        row->output,
        row->target_name,
        number,
        size,
        device_list,
        driver_list,
        row->max_ulp,
        row->worst_at,
        status_list,
        row->over,
        row->mismatch,
        row->max_abs,
        row->digest,
        result_list,
        note,
    };
    findings_add_row(findings,
                     subject->groups->len > 1 || subject->has_failure ? TONE_NOTABLE : TONE_PLAIN,
                     cells);
}

struct findings *comparison_findings(const struct comparison *comparison, const char *verdict,
                                     enum csv_style style)
{
    bool is_good = comparison->rows_compared > 0 && comparison->rows_differing == 0 &&
                   comparison->rows_failing == 0;
    enum row_tone tone = is_good ? TONE_GOOD : TONE_NOTABLE;
    struct findings *findings = findings_create(
        "ulpscope compare", comparison->odd_count > 0 ? TONE_BAD : tone, verdict, style);
    add_nodes(findings, comparison);
    findings_begin_table(findings, "Groups", "groups.csv",
                         "scenario,case,output,target,#group,#nodes,devices,drivers,#max_ulp,"
                         "worst_at,status,#over,#mismatch,#max_abs,digest,results,note");
    for (unsigned i = 0; i < comparison->subjects->len; i++) {
        const struct subject *subject = comparison->subjects->pdata[i];
        for (unsigned group = 0; group < subject->groups->len; group++)
            add_group(findings, subject, group);
    }
    return findings;
}
