/* What the branch-free rules leave: infinities, NaNs, poles, and magnitudes beyond f64, which carry
 * their logarithm. Each answer is settled, if only as unknown. Portable, but with branches, since
 * few points come here: see ball.h. */
#pragma once

#include "core/eval/ball/rules/functions.h"

/* Stands for every logarithm of this size or more, so it is never added to or scaled. */
#define ENDLESS_LOG 0x1p1000

PORTABLE struct ball ball_unknown(void)
{
    return ball_absent(ABSENT_UNKNOWN);
}

PORTABLE struct ball settled_or_unknown(struct ball a)
{
    return ball_is_settled(a) ? a : ball_unknown();
}

PORTABLE bool ball_is_far(struct ball a)
{
    return fabs(a.head) == UNBOUNDED;
}

PORTABLE bool ball_is_tiny(struct ball a)
{
    return ball_is_far(a) && a.tail + a.radius < -100;
}

PORTABLE bool ball_is_huge(struct ball a)
{
    return ball_is_far(a) && a.tail - a.radius > 100;
}

/* Whether the head alone is the exact value. */
PORTABLE bool ball_is_double(struct ball a)
{
    return ball_is_infinity(a) || ball_is(a, ABSENT_NAN) ||
           (ball_is_plain(a) && ball_spread(a) == 0);
}

PORTABLE bool any_ball_has_sign(struct ball a)
{
    return ball_is_far(a) || (ball_is_plain(a) && ball_has_sign(a));
}

PORTABLE struct ball any_ball_times_sign(struct ball a, double sign)
{
    return ball_is_plain(a) ? ball_times_sign(a, sign)
                            : ball_of(times_sign(a.head, sign), a.tail, a.radius);
}

/* Of two balls, at least one of which is absent, the one whose reason takes precedence. */
PORTABLE struct ball either_absence(struct ball a, struct ball b)
{
    if (!ball_is_absent(a))
        return b;
    return ball_is_absent(b) && b.tail > a.tail ? b : a;
}

/* The logarithm of a finite ball's magnitude, as a plain ball; not settled if it has no bounds. */
PORTABLE struct ball ball_log_size(struct ball a)
{
    if (ball_is_far(a))
        return ball_settle_if(fabs(a.tail) < ENDLESS_LOG, ball_of(a.tail, 0.0, a.radius));
    double size = fabs(a.head);
    double value = log(size);
    return ball_settle_if(
        ball_spread(a) < size * 0.5,
        ball_of(value, 0.0, fabs(value) * LIBRARY_ERROR + 2 * ball_spread(a) / size));
}

/* No less than the logarithm of a finite ball's magnitude. */
PORTABLE double log_size_ceiling(struct ball a)
{
    if (ball_is_far(a))
        return a.tail + a.radius + fabs(a.tail) * 0x1p-50;
    return (double)((int)(bits_of_double(fabs(a.head) + ball_spread(a)) >> 52) - 1022) * LN_2 +
           0.01;
}

/* sign * e^size_log. */
PORTABLE struct ball ball_of_log(double sign, struct ball size_log)
{
    double spread = ball_spread(size_log);
    double x = size_log.head;
    if (!ball_is_settled(size_log))
        return ball_unknown();
    if (fabs(x) >= ENDLESS_LOG)
        return spread < fabs(x) * 0.25
                   ? ball_of(copysign(UNBOUNDED, sign), copysign(ENDLESS_LOG, x), 0.0)
                   : ball_unknown();
    if (x < LOWEST_PLAIN_LOG || x > HIGHEST_PLAIN_LOG)
        return ball_of(copysign(UNBOUNDED, sign), x, spread);
    struct widening w = {exp(x), spread, x == 0 ? 0.0 : LIBRARY_ERROR};
    return settled_or_unknown(ball_times_sign(widen_exponential(OP_EXP, x, w), sign));
}

/* A finite ball as a plain one, which loses a tiny value's sign. */
PORTABLE struct ball ball_loosen(struct ball a)
{
    if (ball_is_tiny(a))
        return ball_of(0.0, 0.0, exp_ceiling(log_size_ceiling(a)));
    return ball_settle_if(ball_is_plain(a), a);
}

PORTABLE struct ball far_add(struct ball a, struct ball b)
{
    if (ball_is_absent(a) || ball_is_absent(b))
        return either_absence(a, b);
    if (ball_is_infinity(a) && ball_is_infinity(b))
        return ball_of_double(a.head + b.head);
    if (ball_is_infinity(a) || ball_is_zero(b))
        return a;
    if (ball_is_infinity(b) || ball_is_zero(a))
        return b;

    bool a_leads = log_size_ceiling(a) > log_size_ceiling(b);
    struct ball lead = ball_select(a_leads, a, b);
    struct ball other = ball_select(a_leads, b, a);
    if (ball_is_far(lead)) {
        /* |log(1 + t)| <= 2 |t| for |t| <= 1/2. */
        double lead_floor = lead.tail - lead.radius - fabs(lead.tail) * 0x1p-50;
        double gap = lesser(lead_floor, ENDLESS_LOG / 2) -
                     greater(log_size_ceiling(other), -ENDLESS_LOG / 2);
        if (gap > 1)
            return ball_widen(lead, 2 * exp_ceiling(1 - gap));
    }
    return settled_or_unknown(ball_add(ball_loosen(a), ball_loosen(b)));
}

/* a * b, or with a power of -1, a / b. */
PORTABLE struct ball far_product(struct ball a, struct ball b, double power)
{
    if (ball_is_absent(a) || ball_is_absent(b))
        return either_absence(a, b);
    if (!any_ball_has_sign(a) || !any_ball_has_sign(b)) {
        if (power < 0 || ball_is_infinity(a) || ball_is_infinity(b) ||
            greater(log_size_ceiling(a), log_size_ceiling(b)) > ENDLESS_LOG / 4)
            return ball_unknown();
        double ceiling = log_size_ceiling(a) + log_size_ceiling(b);
        return ceiling < 700 ? ball_of(0.0, 0.0, exp_ceiling(ceiling)) : ball_unknown();
    }

    bool a_is_extreme = ball_is_zero(a) || ball_is_infinity(a);
    bool b_is_extreme = ball_is_zero(b) || ball_is_infinity(b);
    if (a_is_extreme || b_is_extreme) {
        double left = a_is_extreme ? a.head : copysign(1.0, a.head);
        double right = b_is_extreme ? b.head : copysign(1.0, b.head);
        return ball_of_double(power < 0 ? left / right : left * right);
    }

    if (power < 0 && ball_is_plain(a) && ball_is_plain(b) && fabs(a.head) > 1) {
        /* Scaled down, a divisor too large to invert keeps digits that its logarithm would lose. */
        struct ball scale = ball_exact(0x1p-256);
        struct ball left = ball_mul(a, scale);
        struct ball right = ball_mul(b, scale);
        struct ball quotient = ball_div(left, right);
        if (ball_is_settled(left) && ball_is_settled(right) && ball_is_settled(quotient))
            return quotient;
    }

    double sign = times_sign(a.head, b.head);
    if (ball_is_far(a) && fabs(a.tail) == ENDLESS_LOG && ball_is_plain(b))
        return ball_of(sign, a.tail, 0.0);
    if (ball_is_far(b) && fabs(b.tail) == ENDLESS_LOG && ball_is_plain(a))
        return ball_of(copysign(UNBOUNDED, sign), b.tail * power, 0.0);
    return ball_of_log(sign, ball_add(ball_log_size(a), ball_times_sign(ball_log_size(b), power)));
}

/* A ball whose head has the sign of a - b, or is 0 if they are equal; else an absent one. */
PORTABLE struct ball far_order(struct ball a, struct ball b)
{
    if (ball_is_double(a) && ball_is_double(b))
        return ball_of_double(a.head < b.head    ? -1.0
                              : a.head > b.head  ? 1.0
                              : a.head == b.head ? 0.0
                                                 : (double)NAN);
    struct ball difference = far_add(a, any_ball_times_sign(b, -1.0));
    return ball_is_absent(difference) || any_ball_has_sign(difference) ? difference
                                                                       : ball_unknown();
}

/* At zeros, infinities and the ends of domains, C's Annex F fixes every library's answer. */
PORTABLE struct ball special_value(enum op op, double a, double b)
{
    /* All NaNs are one to us, but glibc's pow tells the signalling ones apart. */
    double value = library_call(op, a != a ? (double)NAN : a, b != b ? (double)NAN : b);
    if (value != value || value == rint(value))
        return ball_of_double(value);
    return ball_of(value, 0.0, fabs(value) * LOOSE_LIBRARY_ERROR);
}

PORTABLE struct ball scaled_log(struct ball size_log, double factor)
{
    return ball_mul(size_log, ball_of(factor, 0.0, factor == 1 ? 0.0 : factor * 0x1p-51));
}

PORTABLE struct ball library_ball(enum op op, double x)
{
    double value = library_call(op, x, 0.0);
    return ball_of(value, 0.0, fabs(value) * LIBRARY_ERROR);
}

/* sin, cos or tan of head + tail, each of which the library reduces exactly. */
PORTABLE struct ball of_summed_angles(enum op op, struct ball a)
{
    struct ball head_sine = library_ball(OP_SIN, a.head);
    struct ball head_cosine = library_ball(OP_COS, a.head);
    struct ball tail_sine = library_ball(OP_SIN, a.tail);
    struct ball tail_cosine = library_ball(OP_COS, a.tail);
    struct ball sine = ball_widen(
        ball_add(ball_mul(head_sine, tail_cosine), ball_mul(head_cosine, tail_sine)), a.radius);
    struct ball cosine = ball_widen(
        ball_sub(ball_mul(head_cosine, tail_cosine), ball_mul(head_sine, tail_sine)), a.radius);
    if (!ball_is_settled(sine) || !ball_is_settled(cosine))
        return ball_unknown();
    return op == OP_SIN ? sine : op == OP_COS ? cosine : settled_or_unknown(ball_div(sine, cosine));
}

/* A plain operand that the common rule cannot take: mostly, its result leaves the plain range. */
PORTABLE struct ball function_of_plain(enum op op, struct ball a)
{
    double least_size = fabs(a.head) - ball_spread(a);
    switch (op) {
    case OP_EXP:
        return ball_of_log(1.0, a);
    case OP_EXP2:
    case OP_EXP10:
        return ball_of_log(1.0, scaled_log(a, log_of_base(op)));
    case OP_EXPM1:
        return a.head > 0 && least_size > 600 ? ball_of_log(1.0, ball_widen(a, 0x1p-800))
                                              : ball_unknown();
    case OP_SINH:
    case OP_COSH:
        if (least_size < 600)
            return ball_unknown();
        return ball_of_log(op == OP_SINH ? a.head : 1.0,
                           ball_sub(ball_abs(a), ball_of(LN_2, 0.0, 0x1p-53)));
    case OP_SIN:
    case OP_COS:
    case OP_TAN:
        return of_summed_angles(op, a);
    case OP_ERFC:
        /* Here erfc x lies between e^-x^2 / 2x and e^-x^2. */
        if (a.head < 0 || least_size < 20)
            return ball_unknown();
        if (least_size > 0x1p501)
            return ball_of(UNBOUNDED, -ENDLESS_LOG, 0.0);
        return ball_of_log(1.0, ball_widen(ball_negate(ball_mul(a, a)), log_size_ceiling(a) + 1));
    default:
        return ball_unknown();
    }
}

PORTABLE struct ball function_of_huge(enum op op, struct ball a)
{
    /* Each function here is within 2 / |a| of what it returns. */
    double gap = 2 * exp_ceiling((a.radius - a.tail) * (1 - 0x1p-50));
    bool is_negative = a.head < 0;
    switch (op) {
    case OP_EXP:
    case OP_EXP2:
    case OP_EXP10:
        if (a.tail - a.radius < 695)
            return ball_unknown();
        return ball_of(UNBOUNDED, copysign(ENDLESS_LOG, a.head), 0.0);
    case OP_ERFC:
        if (!is_negative && a.tail - a.radius < 350)
            return ball_unknown();
        return is_negative ? ball_of(2.0, 0.0, gap) : ball_of(UNBOUNDED, -ENDLESS_LOG, 0.0);
    case OP_EXPM1:
        return is_negative ? ball_of(-1.0, 0.0, UNDERFLOW_RADIUS) : ball_unknown();
    case OP_LOG1P:
        return is_negative ? ball_absent(ABSENT_NAN)
                           : settled_or_unknown(ball_widen(ball_log_size(a), gap));
    case OP_ATAN:
    case OP_TANH:
    case OP_ERF:
        return ball_widen(special_value(op, a.head, 0.0), gap);
    case OP_ASIN:
    case OP_ACOS:
    case OP_ATANH:
        return ball_absent(ABSENT_NAN);
    default:
        return ball_unknown();
    }
}

/* Of a finite ball, a plain one included. */
PORTABLE struct ball rare_root(struct ball a, double degree)
{
    if (degree == 2 && a.head < 0 && any_ball_has_sign(a))
        return ball_absent(ABSENT_NAN);
    return ball_of_log(a.head, scaled_log(ball_log_size(a), 1 / degree));
}

PORTABLE struct ball rare_function(enum op op, struct ball a)
{
    if (ball_is_absent(a))
        return a;
    if (ball_is_double(a) && (ball_is_infinity(a) || a.head == 0 || fabs(a.head) == 1))
        return op == OP_SQRT ? ball_of_double(sqrt(a.head)) : special_value(op, a.head, 0.0);
    if (op == OP_SQRT || op == OP_CBRT)
        return rare_root(a, op == OP_SQRT ? 2.0 : 3.0);
    if (ball_is_plain(a))
        return function_of_plain(op, a);
    if (op == OP_LOG || op == OP_LOG2 || op == OP_LOG10)
        return a.head < 0 ? ball_absent(ABSENT_NAN)
                          : settled_or_unknown(scaled_log(ball_log_size(a), 1 / log_of_base(op)));
    if (ball_is_huge(a))
        return function_of_huge(op, a);

    enum series_start start = series_of(op).start;
    if (!ball_is_tiny(a) || start == SERIES_NONE)
        return ball_unknown();
    double size = ball_loosen(a).radius;
    return start == SERIES_FROM_X ? ball_widen(a, size) : ball_of(1.0, 0.0, 3 * size);
}

/* A double on the same side of -1, 0 and 1 as the ball, for rules that depend only on that. */
PORTABLE struct ball representative(struct ball a)
{
    if (ball_is_double(a) || ball_is_absent(a))
        return a;
    if (ball_is_tiny(a) || ball_is_huge(a))
        return ball_exact(copysign(ball_is_tiny(a) ? 0.25 : 0x1p100, a.head));
    bool is_clear = ball_is_plain(a) && ball_has_sign(a) && fabs(fabs(a.head) - 1) > ball_spread(a);
    return is_clear ? ball_exact(a.head) : ball_unknown();
}

PORTABLE bool ball_is_special(struct ball a)
{
    return ball_is_absent(a) || ball_is_infinity(a) || ball_is_zero(a);
}

PORTABLE struct ball rare_pow(struct ball base, struct ball exponent)
{
    struct ball absence = either_absence(representative(base), representative(exponent));
    bool has_sides = !ball_is_absent(absence) || ball_is(absence, ABSENT_NAN);
    bool parity_is_known =
        ball_is_double(exponent) || ball_is_absent(base) || !has_sign_bit(base.head);
    if (ball_is_special(base) || ball_is_special(exponent)) {
        if (!has_sides)
            return absence;
        return parity_is_known
                   ? special_value(OP_POW, representative(base).head, representative(exponent).head)
                   : ball_unknown();
    }
    if (!parity_is_known || !ball_is_plain(exponent) || !any_ball_has_sign(base))
        return ball_unknown();
    if (base.head < 0 && exponent.head != rint(exponent.head))
        return ball_absent(ABSENT_NAN);
    bool is_negative = base.head < 0 && exponent.head * 0.5 != rint(exponent.head * 0.5);
    return ball_of_log(is_negative ? -1.0 : 1.0, ball_mul(ball_log_size(base), exponent));
}

/* For finite operands with signs, whose sizes are too far from 1 or from each other. A tiny or huge
 * slope is within e^-200 of its angle in logarithm, or has one within e^-100 of a right angle. */
PORTABLE struct ball angle_of_slope(struct ball y, struct ball x)
{
    struct ball slope = far_product(y, x, -1.0);
    struct ball half_turn = ball_of(copysign(0x1.921fb54442d18p+1, y.head), 0.0, 0x1p-52);
    if (ball_is_huge(slope))
        return ball_of(half_turn.head / 2, 0.0, half_turn.radius);
    struct ball angle = ball_is_tiny(slope) ? ball_widen(slope, 0x1p-200) : ball_unknown();
    if (ball_is_plain(slope))
        angle = settled_or_unknown(widen_unary(OP_ATAN, slope, ball_spread(slope),
                                               library_call(OP_ATAN2, slope.head, 1.0)));
    return x.head < 0 ? far_add(angle, half_turn) : angle;
}

PORTABLE struct ball rare_atan2(struct ball y, struct ball x)
{
    if (ball_is_absent(y) || ball_is_absent(x))
        return either_absence(y, x);
    if (!any_ball_has_sign(y) || !any_ball_has_sign(x))
        return ball_unknown();
    if (!ball_is_special(y) && !ball_is_special(x))
        return angle_of_slope(y, x);
    return special_value(OP_ATAN2, ball_is_special(y) ? y.head : copysign(1.0, y.head),
                         ball_is_special(x) ? x.head : copysign(1.0, x.head));
}

PORTABLE struct ball rare_fmod(struct ball a, struct ball b)
{
    if (ball_is_absent(a) || ball_is_absent(b))
        return either_absence(a, b);
    return ball_is_double(a) && ball_is_double(b) ? ball_of_double(fmod(a.head, b.head))
                                                  : ball_unknown();
}

/* Of two numbers, the one further in the direction given. */
PORTABLE struct ball rare_extreme(struct ball a, struct ball b, double direction)
{
    if (ball_is(a, ABSENT_NAN) || ball_is(b, ABSENT_NAN))
        return ball_is(a, ABSENT_NAN) ? b : a;
    struct ball order = far_order(a, b);
    return ball_is_absent(order) ? order : ball_select(times_sign(order.head, direction) > 0, a, b);
}

PORTABLE struct ball rare_compare(enum op op, struct ball a, struct ball b)
{
    struct ball order = far_order(a, b);
    if (ball_is_absent(order) && !ball_is(order, ABSENT_NAN))
        return order;
    return ball_of_truth(float_test(op, order.head, 0.0));
}

PORTABLE struct ball rare_copysign(struct ball a, struct ball b)
{
    if (ball_is(b, ABSENT_NAN))
        return any_ball_times_sign(a, a.head);
    if (ball_is_absent(a) || ball_is_absent(b))
        return either_absence(a, b);
    if (any_ball_has_sign(b))
        return any_ball_times_sign(a, times_sign(a.head, b.head));
    /* It may be either of two values, so it must not be an exact zero. */
    double size = (fabs(a.head) + ball_spread(a)) * OUTWARD + UNDERFLOW_RADIUS;
    return settled_or_unknown(ball_of(0.0, 0.0, size));
}
