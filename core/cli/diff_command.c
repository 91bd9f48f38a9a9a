/* ulpscope diff */
#include "core/cli/findings_output.h"
#include "core/cli/terminal.h"
#include "core/fleet/diff.h"

enum {
    MAX_CHANGES_LISTED = 50
};

/* "a -> b", or one value if there is no more to it. */
static void add_trend(struct text_table *table, const char *before, const char *after)
{
    g_autofree char *both =
        before && after && !g_str_equal(before, after)
            ? g_strconcat(*before ? before : "none", " -> ", *after ? after : "none", NULL)
            : NULL;
    text_table_add(table, both ? both : after ? after : before);
}

static void add_change(struct text_table *table, const struct change *change)
{
    static const enum colour colours[CHANGE_KINDS] = {
        [CHANGE_WORSE] = COLOUR_RED, [CHANGE_BETTER] = COLOUR_GREEN, [CHANGE_BITS] = COLOUR_YELLOW};
    static const struct outcome_row none;
    const struct outcome_row *then = change->before ? change->before : &none;
    const struct outcome_row *now = change->after ? change->after : &none;
    const struct outcome_row *row = change->after ? now : then;
    text_table_add_coloured(table, change_name(change->kind), colours[change->kind]);
    text_table_add(table, row->of_case->scenario);
    text_table_add(table, row->of_case->name);
    text_table_add(table, g_str_equal(row->output, "value") ? NULL : row->output);
    text_table_add(table, row->target_name);
    add_trend(table, then->status, now->status);
    if (change->is_redefined)
        then = now = &none;
    add_trend(table, then->max_ulp, now->max_ulp);
    add_trend(table, then->differ, now->differ);
    add_trend(table, then->over, now->over);
    add_trend(table, then->mismatch, now->mismatch);
    text_table_add(table, change->is_redefined ? change->note : NULL);
}

static void print_diff(const void *subject)
{
    const struct diff *diff = subject;
    for (unsigned i = 0; i < diff->target_notes->len; i++) {
        g_autofree char *note = terminal_safe_text(diff->target_notes->pdata[i], false);
        printf("%s\n%s", note, i + 1 == diff->target_notes->len ? "\n" : "");
    }
    if (diff->changes->len == 0)
        return;
    struct text_table *table = text_table_create(
        "change,scenario,case,output,target,status,>max_ulp,>differ,>over,>mismatch,note");
    for (unsigned i = 0; i < MIN(diff->changes->len, MAX_CHANGES_LISTED); i++)
        add_change(table, &g_array_index(diff->changes, struct change, i));
    text_table_finish(table);
    if (diff->changes->len > MAX_CHANGES_LISTED)
        printf("... and %u more in diff.csv\n", diff->changes->len - MAX_CHANGES_LISTED);
    putchar('\n');
}

static enum exit_code report_diff(const struct outcome *before, const struct outcome *after,
                                  const struct options *options)
{
    struct diff diff = diff_outcomes(before, after);
    if (diff.counts[CHANGE_ADDED] == after->rows->len)
        terminal_warn("the two results have no row in common");
    g_autofree char *verdict = diff_verdict(&diff);
    const struct conclusion conclusion = {
        .findings = diff_findings(&diff, options->csv_style),
        .verdict = verdict,
        .has_diverged = diff.counts[CHANGE_WORSE] > 0,
        .print_tables = print_diff,
        .subject = &diff,
    };
    enum exit_code code = findings_conclude(&conclusion, options);
    diff_clear(&diff);
    return code;
}

static enum exit_code diff(const struct options *options)
{
    struct outcome before = {0}, after = {0};
    struct error err;
    enum status status = outcome_read(&before, options->operands->pdata[0], &err);
    if (status == STATUS_OK)
        status = outcome_read(&after, options->operands->pdata[1], &err);
    enum exit_code code = status == STATUS_OK ? report_diff(&before, &after, options)
                                              : command_conclude(status, &err);
    outcome_clear(&before);
    outcome_clear(&after);
    return code;
}

const struct command diff_command = {
    .name = "diff",
    .operands = "OLD NEW",
    .operand_count = 2,
    .summary = "tell what got worse, got better or changed bits between two results",
    .out_help = "the folder for diff.csv and its page (default: out/diff)",
    .option_groups = OPTIONS_OUT | OPTIONS_CSV | OPTIONS_EXIT,
    .run = diff,
};
