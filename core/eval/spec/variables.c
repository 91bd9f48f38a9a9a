#include "core/eval/spec/variables.h"

#include "core/eval/spec/arrays.h"

/* The first part of the first lane, in one bank. */
static struct elements bank_of(struct variables variables, uint32_t index, unsigned bank)
{
    const struct node *node = &variables.plan->tape->nodes[index];
    return (struct elements){.first = paths_memory(variables.paths, index, bank),
                             .count = (uint32_t)variable_elements(node),
                             .stride = (uint32_t)paths_lane_count(variables.paths) *
                                       variables.plan->part_count,
                             .is_float = type_is_float(node->type)};
}

static struct elements part_of(struct variables variables, struct elements bank, size_t lane,
                               unsigned part)
{
    bank.first += lane * variables.plan->part_count + part;
    return bank;
}

void variables_access(struct variables variables, struct range_task task, const struct lanes *lanes)
{
    const struct step *step = task.step;
    const struct node *node = &variables.plan->tape->nodes[step->variable];
    struct elements bank =
        node->op == OP_TABLE ? (struct elements){0} : bank_of(variables, step->variable, 0);
    for (size_t i = 0; step->op == OP_LOAD && lanes->count < task.count && i < task.count; i++)
        ranges_set(task.result, i, undefined_by(OP_LOAD, (struct range){0}));
    for (size_t i = 0; i < lanes->count; i++) {
        size_t lane = lanes->of[i];
        /* A scalar lacks this operand, which is then 0. */
        struct range at = ranges_get(task.operands[0], lane);
        if (node->op == OP_TABLE) {
            ranges_set(task.result, lane,
                       table_load(node->type, node->table->bits, node->table->length, at));
            continue;
        }
        struct elements elements = part_of(variables, bank, lane, step->part);
        if (step->op == OP_LOAD)
            ranges_set(task.result, lane, elements_load(elements, at));
        else if (step->op == OP_STORE)
            elements_store(elements, at, ranges_get(task.operands[1], lane));
        else
            elements_fill(elements, ranges_get(task.operands[1], lane));
    }
}

void variables_lose(struct variables variables, uint32_t variable, const struct ranges *causes,
                    const struct lanes *lanes)
{
    struct elements bank = bank_of(variables, variable, 0);
    for (size_t i = 0; i < lanes->count; i++)
        for (unsigned part = 0; part < variables.plan->part_count; part++)
            elements_fill(part_of(variables, bank, lanes->of[i], part),
                          undefined_by(OP_LOOP, ranges_get(causes, lanes->of[i])));
}

void variables_move(struct variables variables, uint32_t variable, struct bank_move move,
                    const struct lanes *lanes)
{
    struct elements to = bank_of(variables, variable, move.to);
    struct elements from = bank_of(variables, variable, move.from);
    for (size_t i = 0; i < lanes->count; i++)
        for (unsigned part = 0; part < variables.plan->part_count; part++)
            elements_move(part_of(variables, to, lanes->of[i], part),
                          part_of(variables, from, lanes->of[i], part), move.joins);
}
