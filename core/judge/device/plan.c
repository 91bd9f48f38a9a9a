#include "core/judge/device/plan.h"

#include "core/eval/ball/rules/functions.h"
#include "core/ir/builder.h"
#include "core/ir/rewrite.h"
#include "core/judge/device/allowance_source.h"
#include "core/judge/plot/plot.h"

enum {
    MOST_TARGETS = 32, /* the bits of running_targets */
    MOST_STEPS = 512,
    /* Of all the arrays, which each thread has to itself, and of all the tables, which must fit
     * OpenCL's 64 KiB of constant memory beside the rules' own. */
    MOST_ARRAY_ELEMENTS = 256,
    MOST_TABLE_ELEMENTS = 4096,
    PART_ALIGNMENT = 256,
};

/* Rough counts of operations on f64. */
enum {
    VERDICT_WORK = 50,
    ARITHMETIC_WORK = 12,
    FUNCTION_WORK = 60,
    RANGE_WORK = 30,    /* of a step of "spec" */
    PRECISE_FACTOR = 6, /* of a function in double-double */
    USUAL_PASSES = 16,  /* of a loop */
};

bool device_plan_takes_style(struct interpreter_style style)
{
    return style.ideal && !style.flush && !style.toward_zero;
}

static uint32_t round_result(const struct tape_map *map, const struct node *node)
{
    uint32_t result = tape_copy_node(map->copy, node);
    switch (node->op) {
    case OP_CONSTANT:
    case OP_FROM_BITS:
    case OP_ROUNDED:
    case OP_NEG:
    case OP_ABS:
    case OP_MIN:
    case OP_MAX:
    case OP_WHERE:
        return result;
    default:
        return type_is_float(node->type) && !op_is_structure(node->op)
                   ? unary(map->copy, OP_ROUNDED, result)
                   : result;
    }
}

/* What ieee gives is the exact value of a tape that rounds after each op. */
static struct reference *ideal_reference(const struct tape *tape, struct interpreter_style style)
{
    g_autoptr(Tape) styled = interpreter_styled_tape(tape, style);
    g_autoptr(Tape) rounding = tape_map(styled, round_result, NULL);
    bool needs_f64 = false;
    for (uint32_t i = 0; i < rounding->node_count; i++)
        needs_f64 |= rounding->nodes[i].op == OP_ROUNDED && rounding->nodes[i].type == TYPE_F64;
    return reference_create(rounding, needs_f64);
}

static const struct reference *baseline_of(struct device_plan *plan,
                                           const struct judge_config *config, uint32_t row,
                                           struct interpreter_style style)
{
    const struct tape *ideal = plan->targets[row % plan->target_count].ideal;
    if (!ideal)
        return variant_of_row(config, row)->baseline;
    if (!g_hash_table_contains(plan->ideals, ideal))
        g_hash_table_insert(plan->ideals, (void *)ideal, ideal_reference(ideal, style));
    return g_hash_table_lookup(plan->ideals, ideal);
}

/* The size of the fewest teams that hold this many rows, so that no member idles needlessly. */
static uint32_t even_team_size(uint32_t rows)
{
    uint32_t teams = (rows + MOST_TEAM_ROWS - 1) / MOST_TEAM_ROWS;
    return (rows + teams - 1) / teams;
}

static void form_teams(struct device_plan *plan, const struct judge_config *config,
                       struct interpreter_style style)
{
    for (uint32_t row = 0; row < plan->row_count; row++) {
        struct team own = {baseline_of(plan, config, row, style),
                           .only = variant_of_row(config, row)->only};
        guint index = 0;
        while (index < plan->teams->len &&
               (!teams_have_one_reference(device_plan_team(plan, index), &own) ||
                device_plan_team(plan, index)->row_count == even_team_size(plan->row_count)))
            index++;
        if (index == plan->teams->len)
            g_array_append_val(plan->teams, own);
        struct team *team = &g_array_index(plan->teams, struct team, index);
        team->rows[team->row_count++] = row;
        plan->team_rows = MAX(plan->team_rows, team->row_count);
        plan->has_only |= own.only != NULL;
    }
}

struct program_size {
    size_t steps, array_elements, table_elements;
    double work;
};

static void add_size(struct program_size *size, const struct reference *reference)
{
    if (!reference)
        return;
    const struct ball_program *program = reference->first;
    const struct tape *tape = program->tape;
    double passes = tape && tape_has_op(tape, OP_LOOP) ? USUAL_PASSES : 1;
    size->steps += program->instruction_count;
    for (uint32_t i = 0; i < program->instruction_count; i++) {
        struct rule rule = program->instructions[i].rule;
        if (op_calls_library(rule.op))
            size->work += passes * FUNCTION_WORK * (rule.is_precise ? PRECISE_FACTOR : 1);
        else if (rule.op != OP_INPUT && rule.op != OP_CONSTANT && !op_is_structure(rule.op))
            size->work += passes * ARITHMETIC_WORK;
        if (tape) {
            size->array_elements += rule.op == OP_VARIABLE ? node_length(&tape->nodes[i]) : 0;
            size->table_elements += rule.op == OP_TABLE ? node_length(&tape->nodes[i]) : 0;
        }
    }
}

/* Of the teams' references: each as often as it runs, or else once. */
static struct program_size size_of_references(const struct device_plan *plan, bool counts_repeats)
{
    struct program_size size = {0};
    for (guint index = 0; index < plan->teams->len; index++) {
        const struct team *team = device_plan_team(plan, index);
        guint first = 0;
        while (!teams_have_one_reference(device_plan_team(plan, first), team))
            first++;
        if (first == index || counts_repeats) {
            add_size(&size, team->baseline);
            add_size(&size, team->only);
        }
    }
    return size;
}

static bool rows_have_one_allowance(const struct judge_config *config, uint32_t a, uint32_t b)
{
    struct api_profile first = profile_of_row(config, a), second = profile_of_row(config, b);
    return variant_of_row(config, a) == variant_of_row(config, b) &&
           g_str_equal(first.name, second.name) && g_str_equal(first.raw_flags, second.raw_flags) &&
           g_str_equal(first.ungranted, second.ungranted);
}

/* Adds to the size, and is false if a device cannot rule on some row. The host runs an allowance
 * once for all of its rows. A device runs it for each, and twice if it has functions. */
static bool plan_allowances(struct device_plan *plan, const struct judge_config *config,
                            struct program_size *size)
{
    plan->allowance_rows = g_new(uint32_t, plan->row_count);
    g_autofree double *work_of_row = g_new0(double, plan->row_count);
    for (uint32_t row = 0; row < plan->row_count; row++) {
        plan->allowance_rows[row] = NOWHERE;
        if (config->tolerances[row].kind != TOLERANCE_SPEC)
            continue;
        uint32_t first = 0;
        while (first < row && (plan->allowance_rows[first] != first ||
                               !rows_have_one_allowance(config, first, row)))
            first++;
        plan->allowance_rows[row] = first;
        plan->has_spec = true;
        if (first == row) {
            const struct tape *tape = variant_of_row(config, row)->spec->expression;
            struct api_profile profile = profile_of_row(config, row);
            struct allowance_size own = allowance_size_of(tape, &profile);
            if (!own.suits_device)
                return false;
            size->steps += own.steps;
            size->array_elements += own.array_elements;
            size->table_elements += own.table_elements;
            double work = (double)(own.steps * RANGE_WORK + own.functions * 2 * FUNCTION_WORK) *
                          (tape_has_op(tape, OP_LOOP) ? USUAL_PASSES : 1);
            work_of_row[row] = own.functions > 0 ? 2 * work : work;
            plan->allowance_work.on_host += work;
            plan->allowance_work.steps += (uint32_t)own.steps;
        }
        plan->allowance_work.on_device += work_of_row[first];
    }
    return true;
}

struct device_plan *device_plan_create(const struct case_tally *tally,
                                       const struct target_planes *targets, uint32_t plane_words,
                                       struct interpreter_style style)
{
    const struct judge_config *config = tally->config;
    if (config->target_count > MOST_TARGETS)
        return NULL;
    struct device_plan *plan = g_new(struct device_plan, 1);
    *plan = (struct device_plan){
        .spec = tally->spec,
        .target_count = (uint32_t)config->target_count,
        .row_count = (uint32_t)config->row_count,
        .targets = g_memdup2(targets, config->target_count * sizeof *targets),
        .plane_words = plane_words,
        .teams = g_array_new(false, false, sizeof(struct team)),
        .has_bins = tally->plot && plot_needs_marks(tally->plot),
        .ideals = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)reference_destroy),
    };
    memset(plan->rare_ops, true, sizeof plan->rare_ops);
    form_teams(plan, config, style);
    plan->has_marks = plan->has_bins || (plan->has_only && plan->target_count > 1);
    struct program_size size = size_of_references(plan, false);
    if (!plan_allowances(plan, config, &size) || size.steps > MOST_STEPS ||
        size.array_elements > MOST_ARRAY_ELEMENTS || size.table_elements > MOST_TABLE_ELEMENTS)
        g_clear_pointer(&plan, device_plan_destroy);
    return plan;
}

void device_plan_destroy(struct device_plan *plan)
{
    if (!plan)
        return;
    g_hash_table_unref(plan->ideals);
    g_array_unref(plan->teams);
    g_free(plan->allowance_rows);
    g_free(plan->targets);
    g_free(plan);
}

struct row_planes device_plan_row_planes(const struct device_plan *plan, uint32_t row)
{
    struct row_planes planes = plan->targets[row % plan->target_count].first;
    uint32_t before = layout_words(plan->spec->expression->outputs, row / plan->target_count);
    planes.results += before;
    planes.baseline += planes.baseline == NOWHERE ? 0 : before;
    return planes;
}

struct judging_work device_plan_work(const struct device_plan *plan)
{
    struct program_size once = size_of_references(plan, false);
    double verdicts = (double)VERDICT_WORK * plan->row_count;
    struct judging_work work = plan->allowance_work;
    work.on_host += once.work + verdicts;
    work.on_device += size_of_references(plan, true).work + verdicts;
    work.steps += (uint32_t)once.steps;
    return work;
}

uint64_t device_plan_table_length(const struct device_plan *plan, uint32_t input, uint32_t count)
{
    struct axis_formula formula = domain_formula(&plan->spec->domain, input);
    return formula.kind == FORMULA_NONE ? MIN(formula.count, count / formula.stride + 2) : 0;
}

static uint32_t chunks_of(const struct launch *launch)
{
    return (launch->count + CHUNK_POINTS - 1) / CHUNK_POINTS;
}

static uint32_t pairs_of(const struct device_plan *plan)
{
    return plan->spec->expression->output_count * (uint32_t)pair_count(plan->target_count);
}

/* Returns where a part of this size begins, and moves *end past it. */
static uint32_t add_part(uint64_t *end, uint64_t bytes)
{
    uint32_t offset = (uint32_t)MIN(*end, UINT32_MAX);
    *end += (bytes + PART_ALIGNMENT - 1) / PART_ALIGNMENT * PART_ALIGNMENT;
    return offset;
}

struct judge_launch device_plan_lay_out(const struct device_plan *plan, const struct plot *plot,
                                        struct launch launch)
{
    struct judge_launch at = {.launch = launch};
    uint64_t rows = plan->row_count, chunks = chunks_of(&launch), end = 0;
    add_part(&end, (uint64_t)plan->plane_words * sizeof(uint32_t) * launch.stride);
    at.marks = add_part(&end, plan->has_marks ? rows * sizeof(uint16_t) * launch.stride : 0);
    for (uint32_t k = 0; k < plan->spec->domain.axis_count; k++)
        at.tables[k] =
            add_part(&end, device_plan_table_length(plan, k, launch.count) * sizeof(uint64_t));
    at.records = add_part(&end, chunks * rows * sizeof(struct chunk));
    at.pairs = add_part(&end, chunks * pairs_of(plan) * sizeof(struct pair_record));
    if (plan->has_bins) {
        struct span bins = plot_bins_reached(plot, launch.first_point, launch.count);
        at.first_bin = (uint32_t)bins.first;
        at.bin_count = (uint32_t)span_count(bins);
    }
    at.bins = add_part(&end, plan->has_bins ? rows * at.bin_count * plot_bin_bytes(plot) : 0);
    at.end = add_part(&end, 0);
    return at;
}

static void order_entry(struct judge_order *order, enum judge_entry entry,
                        uint32_t groups_per_chunk, uint32_t group_size)
{
    order->entries[entry].group_count = chunks_of(&order->launch.launch) * groups_per_chunk;
    order->entries[entry].group_size = group_size;
}

void device_plan_order_preparing(struct judge_order *order)
{
    order_entry(order, JUDGE_PREPARE, 1, CHUNK_THREADS);
}

void device_plan_order_judging(const struct device_plan *plan, struct judge_order *order)
{
    order_entry(order, JUDGE_RESULTS, plan->teams->len, plan->team_rows * ROW_THREADS);
    order_entry(order, JUDGE_PAIRS, pairs_of(plan), ROW_THREADS);
    order_entry(order, JUDGE_BINS, plan->has_bins ? plan->row_count : 0, CHUNK_THREADS);
}
