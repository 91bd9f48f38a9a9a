/* erf and erfc in double-double. Portable, branch-free, and for plain balls: see ball.h.
 *
 * Below 2.5, erf x = 2 x e^-x^2 S / sqrt(pi), where S is a series of positive terms. From there on,
 * erfc x = e^-x^2 / (x T sqrt(pi)), where T is Laplace's continued fraction. Each is at its worst
 * at 2.5, and the bounds below are for that. */
#pragma once

#include "core/eval/ball/rules/precise.h"

#define ERF_SPLIT 2.5
/* Up to here, erfc is plain. */
#define HIGHEST_PLAIN_ERFC 24.0

PORTABLE struct ball inverse_root_of_pi(void)
{
    return ball_of(0x1.20dd750429b6dp-1, 0x1.1ae3a914fed80p-57, 0x1p-110);
}

/* a + b for positive loose balls, to 2^-103. */
PORTABLE struct ball loose_sum(struct ball a, struct ball b)
{
    struct ball sum = exact_sum(a.head, b.head);
    sum.tail += a.tail + b.tail;
    return sum;
}

/* S = 1 + w / 3 (1 + w / 5 (1 + ...)), where w = 2 x^2. The terms after w / 103 are under 2^-95 of
 * it. Those from w / 57 on are 2^-31.4 of it, and in f64 lose under 2^-50.6 of themselves. */
PORTABLE struct ball erf_series(struct ball w)
{
    struct ball sum = ball_exact(1.0);
    UNROLLED
    for (int n = 103; n > 55; n -= 4)
        sum.head = fma(fma(sum.head, w.head * (1.0 / n), 1.0), w.head * (1.0 / (n - 2)), 1.0);
    UNROLLED
    for (int first = 55; first > 1; first -= 18) {
        UNROLLED
        for (int k = 0; k < 9; k++) {
            double n = first - 2 * k;
            struct ball inverse = ball_of(1 / n, fma(-n, 1 / n, 1.0) / n, 0.0);
            sum = loose_sum(ball_exact(1.0), loose_product(sum, loose_product(w, inverse)));
        }
    }
    return ball_of_parts(sum.head, sum.tail, sum.head * 0x1p-81);
}

/* 1 / (x T), where T = 1 + 0.5 u / (1 + u / (1 + 1.5 u / ...)) and u = 1 / x^2. Each level is the
 * ratio of two neighbours in a sequence that needs no division. Stopping at 48 u misses by under
 * 2^-86. A level multiplies a relative error by under n u / (1 + n u). So the levels in f64, which
 * each add 2^-51, lose under 2^-47.9, and the last 22 multiply that by under 2^-29.8. */
PORTABLE struct ball erfc_fraction(struct ball x)
{
    struct ball u = ball_div(ball_exact(1.0), ball_mul(x, x));
    struct ball above = ball_exact(1.0), below = ball_exact(1.0);
    UNROLLED
    for (int block = 0; block < 6; block++) {
        UNROLLED
        for (int k = 0; k < 16; k++) {
            double n = 48 - 8 * block - 0.5 * k;
            struct ball next =
                n > 11 ? ball_exact(fma(n * u.head, below.head, above.head))
                       : loose_sum(above, loose_product(loose_product(ball_exact(n), u), below));
            below = above;
            above = next;
        }
    }
    struct ball divisor = loose_product(above, x);
    return ball_div(ball_of_parts(below.head, below.tail, below.head * 0x1p-77),
                    ball_of_parts(divisor.head, divisor.tail, 0.0));
}

/* e^-x^2 is found at the midpoint. Over the ball, where 2 |x| radius <= 1/2, the slope of erf is
 * under twice that. */
PORTABLE struct ball precise_erf(struct ball a, bool is_complement)
{
    struct ball size = ball_abs(ball_of(a.head, a.tail, 0.0));
    bool is_near = size.head<ERF_SPLIT, is_beyond = size.head> HIGHEST_PLAIN_ERFC;
    struct ball square = loose_product(size, size);
    square = ball_of_parts(square.head, square.tail, square.head * 0x1p-102 + UNDERFLOW_RADIUS);
    struct ball fall = precise_exp(ball_negate(square), false);

    struct ball w =
        ball_select(is_near, ball_of(2 * square.head, 2 * square.tail, 0.0), ball_exact(1.0));
    struct ball near = ball_mul(erf_series(w), ball_of(2 * size.head, 2 * size.tail, 0.0));
    struct ball far = erfc_fraction(ball_select(is_near | is_beyond, ball_exact(ERF_SPLIT), size));
    struct ball part =
        ball_mul(ball_mul(fall, inverse_root_of_pi()), ball_select(is_near, near, far));
    part = ball_widen(part, 2 * a.radius * fall.head);

    /* The result is some whole number, plus or minus the part. */
    double sign = copysign(1.0, a.head);
    double whole = is_complement ? (is_near ? 1.0 : 1 - sign) : (is_near ? 0.0 : sign);
    double direction = (is_near ? sign : -sign) * (is_complement ? -1 : 1);
    struct ball result = ball_add(ball_exact(whole), ball_times_sign(part, direction));
    result = ball_settle_if(
        (a.radius * (size.head + 1) <= 0.25) & !is_beyond & (size.head >= 0x1p-800), result);

    double least_size = (size.head - ball_spread(a)) * (1 - 0x1p-50);
    return limit_if((least_size > 20) & (whole != 0), whole, -least_size * least_size, result);
}
