/* The rules of ACTION_COMPUTE at one point. Portable, and without branches but on the step's own
 * constants.
 *
 * A sum, a product or a conversion has its ends directly. A function is enclosed by the reference
 * at each corner of its operands' ranges, split at zero, since between those it is monotonic or has
 * a rule here. */
#pragma once

#include "core/eval/spec/ends.h"

/* How a bound depends on its operand: see enum promise_trait. */
enum slack_form {
    SLACK_PLAIN,
    SLACK_WHOLE_SLOPE,
    SLACK_SCALED,
    SLACK_NEAR_ONE,
    SLACK_FAR_ABSOLUTE,
};

/* How a function may leave the bounds that its corners give. */
enum escape {
    ESCAPE_NEVER,
    ESCAPE_AT_JUMP,
    ESCAPE_AT_NEGATIVE_BASE,
    ESCAPE_AT_POLE,
    ESCAPE_AT_TURN, /* which only MPFR can rule out */
    ESCAPE_ANYWHERE,
};

/* A step's constants. It has no padding, so that equal steps have equal bytes. */
struct computation {
    double least, greatest; /* outside these arguments, a function of one operand is NaN */
    /* No less than the radians by which a sine wave's phase moves for each unit; otherwise 0. */
    double wave_rate;
    double pole_width; /* within so narrow a range, large values of both signs mean a pole */
    struct slack slack;
    double slope, half_step;
    struct end_rounding rounding;
    enum op blame;
    enum direction direction;
    enum slack_form form;
    enum escape escape;
    uint16_t arity;
    bool is_f64, is_periodic;
    bool turns_at_zero;
    bool may_drop_nan;      /* pow(1, NaN) and hypot(inf, NaN) are numbers */
    bool nan_hides_numbers; /* next to a corner that is NaN, there may be any number */
    bool keeps_zeros;       /* see with_prescribed_zero */
};

/* Where a NaN is all that an operand can be, the op itself says what comes of it. */
PORTABLE int64_t inherited_flags(struct range a)
{
    bool is_quiet_nan = !range_has_numbers(a) & ((a.flags & FLAG_SIGNALLING) == 0);
    return is_quiet_nan ? a.flags & ~(int64_t)FLAG_NAN : a.flags;
}

/* A result that has no numbers yet. */
PORTABLE struct range range_begin(struct range a, struct range b, struct range c)
{
    return range_of(
        (double)NAN, (double)NAN,
        flags_join(flags_join(inherited_flags(a), inherited_flags(b)), inherited_flags(c)));
}

/* From ends to the floats that are allowed ------------------------------------------------------*/

PORTABLE struct slack slack_for(enum slack_form form, struct slack stated, double slope,
                                struct range x)
{
    double size = lesser(range_magnitude(x), 0x1p300);
    struct slack slack = stated;
    slack.ulps += form == SLACK_WHOLE_SLOPE ? floor(slope * size) : slope * size;
    if (form == SLACK_SCALED)
        slack.absolute *= range_magnitude(x) * range_magnitude(x);
    if (form == SLACK_NEAR_ONE) {
        slack.absolute = (x.high >= 0.5) & (x.low <= 2) ? slack.absolute : 0.0;
        slack.ulps = (x.low >= 0.5) & (x.high <= 2) ? 0.0 : slack.ulps;
    }
    if (form == SLACK_FAR_ABSOLUTE) {
        slack.absolute = size >= 8 ? slack.absolute : 0.0;
        slack.ulps = (x.low >= 8) | (x.high <= -8) ? 0.0 : slack.ulps;
    }
    return slack;
}

/* For DIRECTION_INWARD. a and b are the first two operands, and the bound depends on x. */
PORTABLE struct ends ends_with_error(enum slack_form form, struct computation rule,
                                     struct ends ends, struct range a, struct range b,
                                     struct range x)
{
    struct slack slack = slack_for(form, rule.slack, rule.slope, x);
    slack.ulps += rule.half_step;
    /* Within a range, a value just past a power of two may have the wider error. */
    slack.uses_far_ulp = range_is_point(a) & range_is_point(b) ? slack.uses_far_ulp : 1.0;
    return ends_widen(rule.rounding.grid, slack, ends);
}

PORTABLE struct range range_with_ends(enum direction direction, bool is_f64,
                                      struct end_rounding rounding, struct range so_far,
                                      struct ends ends)
{
    struct range rounded = ends_round(direction, is_f64, rounding, ends);
    return range_of(least_of(so_far.low, rounded.low), greatest_of(so_far.high, rounded.high),
                    so_far.flags | rounded.flags);
}

/* Direct ends -----------------------------------------------------------------------------------*/

PORTABLE struct ends ends_of_operand(enum type type, struct range a)
{
    if (type_is_float(type))
        return ends_of(a.low, 0.0, a.high, 0.0);
    struct ball low = ball_of_integer(type, key_bits(type, low_key(a)));
    struct ball high = ball_of_integer(type, key_bits(type, high_key(a)));
    return ends_of(low.head, low.tail, high.head, high.tail);
}

/* For +, - and *. What a double loses at the ends of its range is nothing to a narrower format, but
 * f64 needs ranges_suit_doubles. */
PORTABLE struct ends ends_of_arithmetic(enum op op, struct range a, struct range b)
{
    if (op == OP_MUL)
        return ends_of_product(a, b);
    return ends_of_sum(a, op == OP_SUB ? range_negate(b) : b);
}

/* Next to 0 * inf or inf - inf, there may be any number. */
PORTABLE struct range range_begin_arithmetic(enum op op, enum op blame, struct range a,
                                             struct range b)
{
    struct range term = op == OP_SUB ? range_negate(b) : b;
    bool meets_nan = op == OP_MUL ? (range_has_zero(a) & (range_magnitude(b) == UNBOUNDED)) |
                                        (range_has_zero(b) & (range_magnitude(a) == UNBOUNDED))
                                  : ((a.high == UNBOUNDED) & (term.low == -UNBOUNDED)) |
                                        ((a.low == -UNBOUNDED) & (term.high == UNBOUNDED));
    return undefined_if(meets_nan & !(range_is_point(a) & range_is_point(b)), blame,
                        range_begin(a, b, range_of(0.0, 0.0, 0)));
}

/* Corners ---------------------------------------------------------------------------------------*/

/* The argument of a point that is skipped: no function is slow at it. */
#define PLACEHOLDER 0.75

/* An operand within the function's domain. It takes the result's flags so far, and has the new. */
PORTABLE struct range range_clip(struct computation rule, struct range a, int64_t flags)
{
    int64_t skip_flag = rule.may_drop_nan ? 0 : FLAG_SKIPPED;
    flags |= (a.low < rule.least) | (a.high > rule.greatest) ? FLAG_NAN : 0;
    flags |= (a.high >= rule.least) & (a.low <= rule.greatest) ? 0 : skip_flag;
    bool is_skipped = flags >= FLAG_SKIPPED;
    /* All NaNs are one point, whatever their signs. */
    double high = range_has_numbers(a) ? lesser(rule.greatest, a.high) : a.low;
    return range_of(is_skipped ? PLACEHOLDER : greater(rule.least, a.low),
                    is_skipped ? PLACEHOLDER : high, flags);
}

PORTABLE bool range_crosses_zero(struct range a)
{
    return (low_key(a) & ~high_key(a)) < 0;
}

/* Both zeros, or else the same ends again. */
PORTABLE struct range zeros_within(struct range a)
{
    return range_of(range_crosses_zero(a) ? -0.0 : a.low, range_crosses_zero(a) ? 0.0 : a.high, 0);
}

/* An operand is tried at 1, 2 or 4 arguments: its ends, and then its zeros. This is the logarithm.
 */
PORTABLE uint32_t corner_bits(struct computation rule, bool has_width, bool crosses_zero)
{
    return crosses_zero & rule.turns_at_zero ? 2 : has_width ? 1 : 0;
}

/* Where a function is exactly zero, C's Annex F prescribes that zero, and OpenCL and CUDA follow
 * it: no error is allowed. Not all of them fix the signs of a wave's further zeros. */
PORTABLE struct range with_prescribed_zero(struct computation rule, struct range result,
                                           struct ball exact, struct range a, struct range b)
{
    bool applies = rule.keeps_zeros & ball_is_zero(exact) & range_is_point(a) & range_is_point(b) &
                   ((a.low == 0) | !rule.is_periodic);
    return range_of(applies ? exact.head : result.low, applies ? exact.head : result.high,
                    result.flags);
}

/* Whether the corners fail to bound the op over operands that are more than points. It leaves
 * ESCAPE_AT_TURN to the caller. */
PORTABLE bool escapes_corners(struct computation rule, struct range a, struct range b,
                              struct range result)
{
    double width = a.high - a.low;
    if (rule.nan_hides_numbers && range_may_be_nan(result))
        return true;
    switch (rule.escape) {
    case ESCAPE_AT_JUMP:
        /* A jump would part the results by most of the divisor. */
        return !range_is_point(b) || !(width < fabs(b.low) / 4) ||
               !(result.high - result.low < fabs(b.low) / 2);
    case ESCAPE_AT_NEGATIVE_BASE:
        /* An odd exponent between the corners keeps the sign of a base of -0 too. */
        return range_is_point(b) ? a.low < 0 && b.low != rint(b.low) : has_sign_bit(a.low);
    case ESCAPE_AT_POLE:
        return !(width < rule.pole_width) || (result.low < -1 && result.high > 1);
    default:
        return rule.escape == ESCAPE_ANYWHERE;
    }
}

PORTABLE struct range range_finish_skipped(struct range a)
{
    bool is_skipped = (a.flags & FLAG_SKIPPED) != 0;
    return range_of(is_skipped ? (double)NAN : a.low, is_skipped ? (double)NAN : a.high,
                    is_skipped ? (a.flags & ~(int64_t)FLAG_SKIPPED) | FLAG_NAN : a.flags);
}
