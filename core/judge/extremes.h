/* Verdicts on f64 results that verdict.h leaves undecided only for their size: a ball has no digits
 * to spare at the ends of f64's range, and an error may overflow. So the baseline and the result
 * are moved toward 1, and their errors back. Portable, but with branches. */
#pragma once

#include "core/eval/ball/rules/precise.h"
#include "core/eval/ball/rules/rare.h"
#include "core/judge/verdict.h"

/* By how many binades a baseline is moved. */
#define RANGE_SHIFT 320
/* A result that is more binades than this above its baseline is moved further, until it is not. */
#define MOST_BINADES_APART 200

/* About log2 of the magnitude; for a zero or a subnormal, -1023. */
PORTABLE double binade_of(struct ball a)
{
    return ball_is_far(a) ? a.tail / LN_2 : exponent_of(greater(fabs(a.head), a.radius));
}

/* A baseline of this binade is multiplied by 2 to this. */
PORTABLE int range_shift(double binade)
{
    return binade < -RANGE_SHIFT ? RANGE_SHIFT : binade > 2 * RANGE_SHIFT ? -RANGE_SHIFT : 0;
}

/* The criteria of f64, for values and results that have been multiplied by 2^twos. */
PORTABLE struct criteria shifted_criteria(struct criteria c, int twos)
{
    if (twos > 0) {
        c.overflow_log = UNBOUNDED;
        c.vanishing_log += twos * LN_2;
        c.lowest_binade = power_of_two(twos - 1022);
        c.least_nonzero = power_of_two(twos - 1075);
        c.least_normal = c.lowest_binade - c.least_nonzero;
        c.least_judged = 0;
    } else if (twos < 0) {
        /* The tie between these two is no double, so a ball that is near it must round too. */
        c.finite_below = power_of_two(twos + 1024);
        c.infinite_above = c.finite_below * (1 - 0x1p-53);
        c.overflow_log += twos * 0.69;
    }
    return c;
}

/* An error times 2^twos, with its slack as the radius. It is not settled if it may or may not
 * overflow, and has no slack if it does. */
PORTABLE struct ball scaled_error(double error, double slack, int twos)
{
    if (twos == 0)
        return ball_of(error, 0.0, slack);
    double scaled = ldexp(error, twos);
    if (twos < 0)
        return ball_of(
            scaled, 0.0,
            slack == 0 && ldexp(scaled, -twos) == error ? 0.0 : ldexp(slack, twos) + 0x1p-1074);
    if (ldexp(fabs(error) - slack, twos) == UNBOUNDED)
        return ball_exact(scaled);
    return ball_settle_if(ldexp(fabs(error) + slack, twos) < UNBOUNDED,
                          ball_of(scaled, 0.0, ldexp(slack, twos)));
}

/* exact has been moved already, by the range_shift of its binade. Where the result is moved by
 * another amount, or underflows, one of the two is under 2^-199 of the error, within its slack. */
PORTABLE struct point_comparison compare_shifted(struct criteria c, struct ball exact,
                                                 double binade, double got)
{
    int twos = range_shift(binade), excess = 0;
    c = shifted_criteria(c, twos);
    if (got != 0 && fabs(got) < UNBOUNDED) {
        double highest = greater(binade, -1022.0) + MOST_BINADES_APART;
        excess = (int)greater(exponent_of(got) - highest, 0.0);
        got = copysign(greater(ldexp(fabs(got), twos - excess), 0x1p-1074), got);
    }
    struct point_comparison cmp = compare_float(c, exact, got);
    double size = fabs(exact.head), spread = ball_spread(exact);
    bool may_overflow = twos < 0 && ball_is_plain(exact) && size + spread >= c.infinite_above &&
                        size - spread <= c.finite_below && !ball_round(TYPE_F64, exact).is_certain;

    struct ball ulp = scaled_error(cmp.errors.signed_ulp, cmp.errors.ulp_slack, excess);
    struct ball abs = scaled_error(cmp.errors.abs, cmp.errors.abs_slack, excess - twos);
    struct ball rel = scaled_error(cmp.errors.rel, cmp.errors.rel_slack, excess);
    struct errors errors = {ulp.head, ulp.radius, abs.head, abs.radius, rel.head, rel.radius};
    cmp.errors = errors;
    cmp.is_undecided |=
        may_overflow || !ball_is_settled(ulp) || !ball_is_settled(abs) || !ball_is_settled(rel);
    return cmp;
}

/* Whether a ball has the digits that a verdict on f64 needs. */
PORTABLE bool ball_is_sharp(struct ball a)
{
    return !ball_is_absent(a) && a.radius <= (ball_is_far(a) ? 1.0 : fabs(a.head)) * 0x1p-64;
}

/* For a ball that is not absent. An error of more than most_ulp leaves the point undecided. */
PORTABLE_RARE struct verdict judge_extreme(struct criteria c, struct ball exact, double got,
                                           double most_ulp)
{
    /* From an exact zero, each error is the result times a power of two, and may be just 2^1024. */
    if (ball_is_zero(exact) && got != 0 && fabs(got) < UNBOUNDED) {
        struct errors errors = {got * 0x1p1022 * 0x1p52, 0.0, fabs(got), 0.0,
                                fabs(got) * 0x1p1022,    0.0};
        struct point_comparison from_zero = {false};
        from_zero.is_undecided = fabs(errors.signed_ulp) > most_ulp;
        from_zero.differs = true;
        from_zero.errors = errors;
        return verdict_of(c, from_zero);
    }
    double binade = binade_of(exact);
    int twos = range_shift(binade);
    struct ball shifted = exact;
    if (ball_is_plain(exact) && twos != 0) {
        shifted = ball_mul(exact, ball_exact(power_of_two(twos)));
    } else if (ball_is_far(exact) && fabs(exact.tail) < ENDLESS_LOG) {
        struct ball size_log = ball_add(ball_log_size(exact), times_log_of_two(twos));
        shifted = ball_times_sign(precise_exp(size_log, false), exact.head);
        if (size_log.head < LOWEST_PLAIN_LOG || size_log.head > HIGHEST_PLAIN_LOG)
            shifted = ball_of(exact.head, size_log.head, ball_spread(size_log));
    }
    bool is_known = ball_is_settled(shifted) || ball_is_infinity(shifted);
    struct point_comparison cmp =
        compare_shifted(c, is_known ? shifted : ball_unknown(), binade, got);
    cmp.is_undecided |= fabs(cmp.errors.signed_ulp) > most_ulp;
    return verdict_of(c, cmp);
}
