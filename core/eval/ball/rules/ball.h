/* Tier 1's enclosure of a real number, and its arithmetic. Portable: see core/base/portable.h.
 *
 * A ball has one of three forms:
 *   plain   head is finite, and the value is within radius of head + tail, whose rounding is head;
 *   far     head is an infinity that only gives the sign, and the logarithm of the magnitude is
 *           within radius of tail: an infinite tail makes it a true infinity;
 *   absent  head is NaN, and tail says why: see enum absence.
 *
 * The rules here take plain balls and have no branches, so that loops over them vectorise. Where
 * one cannot answer, its result is not settled, and rare.h takes over. */
#pragma once

#include "core/ir/arithmetic.h"

struct ball {
    double head, tail, radius;
};

#define UNBOUNDED ((double)INFINITY)
/* Above this, the residual of a product or a quotient cannot underflow. */
#define SMALLEST_PLAIN 0x1p-900
/* Covers all that underflow can take from a radius, and is itself no (slow) subnormal. */
#define UNDERFLOW_RADIUS 0x1p-1000
/* Covers the few roundings made in computing a radius. */
#define OUTWARD (1 + 0x1p-49)

/* Where two operands are absent, the greater number is the reason that the result gives. */
enum absence {
    ABSENT_NAN = 0,
    ABSENT_UNKNOWN = 1, /* to this tier */
    ABSENT_UNDEFINED = 2,
    ABSENT_UNFINISHED = 3, /* only an output: no tier follows its point's loops to their end */
};

PORTABLE double lesser(double a, double b)
{
    return a < b ? a : b;
}

PORTABLE double greater(double a, double b)
{
    return a > b ? a : b;
}

PORTABLE bool has_sign_bit(double x)
{
    return (int64_t)bits_of_double(x) < 0;
}

/* x, negated if sign has its sign bit set. */
PORTABLE double times_sign(double x, double sign)
{
    return double_of_bits(bits_of_double(x) ^ (bits_of_double(sign) >> 63 << 63));
}

/* Adding this leaves an integer below 2^51 in the low bits; unlike a cast, that vectorises. */
#define INTEGER_SHIFTER 0x1.8p52

PORTABLE int64_t integer_of_double(double whole)
{
    return (int64_t)(bits_of_double(whole + INTEGER_SHIFTER) - bits_of_double(INTEGER_SHIFTER));
}

PORTABLE double double_of_integer(int64_t whole)
{
    return double_of_bits(bits_of_double(INTEGER_SHIFTER) + (uint64_t)whole) - INTEGER_SHIFTER;
}

/* For a whole exponent in [-1022, 1023]. */
PORTABLE double two_to_the(double exponent)
{
    return double_of_bits((uint64_t)(integer_of_double(exponent) + 1023) << 52);
}

/* -1023 for a zero or a subnormal. */
PORTABLE double exponent_of(double x)
{
    return double_of_integer((int64_t)(bits_of_double(fabs(x)) >> 52) - 1023);
}

/* At least e^x and at most four times that, for x below 700; never under UNDERFLOW_RADIUS. */
PORTABLE double exp_ceiling(double x)
{
    return two_to_the(rint(lesser(greater(x * 0x1.71547652b82fep0 + 1, -1000.0), 1020.0)));
}

PORTABLE struct ball ball_of(double head, double tail, double radius)
{
    struct ball ball = {head, tail, radius};
    return ball;
}

PORTABLE struct ball ball_exact(double finite)
{
    return ball_of(finite, 0.0, 0.0);
}

PORTABLE struct ball ball_absent(enum absence why)
{
    return ball_of((double)NAN, (double)why, 0.0);
}

PORTABLE struct ball ball_of_double(double x)
{
    return ball_of(x, fabs(x) == UNBOUNDED ? UNBOUNDED : 0.0, 0.0);
}

PORTABLE struct ball ball_select(bool condition, struct ball a, struct ball b)
{
    return ball_of(condition ? a.head : b.head, condition ? a.tail : b.tail,
                   condition ? a.radius : b.radius);
}

PORTABLE bool ball_is_plain(struct ball a)
{
    return fabs(a.head) < UNBOUNDED;
}

PORTABLE bool ball_is_absent(struct ball a)
{
    return a.head != a.head;
}

PORTABLE bool ball_is(struct ball a, enum absence why)
{
    return ball_is_absent(a) & (a.tail == (double)why);
}

PORTABLE bool ball_is_infinity(struct ball a)
{
    return a.tail == UNBOUNDED;
}

/* An overflow on the way leaves a NaN or an infinity in the radius or the tail. */
PORTABLE bool ball_is_settled(struct ball a)
{
    return a.radius + fabs(a.tail) < UNBOUNDED;
}

PORTABLE struct ball ball_settle_if(bool condition, struct ball a)
{
    return ball_of(a.head, a.tail, condition ? a.radius : UNBOUNDED);
}

/* How far the value may be from the head. */
PORTABLE double ball_spread(struct ball a)
{
    return (fabs(a.tail) + a.radius) * OUTWARD;
}

PORTABLE bool ball_is_zero(struct ball a)
{
    return (a.head == 0) & (a.radius == 0);
}

/* Whether the head's sign is the value's, which an exact zero's is. */
PORTABLE bool ball_has_sign(struct ball a)
{
    return (fabs(a.head) > a.radius * OUTWARD) | (a.radius == 0);
}

PORTABLE struct ball ball_widen(struct ball a, double radius)
{
    return ball_of(a.head, a.tail, (a.radius + radius) * OUTWARD);
}

PORTABLE struct ball ball_times_sign(struct ball a, double sign)
{
    return ball_of(times_sign(a.head, sign), times_sign(a.tail, sign), a.radius);
}

PORTABLE struct ball ball_negate(struct ball a)
{
    return ball_of(-a.head, -a.tail, a.radius);
}

PORTABLE struct ball ball_abs(struct ball a)
{
    return ball_times_sign(a, a.head);
}

/* a + b, exactly. */
PORTABLE struct ball exact_sum(double a, double b)
{
    double sum = a + b;
    double b_part = sum - a;
    return ball_of(sum, (a - (sum - b_part)) + (b - b_part), 0.0);
}

/* large + small, where |large| >= |small|. A zero keeps the sign of large. */
PORTABLE struct ball ball_of_parts(double large, double small, double radius)
{
    double sum = small == 0 ? large : large + small;
    return ball_of(sum, small - (sum - large), radius);
}

/* The radius takes only what the sums really lose, so an exact result stays exact. */
PORTABLE struct ball ball_add(struct ball a, struct ball b)
{
    struct ball heads = exact_sum(a.head, b.head);
    struct ball tails = exact_sum(a.tail, b.tail);
    struct ball rest = exact_sum(heads.tail, tails.head);
    struct ball sum = exact_sum(heads.head, rest.head);
    double lost = fabs(tails.tail) + fabs(rest.tail);
    return ball_of(rest.head == 0 ? heads.head : sum.head, sum.tail,
                   (a.radius + b.radius + lost) * OUTWARD);
}

PORTABLE struct ball ball_sub(struct ball a, struct ball b)
{
    return ball_add(a, ball_negate(b));
}

PORTABLE struct ball ball_mul(struct ball a, struct ball b)
{
    double product = a.head * b.head;
    double left = a.head * b.tail;
    double right = a.tail * b.head;
    struct ball cross = exact_sum(left, right);
    struct ball rest = exact_sum(fma(a.head, b.head, -product), cross.head);
    double lost = fabs(fma(a.head, b.tail, -left)) + fabs(fma(a.tail, b.head, -right)) +
                  fabs(a.tail * b.tail) + fabs(cross.tail) + fabs(rest.tail);
    double carried = fabs(a.head) * b.radius + (fabs(b.head) + b.radius) * a.radius;

    double tails_at_risk = fabs(left) + fabs(right) < SMALLEST_PLAIN
                               ? fabs(a.tail) + fabs(b.tail)
                               : lesser(fabs(a.tail), fabs(b.tail));
    bool is_signed_zero =
        (ball_is_zero(a) & ball_has_sign(b)) | (ball_is_zero(b) & ball_has_sign(a));
    bool may_underflow = (a.radius + b.radius + tails_at_risk > 0) & !is_signed_zero;
    double radius = (lost + carried) * OUTWARD + (may_underflow ? UNDERFLOW_RADIUS : 0.0);
    return ball_settle_if((fabs(product) >= SMALLEST_PLAIN) | (a.head == 0) | (b.head == 0),
                          ball_of_parts(product, rest.head, radius));
}

PORTABLE struct ball ball_div(struct ball a, struct ball b)
{
    double quotient = a.head / b.head;
    double inverse = 1 / b.head;
    double residual = fma(-quotient, b.head, a.head);
    double cross = quotient * b.tail;
    double lost = (fabs(residual) + fabs(a.tail) + fabs(cross)) * 0x1p-50;
    /* 1 / (1 - t) <= 1 + 2t, where t, the divisor's relative radius, is at most a quarter. */
    double looseness = b.radius * fabs(inverse);
    double carried = (a.radius + fabs(quotient) * b.radius) * (OUTWARD + 2 * looseness);

    bool is_exact = (fabs(residual) + ball_spread(a) + ball_spread(b) == 0) | ball_is_zero(a);
    double radius =
        (lost + carried + UNDERFLOW_RADIUS) * fabs(inverse) * OUTWARD + UNDERFLOW_RADIUS;
    bool in_range = (lesser(fabs(a.head), fabs(quotient)) >= SMALLEST_PLAIN) | (a.head == 0);
    return ball_settle_if(
        in_range & (looseness <= 0.25) & (fabs(inverse) >= SMALLEST_PLAIN),
        ball_of_parts(quotient, (residual + a.tail - cross) * inverse, is_exact ? 0.0 : radius));
}

PORTABLE struct ball ball_sqrt(struct ball a)
{
    double root = sqrt(fabs(a.head));
    double slope = 0.5 / root;
    double rest = fma(-root, root, a.head) + a.tail;
    double looseness = a.radius * slope * slope * 4;
    double radius =
        (fabs(rest * slope) * 0x1p-50 + a.radius * slope * (OUTWARD + looseness)) * OUTWARD +
        (fabs(rest) + a.radius > 0 ? UNDERFLOW_RADIUS : 0.0);
    struct ball positive = ball_settle_if((a.head >= SMALLEST_PLAIN) & (looseness <= 0.25),
                                          ball_of_parts(root, rest * slope, radius));
    return ball_select((a.head < 0) & ball_has_sign(a), ball_absent(ABSENT_NAN),
                       ball_select(ball_is_zero(a), a, positive));
}

/* The ops that have steps or corners: rounding to integers, comparing and choosing. */

PORTABLE struct ball ball_floor(struct ball a)
{
    /* A tail is too small to carry a head that is not whole past an integer. */
    double whole = floor(a.head);
    bool tail_decides = whole == a.head;
    double clearance =
        tail_decides ? fabs(a.tail - rint(a.tail)) : fabs(a.head - rint(a.head)) - fabs(a.tail);
    return ball_settle_if((a.radius == 0) | (clearance > a.radius * OUTWARD),
                          ball_of_parts(whole, tail_decides ? floor(a.tail) : 0.0, 0.0));
}

PORTABLE struct ball ball_trunc(struct ball a)
{
    return ball_times_sign(ball_floor(ball_abs(a)), a.head);
}

PORTABLE struct ball ball_nearest_integer(struct ball a, bool ties_to_even)
{
    struct ball raised = ball_add(ball_abs(a), ball_exact(0.5));
    struct ball whole = ball_floor(raised);
    bool steps_back = ties_to_even & (whole.head == raised.head) & (whole.tail == raised.tail);
    double even = 2 * floor(whole.head * 0.5);
    whole.head = steps_back ? even : whole.head;
    return ball_settle_if(ball_has_sign(a) & !(steps_back & (whole.head >= 0x1p52)),
                          ball_times_sign(whole, a.head));
}

PORTABLE struct ball ball_fmod(struct ball a, struct ball b)
{
    struct ball quotient = ball_div(a, b);
    struct ball whole = ball_trunc(quotient);
    struct ball rest = ball_sub(a, ball_mul(whole, b));
    rest.head = ball_is_zero(rest) ? copysign(0.0, a.head) : rest.head;
    /* Of two doubles, the rare rule gives the exact remainder. */
    bool is_blurred = (rest.radius > 0) & (ball_spread(a) + ball_spread(b) == 0);
    return ball_settle_if(ball_is_settled(quotient) & ball_is_settled(whole) & !is_blurred, rest);
}

PORTABLE struct ball ball_of_truth(bool truth)
{
    return ball_exact(truth ? 1.0 : 0.0);
}

PORTABLE struct ball ball_compare(enum op op, struct ball a, struct ball b)
{
    struct ball difference = ball_sub(a, b);
    return ball_settle_if(ball_is_settled(difference) & ball_has_sign(difference),
                          ball_of_truth(float_test(op, difference.head, 0.0)));
}

PORTABLE struct ball ball_min(struct ball a, struct ball b)
{
    struct ball difference = ball_sub(a, b);
    bool a_is_less = (difference.head < 0) | ((difference.head == 0) & has_sign_bit(a.head));
    struct ball less = ball_select(a_is_less, a, b);
    /* Where the order is open, the minimum still moves no further than its operands do. */
    less.radius = ball_has_sign(difference) ? less.radius : difference.radius;
    return ball_settle_if(ball_is_settled(difference), less);
}

PORTABLE struct ball ball_max(struct ball a, struct ball b)
{
    return ball_negate(ball_min(ball_negate(a), ball_negate(b)));
}

/* Takes balls of any form. */
PORTABLE struct ball ball_where(struct ball condition, struct ball a, struct ball b)
{
    return ball_select(ball_is_absent(condition), condition,
                       ball_select(condition.head != 0, a, b));
}
