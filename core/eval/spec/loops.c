/* Compiled once for each instruction set. A loop vectorises only where its op and types are
 * constants, so each is written once as an inlined function and reached through a switch. */

/* As in core/eval/ball/strip_loops.c. */
#ifndef __clang__
#pragma GCC optimize("no-tree-pre")
#endif

#include "core/eval/spec/loops.h"

#include "core/eval/spec/integers.h"
#include "core/ir/plane.h"

#define EACH_LANE(count) _Pragma("GCC ivdep") for (size_t i = 0, end = (count); i < end; i++)
#define OPERAND(k) ranges_get(task.operands[k], i)
#define FILL(range) EACH_LANE(task.count) ranges_set(task.result, i, range)
#define CASE(constant, ...)                                                                        \
    case constant:                                                                                 \
        __VA_ARGS__;                                                                               \
        break

PORTABLE void load_as(enum type type, struct range_task task, const void *plane)
{
    FILL(range_of_bits(type, plane_get(type, plane, i)));
}

static void load(struct range_task task, const void *plane)
{
    switch (task.step->type) {
        CASE(TYPE_F16, load_as(TYPE_F16, task, plane));
        CASE(TYPE_F32, load_as(TYPE_F32, task, plane));
        CASE(TYPE_F64, load_as(TYPE_F64, task, plane));
        CASE(TYPE_I32, load_as(TYPE_I32, task, plane));
        CASE(TYPE_U32, load_as(TYPE_U32, task, plane));
    default:
        load_as(task.step->type, task, plane);
    }
}

static void guard(struct range_task task)
{
    struct guard rule = guard_of(task.step);
    FILL(range_guard(rule, ranges_get(task.result, i)));
}

static void select_floats(struct range_task task)
{
#define SELECT(op) CASE(op, FILL(range_select(op, OPERAND(0), OPERAND(1))))
    switch (task.step->op) {
        SELECT(OP_NEG);
        SELECT(OP_ABS);
        SELECT(OP_MIN);
        SELECT(OP_MAX);
        SELECT(OP_COPYSIGN);
        SELECT(OP_FLOOR);
        SELECT(OP_CEIL);
        SELECT(OP_TRUNC);
        SELECT(OP_RINT);
        SELECT(OP_ROUND);
        SELECT(OP_ISNAN);
        SELECT(OP_ISINF);
        SELECT(OP_LT);
        SELECT(OP_LE);
        SELECT(OP_GT);
        SELECT(OP_GE);
        SELECT(OP_EQ);
    default:
        FILL(range_select(OP_NE, OPERAND(0), OPERAND(1)));
    }
}

static void select_any(struct range_task task)
{
    double greatest = any_subnormal_of(task.step);
    if (step_rounds_any_half(task.step)) {
        FILL(range_round_any_half(OPERAND(0)));
    } else if (greatest > 0) {
        select_floats(task);
        FILL(range_any_subnormal(ranges_get(task.result, i), OPERAND(0), OPERAND(1), greatest));
    } else if (task.step->op != OP_WHERE) {
        select_floats(task);
    } else if (type_is_float(task.step->type)) {
        FILL(range_where(true, OPERAND(0), OPERAND(1), OPERAND(2)));
    } else {
        FILL(range_where(false, OPERAND(0), OPERAND(1), OPERAND(2)));
    }
}

static void measure_size(struct range_task task)
{
#define SIZE(op) CASE(op, FILL(range_size(op, OPERAND(0), OPERAND(1), OPERAND(2))))
    switch (task.step->op) {
        SIZE(OP_OPAQUE);
        SIZE(OP_MUL);
        SIZE(OP_DIV);
    default:
        FILL(range_size(OP_ADD, OPERAND(0), OPERAND(1), OPERAND(2)));
    }
}

static void count_roundings(struct range_task task)
{
    double ulps = task.step->ulps;
    struct roundings known = {task.step->slope, ulps};
#define COUNT(op) CASE(op, FILL(range_count_after(op, OPERAND(0), OPERAND(1), ulps)))
    switch (task.step->op) {
        COUNT(OP_MUL);
        COUNT(OP_DIV);
        CASE(OP_OPAQUE, FILL(range_count_known(known, OPERAND(0))));
    default:
        FILL(range_count_after(OP_ADD, OPERAND(0), OPERAND(1), ulps));
    }
}

static void reorder(struct range_task task)
{
    struct cluster_format format = cluster_format_of(task.step);
    double roundings = task.step->ulps;
    if (task.step->operands[2] == 0) {
        FILL(range_reorder(format, roundings, false, OPERAND(0), OPERAND(1)));
    } else {
        FILL(range_reorder_counted(format, OPERAND(0), OPERAND(1), OPERAND(2)));
    }
}

static void apply(struct range_task task)
{
    const struct step *step = task.step;
    enum op blame = step->blame;
    struct range fixed = undefined_if(step->action == ACTION_UNDEFINED, blame,
                                      range_of_bits(step->type, step->immediate));
    switch (step->action) {
        CASE(ACTION_GUARD, FILL(OPERAND(0)));
        CASE(ACTION_REQUIRE, FILL(range_require(blame, OPERAND(0), OPERAND(1))));
        CASE(ACTION_SELECT, select_any(task));
        CASE(ACTION_EITHER, FILL(range_either(OPERAND(0), OPERAND(1))));
        CASE(ACTION_FALLBACK, FILL(range_or_fallback(OPERAND(0), OPERAND(1))));
        CASE(ACTION_MIRROR, FILL(range_mirror(OPERAND(0), OPERAND(1), 0.0)));
        CASE(ACTION_SIZE, measure_size(task));
        CASE(ACTION_COUNT, count_roundings(task));
        CASE(ACTION_REORDER, reorder(task));
    default:
        FILL(fixed);
    }
}

PORTABLE bool points_as(enum op op, enum type type, struct range_task task)
{
    enum op blame = task.step->blame;
    int64_t widths = 0;
    EACH_LANE(task.count)
    {
        struct range a = OPERAND(0), b = OPERAND(1);
        int64_t is_defined = (flags_join(a.flags, b.flags) - (1 << FLAG_BLAME_SHIFT)) >> 63;
        widths |= ((low_key(a) ^ high_key(a)) | (low_key(b) ^ high_key(b))) & is_defined;
        ranges_set(task.result, i, range_of_integer_points(op, type, blame, a, b));
    }
    return widths == 0;
}

PORTABLE bool points_of(enum op op, struct range_task task)
{
    enum type type = task.step->type;
    if (type == TYPE_U32)
        return points_as(op, TYPE_U32, task);
    if (type == TYPE_I32)
        return points_as(op, TYPE_I32, task);
    return type == TYPE_BOOL ? points_as(op, TYPE_BOOL, task) : false;
}

static bool apply_to_points(struct range_task task)
{
#define POINTS(op)                                                                                 \
    case op:                                                                                       \
        return points_of(op, task)
    switch (task.step->op) {
        POINTS(OP_ADD);
        POINTS(OP_SUB);
        POINTS(OP_MUL);
        POINTS(OP_AND);
        POINTS(OP_OR);
        POINTS(OP_XOR);
        POINTS(OP_SHL);
        POINTS(OP_SHR);
    default:
        return false;
    }
}

static void begin(struct range_task task)
{
    FILL(range_begin(OPERAND(0), OPERAND(1), OPERAND(2)));
}

static struct spread clip(struct range_task task, int operand, struct ranges *clipped)
{
    struct computation rule = *task.computation;
    EACH_LANE(task.count)
    {
        struct range a = range_clip(rule, OPERAND(operand), task.result->flags[i]);
        task.result->flags[i] = a.flags;
        ranges_set(clipped, i, a);
    }
    int64_t wide = 0, crossing = 0, needed = 0;
    EACH_LANE(task.count)
    {
        struct range a = ranges_get(clipped, i);
        wide |= low_key(a) ^ high_key(a);
        crossing |= low_key(a) & ~high_key(a);
        needed |= a.flags - FLAG_SKIPPED;
    }
    return (struct spread){wide != 0, crossing < 0, needed < 0};
}

static void find_zeros(const struct ranges *a, size_t count, struct ranges *zeros)
{
    EACH_LANE(count) ranges_set(zeros, i, zeros_within(ranges_get(a, i)));
}

PORTABLE bool begin_arithmetic(enum op op, struct range_task task, struct ends_strip *ends)
{
    enum op blame = task.step->blame;
    EACH_LANE(task.count)
    {
        struct range a = OPERAND(0), b = OPERAND(1);
        ranges_set(task.result, i, range_begin_arithmetic(op, blame, a, b));
        ends_set(ends, i, ends_of_arithmetic(op, a, b));
    }
    int64_t unsuited = 0;
    EACH_LANE(task.computation->is_f64 ? task.count : 0)
    unsuited |= ranges_suit_doubles(OPERAND(0), OPERAND(1)) ? 0 : 1;
    return unsuited == 0;
}

static void operand_ends(struct range_task task, struct ends_strip *ends)
{
#define ENDS(type) EACH_LANE(task.count) ends_set(ends, i, ends_of_operand(type, OPERAND(0)))
    enum type type = task.step->operand_type;
    switch (type_is_float(type) ? TYPE_F64 : type) {
        CASE(TYPE_F64, ENDS(TYPE_F64));
        CASE(TYPE_I32, ENDS(TYPE_I32));
        CASE(TYPE_U32, ENDS(TYPE_U32));
    default:
        ENDS(type);
    }
}

static bool begin_directly(struct range_task task, struct ends_strip *ends)
{
    switch (task.step->op) {
    case OP_ADD:
        return begin_arithmetic(OP_ADD, task, ends);
    case OP_SUB:
        return begin_arithmetic(OP_SUB, task, ends);
    case OP_MUL:
        return begin_arithmetic(OP_MUL, task, ends);
    default:
        begin(task);
        operand_ends(task, ends);
        return true;
    }
}

PORTABLE struct ball_kinds ends_as(bool is_f64, size_t count, const struct strip *balls,
                                   struct ends_strip *ends)
{
    int64_t open = 0, zero = 0;
    EACH_LANE(count)
    {
        ends_set(ends, i, ends_of_ball(is_f64, strip_get(balls, i)));
        open |= ball_is_open(is_f64, strip_get(balls, i)) ? 1 : 0;
        zero |= ball_is_zero(strip_get(balls, i)) ? 1 : 0;
    }
    return (struct ball_kinds){open != 0, zero != 0};
}

static struct ball_kinds ends_of_balls(struct range_task task, const struct strip *balls,
                                       struct ends_strip *ends)
{
    return task.step->format == TYPE_F64 ? ends_as(true, task.count, balls, ends)
                                         : ends_as(false, task.count, balls, ends);
}

PORTABLE void widen_as(enum slack_form form, struct range_task task, struct ends_strip *ends)
{
    struct computation rule = *task.computation;
    EACH_LANE(task.count)
    ends_set(ends, i,
             ends_with_error(form, rule, ends_get(ends, i), OPERAND(0), OPERAND(1),
                             OPERAND(STEP_BOUND_OPERAND)));
}

static void widen_ends(struct range_task task, struct ends_strip *ends)
{
    switch (task.computation->form) {
        CASE(SLACK_PLAIN, widen_as(SLACK_PLAIN, task, ends));
        CASE(SLACK_WHOLE_SLOPE, widen_as(SLACK_WHOLE_SLOPE, task, ends));
        CASE(SLACK_SCALED, widen_as(SLACK_SCALED, task, ends));
        CASE(SLACK_NEAR_ONE, widen_as(SLACK_NEAR_ONE, task, ends));
        CASE(SLACK_FAR_ABSOLUTE, widen_as(SLACK_FAR_ABSOLUTE, task, ends));
    }
}

PORTABLE void round_ends_as(enum direction direction, bool is_f64, struct range_task task,
                            const struct ends_strip *ends)
{
    struct end_rounding rounding = task.computation->rounding;
    FILL(range_with_ends(direction, is_f64, rounding, ranges_get(task.result, i),
                         ends_get(ends, i)));
}

PORTABLE void round_ends(enum direction direction, struct range_task task,
                         const struct ends_strip *ends)
{
    if (task.step->format == TYPE_F64)
        round_ends_as(direction, true, task, ends);
    else
        round_ends_as(direction, false, task, ends);
}

static void add_allowed(struct range_task task, struct ends_strip *ends)
{
    double rate = task.computation->wave_rate;
    if (rate > 0) {
        EACH_LANE(task.count)
        ends_set(ends, i, ends_widen_for_wave(ends_get(ends, i), OPERAND(0), rate));
    }
    switch (task.step->direction) {
        CASE(DIRECTION_NONE, round_ends_as(DIRECTION_NONE, true, task, ends));
        CASE(DIRECTION_NEAREST, round_ends(DIRECTION_NEAREST, task, ends));
        CASE(DIRECTION_OUTWARD, round_ends(DIRECTION_OUTWARD, task, ends));
        CASE(DIRECTION_INWARD, widen_ends(task, ends), round_ends(DIRECTION_INWARD, task, ends));
    }
}

static void finish_skipped(struct range_task task)
{
    FILL(range_finish_skipped(ranges_get(task.result, i)));
}

PORTABLE void check_results_as(enum type type, const struct ranges *allowed, const void *plane,
                               size_t count, uint8_t *verdicts, uint8_t *ops)
{
    int64_t wide[ALLOWANCE_MAX_POINTS];
    EACH_LANE(count)
    wide[i] = range_verdict(type, ranges_get(allowed, i), plane_get(type, plane, i));
    EACH_LANE(count)
    {
        verdicts[i] = (uint8_t)wide[i];
        ops[i] = range_blame(ranges_get(allowed, i));
    }
}

static void check_results(enum type type, const struct ranges *allowed, const void *plane,
                          size_t count, uint8_t *verdicts, uint8_t *ops)
{
    switch (type) {
        CASE(TYPE_F32, check_results_as(TYPE_F32, allowed, plane, count, verdicts, ops));
        CASE(TYPE_F64, check_results_as(TYPE_F64, allowed, plane, count, verdicts, ops));
    default:
        check_results_as(type, allowed, plane, count, verdicts, ops);
    }
}

const struct range_loops FOR_THIS_ISA(range_loops) = {
    load, apply,      apply_to_points, guard,       begin_directly, begin,
    clip, find_zeros, ends_of_balls,   add_allowed, finish_skipped, check_results,
};
