/* The reference rule of each mathematical function: all that the evaluators know of it.
 *
 * Only its MPFR function is required. Every other field is sound when it is left out, and then
 * costs speed, or verdicts on computed operands, but never a right answer. */
#pragma once

#include "core/ir/op.h"

#include <mpfr.h>

enum shape {
    /* An operand that is not exact leaves the point unresolved, or under "spec" undefined. */
    SHAPE_UNKNOWN,
    SHAPE_RISING, /* strictly, and with no jump, over its whole domain */
    SHAPE_FALLING,
    SHAPE_VALLEY, /* even, and rising above zero */
    SHAPE_SINE,
    SHAPE_COSINE,
    SHAPE_TANGENT,
    SHAPE_TURNING, /* rising and falling by turns, as its direction says */
    SHAPE_BESPOKE, /* of two operands, with cases of its own in core/eval/mpfr and core/eval/spec */
};

static inline bool shape_is_periodic(enum shape shape)
{
    return shape == SHAPE_SINE || shape == SHAPE_COSINE || shape == SHAPE_TANGENT;
}

/* A bound on the derivative of a rising function, which saves MPFR a call for a narrow range. */
enum slope {
    SLOPE_UNKNOWN,
    SLOPE_TWO,
    SLOPE_FOUR_TIMES_VALUE,
    SLOPE_TWO_OVER_ARGUMENT,
};

/* An end of the domain, beyond which the function is NaN. */
struct edge {
    bool exists;
    bool is_pole;
    int at;
};

struct function_rule {
    /* The right value, at zeros, infinities and NaNs too. */
    int (*mpfr)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
    int (*mpfr_of_two)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);
    mpfr_prec_t most_operand_bits; /* that MPFR can take in the ends of a range; 0 for any */
    /* The exponents of the operands that MPFR can take in good time; 0 for no limit. */
    mpfr_exp_t least_exponent, most_exponent;

    enum shape shape;
    /* 1 if it strictly rises from low to high, within its domain; -1 if it falls; 0 if unsure. */
    int (*direction)(mpfr_srcptr low, mpfr_srcptr high);
    bool takes_half_turns; /* a periodic one whose angle is x times pi */
    struct edge from, to;
    enum slope slope;
    bool starts_as_x; /* near zero it is x (1 + d), where |d| <= |x| */
    /* The values other than 0 that it nears from zero's side, and never reaches. */
    double limits[2];
    bool is_arithmetic; /* IEEE 754 requires it to be correctly rounded, so every host's is */

    /* The fast tiers take a function from their library, if core/eval/ball/rules/library.def names
     * it, or from its formula in other ops. With neither, every point goes to MPFR.
     *
     * See formula.h. The names are x, y, inf, nan, pi, ln2, ln10, euler, and any, which is some
     * number from -1 to 1 and so bounds a remainder. Numbers are f64, and no step rounds. A formula
     * must have the function's exact value, at zeros, infinities and NaNs too. Dividing by any
     * leaves a point to the next tier. */
    const char *formula;
    /* Where neither is good to more than f64, one that is. In it, exp, expm1, log, log1p, sin,
     * cos, erf and erfc are double-double, and the library's other functions are as they are. */
    const char *precise_formula;

    /* What the target cpu calls. With no f32 form it goes through f64, and with neither it gives
     * the correctly rounded result. */
    float (*host_f32)(float);
    double (*host_f64)(double);
    float (*host_f32_of_two)(float, float);
    double (*host_f64_of_two)(double, double);
};

/* NULL for the ops that are no functions: operators, choices, roundings and formulas. */
const struct function_rule *function_rule(enum op op);

static inline bool function_has_shape(enum op op, enum shape shape)
{
    return function_rule(op) && function_rule(op)->shape == shape;
}
