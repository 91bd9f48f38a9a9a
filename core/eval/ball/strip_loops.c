/* Compiled once for each instruction set. A loop vectorises only where its op and types are
 * constants, so each is written once as an inlined function and reached through a switch. */

/* This pass of GCC's turns conditions into joins of booleans, which its vectoriser refuses. */
#ifndef __clang__
#pragma GCC optimize("no-tree-pre")
#endif

#include "core/eval/ball/strip.h"

#include "core/base/simd/sleef.h"
#include "core/ir/plane.h"

struct operands {
    const struct strip *a, *b, *c;
    size_t count; /* padded */
    struct strip *result;
    bool *took_rare_rule; /* set by the loops that take one on vectors */
};

static struct bits_range range(enum type type, const void *plane, size_t count)
{
    if (type_lane_bytes(type) == 8) {
        struct bits_range wide = {UINT64_MAX, 0};
        for (const uint64_t *lane = plane; lane < (const uint64_t *)plane + count; lane++)
            wide = (struct bits_range){MIN(wide.least, *lane), MAX(wide.greatest, *lane)};
        return wide;
    }
    uint32_t least = UINT32_MAX;
    uint32_t greatest = 0;
    for (const uint32_t *lane = plane; lane < (const uint32_t *)plane + count; lane++) {
        least = MIN(least, *lane);
        greatest = MAX(greatest, *lane);
    }
    return (struct bits_range){least, greatest};
}

static void fill(struct ball ball, size_t count, struct strip *result)
{
    size_t padded = strip_padded(count);
#pragma omp simd
    for (size_t i = 0; i < padded; i++)
        strip_set(result, i, ball);
}

PORTABLE void load_type(enum type type, const void *plane, size_t count, struct strip *result)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        strip_set(result, i, ball_of_bits(type, plane_get(type, plane, i)));
}

static void load(enum type type, const void *plane, size_t count, struct strip *result)
{
    switch (type) {
#define LOAD(type)                                                                                 \
    case type:                                                                                     \
        load_type(type, plane, count, result);                                                     \
        break;
        LOAD(TYPE_F16)
        LOAD(TYPE_F32)
        LOAD(TYPE_F64)
        LOAD(TYPE_I8)
        LOAD(TYPE_I16)
        LOAD(TYPE_I32)
        LOAD(TYPE_I64)
        LOAD(TYPE_U64)
#undef LOAD
    default:
        if (type_is_float(type))
            load_type(type, plane, count, result);
        else /* which holds the other unsigned types and conditions too */
            load_type(TYPE_U32, plane, count, result);
    }
    for (size_t i = count; i < strip_padded(count); i++)
        strip_set(result, i, strip_get(result, 0));
}

PORTABLE bool needs_rare_rule(struct rule rule, struct ball a, struct ball b, struct ball result)
{
    return !(rule_takes(rule, a, b) & ball_is_settled(result));
}

/* The lanes are listed without a branch, which scattered ones would often mispredict. */
static void apply_rare(struct rule rule, struct operands o)
{
    uint16_t lanes[STRIP_POINTS] = {0};
    size_t count = 0;
    for (size_t i = 0; i < o.count; i++) {
        lanes[count] = (uint16_t)i;
        count +=
            needs_rare_rule(rule, strip_get(o.a, i), strip_get(o.b, i), strip_get(o.result, i));
    }
    for (size_t k = 0; k < count; k++) {
        size_t i = lanes[k];
        strip_set(o.result, i,
                  enclose_rare(rule, strip_get(o.a, i), strip_get(o.b, i), strip_get(o.c, i)));
    }
}

/* These loops return how many lanes need the rare rule. */
PORTABLE uint64_t apply_common(struct rule rule, struct operands o)
{
    uint64_t rare = 0;
#pragma GCC ivdep
    for (size_t i = 0; i < o.count; i++) {
        struct ball a = strip_get(o.a, i);
        struct ball b = strip_get(o.b, i);
        struct ball result = enclose_common(rule, a, b, strip_get(o.c, i));
        strip_set(o.result, i, result);
        rare += needs_rare_rule(rule, a, b, result) ? 1 : 0;
    }
    return rare;
}

PORTABLE void call_library(enum op op, struct operands o, double *values)
{
    const sleef_vector *a = (const sleef_vector *)o.a->head;
    const sleef_vector *b = (const sleef_vector *)o.b->head;
    sleef_vector *result = (sleef_vector *)values;
    for (size_t i = 0; i < o.count * sizeof(double) / sizeof(sleef_vector); i++) {
        switch (op) {
#define UNARY_FUNCTION(id, name, variant)                                                          \
    case OP_##id:                                                                                  \
        result[i] = SLEEF(name, variant)(a[i]);                                                    \
        break;
#define BINARY_FUNCTION(id, name, variant)                                                         \
    case OP_##id:                                                                                  \
        result[i] = SLEEF(name, variant)(a[i], b[i]);                                              \
        break;
#include "core/eval/ball/rules/library.def"
#undef UNARY_FUNCTION
#undef BINARY_FUNCTION
        default:
            break;
        }
    }
}

PORTABLE uint64_t apply_function(struct rule rule, struct operands o)
{
    uint64_t near_zero = 0;
    for (size_t i = 0; i < o.count; i++)
        near_zero += rule_takes_series(rule, strip_get(o.a, i)) ? 1 : 0;

    uint64_t rare = 0;
    if (near_zero < o.count) {
        _Alignas(64) double values[STRIP_POINTS];
        if (!rule.is_precise)
            call_library(rule.op, o, values);
#pragma GCC ivdep
        for (size_t i = 0; i < o.count; i++) {
            struct ball a = strip_get(o.a, i);
            struct ball b = strip_get(o.b, i);
            /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): count fills whole vectors */
            struct ball result = enclose_function(rule, a, b, rule.is_precise ? 0 : values[i]);
            strip_set(o.result, i, result);
            rare += needs_rare_rule(rule, a, b, result) ? 1 : 0;
        }
    }
    if (near_zero > 0) {
#pragma GCC ivdep
        for (size_t i = 0; i < o.count; i++) {
            struct ball a = strip_get(o.a, i);
            strip_set(o.result, i,
                      ball_select(rule_takes_series(rule, a),
                                  ball_series(rule.op, a, rule_spread(rule, a)),
                                  strip_get(o.result, i)));
        }
    }
    return rare;
}

PORTABLE struct rule typed_rule(enum op op, enum type type, enum type operand_type)
{
    return (struct rule){.op = op, .type = type, .operand_type = operand_type};
}

/* Whether all heads are f32s of one binade, and so large that SLEEF is slow to reduce them. */
PORTABLE bool are_large_f32s(struct operands o)
{
    uint64_t first = bits_of_double(o.a->head[0]);
    if (!(fabs(o.a->head[0]) >= 0x1p46 && fabs(o.a->head[0]) < 0x1p128))
        return false;
    uint64_t differences = 0;
    for (size_t i = 0; i < o.count; i++) {
        uint64_t bits = bits_of_double(o.a->head[i]);
        differences |= (bits ^ first) >> 52 | bits << 35;
    }
    return differences == 0;
}

/* For each such head, the angle from -pi / 2 to pi / 2 whose sine is the op's result. A head is a
 * whole number of its binade's steps, so one step's fraction of a turn serves them all. */
PORTABLE void reduce_large_f32s(enum op op, struct operands o, struct strip *angles)
{
    double step = power_of_two(ilogb(o.a->head[0]) - 23);
    struct ball turn = turns_of(window_of(step));
    double lead = op == OP_COS ? 0.5 : 0.0;
    /* Under 2^24 steps of at most a turn: the low parts lose under 2^-76 half turns. */
    double floor_radius = turn.radius * 0x1p25 + 0x1p-74;
#pragma GCC ivdep
    for (size_t i = 0; i < o.count; i++) {
        double halves = o.a->head[i] * (2 / step);
        double high = halves * turn.head;
        double low = fma(halves, turn.head, -high) + halves * turn.tail;
        double whole = rint(high + lead);
        double angle = (high - (whole - lead) + low) * M_PI;
        angle = times_sign(angle, double_of_bits((uint64_t)integer_of_double(whole) << 63));
        strip_set(angles, i, ball_of(angle, 0.0, fabs(angle) * 0x1p-50 + floor_radius));
    }
}

/* The digits are fetched first, since a loop that reads a table does not vectorise. */
static void add_turns(const double *angles, size_t count, struct strip *turns)
{
    _Alignas(64) double scaled[STRIP_POINTS], digits[WINDOW_DIGITS][STRIP_POINTS];
    for (size_t i = 0; i < count; i++) {
        struct digit_window window = window_of(angles[i]);
        scaled[i] = window.scaled;
        for (int k = 0; k < WINDOW_DIGITS; k++)
            digits[k][i] = window.digits[k];
    }
#pragma GCC ivdep
    for (size_t i = 0; i < count; i++) {
        struct digit_window window = {
            scaled[i], {digits[0][i], digits[1][i], digits[2][i], digits[3][i], digits[4][i]}};
        strip_set(turns, i, ball_add(strip_get(turns, i), turns_of(window)));
    }
}

/* The operand with its large angles reduced, as the rare rule would one at a time. */
static const struct strip *reduce_large_angles(struct operands o, struct strip *angles)
{
    uint64_t large = 0, tails = 0;
    for (size_t i = 0; i < o.count; i++) {
        large += fabs(o.a->head[i]) >= LEAST_LARGE_ANGLE ? 1 : 0;
        tails += (o.a->tail[i] != 0) & (fabs(o.a->head[i]) < UNBOUNDED) ? 1 : 0;
    }
    if (large * 8 < o.count)
        return o.a;
    *o.took_rare_rule = true;
    fill(ball_exact(0.0), o.count, angles);
    add_turns(o.a->head, o.count, angles);
    if (tails > 0)
        add_turns(o.a->tail, o.count, angles);
#pragma GCC ivdep
    for (size_t i = 0; i < o.count; i++) {
        struct ball a = strip_get(o.a, i);
        struct ball reduced = ball_widen(angle_of_turns(strip_get(angles, i)), a.radius);
        bool is_large = ball_is_plain(a) & (fabs(a.head) >= LEAST_LARGE_ANGLE);
        strip_set(angles, i, ball_select(is_large, reduced, a));
    }
    return angles;
}

PORTABLE uint64_t apply_library_op(enum op op, struct rule given, struct operands o)
{
    struct rule rule = typed_rule(op, TYPE_F64, TYPE_F64);
    struct strip angles;
    if (op_has_precise_rule(op) && given.is_precise) {
        rule.is_precise = true;
        if (op == OP_SIN || op == OP_COS)
            o.a = o.b = reduce_large_angles(o, &angles);
        return apply_function(rule, o);
    }
    if ((op == OP_SIN || op == OP_COS) && given.operand_is_double && are_large_f32s(o)) {
        reduce_large_f32s(op, o, &angles);
        o.a = o.b = &angles;
        return apply_function(typed_rule(OP_SIN, TYPE_F64, TYPE_F64), o);
    }
    if (op != OP_POW && op != OP_ATAN2 && given.operand_is_double) {
        rule.operand_is_double = true;
        return apply_function(rule, o);
    }
    return apply_function(rule, o);
}

/* The rare rule for large quotients, on vectors if they are many. Returns how many other lanes need
 * a rare rule. */
static uint64_t reduce_quotients(struct operands o, uint64_t rare)
{
    if (rare * 4 < o.count)
        return rare;
    *o.took_rare_rule = true;
    _Alignas(64) double digits[STRIP_POINTS], rests[STRIP_POINTS], divisors[STRIP_POINTS];
    _Alignas(64) double sums[STRIP_POINTS] = {0}, tails[STRIP_POINTS] = {0};
    int64_t most_digits = 0;
#pragma GCC ivdep
    for (size_t i = 0; i < o.count; i++) {
        struct reduction r = reduction_start(strip_get(o.a, i), strip_get(o.b, i));
        digits[i] = ball_is_settled(strip_get(o.result, i)) ? 0.0 : r.digits;
        rests[i] = r.rest;
        divisors[i] = r.divisor;
        most_digits = MAX(most_digits, integer_of_double(digits[i]));
    }
    for (int digit = (int)most_digits - 1; digit >= 0; digit--) {
        for (size_t i = 0; i < o.count; i++) {
            struct reduction r = {digits[i], rests[i], divisors[i], sums[i], tails[i]};
            r = reduction_step(r, digit);
            rests[i] = r.rest;
            sums[i] = r.sum;
            tails[i] = r.sum_tail;
        }
    }
#pragma GCC ivdep
    for (size_t i = 0; i < o.count; i++) {
        struct reduction r = {digits[i], rests[i], divisors[i], sums[i], tails[i]};
        strip_set(o.result, i,
                  ball_select(r.digits > 0, reduction_angle(r), strip_get(o.result, i)));
        rare -= r.digits > 0 ? 1 : 0;
    }
    return rare;
}

/* For the ops and casts that shaders seldom use, one point at a time. */
static uint64_t apply_any(struct rule rule, struct operands o)
{
    return apply_common(rule, o);
}

PORTABLE uint64_t apply_integer_op(enum op op, struct rule rule, struct operands o)
{
    switch (rule.type) {
#define INTEGER_TYPE(type)                                                                         \
    case type:                                                                                     \
        return apply_common(typed_rule(op, type, type), o);
        INTEGER_TYPE(TYPE_I8)
        INTEGER_TYPE(TYPE_I16)
        INTEGER_TYPE(TYPE_I32)
        INTEGER_TYPE(TYPE_I64)
        INTEGER_TYPE(TYPE_U8)
        INTEGER_TYPE(TYPE_U16)
        INTEGER_TYPE(TYPE_U32)
        INTEGER_TYPE(TYPE_U64)
#undef INTEGER_TYPE
    default:
        return apply_common(typed_rule(op, TYPE_BOOL, TYPE_BOOL), o);
    }
}

static uint64_t apply_cast(struct rule rule, struct operands o)
{
    bool from_float = type_is_float(rule.operand_type);
    if (rule.op == OP_CONVERT && type_is_float(rule.type))
        return apply_common(typed_rule(OP_CONVERT, TYPE_F64, TYPE_F64), o) && from_float;
    if (rule.op == OP_CONVERT && from_float && rule.type == TYPE_I32)
        return apply_common(typed_rule(OP_CONVERT, TYPE_I32, TYPE_F64), o);
    if (rule.op == OP_CONVERT && from_float && rule.type == TYPE_U32)
        return apply_common(typed_rule(OP_CONVERT, TYPE_U32, TYPE_F64), o);
    if (rule.op == OP_CONVERT && rule.operand_type == TYPE_I32 && rule.type == TYPE_U32)
        return apply_common(typed_rule(OP_CONVERT, TYPE_U32, TYPE_I32), o);
    if (rule.op == OP_CONVERT && rule.operand_type == TYPE_U32 && rule.type == TYPE_I32)
        return apply_common(typed_rule(OP_CONVERT, TYPE_I32, TYPE_U32), o);
    if (rule.op == OP_ROUNDED && rule.type == TYPE_F32)
        return apply_common(typed_rule(OP_ROUNDED, TYPE_F32, TYPE_F32), o);
    if (rule.op == OP_BITS && rule.operand_type == TYPE_F32)
        return apply_common(typed_rule(OP_BITS, TYPE_U32, TYPE_F32), o);
    if (rule.op == OP_FROM_BITS && rule.type == TYPE_F32)
        return apply_common(typed_rule(OP_FROM_BITS, TYPE_F32, TYPE_U32), o);
    return apply_any(rule, o);
}

static uint64_t apply_to_integers(struct rule rule, struct operands o)
{
    switch (rule.op) {
#define INTEGER_OP(op)                                                                             \
    case op:                                                                                       \
        return apply_integer_op(op, rule, o);
        INTEGER_OP(OP_ADD)
        INTEGER_OP(OP_SUB)
        INTEGER_OP(OP_MUL)
        INTEGER_OP(OP_AND)
        INTEGER_OP(OP_OR)
        INTEGER_OP(OP_XOR)
        INTEGER_OP(OP_NOT)
        INTEGER_OP(OP_SHL)
        INTEGER_OP(OP_SHR)
#undef INTEGER_OP
    default:
        return apply_any(rule, o);
    }
}

/* The rules for floats are the same for all float types, and serve integers' comparisons too. */
static uint64_t apply_to_floats(struct rule rule, struct operands o)
{
    switch (rule.op) {
#define UNARY_FUNCTION(id, name, variant)                                                          \
    case OP_##id:                                                                                  \
        return apply_library_op(OP_##id, rule, o);
#define BINARY_FUNCTION UNARY_FUNCTION
#include "core/eval/ball/rules/library.def"
#undef UNARY_FUNCTION
#undef BINARY_FUNCTION
#define FLOAT_OP(op)                                                                               \
    case op:                                                                                       \
        return apply_common(typed_rule(op, TYPE_F64, TYPE_F64), o);
        FLOAT_OP(OP_ADD)
        FLOAT_OP(OP_SUB)
        FLOAT_OP(OP_MUL)
        FLOAT_OP(OP_DIV)
        FLOAT_OP(OP_ANY_WITHIN)
        FLOAT_OP(OP_NEG)
        FLOAT_OP(OP_LT)
        FLOAT_OP(OP_LE)
        FLOAT_OP(OP_GT)
        FLOAT_OP(OP_GE)
        FLOAT_OP(OP_EQ)
        FLOAT_OP(OP_NE)
        FLOAT_OP(OP_ISNAN)
        FLOAT_OP(OP_ISINF)
        FLOAT_OP(OP_WHERE)
        FLOAT_OP(OP_ABS)
        FLOAT_OP(OP_MIN)
        FLOAT_OP(OP_MAX)
        FLOAT_OP(OP_FLOOR)
        FLOAT_OP(OP_CEIL)
        FLOAT_OP(OP_TRUNC)
        FLOAT_OP(OP_ROUND)
        FLOAT_OP(OP_RINT)
        FLOAT_OP(OP_FMOD)
        FLOAT_OP(OP_COPYSIGN)
        FLOAT_OP(OP_SQRT)
#undef FLOAT_OP
    case OP_QUOTIENT_ANGLE:
        return reduce_quotients(o,
                                apply_common(typed_rule(OP_QUOTIENT_ANGLE, TYPE_F64, TYPE_F64), o));
    default:
        return apply_any(rule, o);
    }
}

static bool apply(struct rule rule, const struct strip *a, const struct strip *b,
                  const struct strip *c, size_t count, struct strip *result)
{
    bool took_rare_rule = false;
    struct operands o = {a, b, c, strip_padded(count), result, &took_rare_rule};
    uint64_t rare = 0;
    if (op_info(rule.op)->signature == SIGNATURE_CAST || rule.op == OP_ROUNDED)
        rare = apply_cast(rule, o);
    else if (type_is_float(rule.operand_type) || op_compares(rule.op) || rule.op == OP_WHERE)
        rare = apply_to_floats(rule, o);
    else
        rare = apply_to_integers(rule, o);
    if (rare > 0)
        apply_rare(rule, o);
    return took_rare_rule || rare > 0;
}

PORTABLE bool round_as(enum type type, enum rounding rounding, const struct strip *a, size_t count,
                       void *plane, uint64_t *is_open)
{
    uint64_t any_open = 0;
#pragma GCC ivdep
    for (size_t i = 0; i < count; i++) {
        struct rounded rounded = rounding == ROUNDING_NEAREST
                                     ? ball_round(type, strip_get(a, i))
                                     : ball_round_toward_zero(type, strip_get(a, i));
        plane_set(type, plane, i, rounded.bits);
        is_open[i] = rounded.is_certain ? 0 : 1;
        any_open |= is_open[i];
    }
    return any_open != 0;
}

static bool round_strip(enum type type, enum rounding rounding, const struct strip *a, size_t count,
                        void *plane, uint64_t *is_open)
{
    if (rounding == ROUNDING_NEAREST)
        return FOR_FLOAT_TYPE(type, round_as, ROUNDING_NEAREST, a, count, plane, is_open);
    if (type == TYPE_F32)
        return round_as(TYPE_F32, ROUNDING_TOWARD_ZERO, a, count, plane, is_open);
    return round_as(type, ROUNDING_TOWARD_ZERO, a, count, plane, is_open);
}

const struct strip_loops FOR_THIS_ISA(strip_loops) = {range, fill, load, apply, round_strip};
