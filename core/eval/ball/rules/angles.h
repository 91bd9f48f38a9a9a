/* Takes whole turns from large angles, by Payne and Hanek's method: only a few digits of 1 / 2 pi
 * bear on the fraction of a turn. Portable, and for plain balls: see ball.h. */
#pragma once

#include "core/eval/ball/rules/precise.h"

#define TURN_DIGIT_BITS 48
#define TURN_DIGITS 25

/* The digits of 1 / 2 pi after the point, in base 2^48. */
PORTABLE_TABLE double turn_digits[TURN_DIGITS] = {
    0x28be60db9391p0, 0x054a7f09d5f4p0, 0x7d4d377036d8p0, 0xa5664f10e410p0, 0x7f9458eaf7aep0,
    0xf1586dc91b8ep0, 0x909374b80192p0, 0x4bba82746487p0, 0x3f877ac72c4ap0, 0x69cfba208d7dp0,
    0x4baed1213a67p0, 0x1c09ad17df90p0, 0x4e64758e60d4p0, 0xce7d272117e2p0, 0xef7e4a0ec7fep0,
    0x25fff7816603p0, 0xfbcbc462d682p0, 0x9b47db4d9fb3p0, 0xc9f2c26dd3d1p0, 0x8fd9a797fa8bp0,
    0x5d49eeb1faf9p0, 0x7c5ecf41ce7dp0, 0xe294a4ba9afep0, 0xd7ec47e35742p0, 0x1580cc11bf1ep0,
};

#define WINDOW_DIGITS 5

/* The digits that bear on an angle x. Those before them give whole turns. x, scaled to the first,
 * is under 2^100, so those after them give under 2^-140. */
struct digit_window {
    double scaled, digits[WINDOW_DIGITS];
};

PORTABLE struct digit_window window_of(double x)
{
    int ulp_exponent = (int)(bits_of_double(fabs(x)) >> 52) - 1075;
    int first = ulp_exponent > 0 ? ulp_exponent / TURN_DIGIT_BITS : 0;
    struct digit_window window;
    window.scaled = x * power_of_two(-TURN_DIGIT_BITS * first);
    UNROLLED
    for (int k = 0; k < WINDOW_DIGITS; k++)
        window.digits[k] = turn_digits[first + k];
    return window;
}

/* x / 2 pi, less some whole number. */
PORTABLE struct ball turns_of(struct digit_window window)
{
    double scaled = window.scaled;
    /* The ten tails are each at most 2^-51, so adding them up loses under 2^-99. */
    struct ball sum = ball_exact(0.0);
    UNROLLED
    for (int k = 0; k < WINDOW_DIGITS; k++) {
        double digit = window.digits[k];
        scaled *= two_to_the(-TURN_DIGIT_BITS);
        double high = scaled * digit;
        double low = fma(scaled, digit, -high);
        struct ball term = exact_sum(high - rint(high), low - rint(low));
        struct ball total = exact_sum(sum.head, term.head);
        sum = ball_of(total.head, sum.tail + (total.tail + term.tail), 0.0);
    }
    sum = exact_sum(sum.head - rint(sum.head), sum.tail);
    return ball_of(sum.head, sum.tail, 0x1p-98);
}

PORTABLE struct ball angle_of_turns(struct ball turns)
{
    return ball_mul(turns, ball_of(0x1.921fb54442d18p+2, 0x1.1a62633145c07p-52, 0x1p-107));
}

/* The same angle, less some whole turns. */
PORTABLE struct ball reduced_angle(struct ball a)
{
    struct ball turns = turns_of(window_of(a.head));
    if (a.tail != 0)
        turns = ball_add(turns, turns_of(window_of(a.tail)));
    return ball_widen(angle_of_turns(turns), a.radius);
}

/* A large quotient q = a / b of two doubles has more digits than a ball, but its turns need none of
 * them. With the digits d[k] of 1 / 2 pi, they are the sum of d[k] q 2^(-48 (k + 1)). Each d[k] is
 * whole, so taking multiples of b from a 2^(-48 (k + 1)), or from its product with d[k], takes only
 * whole turns from that sum. Those remainders are exact, and each follows from that for k + 1. */

/* Below 2 to this, a quotient's own ball is as good. */
#define LEAST_REDUCED_EXPONENT 16

struct reduction {
    double digits;        /* how many bear on it; 0 if the quotient is not one to reduce */
    double rest, divisor; /* the remainder for the next digit, and b scaled to [1, 2) in size */
    double sum, sum_tail; /* of the turns so far, times the divisor */
};

PORTABLE double significand_of(double normal)
{
    return double_of_bits((bits_of_double(normal) & ~((uint64_t)0x7ff << 52)) |
                          bits_of_double(1.0));
}

/* Exact, for a quotient below 2^49. If the quotient rounds to a whole n other than 0, then |x| is
 * over |b| / 2. Either |x| is below |b| and Sterbenz's lemma holds, or the result is a multiple of
 * b's ULP that is smaller than b. */
PORTABLE double nearest_remainder(double x, double b)
{
    return fma(-rint(x / b), b, x);
}

/* q is below 2^(exponent + 1), so the digits that are left out give under 2^-95 turns. Takes balls
 * of any form. */
PORTABLE struct reduction reduction_start(struct ball a, struct ball b)
{
    double exponent = exponent_of(a.head) - exponent_of(b.head);
    double digits = ceil((exponent + 96) / TURN_DIGIT_BITS);
    bool is_reduced = ball_is_plain(a) & ball_is_plain(b) & (ball_spread(a) + ball_spread(b) == 0) &
                      (lesser(fabs(a.head), fabs(b.head)) >= 0x1p-1022) &
                      (exponent >= LEAST_REDUCED_EXPONENT) & (digits <= TURN_DIGITS);
    struct reduction start = {
        is_reduced ? digits : 0.0,
        significand_of(a.head) * two_to_the(exponent - digits * TURN_DIGIT_BITS),
        significand_of(b.head),
        0.0,
        0.0,
    };
    return start;
}

/* The digits come from the last to the first. One that is not among r.digits changes nothing. */
PORTABLE struct reduction reduction_step(struct reduction r, int digit)
{
    double rest = digit < r.digits ? r.rest : 0.0;
    double product = rest * turn_digits[digit];
    struct ball high = exact_sum(r.sum, nearest_remainder(product, r.divisor));
    struct ball sum = exact_sum(high.head, fma(rest, turn_digits[digit], -product));
    double next = nearest_remainder(rest * two_to_the(TURN_DIGIT_BITS), r.divisor);
    r.rest = digit < r.digits ? next : r.rest;
    r.sum = sum.head;
    r.sum_tail += high.tail + sum.tail;
    return r;
}

/* Each step adds under 1.2 to the sum, which so stays below 32. Each of its 50 tails is then at
 * most 2^-49, their sum is below 2^-43, and adding them up loses under 2^-91. */
PORTABLE struct ball reduction_angle(struct reduction r)
{
    struct ball sum = exact_sum(nearest_remainder(r.sum, r.divisor), r.sum_tail);
    return angle_of_turns(ball_div(ball_of(sum.head, sum.tail, 0x1p-90), ball_exact(r.divisor)));
}

PORTABLE_RARE struct ball reduced_quotient(struct reduction r)
{
    for (int digit = (int)r.digits - 1; digit >= 0; digit--)
        r = reduction_step(r, digit);
    return reduction_angle(r);
}

/* Settled only if there is no need to reduce it. */
PORTABLE struct ball ball_quotient_angle(struct ball a, struct ball b)
{
    struct ball quotient = ball_div(a, b);
    return ball_settle_if((fabs(quotient.head) < two_to_the(LEAST_REDUCED_EXPONENT + 1)) |
                              (ball_spread(a) + ball_spread(b) > 0),
                          quotient);
}
