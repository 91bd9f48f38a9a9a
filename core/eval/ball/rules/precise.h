/* exp, expm1, log, sin and cos in double-double, good to 2^-81: for f64 results, and for points
 * that the library's f64 leaves open. Portable, branch-free, and for plain balls: see ball.h. */
#pragma once

#include "core/eval/ball/rules/functions.h"

/* Of the value of exp's polynomial, the terms that are summed in f64 lose under 2^-82.2, those left
 * out are under 2^-84, and the other steps lose 2^-100. For sin and cos it is 2^-83 and 2^-85.6. */
#define POLYNOMIAL_ERROR 0x1p-81
/* Below this, ball_series is as precise, and nothing in it underflows. */
#define PRECISE_SERIES_REACH 0x1p-40
/* Below this, it is more precise than the logarithm of a sum with 1. */
#define LOG1P_SERIES_REACH 0x1p-27

/* From here on, an angle must be reduced first: see angles.h. */
#define LEAST_LARGE_ANGLE 0x1p40

#define LN_2_TAIL 0x1.abc9e3b39803fp-56
#define LN_10_TAIL (-0x1.f48ad494ea3e9p-53)

/* 1 / n! and 1 / (2n + 1), as heads and tails. */
PORTABLE_TABLE double inverse_factorials[24][2] = {
    {0x1p+0, 0},
    {0x1p+0, 0},
    {0x1p-1, 0},
    {0x1.5555555555555p-3, 0x1.5555555555555p-57},
    {0x1.5555555555555p-5, 0x1.5555555555555p-59},
    {0x1.1111111111111p-7, 0x1.1111111111111p-63},
    {0x1.6c16c16c16c17p-10, -0x1.f49f49f49f49fp-65},
    {0x1.a01a01a01a01ap-13, 0x1.a01a01a01a01ap-73},
    {0x1.a01a01a01a01ap-16, 0x1.a01a01a01a01ap-76},
    {0x1.71de3a556c734p-19, -0x1.c154f8ddc6c00p-73},
    {0x1.27e4fb7789f5cp-22, 0x1.cbbc05b4fa99ap-76},
    {0x1.ae64567f544e4p-26, -0x1.c062e06d1f209p-80},
    {0x1.1eed8eff8d898p-29, -0x1.2aec959e14c06p-83},
    {0x1.6124613a86d09p-33, 0x1.f28e0cc748ebep-87},
    {0x1.93974a8c07c9dp-37, 0x1.05d6f8a2efd1fp-92},
    {0x1.ae7f3e733b81fp-41, 0x1.1d8656b0ee8cbp-97},
    {0x1.ae7f3e733b81fp-45, 0x1.1d8656b0ee8cbp-101},
    {0x1.952c77030ad4ap-49, 0x1.ac981465ddc6cp-103},
    {0x1.6827863b97d97p-53, 0x1.eec01221a8b0bp-107},
    {0x1.2f49b46814157p-57, 0x1.2650f61dbdcb4p-112},
    {0x1.e542ba4020225p-62, 0x1.ea72b4afe3c2fp-120},
    {0x1.71b8ef6dcf572p-66, -0x1.d043ae40c4647p-120},
    {0x1.0ce396db7f853p-70, -0x1.aebcdbd20331cp-124},
    {0x1.761b41316381ap-75, -0x1.3423c7d91404fp-130},
};
PORTABLE_TABLE double inverse_odds[16][2] = {
    {0x1p+0, 0},
    {0x1.5555555555555p-2, 0x1.5555555555555p-56},
    {0x1.999999999999ap-3, -0x1.999999999999ap-57},
    {0x1.2492492492492p-3, 0x1.2492492492492p-57},
    {0x1.c71c71c71c71cp-4, 0x1.c71c71c71c71cp-58},
    {0x1.745d1745d1746p-4, -0x1.745d1745d1746p-59},
    {0x1.3b13b13b13b14p-4, -0x1.3b13b13b13b14p-58},
    {0x1.1111111111111p-4, 0x1.1111111111111p-60},
    {0x1.e1e1e1e1e1e1ep-5, 0x1.e1e1e1e1e1e1ep-61},
    {0x1.af286bca1af28p-5, 0x1.af286bca1af28p-59},
    {0x1.8618618618618p-5, 0x1.8618618618618p-59},
    {0x1.642c8590b2164p-5, 0x1.642c8590b2164p-60},
    {0x1.47ae147ae147bp-5, -0x1.eb851eb851eb8p-61},
    {0x1.2f684bda12f68p-5, 0x1.2f684bda12f68p-59},
    {0x1.1a7b9611a7b96p-5, 0x1.1a7b9611a7b96p-61},
    {0x1.0842108421084p-5, 0x1.0842108421084p-60},
};

/* a * b to 2^-103, with no radius, and a tail that may be a few ULP of the head. */
PORTABLE struct ball loose_product(struct ball a, struct ball b)
{
    double head = a.head * b.head;
    return ball_of(head, fma(a.tail, b.head, fma(a.head, b.tail, fma(a.head, b.head, -head))), 0.0);
}

/* One step of Horner's rule, where the coefficient is the greater term. */
PORTABLE struct ball horner_step(struct ball sum, struct ball x, double head, double tail)
{
    struct ball product = loose_product(sum, x);
    double total = head + product.head;
    return ball_of(total, (product.head - (total - head)) + (product.tail + tail), 0.0);
}

PORTABLE struct ball polynomial_result(struct ball loose)
{
    return ball_of_parts(loose.head, loose.tail, fabs(loose.head) * POLYNOMIAL_ERROR);
}

PORTABLE struct ball times_log_of_two(double twos)
{
    return ball_mul(ball_exact(twos), ball_of(LN_2, LN_2_TAIL, 0x1p-110));
}

PORTABLE struct ball precise_exp(struct ball a, bool less_one)
{
    double twos = rint(a.head * (1 / LN_2));
    struct ball r = exact_sum(fma(-twos, LN_2, a.head), fma(-twos, LN_2_TAIL, a.tail));
    struct ball sum = ball_exact(inverse_factorials[18][0]);
    UNROLLED
    for (int n = 17; n > 8; n--)
        sum.head = fma(sum.head, r.head, inverse_factorials[n][0]);
    UNROLLED
    for (int n = 8; n > 0; n--)
        sum = horner_step(sum, r, inverse_factorials[n][0], inverse_factorials[n][1]);
    struct ball excess = polynomial_result(loose_product(sum, r));
    /* e^r is under 1.5. The reduction is exact if it takes nothing away. */
    excess = ball_widen(excess, (twos == 0 ? 0.0 : 0x1p-92) + a.radius * 1.5 * (1 + a.radius));

    struct ball unscaled = ball_add(ball_exact(1.0), excess);
    double scale = two_to_the(twos);
    struct ball result =
        ball_of(unscaled.head * scale, unscaled.tail * scale, unscaled.radius * scale + 0x1p-1020);
    if (less_one)
        result = ball_select(twos == 0, excess, ball_add(result, ball_exact(-1.0)));
    return ball_settle_if(
        (a.head >= LOWEST_PLAIN_LOG) & (a.head <= HIGHEST_PLAIN_LOG) & (a.radius <= 1), result);
}

/* log m = 2 atanh((m - 1) / (m + 1)), with m within a factor of sqrt 2 of 1. */
PORTABLE struct ball precise_log(struct ball a)
{
    double twos = exponent_of(a.head * 0x1.6a09e667f3bcdp0);
    double scale = two_to_the(-twos);
    struct ball above = exact_sum(a.head * scale - 1, a.tail * scale);
    struct ball below = exact_sum(a.head * scale, 1.0);
    below.tail += a.tail * scale;
    double inverse = 1 / below.head;
    double ratio = above.head * inverse;
    double residual = fma(-ratio, below.tail, fma(-ratio, below.head, above.head) + above.tail);
    struct ball s = ball_of(ratio, residual * inverse, 0.0);

    struct ball square = loose_product(s, s);
    struct ball sum = ball_exact(inverse_odds[15][0]);
    UNROLLED
    for (int n = 14; n > 5; n--)
        sum.head = fma(sum.head, square.head, inverse_odds[n][0]);
    UNROLLED
    for (int n = 5; n >= 0; n--)
        sum = horner_step(sum, square, inverse_odds[n][0], inverse_odds[n][1]);
    struct ball fraction = loose_product(sum, ball_of(2 * s.head, 2 * s.tail, 0.0));
    struct ball whole = loose_product(ball_exact(twos), ball_of(LN_2, LN_2_TAIL, 0.0));
    struct ball total = exact_sum(whole.head, fraction.head);
    total.tail += whole.tail + fraction.tail;

    /* s^2 is below 2^-5. Of the fraction, the terms in f64 lose under s^12 2^-55, and those left
     * out are under s^32 / 32. All other steps together lose under 2^-98 of the total. */
    double radius = fabs(fraction.head) * square.head * 0x1p-79 + fabs(total.head) * 0x1p-97;
    struct ball result =
        ball_widen(ball_of_parts(total.head, total.tail, radius),
                   a.radius * scale * 2 + (ball_spread(a) > 0 ? UNDERFLOW_RADIUS : 0.0));
    bool in_range = (a.head >= 0x1p-1020) & (a.head <= 0x1p1020) & (a.radius <= a.head * 0.25);
    return nan_if((a.head < 0) & ball_has_sign(a), ball_settle_if(in_range, result));
}

/* The sine, or with a quarter turn more the cosine. */
PORTABLE struct ball precise_sin(struct ball a, int64_t more_quarters)
{
    double quarters = rint(a.head * 0x1.45f306dc9c883p-1);
    struct ball r = exact_sum(fma(-quarters, 0x1.921fb54442d18p+0, a.head), a.tail);
    r = ball_add(r, loose_product(ball_exact(-quarters),
                                  ball_of(0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110, 0.0)));
    double r_radius = r.radius + fabs(quarters) * 0x1p-154 + a.radius;
    uint64_t quadrant = (uint64_t)(integer_of_double(quarters) + more_quarters);
    bool is_cosine = (quadrant & 1) != 0;

    /* Both are start * (1 + w / k! + w^2 / (k + 2)! + ...), where w = -r^2. */
    struct ball w = ball_negate(loose_product(r, r));
    struct ball sum = ball_exact(0.0);
    UNROLLED
    for (int n = 22; n > 10; n -= 2)
        sum.head = fma(sum.head, w.head,
                       is_cosine ? inverse_factorials[n][0] : inverse_factorials[n + 1][0]);
    UNROLLED
    for (int n = 10; n > 0; n -= 2)
        sum =
            horner_step(sum, w, is_cosine ? inverse_factorials[n][0] : inverse_factorials[n + 1][0],
                        is_cosine ? inverse_factorials[n][1] : inverse_factorials[n + 1][1]);
    struct ball start = ball_select(is_cosine, ball_exact(1.0), ball_of(r.head, r.tail, 0.0));
    struct ball result =
        ball_add(start, polynomial_result(loose_product(loose_product(sum, w), start)));
    result = ball_widen(result, r_radius + UNDERFLOW_RADIUS);
    return ball_settle_if(fabs(a.head) < LEAST_LARGE_ANGLE,
                          ball_times_sign(result, double_of_bits(quadrant << 62)));
}
