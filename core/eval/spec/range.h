/* The values that a conforming device may hold at one point, and the rules that need no rounding.
 * They have no branches, so that loops over them vectorise. Portable: see core/base/portable.h. */
#pragma once

#include "core/eval/ball/rules/enclose.h"
#include "core/eval/spec/ruling.h"

enum {
    FLAG_NAN = 1 << 0,        /* it may be a NaN */
    FLAG_SIGNALLING = 1 << 1, /* ... of the kind that no op need ignore */
    FLAG_SKIPPED = 1 << 2,    /* within one step: the lane holds a placeholder for a NaN */
    FLAG_FRACTION = FLAG_NAN, /* in a count: see range_count */
    FLAG_BLAME_SHIFT = 8,     /* above this: 0, or 1 + the op for which nothing is promised */
};

/* Every real number from low to high, where -0 is below +0. Both are NaN if only a NaN is allowed.
 * For an integer or a condition, they hold the bits of two keys instead: see integer_key. */
struct range {
    double low, high;
    int64_t flags;
};

PORTABLE struct range range_of(double low, double high, int64_t flags)
{
    struct range range = {low, high, flags};
    return range;
}

/* Keys are in the order of the integers that they stand for. */
PORTABLE int64_t integer_key(enum type type, uint64_t bits)
{
    return type == TYPE_U64 ? (int64_t)(bits ^ type_sign_bit(type)) : integer_extend(type, bits);
}

PORTABLE uint64_t key_bits(enum type type, int64_t key)
{
    return ((uint64_t)key ^ (type == TYPE_U64 ? type_sign_bit(type) : 0)) & type_mask(type);
}

PORTABLE struct range range_of_keys(int64_t low, int64_t high, int64_t flags)
{
    return range_of(double_of_bits((uint64_t)low), double_of_bits((uint64_t)high),
                    flags & ~(int64_t)(FLAG_NAN | FLAG_SIGNALLING));
}

PORTABLE int64_t low_key(struct range a)
{
    return (int64_t)bits_of_double(a.low);
}

PORTABLE int64_t high_key(struct range a)
{
    return (int64_t)bits_of_double(a.high);
}

PORTABLE int64_t lesser_key(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

PORTABLE int64_t greater_key(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

PORTABLE struct range range_of_bits(enum type type, uint64_t bits)
{
    if (!type_is_float(type))
        return range_of_keys(integer_key(type, bits), integer_key(type, bits), 0);
    double value = float_to_double(type, bits);
    int64_t kind = bits >> (float_precision(type) - 2) & 1 ? FLAG_NAN : FLAG_NAN | FLAG_SIGNALLING;
    return range_of(value, value, value != value ? kind : 0);
}

PORTABLE bool range_is_point(struct range a)
{
    return bits_of_double(a.low) == bits_of_double(a.high);
}

PORTABLE bool range_is_undefined(struct range a)
{
    return a.flags >= 1 << FLAG_BLAME_SHIFT;
}

PORTABLE bool range_may_be_nan(struct range a)
{
    /* One implies the other, but GCC does not vectorise a test of the lowest bit alone. */
    return (a.flags & (FLAG_NAN | FLAG_SIGNALLING)) != 0;
}

PORTABLE bool range_has_numbers(struct range a)
{
    return a.low == a.low;
}

PORTABLE bool range_has_zero(struct range a)
{
    return (a.low <= 0) & (a.high >= 0);
}

PORTABLE double range_magnitude(struct range a)
{
    return greater(fabs(a.low), fabs(a.high));
}

PORTABLE int64_t flags_join(int64_t a, int64_t b)
{
    return greater_key(a, b) | ((a | b) & (FLAG_NAN | FLAG_SIGNALLING));
}

PORTABLE struct range undefined_if(bool condition, enum op blame, struct range a)
{
    int64_t flags = ((int64_t)blame + 1) << FLAG_BLAME_SHIFT;
    return range_of(a.low, a.high, condition & !range_is_undefined(a) ? flags : a.flags);
}

/* a, undefined unless the condition surely holds. */
PORTABLE struct range range_require(enum op blame, struct range a, struct range condition)
{
    a.flags = flags_join(a.flags, condition.flags);
    return undefined_if(low_key(condition) == 0, blame, a);
}

PORTABLE struct range range_either(struct range a, struct range b)
{
    return range_of(least_of(a.low, b.low), greatest_of(a.high, b.high),
                    flags_join(a.flags, b.flags));
}

PORTABLE struct range range_or_fallback(struct range a, struct range b)
{
    bool is_alone = range_is_undefined(a) & !range_may_be_nan(b) & (range_magnitude(b) < UNBOUNDED);
    return range_either(is_alone ? b : a, b);
}

PORTABLE struct range with_zeros_if(bool condition, struct range a)
{
    return range_of(condition & (a.low >= 0) ? -0.0 : a.low,
                    condition & (a.high <= 0) ? 0.0 : a.high, a.flags);
}

struct guard {
    double flushed_below; /* 0 if nothing is flushed */
    double zero_reach;    /* 0 if the sign of a zero may be ignored, else -infinity */
    double limit;         /* NaN unless only finite values count */
    enum op blame;
};

PORTABLE struct guard guard_with(double flushed_below, double zero_reach, double limit,
                                 enum op blame)
{
    struct guard guard = {flushed_below, zero_reach, limit, blame};
    return guard;
}

PORTABLE struct range range_guard(struct guard guard, struct range a)
{
    bool flushes =
        (a.low < guard.flushed_below) & (a.high > -guard.flushed_below) & (range_magnitude(a) != 0);
    bool is_zero = (a.low <= guard.zero_reach) & (a.high >= -guard.zero_reach);
    double magnitude = range_may_be_nan(a) ? UNBOUNDED : range_magnitude(a);
    return undefined_if(magnitude > guard.limit, guard.blame, with_zeros_if(flushes | is_zero, a));
}

PORTABLE struct range range_negate(struct range a)
{
    return range_of(-a.high, -a.low, a.flags);
}

PORTABLE struct range range_abs(struct range a)
{
    return range_of(range_has_zero(a) ? 0.0 : lesser(fabs(a.low), fabs(a.high)), range_magnitude(a),
                    a.flags);
}

PORTABLE struct range range_min(struct range a, struct range b)
{
    double high = least_of(a.high, b.high);
    high = range_may_be_nan(a) ? greatest_of(high, b.high) : high;
    high = range_may_be_nan(b) ? greatest_of(high, a.high) : high;
    int64_t flags = flags_join(a.flags, b.flags);
    int64_t nan = (a.flags & b.flags & FLAG_NAN) | (flags & FLAG_SIGNALLING) >> 1;
    return with_zeros_if(range_has_zero(a) & range_has_zero(b),
                         range_of(least_of(a.low, b.low), high, (flags & ~FLAG_NAN) | nan));
}

PORTABLE struct range range_copysign(struct range a, struct range b)
{
    struct range size = range_abs(a);
    bool may_be_negative = range_may_be_nan(b) | has_sign_bit(b.low);
    bool may_be_positive = range_may_be_nan(b) | !has_sign_bit(b.high);
    return range_of(may_be_negative ? -size.high : size.low,
                    may_be_positive ? size.high : -size.low,
                    flags_join(a.flags, b.flags & ~(int64_t)(FLAG_NAN | FLAG_SIGNALLING)));
}

PORTABLE struct range range_of_truth(bool may_fail, bool may_hold, int64_t flags)
{
    return range_of_keys(may_fail ? 0 : 1, may_hold ? 1 : 0, flags);
}

PORTABLE struct range range_compare(enum op op, struct range a, struct range b)
{
    int64_t flags = flags_join(a.flags, b.flags);
    bool nan = range_may_be_nan(range_of(0, 0, flags));
    bool may_equal = (a.low <= b.high) & (b.low <= a.high);
    bool may_differ = nan | (a.low != b.high) | (a.high != b.low);
    switch (op) {
    case OP_LT:
        return range_of_truth(nan | (a.high >= b.low), a.low < b.high, flags);
    case OP_LE:
        return range_of_truth(nan | (a.high > b.low), a.low <= b.high, flags);
    case OP_EQ:
        return range_of_truth(may_differ, may_equal, flags);
    default:
        return range_of_truth(may_equal, may_differ, flags);
    }
}

PORTABLE struct range range_where(bool is_float, struct range condition, struct range a,
                                  struct range b)
{
    struct range first = high_key(condition) != 0 ? a : b;
    struct range second = low_key(condition) != 0 ? a : b;
    int64_t flags = flags_join(flags_join(first.flags, second.flags), condition.flags);
    if (is_float)
        return range_of(least_of(first.low, second.low), greatest_of(first.high, second.high),
                        flags);
    return range_of_keys(lesser_key(low_key(first), low_key(second)),
                         greater_key(high_key(first), high_key(second)), flags);
}

/* The ops of ACTION_SELECT on floats. */
PORTABLE struct range range_select(enum op op, struct range a, struct range b)
{
    switch (op) {
    case OP_NEG:
        return range_negate(a);
    case OP_ABS:
        return range_abs(a);
    case OP_MIN:
        return range_min(a, b);
    case OP_MAX:
        return range_negate(range_min(range_negate(a), range_negate(b)));
    case OP_COPYSIGN:
        return range_copysign(a, b);
    case OP_FLOOR:
        return range_of(floor(a.low), floor(a.high), a.flags);
    case OP_CEIL:
        return range_of(ceil(a.low), ceil(a.high), a.flags);
    case OP_TRUNC:
        return range_of(trunc(a.low), trunc(a.high), a.flags);
    case OP_RINT:
        return range_of(rint(a.low), rint(a.high), a.flags);
    case OP_ROUND:
        return range_of(round_half_away(a.low), round_half_away(a.high), a.flags);
    case OP_ISNAN:
        return range_of_truth(range_has_numbers(a), range_may_be_nan(a), a.flags);
    case OP_ISINF:
        return range_of_truth(range_may_be_nan(a) | ((a.low < UNBOUNDED) & (a.high > -UNBOUNDED)),
                              range_magnitude(a) == UNBOUNDED, a.flags);
    case OP_GT:
        return range_compare(OP_LT, b, a);
    case OP_GE:
        return range_compare(OP_LE, b, a);
    default:
        return range_compare(op, a, b);
    }
}

/* Adds to the result of min or max the subnormals and zeros of both operands, if both have any. */
PORTABLE struct range range_any_subnormal(struct range result, struct range a, struct range b,
                                          double greatest)
{
    bool applies =
        (a.low <= greatest) & (a.high >= -greatest) & (b.low <= greatest) & (b.high >= -greatest);
    struct range both = range_either(a, b);
    both = range_of(greater(both.low, -greatest), lesser(both.high, greatest), result.flags);
    return range_either(result, applies ? both : result);
}

PORTABLE struct range range_round_any_half(struct range a)
{
    return range_of(ceil(a.low - 0.5), floor(a.high + 0.5), a.flags);
}

/* The mirror image reaches further by the margin, which may be negative. */
PORTABLE struct range range_mirror(struct range a, struct range exact, double margin)
{
    double error = greater(exact.low - a.low, a.high - exact.high) + margin;
    return range_of(least_of(a.low, exact.low - error), greatest_of(a.high, exact.high + error),
                    a.flags);
}

/* The size of a cluster is two figures. Its weight, negated in low so that a choice of two sizes
 * keeps the greater, is its value with every term made positive. Its reach, in high, is the most
 * that any partial result or any factor of one can be. */
PORTABLE struct range range_size(enum op op, struct range a, struct range b, struct range divisor)
{
    double inverse = 1 / range_abs(divisor).low;
    switch (op) {
    case OP_ADD:
    case OP_SUB:
        return range_of(a.low + b.low, a.high + b.high, 0);
    case OP_MUL:
        return range_of(-(a.low * b.low), a.high * b.high, 0);
    case OP_DIV:
        return range_of(a.low * inverse, a.high * b.high * inverse, 0);
    default:
        return range_of(-range_magnitude(a), greater(range_magnitude(a), 1.0), 0);
    }
}

/* The most roundings that one product of a cluster meets, once all is multiplied out: in adding up
 * the products, and on its own. */
struct roundings {
    double sums, products;
};

PORTABLE struct roundings roundings_of(double sums, double products)
{
    struct roundings roundings = {sums, products};
    return roundings;
}

/* So many that no format has a bound left. */
#define MAX_ROUNDINGS 0x1p52

/* For a sum, a product or a quotient of two clusters. A division is within division_ulps. */
PORTABLE struct roundings roundings_after(enum op op, struct roundings a, struct roundings b,
                                          double division_ulps)
{
    struct roundings after = {a.sums + b.sums + 1, greater(a.products, b.products)};
    if (op == OP_MUL)
        after = roundings_of((a.sums + 1) * (b.sums + 1) - 1, a.products + b.products + 1);
    /* Dividing by a product may become a division by each factor, each a reciprocal first. */
    if (op == OP_DIV)
        after = roundings_of(a.sums, a.products + (b.products + 1) * (division_ulps + 1));
    return roundings_of(lesser(after.sums, MAX_ROUNDINGS), lesser(after.products, MAX_ROUNDINGS));
}

/* The count of a cluster that has come through a variable, and so depends on the point's path. It
 * has the roundings in sums negated in low, as a size has its weight, and the others in high.
 * Unless it has FLAG_FRACTION, the cluster is sums and products of whole numbers, as a loop's
 * counter is. */
PORTABLE struct range range_count(struct roundings roundings, bool has_fraction)
{
    return range_of(-roundings.sums, roundings.products, has_fraction ? FLAG_FRACTION : 0);
}

/* Of a cluster whose roundings are known, and whose exact value is a. */
PORTABLE struct range range_count_known(struct roundings known, struct range a)
{
    return range_count(known, (known.sums + known.products > 0) | (floor(a.low) != a.high) |
                                  (a.low != a.high));
}

PORTABLE struct range range_count_after(enum op op, struct range a, struct range b,
                                        double division_ulps)
{
    return range_count(roundings_after(op, roundings_of(-a.low, a.high),
                                       roundings_of(-b.low, b.high), division_ulps),
                       (op == OP_DIV) | range_may_be_nan(a) | range_may_be_nan(b));
}

/* What one rounding in a cluster may lose, and the most that a partial result may be. */
struct cluster_format {
    double spacing, underflow, limit;
    enum op blame;
};

PORTABLE struct cluster_format cluster_format_with(double spacing, double underflow, double limit,
                                                   enum op blame)
{
    struct cluster_format format = {spacing, underflow, limit, blame};
    return format;
}

/* However n roundings of relative error u are arranged by the associative and distributive laws,
 * they miss by at most (1 + u)^n - 1 times the weight. Each can also lose a subnormal, which the
 * other factors scale by at most the reach. With is_exact, nothing rounds in any order. */
PORTABLE struct range range_reorder(struct cluster_format format, double roundings, bool is_exact,
                                    struct range exact, struct range size)
{
    /* (1 + u)^n - 1 is at most nu / (1 - nu). */
    double first_order = roundings * format.spacing;
    double growth = OUTWARD / (1 - first_order);
    double room = first_order < 0.5 ? format.limit / growth : 0;
    double error =
        roundings * format.underflow * growth * size.high - first_order * growth * size.low;
    error = is_exact ? 0.0 : error + range_magnitude(exact) * 0x1p-52;
    return undefined_if(!(size.high <= (is_exact ? format.limit : room)), format.blame,
                        range_of(exact.low - error, exact.high + error, exact.flags));
}

PORTABLE struct range range_reorder_counted(struct cluster_format format, struct range exact,
                                            struct range size, struct range count)
{
    bool is_exact = !range_may_be_nan(count) & (size.high * format.spacing <= 2);
    return range_reorder(format, count.high - count.low, is_exact, exact, size);
}

PORTABLE bool range_holds(enum type type, struct range a, uint64_t bits)
{
    if (!type_is_float(type))
        return (low_key(a) <= integer_key(type, bits)) & (integer_key(type, bits) <= high_key(a));
    double got = float_to_double(type, bits);
    int64_t sign = (int64_t)bits_of_double(got);
    bool has_allowed_sign = ((sign & low_key(a)) | (~sign & ~high_key(a))) < 0;
    return ((got != got) & range_may_be_nan(a)) |
           ((a.low <= got) & (got <= a.high) & has_allowed_sign);
}

/* An enum spec_verdict on a result, in a word as wide as a range's, so that loops vectorise. */
PORTABLE int64_t range_verdict(enum type type, struct range allowed, uint64_t bits)
{
    int64_t verdict =
        range_holds(type, allowed, bits) ? SPEC_VERDICT_ALLOWED : SPEC_VERDICT_OUT_OF_SPEC;
    return range_is_undefined(allowed) ? (int64_t)SPEC_VERDICT_UNDEFINED : verdict;
}

/* The enum op for which nothing is promised, if the range is undefined. */
PORTABLE uint8_t range_blame(struct range a)
{
    return (uint8_t)(((uint64_t)a.flags >> FLAG_BLAME_SHIFT) - 1);
}
