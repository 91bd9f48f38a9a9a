#include "core/eval/reference.h"

#include "core/eval/ball/covariance.h"
#include "core/eval/symbolic/identities.h"
#include "core/ir/builder.h"
#include "core/ir/function.h"
#include "core/ir/plane.h"
#include "core/ir/repeats.h"
#include "core/ir/rewrite.h"

enum {
    /* What MPFR may spend on one strip's points that it cannot finish, as exact_finishes counts it:
     * about 20 ms. A single such point may take many times as long. */
    MOST_WASTED_WORK = 1 << 18
};

/* Stores in the context where each node went that has been moved out of a loop, or else NO_NODE. */
static void hoist_from_loop(const struct tape_map *map)
{
    uint32_t *hoisted = (uint32_t *)map->context;
    const struct node *nodes = map->tape->nodes;
    for (uint32_t i = map->index; i < nodes[map->index].end; i++) {
        struct node node = nodes[i];
        bool reads_table = node.op == OP_LOAD && nodes[node.operands[0]].op == OP_TABLE;
        bool is_invariant = hoisted[i] == NO_NODE && (!op_is_structure(node.op) || reads_table);
        for (unsigned k = 0; is_invariant && k < node.operand_count; k++) {
            uint32_t operand = node.operands[k];
            node.operands[k] = operand < map->index ? map->moved[operand] : hoisted[operand];
            is_invariant = node.operands[k] != NO_NODE;
        }
        if (is_invariant)
            hoisted[i] = tape_push(map->copy, &node);
    }
}

static uint32_t push_unless_hoisted(const struct tape_map *map, const struct node *node)
{
    uint32_t hoisted = ((const uint32_t *)map->context)[map->index];
    if (node->op == OP_LOOP)
        hoist_from_loop(map);
    return hoisted != NO_NODE ? hoisted : tape_push(map->copy, node);
}

/* A copy in which what is the same in every pass of a loop is computed before it. */
static struct tape *hoist_invariants(const struct tape *tape)
{
    g_autofree uint32_t *hoisted = g_new(uint32_t, tape->node_count);
    for (uint32_t i = 0; i < tape->node_count; i++)
        hoisted[i] = NO_NODE;
    return tape_rewrite(tape, push_unless_hoisted, hoisted);
}

/* Only functions, and the modulo that ball/program.c finds, have more precise rules. */
static bool gains_from_second_tier(const struct tape *tape)
{
    for (uint32_t i = 0; i < tape->node_count; i++)
        if (function_rule(tape->nodes[i].op) || tape->nodes[i].op == OP_FLOOR)
            return true;
    return false;
}

struct reference *reference_create(const struct tape *tape, bool needs_f64)
{
    struct reference *reference = g_new0(struct reference, 1);
    g_autoptr(Tape) lowered = tape_lower(tape, NULL, NULL);
    g_autoptr(Tape) hoisted = tape_has_op(lowered, OP_LOOP) ? hoist_invariants(lowered) : NULL;
    g_autoptr(Tape) shared = tape_share(hoisted ? hoisted : lowered);
    reference->tape = tape_apply_identities(shared);
    reference->first = program_create(reference->tape, needs_f64);
    bool is_long = covariance_may_help(reference->tape);
    bool has_better_rules = !needs_f64 && gains_from_second_tier(reference->tape);
    if (is_long || has_better_rules) {
        reference->second = program_create(reference->tape, true);
        reference->second->tracks_covariance = is_long;
        reference->second->tries_without_it = has_better_rules;
    }
    reference->may_be_unfinished =
        reference->first->tape && tape_may_be_unfinished(reference->first->tape);
    return reference;
}

void reference_destroy(struct reference *reference)
{
    if (!reference)
        return;
    tape_destroy(reference->tape);
    program_destroy(reference->first);
    program_destroy(reference->second);
    g_free(reference);
}

struct evaluator *evaluator_create(const struct reference *reference, enum isa isa)
{
    struct evaluator *evaluator = g_new0(struct evaluator, 1);
    evaluator->reference = reference;
    evaluator->isa = isa;
    evaluator->loops = strip_loops_for(isa);
    evaluator->first = enclosure_create(reference->first, isa);
    if (reference->second)
        evaluator->second = enclosure_create(reference->second, isa);
    evaluator->exact = exact_create(reference->tape);
    return evaluator;
}

void evaluator_destroy(struct evaluator *evaluator)
{
    if (!evaluator)
        return;
    enclosure_destroy(evaluator->first);
    enclosure_destroy(evaluator->second);
    enclosure_destroy(evaluator->wide);
    exact_destroy(evaluator->exact);
    g_free(evaluator);
}

static struct reference *reference_of_op(enum op op, enum type type, bool takes_doubles)
{
    g_autoptr(Tape) tape = tape_create();
    uint32_t operands[NODE_MAX_OPERANDS];
    for (unsigned k = 0; k < op_info(op)->arity; k++) {
        enum type own = k == 1 && op_info(op)->signature == SIGNATURE_FLOAT_I32 ? TYPE_I32 : type;
        operands[k] = tape_add_input(tape, "operand", takes_doubles ? TYPE_F64 : own);
        if (own == TYPE_I32)
            operands[k] = convert(tape, own, operands[k]);
    }
    tape_add_output(tape, "result", nary(tape, op, operands, op_info(op)->arity));
    return reference_create(tape, type == TYPE_F64);
}

/* Also destroys the reference, which the table of evaluator_of_op owns. */
static void destroy_with_reference(void *evaluator)
{
    const struct reference *reference = ((struct evaluator *)evaluator)->reference;
    evaluator_destroy(evaluator);
    reference_destroy((struct reference *)reference);
}

struct evaluator *evaluator_of_op(enum op op, enum type type, bool takes_doubles)
{
    static GPrivate own = G_PRIVATE_INIT((GDestroyNotify)g_hash_table_destroy);
    if (!g_private_get(&own))
        g_private_set(&own, g_hash_table_new_full(NULL, NULL, NULL, destroy_with_reference));
    void *key = GUINT_TO_POINTER((op * TYPE_COUNT + type) * 2 + takes_doubles);
    struct evaluator *evaluator = g_hash_table_lookup(g_private_get(&own), key);
    if (!evaluator) {
        evaluator = evaluator_create(reference_of_op(op, type, takes_doubles), isa_best());
        g_hash_table_insert(g_private_get(&own), key, evaluator);
    }
    return evaluator;
}

struct gathered_inputs {
    union lane_plane values[TAPE_MAX_INPUTS];
    const void *planes[TAPE_MAX_INPUTS];
};

static void gather(const struct tape *tape, const void *const *input_planes, const uint16_t *lanes,
                   size_t count, struct gathered_inputs *gathered)
{
    for (uint32_t k = 0; k < tape->input_count; k++) {
        enum type type = tape->inputs[k].type;
        for (size_t i = 0; i < count; i++)
            plane_set(type, &gathered->values[k], i, plane_get(type, input_planes[k], lanes[i]));
        gathered->planes[k] = &gathered->values[k];
    }
}

const struct strip *evaluator_run_second(struct evaluator *evaluator,
                                         const void *const *input_planes, const uint16_t *lanes,
                                         size_t count, uint32_t output)
{
    struct gathered_inputs gathered;
    gather(evaluator->reference->tape, input_planes, lanes, count, &gathered);
    enclosure_run_output(evaluator->second, gathered.planes, count, output);
    return enclosure_output(evaluator->second, output);
}

void evaluator_run_wide(struct evaluator *evaluator, const void *const *input_planes,
                        const uint16_t *lanes, size_t count, uint32_t output,
                        struct scaled_ball *results)
{
    const struct reference *reference = evaluator->reference;
    if (!evaluator->wide)
        evaluator->wide = enclosure_create(reference->second ? reference->second : reference->first,
                                           evaluator->isa);
    struct gathered_inputs gathered;
    gather(reference->tape, input_planes, lanes, count, &gathered);
    enclosure_run_wide(evaluator->wide, gathered.planes, count, output, results);
}

struct exact *evaluator_start_exact(struct evaluator *evaluator, const void *const *input_planes,
                                    size_t lane)
{
    const struct tape *tape = evaluator->reference->tape;
    uint64_t bits[TAPE_MAX_INPUTS];
    for (uint32_t k = 0; k < tape->input_count; k++)
        bits[k] = plane_get(tape->inputs[k].type, input_planes[k], lane);
    exact_start(evaluator->exact, bits);
    evaluator->slow_points++;
    return evaluator->exact;
}

void evaluator_run(struct evaluator *evaluator, const void *const *input_planes, size_t count,
                   const uint8_t *is_skipped, const gint *stop)
{
    bool may_be_unfinished = evaluator->reference->may_be_unfinished;
    enclosure_run_except(evaluator->first, input_planes, count,
                         may_be_unfinished ? is_skipped : NULL);
    uint16_t lanes[STRIP_POINTS];
    size_t lane_count = 0;
    for (size_t lane = 0; may_be_unfinished && lane < count; lane++)
        if (enclosure_ending(evaluator->first, lane) == ENDING_UNKNOWN)
            lanes[lane_count++] = (uint16_t)lane;
    if (lane_count > 0 && evaluator->second)
        evaluator_run_second(evaluator, input_planes, lanes, lane_count, 0);

    uint64_t wasted = 0;
    for (size_t i = 0; i < lane_count; i++) {
        enum ending ending =
            evaluator->second ? enclosure_ending(evaluator->second, i) : ENDING_UNKNOWN;
        bool finishes = ending == ENDING_FINISHED;
        if (ending == ENDING_UNKNOWN && wasted < MOST_WASTED_WORK &&
            !(stop && g_atomic_int_get(stop))) {
            uint64_t work = 0;
            finishes =
                exact_finishes(evaluator_start_exact(evaluator, input_planes, lanes[i]), &work);
            wasted += finishes ? 0 : work;
        }
        if (!finishes)
            enclosure_set_unfinished(evaluator->first, lanes[i]);
    }
}

static struct ball ball_between(enum type type, uint64_t first_bits, uint64_t last_bits)
{
    struct ball first = ball_of_bits(type, first_bits);
    struct ball last = ball_of_bits(type, last_bits);
    if (first_bits == last_bits)
        return first;
    /* Patterns of one sign are in the order of their values, and the NaNs come last. */
    if (!type_is_float(type) || ((first_bits ^ last_bits) & type_sign_bit(type)))
        return ball_unknown();
    if (ball_is_absent(first) && ball_is_absent(last))
        return first;
    double middle = first.head * 0.5 + last.head * 0.5;
    double reach = greater(fabs(first.head - middle), fabs(last.head - middle));
    if (!ball_is_plain(first) || !ball_is_plain(last))
        return ball_unknown();
    return ball_of(middle, 0, reach * OUTWARD);
}

void evaluator_run_span(struct evaluator *evaluator, const void *const *input_planes, size_t count)
{
    const struct tape *tape = evaluator->reference->tape;
    struct ball inputs[TAPE_MAX_INPUTS];
    enum type types[TAPE_MAX_INPUTS];
    for (uint32_t k = 0; k < tape->input_count; k++) {
        types[k] = tape->inputs[k].type;
        struct bits_range range = evaluator->loops->range(types[k], input_planes[k], count);
        inputs[k] = ball_between(types[k], range.least, range.greatest);
    }
    enclosure_run_span(evaluator->first, inputs, types);
}
