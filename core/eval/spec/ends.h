/* From the exact result of an op to the floats that its promise allows. As in range.h, there are no
 * branches, and it is portable. */
#pragma once

#include "core/eval/spec/range.h"

/* The devices' languages have no float.h. */
#define GREATEST_DOUBLE 0x1.fffffffffffffp1023
#define LEAST_DOUBLE 0x1p-1074

enum direction {
    DIRECTION_NONE, /* any real number in the range */
    DIRECTION_NEAREST,
    DIRECTION_OUTWARD,
    DIRECTION_INWARD, /* the floats within a bound */
};

/* Every real number from low + low_offset to high + high_offset, as yet unrounded. */
struct ends {
    double low, low_offset, high, high_offset;
};

PORTABLE struct ends ends_of(double low, double low_offset, double high, double high_offset)
{
    struct ends ends = {low, low_offset, high, high_offset};
    return ends;
}

PORTABLE struct ends ends_select(bool condition, struct ends a, struct ends b)
{
    return ends_of(condition ? a.low : b.low, condition ? a.low_offset : b.low_offset,
                   condition ? a.high : b.high, condition ? a.high_offset : b.high_offset);
}

PORTABLE struct ends ends_negate(struct ends a)
{
    return ends_of(-a.high, -a.high_offset, -a.low, -a.low_offset);
}

PORTABLE struct ends ends_of_plain_ball(struct ball a)
{
    double radius = a.radius > 0 ? a.radius * OUTWARD + fabs(a.tail) * 0x1p-51 : 0.0;
    return ends_of(a.head, a.tail - radius, a.head, a.tail + radius);
}

/* Whether a far ball is so far outside the format that its side is all that matters. */
PORTABLE bool ball_is_beyond(bool is_f64, struct ball a)
{
    return (fabs(a.head) == UNBOUNDED) & (fabs(a.tail) - a.radius > (is_f64 ? 750.0 : 200.0));
}

/* A value that ball_is_beyond could say so of has the same ends in either form. */
PORTABLE struct ends ends_of_ball(bool is_f64, struct ball a)
{
    struct ends huge = is_f64 ? ends_of(GREATEST_DOUBLE, GREATEST_DOUBLE, UNBOUNDED, 0.0)
                              : ends_of(0x1p280, 0.0, UNBOUNDED, 0.0);
    struct ends tiny = ends_of(0.0, 0.0, is_f64 ? LEAST_DOUBLE : 0x1p-280, 0.0);
    double size = fabs(a.head);
    bool is_plain = ball_is_plain(a);
    bool is_extreme = (!is_f64) & ((size > 0x1p288) | (size < 0x1p-288)) & (size > 2 * a.radius);
    bool is_far = (is_plain & is_extreme) | ((size == UNBOUNDED) & !ball_is_infinity(a));
    struct ends far = ends_select((is_plain ? size - 1 : a.tail) > 0, huge, tiny);
    return ends_select(is_far, ends_select(a.head < 0, ends_negate(far), far),
                       ends_of_plain_ball(a));
}

/* Whether ends_of_ball would be wrong or too loose. */
PORTABLE bool ball_is_open(bool is_f64, struct ball a)
{
    bool is_sharp =
        a.radius <= fabs(a.head) * (is_f64 ? 0x1p-56 : 0x1p-34) + (is_f64 ? 0 : 0x1p-280);
    return !((ball_is_plain(a) & is_sharp) | ball_is_beyond(is_f64, a) | ball_is(a, ABSENT_NAN));
}

PORTABLE struct ends ends_of_sum(struct range a, struct range b)
{
    struct ball low = exact_sum(a.low, b.low), high = exact_sum(a.high, b.high);
    return ends_of(low.head, low.tail, high.head, high.tail);
}

PORTABLE struct ends with_product(struct ends ends, double a, double b)
{
    double product = a * b;
    double rest = fma(a, b, -product);
    bool is_lower = (product < ends.low) | ((product == ends.low) & (rest < ends.low_offset));
    bool is_higher = (product > ends.high) | ((product == ends.high) & (rest > ends.high_offset));
    return ends_of(least_of(ends.low, product), is_lower ? rest : ends.low_offset,
                   greatest_of(ends.high, product), is_higher ? rest : ends.high_offset);
}

PORTABLE struct ends ends_of_product(struct range a, struct range b)
{
    double first = a.low * b.low;
    double rest = fma(a.low, b.low, -first);
    struct ends ends = with_product(ends_of(first, rest, first, rest), a.low, b.high);
    return with_product(with_product(ends, a.high, b.low), a.high, b.high);
}

PORTABLE bool end_is_moderate(double x)
{
    return (x == 0) | ((fabs(x) > 0x1p-450) & (fabs(x) < 0x1p500));
}

/* Whether double arithmetic loses nothing that ends_of_sum and ends_of_product do not find. */
PORTABLE bool ranges_suit_doubles(struct range a, struct range b)
{
    bool are_moderate = end_is_moderate(a.low) & end_is_moderate(a.high) & end_is_moderate(b.low) &
                        end_is_moderate(b.high);
    bool are_special = range_is_point(a) & range_is_point(b) &
                       ((fabs(a.low) == UNBOUNDED) | (fabs(b.low) == UNBOUNDED));
    return are_moderate | are_special | !range_has_numbers(a) | !range_has_numbers(b) |
           range_is_undefined(a) | range_is_undefined(b);
}

/* Between two phases, a sine wave passes its values there by at most width^2 / 8. */
PORTABLE struct ends ends_widen_for_wave(struct ends a, struct range argument, double rate)
{
    double width = range_is_point(argument) ? 0.0 : (argument.high - argument.low) * rate;
    double bulge = width * width * 0.1251;
    bool is_floored = a.low + (a.low_offset - bulge) < -1;
    bool is_capped = a.high + (a.high_offset + bulge) > 1;
    return ends_of(is_floored ? -1.0 : a.low, is_floored ? 0.0 : a.low_offset - bulge,
                   is_capped ? 1.0 : a.high, is_capped ? 0.0 : a.high_offset + bulge);
}

struct grid {
    double least_normal, greatest;
    double spacing; /* of the floats from 1 to 2 */
};

PORTABLE struct grid grid_of(enum type format)
{
    struct grid grid = {power_of_two(float_min_exponent(format)), float_largest(format),
                        power_of_two(1 - float_precision(format))};
    return grid;
}

/* The gap above a magnitude. At a power of two, that is the wider one. */
PORTABLE double grid_ulp(struct grid grid, double magnitude)
{
    double held = lesser(greater(magnitude, grid.least_normal), GREATEST_DOUBLE);
    return double_of_bits(bits_of_double(held) >> 52 << 52) * grid.spacing;
}

struct slack {
    double ulps, absolute, relative;
    double uses_far_ulp; /* 1 to take the ULP of the farthest value in reach, not this one's */
};

PORTABLE double end_size(double head, double offset)
{
    return fabs(head) + greater(times_sign(offset, head), 0.0);
}

/* Ends that are this close enclose one value, which may be a power of two and have the wider gap.
 */
PORTABLE double slack_at(struct grid grid, struct slack slack, double size, double other_size)
{
    size = (other_size > size) & (other_size - size <= size * grid.spacing * 0x1p-7) ? other_size
                                                                                     : size;
    double reach = size + slack.uses_far_ulp * slack.ulps * grid_ulp(grid, size);
    return (slack.ulps * grid_ulp(grid, reach) + slack.absolute +
            slack.relative * lesser(size, GREATEST_DOUBLE)) *
           OUTWARD;
}

PORTABLE struct ends ends_widen(struct grid grid, struct slack slack, struct ends a)
{
    double low = end_size(a.low, a.low_offset), high = end_size(a.high, a.high_offset);
    return ends_of(a.low, a.low_offset - slack_at(grid, slack, low, high), a.high,
                   a.high_offset + slack_at(grid, slack, high, low));
}

struct end_rounding {
    struct grid grid;
    double overflow;         /* what a value above the greatest float becomes at the least */
    double unrounded_offset; /* 0 if the unrounded value is allowed too, else infinity */
};

PORTABLE double next_below(double nonzero)
{
    return double_of_bits(bits_of_double(nonzero) + (nonzero > 0 ? ~(uint64_t)0 : 1));
}

/* The least value that the end head + offset allows. The greatest is that of its negation. */
PORTABLE double round_low_end(enum direction direction, bool is_f64, struct end_rounding rounding,
                              double head, double offset)
{
    struct ball sum = exact_sum(head, offset);
    bool is_moved = (offset != 0) & (fabs(head) < UNBOUNDED);
    double nearest = is_moved ? sum.head : head;
    double below =
        is_moved & ((sum.tail < 0) | (nearest == UNBOUNDED)) ? next_below(nearest) : nearest;
    if (direction == DIRECTION_NONE)
        return below;

    double rounded;
    if (is_f64) {
        double above = is_moved & (sum.tail > 0) ? -next_below(-nearest) : nearest;
        rounded = direction == DIRECTION_NEAREST   ? nearest
                  : direction == DIRECTION_OUTWARD ? below
                                                   : above;
    } else {
        double ulp = grid_ulp(rounding.grid, fabs(below));
        double steps = below * double_of_bits(((uint64_t)2046 << 52) - bits_of_double(ulp));
        rounded = ulp * (direction == DIRECTION_NEAREST   ? rint(steps)
                         : direction == DIRECTION_OUTWARD ? floor(steps)
                                                          : ceil(steps));
    }
    rounded = rounded > rounding.grid.greatest ? rounding.overflow : rounded;
    double outermost = direction == DIRECTION_INWARD ? below : rounded;
    rounded = outermost < -rounding.grid.greatest ? -UNBOUNDED : rounded;
    return lesser(below + rounding.unrounded_offset, rounded);
}

PORTABLE struct range ends_round(enum direction direction, bool is_f64,
                                 struct end_rounding rounding, struct ends a)
{
    struct range rounded =
        range_of(round_low_end(direction, is_f64, rounding, a.low, a.low_offset),
                 -round_low_end(direction, is_f64, rounding, -a.high, -a.high_offset), 0);
    rounded.flags = range_has_numbers(rounded) ? 0 : FLAG_NAN;
    /* Only rounding to nearest fixes the sign of a zero. */
    bool is_loose = direction == DIRECTION_OUTWARD || direction == DIRECTION_INWARD;
    return with_zeros_if(is_loose & range_has_zero(rounded), rounded);
}
