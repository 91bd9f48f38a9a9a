#include "core/ir/special.h"

#include <math.h>
#include <stdbool.h>

int special_lgamma(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding)
{
    int sign;
    return mpfr_lgamma(result, &sign, x, rounding);
}

/* MPFR gives +0 for -infinity, where C and CUDA keep the function odd. */
int special_j1(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding)
{
    if (!mpfr_inf_p(x))
        return mpfr_j1(result, x, rounding);
    mpfr_set_zero(result, mpfr_sgn(x));
    return 0;
}

/* Correct rounding, from bounds that tighten with their precision. */

enum {
    GUARD_BITS = 32,
};

/* Sets low and high, which have one precision, so that the value lies strictly between them.
 * Returns false if that takes more precision. */
typedef bool bounds_fn(mpfr_ptr low, mpfr_ptr high, mpfr_srcptr x);

/* With one more bit, half a step inward passes neither a result nor a midpoint. */
static int round_bound(mpfr_ptr result, mpfr_ptr bound, void (*step_inward)(mpfr_ptr), int sign,
                       mpfr_rnd_t rounding)
{
    mpfr_prec_round(bound, mpfr_get_prec(bound) + 1, MPFR_RNDN);
    step_inward(bound);
    return mpfr_mul_si(result, bound, sign, rounding);
}

/* Rounds sign times a positive value that no precision holds exactly. */
static int round_bounded(mpfr_ptr result, bounds_fn *bound, mpfr_srcptr x, int sign,
                         mpfr_rnd_t rounding)
{
    mpfr_t low, high, from_low, from_high;
    mpfr_inits2(mpfr_get_prec(result), low, high, from_low, from_high, (mpfr_ptr)NULL);
    int ternary = 0;
    for (mpfr_prec_t bits = mpfr_get_prec(result) + GUARD_BITS; ternary == 0; bits += bits / 2) {
        mpfr_set_prec(low, bits);
        mpfr_set_prec(high, bits);
        if (!bound(low, high, x))
            continue;
        if (mpfr_zero_p(low)) {
            /* Below the least of MPFR's numbers, all values underflow alike. */
            if (mpfr_cmp_ui_2exp(high, 1, mpfr_get_emin() - 1) <= 0)
                ternary = mpfr_div_si(from_low, high, 4L * sign, rounding);
            continue;
        }
        int below = round_bound(from_low, low, mpfr_nextabove, sign, rounding);
        int above = round_bound(from_high, high, mpfr_nextbelow, sign, rounding);
        ternary = (below > 0) == (above > 0) && mpfr_equal_p(from_low, from_high) ? below : 0;
    }
    mpfr_set(result, from_low, MPFR_RNDN);
    mpfr_clears(low, high, from_low, from_high, (mpfr_ptr)NULL);
    return ternary;
}

/* erfc(x) is e^-x^2 / (sqrt(pi) t_1), where t_n = x + (n / 2) / t_(n + 1) (DLMF 7.9.1). Each t lies
 * between x and infinity, and falls as the next rises, so any depth gives bounds. For x > 0. */
static bool bound_erfc(mpfr_ptr low, mpfr_ptr high, mpfr_srcptr x)
{
    mpfr_prec_t bits = mpfr_get_prec(low);
    /* The bounds close in by about e^(-2 x sqrt(2 n)), and faster while n is below x^2. */
    double nats = 0.7 * (double)bits, size = mpfr_get_d(x, MPFR_RNDN);
    mpfr_t factor, root;
    mpfr_inits2(bits, factor, root, (mpfr_ptr)NULL);
    mpfr_set(low, x, MPFR_RNDD);
    mpfr_set_inf(high, 1);
    for (unsigned long n = (unsigned long)(nats * nats / (8 * size * size) + nats / 3); n > 0;
         n--) {
        mpfr_set_ui_2exp(factor, n, -1, MPFR_RNDN);
        mpfr_swap(low, high);
        mpfr_div(low, factor, low, MPFR_RNDD);
        mpfr_add(low, low, x, MPFR_RNDD);
        mpfr_div(high, factor, high, MPFR_RNDU);
        mpfr_add(high, high, x, MPFR_RNDU);
    }
    mpfr_swap(low, high);
    for (int is_upper = 0; is_upper < 2; is_upper++) {
        mpfr_ptr bound = is_upper ? high : low;
        mpfr_rnd_t outward = is_upper ? MPFR_RNDU : MPFR_RNDD;
        mpfr_rnd_t inward = is_upper ? MPFR_RNDD : MPFR_RNDU;
        mpfr_const_pi(root, inward);
        mpfr_sqrt(root, root, inward);
        mpfr_mul(bound, bound, root, inward);
        mpfr_sqr(factor, x, inward);
        mpfr_neg(factor, factor, MPFR_RNDN);
        mpfr_exp(factor, factor, outward);
        mpfr_div(bound, factor, bound, outward);
    }
    mpfr_clears(factor, root, (mpfr_ptr)NULL);
    return true;
}

/* Until its asymptotic series takes over, MPFR takes 1 - erf(x), in which ever more digits cancel.
 */
int special_erfc(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding)
{
    double size = mpfr_get_d(x, MPFR_RNDN), bits = (double)mpfr_get_prec(result);
    return size > 3 && size * size > bits / 12 && size * size < bits * 16
               ? round_bounded(result, bound_erfc, x, 1, rounding)
               : mpfr_erfc(result, x, rounding);
}

/* erfc(-x / sqrt(2)) / 2, with each step rounded so that the whole is too small or too large. */
static void bound_normcdf_once(mpfr_ptr bound, mpfr_srcptr x, bool is_upper)
{
    mpfr_rnd_t outward = is_upper ? MPFR_RNDU : MPFR_RNDD;
    mpfr_sqrt_ui(bound, 2, is_upper == (mpfr_signbit(x) != 0) ? MPFR_RNDU : MPFR_RNDD);
    mpfr_div(bound, x, bound, outward);
    mpfr_neg(bound, bound, MPFR_RNDN);
    mpfr_t argument;
    mpfr_init2(argument, mpfr_get_prec(bound));
    mpfr_swap(argument, bound);
    special_erfc(bound, argument, outward);
    mpfr_div_2ui(bound, bound, 1, outward);
    mpfr_clear(argument);
}

static bool bound_normcdf(mpfr_ptr low, mpfr_ptr high, mpfr_srcptr x)
{
    bound_normcdf_once(low, x, false);
    bound_normcdf_once(high, x, true);
    return true;
}

int special_normcdf(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding)
{
    if (mpfr_regular_p(x))
        return round_bounded(result, bound_normcdf, x, 1, rounding);
    double special = mpfr_get_d(x, MPFR_RNDN);
    return mpfr_set_d(result,
                      isnan(special) ? special
                      : special == 0 ? 0.5
                                     : special > 0,
                      rounding);
}

/* A step of Newton's method for erf(y) = x, or for log(erfc(y)) = log(x). Both are concave, so the
 * steps close in from one side. Returns how many of y's bits it left alone. */
static mpfr_exp_t refine_inverse(mpfr_ptr y, mpfr_srcptr x, bool is_complement)
{
    mpfr_t step, factor;
    mpfr_inits2(mpfr_get_prec(y), step, factor, (mpfr_ptr)NULL);
    if (is_complement) {
        special_erfc(factor, y, MPFR_RNDN);
        mpfr_div(step, factor, x, MPFR_RNDN);
        mpfr_log(step, step, MPFR_RNDN);
        mpfr_mul(step, step, factor, MPFR_RNDN);
    } else {
        mpfr_erf(step, y, MPFR_RNDN);
        mpfr_sub(step, x, step, MPFR_RNDN);
    }
    mpfr_sqr(factor, y, MPFR_RNDN);
    mpfr_exp(factor, factor, MPFR_RNDN);
    mpfr_mul(step, step, factor, MPFR_RNDN);
    mpfr_const_pi(factor, MPFR_RNDN);
    mpfr_sqrt(factor, factor, MPFR_RNDN);
    mpfr_mul(step, step, factor, MPFR_RNDN);
    mpfr_div_2ui(step, step, 1, MPFR_RNDN);
    mpfr_add(y, y, step, MPFR_RNDN);
    mpfr_exp_t kept = mpfr_zero_p(step) ? mpfr_get_prec(y) : mpfr_get_exp(y) - mpfr_get_exp(step);
    mpfr_clears(step, factor, (mpfr_ptr)NULL);
    return kept;
}

/* For x in (0, 1/2]. Newton's method only proposes the bounds, which the function then confirms. */
static bool bound_inverse(mpfr_ptr low, mpfr_ptr high, mpfr_srcptr x, bool is_complement)
{
    mpfr_prec_t bits = mpfr_get_prec(low);
    mpfr_t y;
    mpfr_init2(y, 96);
    mpfr_set_zero(y, 1);
    if (is_complement) { /* erfc(y) is below e^-y^2 */
        mpfr_log(y, x, MPFR_RNDN);
        mpfr_neg(y, y, MPFR_RNDN);
        mpfr_sqrt(y, y, MPFR_RNDN);
    }
    /* Each step doubles the bits that are right. */
    for (mpfr_exp_t kept = 0; 2 * kept < bits - 8 || mpfr_get_prec(y) < bits;) {
        mpfr_prec_round(y, 4 * kept + 96 < bits ? 4 * kept + 96 : bits + 64, MPFR_RNDN);
        kept = refine_inverse(y, x, is_complement);
        kept = kept < 0 ? 0 : kept;
    }
    mpfr_div_2ui(high, y, bits - GUARD_BITS / 2, MPFR_RNDN);
    mpfr_sub(low, y, high, MPFR_RNDN);
    mpfr_add(high, y, high, MPFR_RNDN);

    int (*function)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t) = is_complement ? special_erfc : mpfr_erf;
    function(y, is_complement ? high : low, MPFR_RNDU);
    bool is_confirmed = mpfr_less_p(y, x);
    function(y, is_complement ? low : high, MPFR_RNDD);
    is_confirmed = is_confirmed && mpfr_greater_p(y, x);
    mpfr_clear(y);
    return is_confirmed;
}

static bool bound_erfinv(mpfr_ptr low, mpfr_ptr high, mpfr_srcptr x)
{
    return bound_inverse(low, high, x, false);
}

static bool bound_erfcinv(mpfr_ptr low, mpfr_ptr high, mpfr_srcptr x)
{
    return bound_inverse(low, high, x, true);
}

/* sign times the y for which erf(y) is size and erfc(y) is rest. The lesser of the two is exact.
 * Clears both. */
static int invert(mpfr_ptr result, mpfr_ptr size, mpfr_ptr rest, int sign, mpfr_rnd_t rounding)
{
    int ternary = 0;
    if (mpfr_nan_p(rest) || mpfr_sgn(rest) < 0)
        mpfr_set_nan(result);
    else if (mpfr_zero_p(rest))
        mpfr_set_inf(result, sign);
    else if (mpfr_zero_p(size))
        mpfr_set_zero(result, sign);
    else if (mpfr_less_p(rest, size))
        ternary = round_bounded(result, bound_erfcinv, rest, sign, rounding);
    else
        ternary = round_bounded(result, bound_erfinv, size, sign, rounding);
    mpfr_clears(size, rest, (mpfr_ptr)NULL);
    return ternary;
}

int special_erfinv(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding)
{
    mpfr_t size, rest;
    mpfr_inits2(mpfr_get_prec(x), size, rest, (mpfr_ptr)NULL);
    mpfr_abs(size, x, MPFR_RNDN);
    mpfr_ui_sub(rest, 1, size, MPFR_RNDU);
    return invert(result, size, rest, mpfr_signbit(x) ? -1 : 1, rounding);
}

int special_erfcinv(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding)
{
    mpfr_t size, rest;
    mpfr_inits2(mpfr_get_prec(x), size, rest, (mpfr_ptr)NULL);
    bool is_negative = !mpfr_nan_p(x) && mpfr_cmp_ui(x, 1) > 0;
    if (is_negative)
        mpfr_ui_sub(rest, 2, x, MPFR_RNDN);
    else
        mpfr_set(rest, x, MPFR_RNDN);
    mpfr_ui_sub(size, 1, rest, MPFR_RNDU);
    return invert(result, size, rest, is_negative ? -1 : 1, rounding);
}

/* Directions. Each function is held to a range with no pole and at most one turn, where the signs
 * of its derivative at the ends tell whether it has one. */

enum {
    SIGN_BITS = 32,
};

static int agreed(int at_low, int at_high)
{
    return at_low == at_high ? at_low : 0;
}

static int sign_of(int (*function)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t), mpfr_srcptr x)
{
    MPFR_DECL_INIT(value, SIGN_BITS);
    function(value, x, MPFR_RNDN);
    return mpfr_signbit(value) ? -1 : 1;
}

/* 1 or -1: the sign of the gamma function from low to high; 0 if a pole lies there. */
static int sign_of_gamma(mpfr_srcptr low, mpfr_srcptr high)
{
    if (mpfr_sgn(low) > 0)
        return 1;
    mpfr_t pole;
    mpfr_init2(pole, mpfr_get_prec(low));
    mpfr_ceil(pole, low);
    bool is_clear = mpfr_less_p(high, pole);
    mpfr_div_2ui(pole, pole, 1, MPFR_RNDN);
    int sign = mpfr_integer_p(pole) ? -1 : 1;
    mpfr_clear(pole);
    return is_clear ? sign : 0;
}

/* The positive root is at 1.4616. */
static int sign_of_digamma(mpfr_srcptr x)
{
    if (mpfr_sgn(x) > 0 && mpfr_cmp_d(x, 1.46) < 0)
        return -1;
    return mpfr_cmp_d(x, 1.47) > 0 ? 1 : sign_of(mpfr_digamma, x);
}

/* It is convex between its poles. */
int direction_of_lgamma(mpfr_srcptr low, mpfr_srcptr high)
{
    return sign_of_gamma(low, high) ? agreed(sign_of_digamma(low), sign_of_digamma(high)) : 0;
}

int direction_of_tgamma(mpfr_srcptr low, mpfr_srcptr high)
{
    return sign_of_gamma(low, high) * direction_of_lgamma(low, high);
}

/* The turns of a Bessel function are more than 2 apart. */
static bool is_narrow(mpfr_srcptr low, mpfr_srcptr high)
{
    MPFR_DECL_INIT(width, SIGN_BITS);
    mpfr_sub(width, high, low, MPFR_RNDU);
    return mpfr_number_p(width) && mpfr_cmp_ui(width, 2) < 0;
}

/* The derivative of order 1 is half of order 0 less order 2. Rounding keeps the order of two
 * values, or makes them equal. */
static int slope_of_order_1(int (*bessel)(mpfr_ptr, long, mpfr_srcptr, mpfr_rnd_t), mpfr_srcptr x)
{
    mpfr_t first, second;
    mpfr_inits2(mpfr_get_prec(x), first, second, (mpfr_ptr)NULL);
    bessel(first, 0, x, MPFR_RNDN);
    bessel(second, 2, x, MPFR_RNDN);
    int sign = mpfr_greater_p(first, second) - mpfr_less_p(first, second);
    mpfr_clears(first, second, (mpfr_ptr)NULL);
    return sign;
}

int direction_of_j0(mpfr_srcptr low, mpfr_srcptr high)
{
    return is_narrow(low, high) ? -agreed(sign_of(mpfr_j1, low), sign_of(mpfr_j1, high)) : 0;
}

int direction_of_j1(mpfr_srcptr low, mpfr_srcptr high)
{
    return is_narrow(low, high)
               ? agreed(slope_of_order_1(mpfr_jn, low), slope_of_order_1(mpfr_jn, high))
               : 0;
}

/* Both rise from their pole to beyond 2. */
int direction_of_y0(mpfr_srcptr low, mpfr_srcptr high)
{
    if (mpfr_cmp_ui(high, 2) <= 0)
        return 1;
    return is_narrow(low, high) ? -agreed(sign_of(mpfr_y1, low), sign_of(mpfr_y1, high)) : 0;
}

int direction_of_y1(mpfr_srcptr low, mpfr_srcptr high)
{
    if (mpfr_cmp_ui(high, 2) <= 0)
        return 1;
    return is_narrow(low, high)
               ? agreed(slope_of_order_1(mpfr_yn, low), slope_of_order_1(mpfr_yn, high))
               : 0;
}
