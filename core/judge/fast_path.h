/* A faster comparison than verdict.h's, for ordinary points: those with a finite result, and a
 * narrow ball that is normal and not near a power of two. Portable and branch-free. */
#pragma once

#include "core/judge/verdict.h"

/* In ULP: how wide an ordinary ball may be, and how near a power of two it may lie. */
#define ORDINARY_SLACK 0x1p-12
#define ORDINARY_CLEARANCE_BITS 10

struct ordinary {
    bool is_clear; /* of the powers of two; if not, the other fields mean nothing */
    double abs, signed_ulp, radius_ulp;
    float significand; /* of the ball's head, in [1, 2] */
};

#define FRACTION_MASK (((uint64_t)1 << 52) - 1)

PORTABLE double ordinary_least(enum type type)
{
    return type == TYPE_F64 ? SMALLEST_PLAIN : power_of_two(float_min_exponent(type));
}

/* In steps of a double. */
PORTABLE uint64_t ordinary_clearance(enum type type)
{
    return type == TYPE_F64 ? 1
                            : (uint64_t)1 << (53 - ORDINARY_CLEARANCE_BITS - float_precision(type));
}

/* size is the bits of the head's magnitude. The point is clear only if that is also normal. */
PORTABLE struct ordinary ordinary_of_size(enum type type, struct ball exact, double got,
                                          uint64_t size)
{
    uint64_t clearance = ordinary_clearance(type);
    double scale = double_of_bits(((uint64_t)(2 * 1023 + float_precision(type) - 1) << 52) -
                                  (size & ~FRACTION_MASK));
    double error = (got - exact.head) - exact.tail;
    bool is_exact = (bits_of_double(got) == bits_of_double(exact.head)) &
                    (fabs(error) + exact.radius == 0) &
                    ((got == 0) | (fabs(got) >= ordinary_least(type)));
    struct ordinary point = {
        (bool)(is_exact | (((size + clearance) & FRACTION_MASK) >= 2 * clearance)),
        fabs(error),
        error * scale,
        exact.radius * scale,
        (float)double_of_bits((size & FRACTION_MASK) | bits_of_double(1.0)),
    };
    return point;
}

PORTABLE struct ordinary ordinary_of(enum type type, struct ball exact, double got)
{
    /* A value outside the normal range is clamped to a power of two, and so is not clear. */
    double size = lesser(greater(fabs(exact.head), ordinary_least(type)),
                         power_of_two(float_max_exponent(type)));
    return ordinary_of_size(type, exact, got, bits_of_double(size));
}

/* An upper bound on the relative error. quotient is the error in ULP over the significand. */
PORTABLE double ordinary_rel_ceiling(enum type type, float quotient, double ulp_slack)
{
    return ((double)quotient + ulp_slack) *
           (power_of_two(1 - float_precision(type)) * (1 + 0x1p-21));
}

/* Errors in ULP stay between these as floats, since subnormal floats are slow. No figure changes.
 */
#define ORDINARY_LEAST_ULP 0x1p-100
#define ORDINARY_MOST_ULP 0x1p100

/* Undecided unless the point is ordinary. */
PORTABLE struct point_comparison compare_ordinary(enum type type, struct ball exact, double got)
{
    struct ordinary point = ordinary_of(type, exact, got);
    double ulp = fabs(point.signed_ulp);
    double slack = point.radius_ulp + ulp * 0x1p-50;
    float quotient = point.abs > 0 ? (float)(ulp + ORDINARY_LEAST_ULP) / point.significand : 0.0F;
    double rel_ceiling = ordinary_rel_ceiling(type, quotient, slack);
    struct point_comparison cmp = {false};
    cmp.is_undecided =
        !(point.is_clear & (point.radius_ulp <= ORDINARY_SLACK) & (ulp < ORDINARY_MOST_ULP)) |
        straddles(ulp, slack, 0.5);
    cmp.differs = ulp > 0.5;
    /* Only the ceiling of the relative error is known. */
    struct errors errors = {
        point.signed_ulp, slack, point.abs, exact.radius + point.abs * 0x1p-51, 0.0, rel_ceiling};
    cmp.errors = errors;
    return cmp;
}

/* True only if judge_point would find no error and count nothing. Half of a sweep is such points,
 * and most of those are not ordinary: they are NaN, saturated, or next to 1. */
PORTABLE bool is_errorless(struct criteria c, enum type type, struct ball exact, double got)
{
    /* A ULP is at least 2^-precision of the value, and 2^-24 of that rounds to none. */
    if (ball_is_plain(exact))
        return bits_of_double(got) == bits_of_double(exact.head) &&
               fabs(exact.tail) + exact.radius <=
                   fabs(got) * power_of_two(-float_precision(type) - 24);
    if (ball_is_absent(exact))
        return ball_is(exact, ABSENT_NAN) && got != got;
    if (got == exact.head)
        return exact.tail - exact.radius > c.overflow_log;
    return bits_of_double(got) == bits_of_double(copysign(0.0, exact.head)) &&
           exact.tail + exact.radius < c.vanishing_log;
}
