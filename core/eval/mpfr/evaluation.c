#include "core/eval/mpfr/evaluation.h"

#include "core/eval/mpfr/midpoint.h"
#include "core/eval/symbolic/identities.h"
#include "core/ir/builder.h"
#include "core/ir/function.h"
#include "core/ir/rewrite.h"

#include <assert.h>

enum {
    MOST_REMEMBERED_NUMBERS = 1 << 14,
    FUNCTION_COST = 50, /* in ops of arithmetic */
};

/* Nodes and variables share a number rather than copy it, since the rules know that two operands at
 * one address are one value. */
struct shared_number {
    struct number number;
    size_t holders;
    struct shared_number *next_spare;
};

struct slot {
    uint64_t pass; /* in which value was found */
    const struct number *value;
    /* The operands of other ops that it is, and how many of those are still to come. Once none is,
     * its number is let go. 0 for a node that may be read at any time. */
    uint32_t reads, reads_left;
    uint8_t cost;
};

/* What a tape with regions gives at one point and one precision. */
struct outcome {
    enum ending ending;
    uint64_t op_count, sound_op_count;
    const struct number *outputs[];
};

struct evaluation {
    const struct tape *tape;
    struct scratch *scratch;
    const uint64_t *input_bits;
    uint64_t pass, op_count;
    mpfr_exp_t binades;          /* see evaluation_binades */
    uint64_t sound_op_count;     /* op_count when the precision ran out; 0 if it has not */
    struct midpoints *midpoints; /* NULL until an op is deep enough */
    struct slot *slots;          /* one for each node */
    uint32_t *pending;           /* nodes that each wait for the next */
    GPtrArray *numbers;
    struct shared_number *spare;

    /* The rest is for a tape with regions. All of its outputs are found together, and remembered,
     * since each output on each target asks for the same points. */
    struct paths *paths;
    GHashTable *outcomes;
    const struct outcome *outcome; /* NULL until this pass needs it */
    struct shared_number undefined, unknown, unfinished;
};

/* Sets what a node, a variable or an outcome holds. value may be NULL. */
static void assign(struct evaluation *evaluation, const struct number **holder,
                   const struct number *value)
{
    struct shared_number *taken = (struct shared_number *)value;
    struct shared_number *dropped = (struct shared_number *)*holder;
    if (taken && taken->holders++ == 0)
        evaluation->spare = taken->next_spare;
    if (dropped && --dropped->holders == 0) {
        if (dropped->number.has_middle)
            midpoints_release(evaluation->midpoints, &dropped->number);
        dropped->next_spare = evaluation->spare;
        evaluation->spare = dropped;
    }
    *holder = value;
}

/* Storage for a result, which stays spare unless it is the next to be assigned. */
static struct number *spare_number(struct evaluation *evaluation)
{
    if (!evaluation->spare) {
        evaluation->spare = g_new0(struct shared_number, 1);
        g_ptr_array_add(evaluation->numbers, evaluation->spare);
    }
    evaluation->scratch->used = 0;
    return &evaluation->spare->number;
}

static const struct number *number_of_bits(struct evaluation *evaluation, enum type type,
                                           uint64_t bits)
{
    struct number *number = spare_number(evaluation);
    number_set(evaluation->scratch, number, type, bits);
    number->depth = 0;
    return number;
}

static const struct number *value_of(const struct evaluation *evaluation, uint32_t node)
{
    return evaluation->slots[node].pass == evaluation->pass ? evaluation->slots[node].value : NULL;
}

static void note_size(struct evaluation *evaluation, const struct number *value)
{
    if (value->known != KNOWN_INTERVAL || value->is_pending || interval_sign(&value->interval) == 0)
        return;
    const struct interval *x = &value->interval;
    mpfr_srcptr least = interval_sign(x) > 0 ? lower(x) : upper(x);
    if (mpfr_regular_p(least))
        evaluation->binades = MAX(evaluation->binades, ABS(mpfr_get_exp(least)));
}

static void set_value(struct evaluation *evaluation, uint32_t node, const struct number *value)
{
    struct slot *slot = &evaluation->slots[node];
    assign(evaluation, &slot->value, value);
    slot->pass = evaluation->pass;
    slot->reads_left = slot->reads;
    evaluation->op_count += slot->cost;
}

static void release_operands(struct evaluation *evaluation, const struct node *node)
{
    for (unsigned k = 0; k < node->operand_count; k++) {
        struct slot *slot = &evaluation->slots[node->operands[k]];
        if (slot->pass == evaluation->pass && slot->reads_left > 0 && --slot->reads_left == 0)
            assign(evaluation, &slot->value, NULL);
    }
}

static bool try_midpoints(struct evaluation *evaluation, struct number *result, enum op op,
                          const struct number *const *operands)
{
    if (!evaluation->midpoints) {
        evaluation->midpoints = midpoints_create(evaluation->scratch);
        midpoints_start(evaluation->midpoints);
    }
    if (midpoint_op(evaluation->midpoints, result, op, operands))
        return true;
    if (evaluation->sound_op_count == 0 && midpoints_are_exhausted(evaluation->midpoints))
        evaluation->sound_op_count = evaluation->op_count;
    return false;
}

/* node is NULL to join the two arms of a condition that is not known. */
static const struct number *apply(struct evaluation *evaluation, const struct node *node,
                                  const struct number *const *operands, unsigned count)
{
    struct number *result = spare_number(evaluation);
    unsigned depth = 0;
    for (unsigned i = 0; i < count; i++)
        depth = MAX(depth, operands[i]->depth);
    result->depth = (uint8_t)MIN(depth + 1, MIDPOINT_LEAST_DEPTH);
    if (node && depth == MIDPOINT_LEAST_DEPTH &&
        try_midpoints(evaluation, result, node->op, operands))
        return result;
    for (unsigned i = 0; depth > 0 && i < count; i++)
        midpoint_settle(operands[i]);
    const struct number *value =
        node ? number_op(evaluation->scratch, result, node,
                         evaluation->tape->nodes[node->operands[0]].type, operands)
             : number_merge(evaluation->scratch, result, operands);
    if (value == result && number_is_exact(result))
        result->depth = 0;
    return value;
}

/* The node's value, or NULL after storing an operand that has to come first. */
static const struct number *try_node(struct evaluation *evaluation, uint32_t index,
                                     uint32_t *needed)
{
    const struct node *nodes = evaluation->tape->nodes, *node = &nodes[index];
    const struct node *first = node->operand_count ? &nodes[node->operands[0]] : node;
    if (node->op == OP_CONSTANT)
        return number_of_bits(evaluation, node->type, node->immediate);
    if (node->op == OP_INPUT || (node->op == OP_BITS && first->op == OP_INPUT))
        return number_of_bits(evaluation, node->type, evaluation->input_bits[first->immediate]);

    const struct number *operands[3] = {0};
    assert(node->operand_count <= 3);
    for (unsigned i = 0; i < node->operand_count; i++) {
        *needed = node->operands[i];
        operands[i] = value_of(evaluation, *needed);
        if (!operands[i])
            return NULL;
        if (node->op == OP_WHERE && operands[0]->known == KNOWN_UNDEFINED)
            return operands[0];
        /* A polynomial that may not hold would only widen the value that it stands for. */
        bool is_known = operands[0]->known == KNOWN_BITS;
        if ((node->op == OP_WHERE && is_known) || node_guards_identity(node)) {
            *needed = node->operands[is_known && operands[0]->bits ? 1 : 2];
            return value_of(evaluation, *needed);
        }
    }
    return apply(evaluation, node->op == OP_WHERE ? NULL : node, operands, node->operand_count);
}

static const struct number *evaluate(struct evaluation *evaluation, uint32_t root)
{
    uint32_t depth = 0;
    if (!value_of(evaluation, root))
        evaluation->pending[depth++] = root;
    while (depth > 0) {
        uint32_t index = evaluation->pending[depth - 1];
        uint32_t needed = 0;
        const struct number *value = try_node(evaluation, index, &needed);
        if (value) {
            set_value(evaluation, index, value);
            note_size(evaluation, value);
            release_operands(evaluation, &evaluation->tape->nodes[index]);
            depth--;
        } else {
            evaluation->pending[depth++] = needed;
        }
    }
    return evaluation->slots[root].value;
}

/* Variables and regions. The point has the only lane. */

static const struct number **element_of(struct evaluation *evaluation, uint32_t variable,
                                        unsigned bank, size_t element)
{
    return (const struct number **)paths_memory(evaluation->paths, variable, bank) + element;
}

static void fill_variable(struct evaluation *evaluation, uint32_t variable,
                          const struct number *value)
{
    for (size_t k = variable_elements(&evaluation->tape->nodes[variable]); k-- > 0;)
        assign(evaluation, element_of(evaluation, variable, 0, k), value);
}

/* What depends on an index or a condition that cannot be used. */
static const struct number *decided_by(struct evaluation *evaluation, const struct number *cause)
{
    bool is_undefined = cause->known == KNOWN_UNDEFINED || cause->known == KNOWN_BITS;
    return is_undefined ? &evaluation->undefined.number : &evaluation->unknown.number;
}

static void access_memory(struct evaluation *evaluation, uint32_t index)
{
    const struct node *node = &evaluation->tape->nodes[index];
    uint32_t variable = node->operands[0];
    const struct node *array = &evaluation->tape->nodes[variable];
    const struct number *at = node_length(array) > 0
                                  ? evaluate(evaluation, node->operands[node->operand_count - 1])
                                  : NULL;
    size_t element = at ? at->bits : 0;
    if (at && (at->known != KNOWN_BITS || element >= node_length(array))) {
        if (node->op == OP_STORE)
            fill_variable(evaluation, variable, decided_by(evaluation, at));
        else
            set_value(evaluation, index, decided_by(evaluation, at));
    } else if (node->op == OP_STORE) {
        const struct number *value = evaluate(evaluation, node->operands[1]);
        assign(evaluation, element_of(evaluation, variable, 0, element), value);
    } else if (array->op == OP_TABLE) {
        set_value(evaluation, index,
                  number_of_bits(evaluation, node->type, array->table->bits[element]));
    } else {
        set_value(evaluation, index, *element_of(evaluation, variable, 0, element));
    }
}

static void run_nodes(void *context, uint32_t first, uint32_t end,
                      const struct lanes *lanes G_GNUC_UNUSED)
{
    struct evaluation *evaluation = context;
    for (uint32_t i = first; i < end; i++) {
        const struct node *node = &evaluation->tape->nodes[i];
        if (node->op == OP_VARIABLE)
            fill_variable(evaluation, i, evaluate(evaluation, node->operands[0]));
        else if (node->op == OP_LOAD || node->op == OP_STORE)
            access_memory(evaluation, i);
        else if (!op_is_leaf(node->op))
            evaluation->slots[i].pass = 0; /* it may hold the value of a loop's last pass */
    }
}

static const struct number *condition_of(struct evaluation *evaluation, uint32_t branch)
{
    return evaluate(evaluation, evaluation->tape->nodes[branch].operands[0]);
}

static void test_condition(void *context, uint32_t branch, const struct lanes *lanes G_GNUC_UNUSED,
                           uint8_t *ways)
{
    const struct number *condition = condition_of(context, branch);
    ways[0] = condition->known == KNOWN_BITS        ? (condition->bits ? WAY_TRUE : WAY_FALSE)
              : condition->known == KNOWN_DEFINED   ? WAY_EITHER
              : condition->known == KNOWN_UNDEFINED ? WAY_UNDEFINED
                                                    : WAY_UNKNOWN;
}

static void lose_variable(void *context, uint32_t variable, uint32_t branch,
                          const struct lanes *lanes G_GNUC_UNUSED)
{
    fill_variable(context, variable, decided_by(context, condition_of(context, branch)));
}

static void move_variable(void *context, uint32_t variable, struct bank_move move,
                          const struct lanes *lanes G_GNUC_UNUSED)
{
    static const struct number open_condition = {.known = KNOWN_DEFINED};
    struct evaluation *evaluation = context;
    for (size_t k = variable_elements(&evaluation->tape->nodes[variable]); k-- > 0;) {
        const struct number **to = element_of(evaluation, variable, move.to, k);
        const struct number *value = *element_of(evaluation, variable, move.from, k);
        if (move.joins)
            value =
                apply(evaluation, NULL, (const struct number *[]){&open_condition, *to, value}, 3);
        assign(evaluation, to, value);
    }
}

static const struct path_hooks hooks = {
    .run = run_nodes,
    .test = test_condition,
    .lose = lose_variable,
    .move = move_variable,
};

static const struct number *evaluate_output(struct evaluation *evaluation, uint32_t output)
{
    const struct number *value = evaluate(evaluation, evaluation->tape->outputs[output].node);
    midpoint_settle(value);
    return value;
}

static struct outcome *run_regions(struct evaluation *evaluation)
{
    const struct tape *tape = evaluation->tape;
    struct outcome *outcome =
        g_malloc0(sizeof *outcome + tape->output_count * sizeof *outcome->outputs);
    /* More precision is the cheaper way to learn the course of a loop, while there is more. */
    bool is_last = evaluation->scratch->precision_bits == HIGHEST_PRECISION_BITS;
    outcome->ending =
        *paths_run(evaluation->paths, &(struct lanes){.count = 1}, is_last ? PATHS_MOST_FORKS : 0);
    outcome->op_count = evaluation->op_count;
    outcome->sound_op_count = evaluation->sound_op_count;
    for (uint32_t k = 0; k < tape->output_count; k++)
        assign(evaluation, &outcome->outputs[k],
               outcome->ending == ENDING_FINISHED  ? evaluate_output(evaluation, k)
               : outcome->ending == ENDING_UNKNOWN ? &evaluation->unknown.number
                                                   : &evaluation->unfinished.number);
    return outcome;
}

static gboolean forget_outcome(void *key G_GNUC_UNUSED, void *value, void *context)
{
    struct evaluation *evaluation = context;
    for (uint32_t k = 0; k < evaluation->tape->output_count; k++)
        assign(evaluation, &((struct outcome *)value)->outputs[k], NULL);
    return TRUE;
}

static const struct outcome *outcome_of(struct evaluation *evaluation)
{
    if (evaluation->outcome)
        return evaluation->outcome;
    const struct tape *tape = evaluation->tape;
    uint64_t words[1 + TAPE_MAX_INPUTS] = {(uint64_t)evaluation->scratch->precision_bits};
    memcpy(words + 1, evaluation->input_bits, tape->input_count * sizeof *words);
    g_autoptr(GBytes) key = g_bytes_new(words, (1 + tape->input_count) * sizeof *words);
    struct outcome *outcome = g_hash_table_lookup(evaluation->outcomes, key);
    if (!outcome) {
        if (g_hash_table_size(evaluation->outcomes) * tape->output_count >= MOST_REMEMBERED_NUMBERS)
            g_hash_table_foreach_remove(evaluation->outcomes, forget_outcome, evaluation);
        outcome = run_regions(evaluation);
        g_hash_table_insert(evaluation->outcomes, g_steal_pointer(&key), outcome);
    }
    return evaluation->outcome = outcome;
}

static void destroy_number(void *shared)
{
    number_clear(&((struct shared_number *)shared)->number);
    g_free(shared);
}

/* An op reads its operands once. A statement may read again, as may an op in an inner loop. */
static void prepare_slots(const struct tape *tape, struct slot *slots)
{
    g_autofree bool *is_kept = g_new0(bool, tape->node_count);
    for (uint32_t k = 0; k < tape->output_count; k++)
        is_kept[tape->outputs[k].node] = true;
    for (uint32_t i = tape->node_count; i-- > 0;) {
        const struct node *node = &tape->nodes[i];
        const struct function_rule *rule = function_rule(node->op);
        slots[i].cost = rule && !rule->is_arithmetic ? FUNCTION_COST : 1;
        if (is_kept[i] || op_is_leaf(node->op))
            slots[i].reads = 0;
        for (unsigned k = 0; k < node->operand_count; k++) {
            uint32_t operand = node->operands[k];
            slots[operand].reads++;
            is_kept[operand] |=
                op_is_structure(node->op) || tape->nodes[operand].region != node->region;
        }
    }
}

struct evaluation *evaluation_create(const struct tape *tape, struct scratch *scratch)
{
    struct evaluation *evaluation = g_new(struct evaluation, 1);
    *evaluation = (struct evaluation){
        .tape = tape,
        .scratch = scratch,
        .slots = g_new0(struct slot, tape->node_count),
        .pending = g_new(uint32_t, tape->node_count),
        .numbers = g_ptr_array_new_with_free_func(destroy_number),
        .undefined = {{.known = KNOWN_UNDEFINED, .is_final = true}, .holders = 1},
        .unknown = {{.known = KNOWN_NOTHING}, .holders = 1},
        .unfinished = {{.known = KNOWN_NOTHING, .is_final = true}, .holders = 1},
    };
    prepare_slots(tape, evaluation->slots);
    if (!tape_is_straight(tape)) {
        evaluation->paths = paths_create(tape, &hooks, evaluation, 1, sizeof(struct number *));
        evaluation->outcomes = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                                     (GDestroyNotify)g_bytes_unref, g_free);
    }
    return evaluation;
}

void evaluation_destroy(struct evaluation *evaluation)
{
    if (!evaluation)
        return;
    paths_destroy(evaluation->paths);
    midpoints_destroy(evaluation->midpoints);
    g_clear_pointer(&evaluation->outcomes, g_hash_table_unref);
    g_ptr_array_unref(evaluation->numbers);
    g_free(evaluation->slots);
    g_free(evaluation->pending);
    g_free(evaluation);
}

void evaluation_start(struct evaluation *evaluation, const uint64_t *input_bits)
{
    evaluation->input_bits = input_bits;
    evaluation->pass++;
    evaluation->outcome = NULL;
    evaluation->scratch->logarithm_count = 0;
    evaluation->op_count = evaluation->sound_op_count = 0;
    evaluation->binades = 0;
    if (evaluation->midpoints)
        midpoints_start(evaluation->midpoints);
}

const struct number *evaluation_output(struct evaluation *evaluation, uint32_t output)
{
    return evaluation->paths ? outcome_of(evaluation)->outputs[output]
                             : evaluate_output(evaluation, output);
}

enum ending evaluation_ending(struct evaluation *evaluation)
{
    return evaluation->paths ? outcome_of(evaluation)->ending : ENDING_FINISHED;
}

uint64_t evaluation_op_count(struct evaluation *evaluation)
{
    return evaluation->paths ? outcome_of(evaluation)->op_count : 0;
}

double evaluation_shortfall(const struct evaluation *evaluation)
{
    const struct outcome *outcome = evaluation->outcome;
    uint64_t all = outcome ? outcome->op_count : evaluation->op_count;
    uint64_t sound = outcome ? outcome->sound_op_count : evaluation->sound_op_count;
    return sound > 0 ? (double)all / (double)sound : 1;
}

long evaluation_binades(const struct evaluation *evaluation)
{
    return evaluation->binades;
}

static uint32_t fold_node(const struct tape_map *map, const struct node *node)
{
    struct evaluation *evaluation = (struct evaluation *)map->context;
    const struct number *value = evaluate(evaluation, map->index);
    if (value->known == KNOWN_BITS)
        return tape_add_constant(map->copy, node->type, value->bits);
    if (node->op == OP_INPUT)
        return tape_add_constant(map->copy, node->type, evaluation->input_bits[node->immediate]);
    if (value->known == KNOWN_INTERVAL && number_is_exact(value)) {
        double rounded = mpfr_get_d(lower(&value->interval), MPFR_RNDN);
        if (isfinite(rounded) && mpfr_cmp_d(lower(&value->interval), rounded) == 0)
            return convert(map->copy, node->type, number(map->copy, TYPE_F64, rounded));
    }
    const struct node *first = &map->copy->nodes[node->operands[0]];
    if (node->op == OP_WHERE && first->op == OP_CONSTANT)
        return node->operands[first->immediate ? 1 : 2];
    return tape_copy_node(map->copy, node);
}

struct tape *evaluation_fold(struct evaluation *evaluation)
{
    assert(!evaluation->paths);
    evaluation_start(evaluation, evaluation->input_bits);
    struct tape *copy = tape_create();
    g_autofree uint32_t *moved = tape_map_nodes(copy, evaluation->tape, fold_node, evaluation);
    tape_map_outputs(copy, evaluation->tape, moved);
    return copy;
}
