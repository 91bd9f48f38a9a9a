#include "core/eval/reference.h"

#include "core/eval/ball/covariance.h"
#include "core/eval/memo.h"
#include "core/eval/mpfr/interval.h"
#include "core/eval/symbolic/identities.h"
#include "core/ir/builder.h"
#include "core/ir/function.h"
#include "core/ir/plane.h"
#include "core/ir/repeats.h"
#include "core/ir/rewrite.h"

enum {
    /* What MPFR may spend on one strip's points that it cannot finish, as exact_finishes counts it:
     * about 20 ms. A single such point may take many times as long. */
    MOST_WASTED_WORK = 1 << 18,
    SAMPLE_LANES = STRIP_LANE_MULTIPLE,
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
    }
    reference->second_has_better_rules = has_better_rules;
    if (is_long)
        reference->memo = memo_create(reference->tape->input_count, reference->tape->output_count);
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
    memo_destroy(reference->memo);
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
    g_aligned_free(evaluator->held);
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

static void point_bits(const struct tape *tape, const void *const *input_planes, size_t lane,
                       uint64_t *bits)
{
    for (uint32_t k = 0; k < tape->input_count; k++)
        bits[k] = plane_get(tape->inputs[k].type, input_planes[k], lane);
}

/* The second tier of a long computation. */

enum holding {
    HOLDS_NOTHING,
    HOLDS_OPTIONAL,
    HOLDS_RESULT,
};

/* What it has given for each lane of the strip in progress. */
struct second_lanes {
    uint8_t holdings[STRIP_POINTS], endings[STRIP_POINTS];
    uint64_t input_bits[STRIP_POINTS][TAPE_MAX_INPUTS];
    struct strip gathered, outputs[];
};

static struct second_lanes *held_by(struct evaluator *evaluator)
{
    size_t outputs = evaluator->reference->tape->output_count;
    if (!evaluator->held) {
        evaluator->held =
            g_aligned_alloc(1, sizeof(struct second_lanes) + outputs * sizeof(struct strip),
                            _Alignof(struct strip));
        memset(evaluator->held->holdings, HOLDS_NOTHING, STRIP_POINTS);
    }
    return evaluator->held;
}

/* Whether the lane has its result, which may come from the memo. If not, it is ready for one. */
static bool find_held(struct evaluator *evaluator, const void *const *input_planes, size_t lane,
                      enum holding least)
{
    const struct tape *tape = evaluator->reference->tape;
    struct second_lanes *held = held_by(evaluator);
    uint64_t bits[TAPE_MAX_INPUTS];
    size_t bytes = tape->input_count * sizeof *bits;
    point_bits(tape, input_planes, lane, bits);
    if (held->holdings[lane] >= least && memcmp(held->input_bits[lane], bits, bytes) == 0)
        return true;
    memcpy(held->input_bits[lane], bits, bytes);
    held->holdings[lane] = HOLDS_NOTHING;
    struct ball outputs[TAPE_MAX_OUTPUTS];
    enum ending ending = ENDING_UNKNOWN;
    if (!evaluator->recalls || !memo_find(evaluator->reference->memo, bits, &ending, outputs))
        return false;
    held->holdings[lane] = HOLDS_RESULT;
    held->endings[lane] = ending;
    for (uint32_t k = 0; k < tape->output_count; k++)
        strip_set(&held->outputs[k], lane, outputs[k]);
    return true;
}

/* Holds for a lane what a tier has in one of its own. */
static void hold(struct evaluator *evaluator, size_t lane, const struct enclosure *tier, size_t own)
{
    struct second_lanes *held = held_by(evaluator);
    held->endings[lane] =
        evaluator->reference->first->tape ? enclosure_ending(tier, own) : ENDING_FINISHED;
    for (uint32_t k = 0; k < evaluator->reference->tape->output_count; k++)
        strip_set(&held->outputs[k], lane, strip_get(enclosure_output(tier, k), own));
}

/* Leaves the held lanes that lack the digits which a table shows of this type, and returns their
 * number. That is 0 if they are so few of all_count that the next tiers cost less than a run. */
static size_t keep_lacking(const struct evaluator *evaluator, uint16_t *lanes, size_t count,
                           size_t all_count, enum type type)
{
    double most_radius = pow(10, -exact_digits(type)) / 4;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        bool lacks = false;
        for (uint32_t k = 0; k < evaluator->reference->tape->output_count; k++) {
            struct ball ball = strip_get(&evaluator->held->outputs[k], lanes[i]);
            lacks |= ball_is(ball, ABSENT_UNKNOWN) || ball.radius > fabs(ball.head) * most_radius;
        }
        if (lacks)
            lanes[kept++] = lanes[i];
    }
    return kept > all_count / 16 ? kept : 0;
}

static void run_and_hold(struct evaluator *evaluator, const void *const *input_planes,
                         const uint16_t *lanes, size_t count, bool tracks_covariance)
{
    if (count == 0)
        return;
    struct gathered_inputs gathered;
    gather(evaluator->reference->tape, input_planes, lanes, count, &gathered);
    (tracks_covariance ? enclosure_run : enclosure_run_without_covariance)(evaluator->second,
                                                                           gathered.planes, count);
    for (size_t i = 0; i < count; i++)
        hold(evaluator, lanes[i], evaluator->second, i);
}

/* Where the first tier has failed at most points of a strip, the better rules may do so too, and
 * a few of those points show it. */
static bool sample_needs_covariance(struct evaluator *evaluator, const void *const *input_planes,
                                    const uint16_t *lanes, size_t count)
{
    if (evaluator->recalls || count <= STRIP_POINTS / 2)
        return false;
    uint16_t sample[SAMPLE_LANES];
    for (size_t i = 0; i < SAMPLE_LANES; i++)
        sample[i] = lanes[i * count / SAMPLE_LANES];
    run_and_hold(evaluator, input_planes, sample, SAMPLE_LANES, false);
    return keep_lacking(evaluator, sample, SAMPLE_LANES, 0, TYPE_F32) > SAMPLE_LANES / 2;
}

/* Better rules are often enough, so only the lanes that they leave with few digits pay for the
 * covariance. */
static void hold_second(struct evaluator *evaluator, const void *const *input_planes,
                        const uint16_t *lanes, size_t count, enum holding holding)
{
    const struct reference *reference = evaluator->reference;
    uint16_t missing[STRIP_POINTS], lacking[STRIP_POINTS];
    size_t missing_count = 0;
    for (size_t i = 0; i < count; i++)
        if (!find_held(evaluator, input_planes, lanes[i], holding))
            missing[missing_count++] = lanes[i];
    size_t lacking_count = missing_count;
    memcpy(lacking, missing, missing_count * sizeof *missing);
    if (reference->second_has_better_rules &&
        !sample_needs_covariance(evaluator, input_planes, missing, missing_count)) {
        run_and_hold(evaluator, input_planes, missing, missing_count, false);
        lacking_count = keep_lacking(evaluator, lacking, missing_count, missing_count, TYPE_F32);
    }
    run_and_hold(evaluator, input_planes, lacking, lacking_count, true);

    struct second_lanes *held = held_by(evaluator);
    for (size_t i = 0; i < missing_count; i++) {
        size_t lane = missing[i];
        held->holdings[lane] = holding;
        struct ball outputs[TAPE_MAX_OUTPUTS];
        for (uint32_t k = 0; k < reference->tape->output_count; k++)
            outputs[k] = strip_get(&held->outputs[k], lane);
        /* Whether a run gives up on a point depends on its neighbours. */
        if (!evaluator->recalls && held->endings[lane] != ENDING_UNFINISHED)
            memo_add(reference->memo, held->input_bits[lane], held->endings[lane], outputs);
    }
}

const struct strip *evaluator_run_second(struct evaluator *evaluator,
                                         const void *const *input_planes, const uint16_t *lanes,
                                         size_t count, uint32_t output, bool is_optional)
{
    if (!evaluator->reference->memo) {
        struct gathered_inputs gathered;
        gather(evaluator->reference->tape, input_planes, lanes, count, &gathered);
        enclosure_run_output(evaluator->second, gathered.planes, count, output);
        return enclosure_output(evaluator->second, output);
    }
    hold_second(evaluator, input_planes, lanes, count, is_optional ? HOLDS_OPTIONAL : HOLDS_RESULT);
    struct second_lanes *held = evaluator->held;
    for (size_t i = 0; i < count; i++)
        strip_set(&held->gathered, i, strip_get(&held->outputs[output], lanes[i]));
    return &held->gathered;
}

void evaluator_run_wide(struct evaluator *evaluator, const void *const *input_planes,
                        const uint16_t *lanes, size_t count, uint32_t output, const gint *stop,
                        struct scaled_ball *results)
{
    const struct reference *reference = evaluator->reference;
    if (!evaluator->wide)
        evaluator->wide = enclosure_create(reference->second ? reference->second : reference->first,
                                           evaluator->isa);
    struct gathered_inputs gathered;
    gather(reference->tape, input_planes, lanes, count, &gathered);
    enclosure_run_wide(evaluator->wide, gathered.planes, count, output, stop, results);
}

struct exact *evaluator_start_exact(struct evaluator *evaluator, const void *const *input_planes,
                                    size_t lane)
{
    uint64_t bits[TAPE_MAX_INPUTS];
    point_bits(evaluator->reference->tape, input_planes, lane, bits);
    exact_start(evaluator->exact, bits);
    evaluator->slow_points++;
    return evaluator->exact;
}

/* Unknown unless the interval is narrow, and far from the ends of a double's range. */
static struct ball ball_around(const struct interval *x)
{
    if (!mpfr_regular_p(lower(x)) || !mpfr_regular_p(upper(x)) ||
        labs(mpfr_get_exp(lower(x))) > 700)
        return ball_unknown();
    MPFR_DECL_INIT(middle, 2 * DBL_MANT_DIG);
    MPFR_DECL_INIT(rest, 2 * DBL_MANT_DIG);
    mpfr_set(middle, lower(x), MPFR_RNDD);
    double head = mpfr_get_d(middle, MPFR_RNDN);
    mpfr_sub_d(rest, middle, head, MPFR_RNDN); /* exact, and a double */
    double tail = mpfr_get_d(rest, MPFR_RNDN);
    mpfr_sub(rest, upper(x), middle, MPFR_RNDU);
    double radius = mpfr_get_d(rest, MPFR_RNDU);
    return radius < fabs(head) * 0x1p-20 ? ball_of(head, tail, radius) : ball_unknown();
}

void evaluator_keep_exact(struct evaluator *evaluator, const void *const *input_planes, size_t lane,
                          uint32_t output)
{
    const struct tape *tape = evaluator->reference->tape;
    if (!evaluator->reference->memo)
        return;
    enum type type = tape->nodes[tape->outputs[output].node].type;
    struct exact_value value = exact_value(evaluator->exact, output, type);
    if (value.state != EXACT_ENCLOSED || value.low_bits != value.high_bits)
        return;
    struct ball ball = type_is_float(type) ? ball_around(exact_interval(evaluator->exact, output))
                                           : ball_of_bits(type, value.low_bits);
    uint64_t bits[TAPE_MAX_INPUTS];
    point_bits(tape, input_planes, lane, bits);
    if (ball_is_plain(ball))
        memo_narrow(evaluator->reference->memo, bits, output, ball);
}

static void forget_held(struct evaluator *evaluator)
{
    if (evaluator->held)
        memset(evaluator->held->holdings, HOLDS_NOTHING, STRIP_POINTS);
}

void evaluator_run(struct evaluator *evaluator, const void *const *input_planes, size_t count,
                   const uint8_t *is_skipped, const gint *stop)
{
    bool may_be_unfinished = evaluator->reference->may_be_unfinished;
    forget_held(evaluator);
    enclosure_run_except(evaluator->first, input_planes, count,
                         may_be_unfinished ? is_skipped : NULL);
    uint16_t lanes[STRIP_POINTS];
    size_t lane_count = 0;
    for (size_t lane = 0; may_be_unfinished && lane < count; lane++)
        if (enclosure_ending(evaluator->first, lane) == ENDING_UNKNOWN)
            lanes[lane_count++] = (uint16_t)lane;
    if (lane_count > 0)
        hold_second(evaluator, input_planes, lanes, lane_count, HOLDS_RESULT);

    uint64_t wasted = 0;
    for (size_t i = 0; i < lane_count; i++) {
        enum ending ending = evaluator->held->endings[lanes[i]];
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

void evaluator_run_closely(struct evaluator *evaluator, const void *const *input_planes,
                           size_t count, const uint8_t *is_skipped, const gint *stop,
                           enum type type)
{
    const struct reference *reference = evaluator->reference;
    if (!reference->memo) {
        enclosure_run(evaluator->second ? evaluator->second : evaluator->first, input_planes,
                      count);
        return;
    }
    evaluator->recalls = true;
    if (reference->may_be_unfinished)
        evaluator_run(evaluator, input_planes, count, is_skipped, stop);
    uint16_t lanes[STRIP_POINTS] = {0};
    size_t lane_count = 0;
    for (size_t lane = 0; lane < count; lane++) {
        /* Only the first tier says where a point is unfinished. */
        if (reference->may_be_unfinished &&
            enclosure_ending(evaluator->first, lane) == ENDING_UNFINISHED) {
            held_by(evaluator)->holdings[lane] = HOLDS_NOTHING;
            hold(evaluator, lane, evaluator->first, lane);
        } else if (!find_held(evaluator, input_planes, lane, HOLDS_RESULT)) {
            lanes[lane_count++] = (uint16_t)lane;
        }
    }
    if (lane_count > 0 && (reference->may_be_unfinished || !reference->second_has_better_rules)) {
        if (!reference->may_be_unfinished)
            enclosure_run(evaluator->first, input_planes, count);
        for (size_t i = 0; i < lane_count; i++)
            hold(evaluator, lanes[i], evaluator->first, lanes[i]);
        lane_count = keep_lacking(evaluator, lanes, lane_count, count, type);
    }
    hold_second(evaluator, input_planes, lanes, lane_count, HOLDS_RESULT);
    /* The second may give up on points that the first has seen to finish. */
    for (size_t lane = 0; reference->may_be_unfinished && lane < count; lane++)
        if (evaluator->held->endings[lane] == ENDING_UNFINISHED)
            hold(evaluator, lane, evaluator->first, lane);
}

const struct strip *evaluator_close_output(const struct evaluator *evaluator, uint32_t output)
{
    if (evaluator->reference->memo)
        return &evaluator->held->outputs[output];
    return enclosure_output(evaluator->second ? evaluator->second : evaluator->first, output);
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
    forget_held(evaluator);
    enclosure_run_span(evaluator->first, inputs, types);
}
