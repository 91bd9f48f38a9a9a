/* ulpscope compare */
#include "core/cli/findings_output.h"
#include "core/cli/terminal.h"
#include "core/fleet/compare.h"
#include "core/store/shards.h"

#include <dirent.h>

enum {
    MAX_LINES_LISTED = 50
};

struct reading {
    char *folder;
    struct outcome outcome;
    char *problem; /* NULL if it was read */
};

static void add_folder(GArray *readings, GHashTable *seen, const char *folder)
{
    char *real = realpath(folder, NULL);
    bool is_new = !real || g_hash_table_add(seen, real);
    /* What an earlier compare wrote is easily caught by a wildcard. */
    if (is_new && outcome_probe(folder) != FOLDER_HOLDS_FINDINGS)
        g_array_append_val(readings, ((struct reading){.folder = g_strdup(folder)}));
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && !g_str_equal(entry->d_name, FOLDER_PREVIOUS) &&
           !g_str_equal(entry->d_name, SHARDS_FOLDER);
}

/* A folder with no results of its own stands for its subfolders, if it has any. */
static void add_operand(GArray *readings, GHashTable *seen, const char *path)
{
    g_autofree struct dirent **entries = NULL;
    int count = outcome_probe(path) == FOLDER_HOLDS_RUN
                    ? 0
                    : scandir(path, &entries, is_visible, versionsort);
    bool has_subfolders = false;
    for (int i = 0; i < count; i++) {
        g_autofree char *inner = g_build_filename(path, entries[i]->d_name, NULL);
        free(entries[i]);
        if (!g_file_test(inner, G_FILE_TEST_IS_DIR))
            continue;
        has_subfolders = true;
        add_folder(readings, seen, inner);
    }
    if (!has_subfolders)
        add_folder(readings, seen, path);
}

static void read_one(void *item, void *context G_GNUC_UNUSED)
{
    struct reading *reading = item;
    struct error err;
    if (outcome_read(&reading->outcome, reading->folder, &err) != STATUS_OK)
        reading->problem = g_strdup(err.message);
}

static void reading_clear(void *item)
{
    struct reading *reading = item;
    outcome_clear(&reading->outcome);
    g_free(reading->folder);
    g_free(reading->problem);
}

static GArray *read_all(const struct options *options)
{
    GArray *readings = g_array_new(false, false, sizeof(struct reading));
    g_array_set_clear_func(readings, reading_clear);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
    for (unsigned i = 0; i < options->operands->len; i++)
        add_operand(readings, seen, options->operands->pdata[i]);
    GThreadPool *pool = g_thread_pool_new(read_one, NULL, (int)options->threads, false, NULL);
    for (unsigned i = 0; i < readings->len; i++)
        g_thread_pool_push(pool, &g_array_index(readings, struct reading, i), NULL);
    g_thread_pool_free(pool, false, true);
    return readings;
}

static void finish_table(struct text_table *table, size_t lines)
{
    text_table_finish(table);
    if (lines > MAX_LINES_LISTED)
        printf("... and %zu more in nodes.csv\n", lines - MAX_LINES_LISTED);
    putchar('\n');
}

static void print_kins(const GPtrArray *kins)
{
    struct text_table *table =
        text_table_create("target,device,driver,>nodes,>cases_differing,>odd");
    for (unsigned i = 0; i < MIN(kins->len, MAX_LINES_LISTED); i++) {
        const struct kin *kin = kins->pdata[i];
        text_table_add(table, kin->target->name);
        text_table_add(table, kin->target->device);
        text_table_add(table, kin->target->driver);
        text_table_add_count(table, kin->node_count);
        text_table_add_count(table, kin->cases_differing);
        text_table_add_count(table, kin->odd_count);
    }
    finish_table(table, kins->len);
}

static void print_odd_nodes(const GPtrArray *nodes)
{
    struct text_table *table =
        text_table_create("odd one out,host,target,>cases_differing,first in,note");
    size_t listed = 0;
    for (unsigned i = 0; i < nodes->len; i++) {
        const struct fleet_node *node = nodes->pdata[i];
        if (!node->odd_row || listed++ >= MAX_LINES_LISTED)
            continue;
        const struct outcome_case *first = node->odd_row->of_case;
        g_autofree char *first_name = g_strconcat(first->scenario, "/", first->name, NULL);
        g_autofree char *suspect = fleet_node_suspect(node);
        text_table_add_coloured(table, node->outcome->folder, COLOUR_RED);
        text_table_add(table, node->target->host);
        text_table_add(table, node->target->name);
        text_table_add_count(table, node->cases_differing);
        text_table_add(table, first_name);
        text_table_add(table, suspect);
    }
    finish_table(table, listed);
}

static void print_comparison(const void *subject)
{
    const struct comparison *comparison = subject;
    print_kins(comparison->kins);
    if (comparison->odd_count > 0)
        print_odd_nodes(comparison->nodes);
}

static enum exit_code report_comparison(const GArray *outcomes, size_t unread,
                                        const struct options *options)
{
    struct comparison comparison =
        compare_outcomes((struct outcome *)outcomes->data, outcomes->len);
    g_autofree char *verdict = comparison_verdict(&comparison, unread);
    const struct conclusion conclusion = {
        .findings = comparison_findings(&comparison, verdict, options->csv_style),
        .verdict = verdict,
        .has_diverged = comparison.odd_count > 0,
        .print_tables = print_comparison,
        .subject = &comparison,
    };
    enum exit_code code = findings_conclude(&conclusion, options);
    /* A driver that does not start is a kind of its own, and so never the odd one out. */
    if (code == EXIT_CODE_OK && comparison.rows_broken > 0)
        code = EXIT_CODE_INCOMPLETE;
    comparison_clear(&comparison);
    return code;
}

/* A node that left no result must not keep the others from being compared. */
static enum exit_code compare(const struct options *options)
{
    g_autoptr(GArray) readings = read_all(options);
    g_autoptr(GArray) outcomes = g_array_new(false, false, sizeof(struct outcome));
    for (unsigned i = 0; i < readings->len; i++) {
        const struct reading *reading = &g_array_index(readings, struct reading, i);
        if (reading->problem)
            terminal_complain(reading->problem);
        else
            g_array_append_val(outcomes, reading->outcome);
    }
    if (outcomes->len == 0) {
        terminal_complain("there are no results to compare");
        return EXIT_CODE_INCOMPLETE;
    }
    size_t unread = readings->len - outcomes->len;
    enum exit_code code = report_comparison(outcomes, unread, options);
    return unread > 0 ? EXIT_CODE_INCOMPLETE : code;
}

const struct command compare_command = {
    .name = "compare",
    .operands = "DIR...",
    .summary = "find which machines' results differ, and which are the odd ones out",
    .out_help = "the folder for the tables and their page (default: out/compare)",
    .option_groups = OPTIONS_OUT | OPTIONS_THREADS | OPTIONS_CSV | OPTIONS_EXIT,
    .run = compare,
};
