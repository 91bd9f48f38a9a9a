/* Tier 1's rule for each op: the one source for the host's loops and the device's judge.
 * Portable: see ball.h. program.c rewrites the ops that have no rule here in terms of others.
 *
 * An op takes enclose_common's result if that is settled and rule_takes its operands, and otherwise
 * enclose_rare's. Operands that an op lacks repeat its first. */
#pragma once

#include "core/eval/ball/rules/angles.h"
#include "core/eval/ball/rules/casts.h"
#include "core/eval/ball/rules/erf.h"
#include "core/eval/ball/rules/rare.h"
#include "core/ir/arithmetic.h"

/* A ball program holds no formula ops, so its own ops borrow the numbers of two of them. */
#define OP_QUOTIENT_ANGLE OP_REMAINDER /* a / b, less any number of whole turns */
#define OP_ANY_WITHIN OP_SIGN          /* some number from -a to a, for a constant a */

struct rule {
    enum op op;
    enum type type, operand_type; /* of the result, and of the last operand */
    bool is_precise;              /* double-double instead of the library */
    bool operand_is_double;       /* the first operand has neither tail nor radius */
};

PORTABLE double rule_spread(struct rule rule, struct ball a)
{
    return rule.operand_is_double ? 0.0 : ball_spread(a);
}

PORTABLE bool rule_takes_series(struct rule rule, struct ball a)
{
    double precise_reach = rule.op == OP_LOG1P ? LOG1P_SERIES_REACH : PRECISE_SERIES_REACH;
    return (series_of(rule.op).start != SERIES_NONE) &
           (fabs(a.head) + rule_spread(rule, a) < (rule.is_precise ? precise_reach : SERIES_REACH));
}

PORTABLE bool rule_takes(struct rule rule, struct ball a, struct ball b)
{
    return (rule.op == OP_WHERE) | (ball_is_plain(a) & ball_is_plain(b));
}

PORTABLE bool op_has_precise_rule(enum op op)
{
    return op == OP_EXP || op == OP_EXPM1 || op == OP_LOG || op == OP_LOG1P || op == OP_SIN ||
           op == OP_COS || op == OP_ERF || op == OP_ERFC;
}

PORTABLE struct ball ball_precise(enum op op, struct ball a)
{
    switch (op) {
    case OP_EXP:
        return precise_exp(a, false);
    case OP_EXPM1: {
        double least_size = -(a.head + ball_spread(a)) * (1 - 0x1p-50);
        return limit_if(least_size > 600, -1.0, -least_size, precise_exp(a, true));
    }
    case OP_LOG:
        return precise_log(a);
    case OP_LOG1P:
        return precise_log(ball_add(ball_exact(1.0), a));
    case OP_ERF:
    case OP_ERFC:
        return precise_erf(a, op == OP_ERFC);
    default:
        return precise_sin(a, op == OP_COS ? 1 : 0);
    }
}

/* For op_calls_library, away from the series. library_value is the library's result at the heads,
 * which a precise rule does not need. */
PORTABLE struct ball enclose_function(struct rule rule, struct ball a, struct ball b,
                                      double library_value)
{
    if (rule.is_precise)
        return ball_precise(rule.op, a);
    if (rule.op == OP_POW)
        return widen_pow(a, b, library_value);
    if (rule.op == OP_ATAN2)
        return widen_atan2(a, b, library_value);
    return widen_unary(rule.op, a, rule_spread(rule, a), library_value);
}

/* An op whose operands are integers or conditions, but for comparisons and where. */
PORTABLE struct ball enclose_integer(struct rule rule, struct ball a, struct ball b)
{
    uint64_t left = integer_of_ball(rule.operand_type, a);
    uint64_t right = integer_of_ball(rule.operand_type, b);
    if (rule.op == OP_CONVERT && type_is_float(rule.type))
        return a;
    if (rule.op == OP_CONVERT)
        return ball_of_integer(rule.type, integer_convert(rule.type, rule.operand_type, left));
    if (rule.op == OP_BITS || rule.op == OP_FROM_BITS)
        return ball_of_bits(rule.type, left);
    return ball_select(integer_op_is_defined(rule.op, rule.type, left, right),
                       ball_of_integer(rule.type, integer_op(rule.op, rule.type, left, right)),
                       ball_absent(ABSENT_UNDEFINED));
}

/* OP_ROUNDED and OP_BITS, of a ball of any form. */
PORTABLE struct ball enclose_rounding(struct rule rule, struct ball a)
{
    struct rounded rounded = ball_round(rule.operand_type, a);
    return ball_settle_if(rounded.is_certain, ball_of_bits(rule.type, rounded.bits));
}

/* An i32, which comes back absent unless it is an index of an array of this length. */
PORTABLE struct ball ball_as_index(struct ball a, uint32_t length)
{
    return ball_select((a.head < 0) | (a.head >= length), ball_absent(ABSENT_UNDEFINED), a);
}

PORTABLE bool op_compares(enum op op)
{
    return op == OP_LT || op == OP_LE || op == OP_GT || op == OP_GE || op == OP_EQ || op == OP_NE;
}

PORTABLE struct ball enclose_common(struct rule rule, struct ball a, struct ball b, struct ball c)
{
    if (rule.op == OP_WHERE)
        return ball_where(a, b, c);
    if (op_compares(rule.op))
        return ball_compare(rule.op, a, b);
    if (!type_is_float(rule.operand_type))
        return enclose_integer(rule, a, b);
    switch (rule.op) {
    case OP_CONVERT:
        return type_is_float(rule.type) ? a : ball_to_integer(rule.type, a);
    case OP_BITS:
    case OP_ROUNDED:
        return enclose_rounding(rule, a);
    case OP_ADD:
        return ball_add(a, b);
    case OP_SUB:
        return ball_sub(a, b);
    case OP_MUL:
        return ball_mul(a, b);
    case OP_DIV:
        return ball_div(a, b);
    case OP_QUOTIENT_ANGLE:
        return ball_quotient_angle(a, b);
    case OP_ANY_WITHIN:
        return ball_of(0.0, 0.0, a.head);
    case OP_NEG:
        return ball_negate(a);
    case OP_ISNAN:
    case OP_ISINF:
        return ball_of_truth(false);
    case OP_ABS:
        return ball_abs(a);
    case OP_MIN:
        return ball_min(a, b);
    case OP_MAX:
        return ball_max(a, b);
    case OP_FLOOR:
        return ball_floor(a);
    case OP_CEIL:
        return ball_negate(ball_floor(ball_negate(a)));
    case OP_TRUNC:
        return ball_trunc(a);
    case OP_ROUND:
    case OP_RINT:
        return ball_nearest_integer(a, rule.op == OP_RINT);
    case OP_FMOD:
        return ball_fmod(a, b);
    case OP_COPYSIGN:
        return ball_settle_if(ball_has_sign(b), ball_times_sign(ball_abs(a), b.head));
    case OP_SQRT:
        return ball_sqrt(a);
    default:
        return ball_unknown();
    }
}

/* The ops for which a tiny value is as good as a quarter with its sign. */
PORTABLE struct ball enclose_rare_whole(struct rule rule, struct ball a)
{
    if (ball_is_tiny(a))
        return enclose_common(rule, representative(a), a, a);
    /* Each rounding moves a value by at most 1, which is little beside a large one. */
    if (rule.op != OP_CONVERT && ball_is_plain(a) && fabs(a.head) > 0x1p32)
        return settled_or_unknown(ball_widen(a, 1.0));
    if (!ball_is(a, ABSENT_NAN) && !ball_is_huge(a))
        return ball_is_absent(a) ? a : ball_unknown();
    if (rule.op == OP_CONVERT)
        return ball_absent(ABSENT_UNDEFINED);
    return ball_is_double(a) ? a : ball_widen(a, 0x1p-140);
}

PORTABLE struct ball enclose_rare(struct rule rule, struct ball a, struct ball b, struct ball c)
{
    if (rule.op == OP_WHERE)
        return ball_where(a, b, c);
    if (op_compares(rule.op))
        return rare_compare(rule.op, a, b);
    if (!type_is_float(rule.operand_type))
        return rule_takes(rule, a, b) ? enclose_integer(rule, a, b) : either_absence(a, b);
    bool is_undecided = ball_is_absent(a) && !ball_is(a, ABSENT_NAN);
    switch (rule.op) {
    case OP_BITS:
    case OP_ROUNDED:
        if (rule.op == OP_BITS && ball_is(a, ABSENT_NAN))
            return ball_absent(ABSENT_UNDEFINED);
        if (is_undecided)
            return a;
        return ball_round(rule.operand_type, a).is_certain ? enclose_rounding(rule, a)
                                                           : ball_unknown();
    case OP_CONVERT:
        return type_is_float(rule.type) ? a : enclose_rare_whole(rule, a);
    case OP_FLOOR:
    case OP_CEIL:
    case OP_TRUNC:
    case OP_ROUND:
    case OP_RINT:
        return enclose_rare_whole(rule, a);
    case OP_ADD:
        return far_add(a, b);
    case OP_SUB:
        return far_add(a, any_ball_times_sign(b, -1.0));
    case OP_MUL:
    case OP_DIV:
        return far_product(a, b, rule.op == OP_MUL ? 1.0 : -1.0);
    case OP_QUOTIENT_ANGLE:
        return reduction_start(a, b).digits > 0 ? reduced_quotient(reduction_start(a, b))
                                                : far_product(a, b, -1.0);
    case OP_NEG:
        return any_ball_times_sign(a, -1.0);
    case OP_ISNAN:
    case OP_ISINF:
        return is_undecided
                   ? a
                   : ball_of_truth(rule.op == OP_ISNAN ? ball_is_absent(a) : ball_is_infinity(a));
    case OP_ABS:
        return any_ball_times_sign(a, a.head);
    case OP_MIN:
    case OP_MAX:
        return rare_extreme(a, b, rule.op == OP_MIN ? -1.0 : 1.0);
    case OP_FMOD:
        return rare_fmod(a, b);
    case OP_COPYSIGN:
        return rare_copysign(a, b);
    case OP_POW:
        return rare_pow(a, b);
    case OP_ATAN2:
        return rare_atan2(a, b);
    case OP_SIN:
    case OP_COS:
        return rule.is_precise && ball_is_plain(a)
                   ? settled_or_unknown(ball_precise(rule.op, reduced_angle(a)))
                   : rare_function(rule.op, a);
    default:
        return rule.op == OP_SQRT || op_calls_library(rule.op) ? rare_function(rule.op, a)
                                                               : ball_unknown();
    }
}
