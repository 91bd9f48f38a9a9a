/* Tier 1's rules for the functions that a library computes in f64: SLEEF on the host, the device's
 * own on a device. Portable, branch-free, and for plain balls: see ball.h.
 *
 * The library is called at the head. Its result is widened by the library's error, and by the
 * function's greatest slope over the ball times the ball's spread. */
#pragma once

#include "core/eval/ball/rules/ball.h"

/* 32 ULP of f64 at the top of a binade, 16 at its foot: OpenCL allows pow, erf and erfc 16 ULP. */
#define LOOSE_LIBRARY_ERROR 0x1p-48
/* SLEEF's variants keep within 3.5 ULP, and CUDA and OpenCL allow these functions at most 6. */
#define LIBRARY_ERROR 0x1p-49

/* Between these logarithms an exponential is plain, and SLEEF gives no false infinity. */
#define LOWEST_PLAIN_LOG (-620.0)
#define HIGHEST_PLAIN_LOG 709.0

#define LN_2 0x1.62e42fefa39efp-1
#define LN_10 0x1.26bb1bbb55516p+1

/* A device's judge kernel narrows this to its own ops, since drivers are slow to compile the others
 * only to drop them. */
#ifndef MAY_MEET
#define MAY_MEET(op) true
#endif

/* One point at a time: for devices, and for the special values of rare.h. */
PORTABLE double library_call(enum op op, double a, double b)
{
    switch (op) {
#define UNARY_FUNCTION(id, name, sleef_variant)                                                    \
    case OP_##id:                                                                                  \
        return MAY_MEET(OP_##id) ? name(a) : NAN;
#define BINARY_FUNCTION(id, name, sleef_variant)                                                   \
    case OP_##id:                                                                                  \
        return MAY_MEET(OP_##id) ? name(a, b) : NAN;
#include "core/eval/ball/rules/library.def"
#undef UNARY_FUNCTION
#undef BINARY_FUNCTION
    default:
        return a;
    }
}

PORTABLE bool op_calls_library(enum op op)
{
    return false
#define UNARY_FUNCTION(id, name, sleef_variant) || op == OP_##id
#define BINARY_FUNCTION UNARY_FUNCTION
#include "core/eval/ball/rules/library.def"
#undef UNARY_FUNCTION
#undef BINARY_FUNCTION
        ;
}

/* The natural logarithm of an exponential's or a logarithm's base. */
PORTABLE double log_of_base(enum op op)
{
    return op == OP_EXP2 || op == OP_LOG2 ? LN_2 : op == OP_EXP10 || op == OP_LOG10 ? LN_10 : 1.0;
}

/* A library's result, and how much the operand's spread can add to its error. */
struct widening {
    double value, spread;
    double error; /* relative */
};

PORTABLE struct ball widen(struct widening w, double slope, bool slope_holds)
{
    double carried = w.spread == 0 ? 0.0 : w.spread * slope * (1 + 0x1p-40) + UNDERFLOW_RADIUS;
    return ball_settle_if(slope_holds, ball_of(w.value, 0.0, fabs(w.value) * w.error + carried));
}

PORTABLE struct ball nan_if(bool is_outside_domain, struct ball inside)
{
    return ball_select(is_outside_domain, ball_absent(ABSENT_NAN), inside);
}

/* Where a function is within e^gap_log of its limit, the library has no digits to add. */
PORTABLE struct ball limit_if(bool is_saturated, double limit, double gap_log,
                              struct ball otherwise)
{
    return ball_select(is_saturated, ball_of(limit, 0.0, exp_ceiling(gap_log)), otherwise);
}

PORTABLE struct ball widen_exponential(enum op op, double x, struct widening w)
{
    /* e^s - 1 <= s (1 + s) for s <= 1. */
    double rate = log_of_base(op);
    bool in_range = (x * rate >= LOWEST_PLAIN_LOG) & (x * rate <= HIGHEST_PLAIN_LOG);
    struct ball result =
        widen(w, w.value * rate * (1 + w.spread * rate), in_range & (w.spread * rate <= 1));
    bool is_power_of_two = (op == OP_EXP2) & in_range & (w.spread == 0) & (x == rint(x));
    return ball_select(is_power_of_two, ball_exact(two_to_the(x)), result);
}

PORTABLE struct ball widen_logarithm(enum op op, struct ball a, struct widening w)
{
    struct ball result = widen(w, 0.0, (a.head > 0) & (w.spread <= a.head * 0.25));
    /* The tail is carried, not bounded: it is all there is to the logarithm of 1 + tiny. */
    double slope = w.spread == 0 ? 0.0 : 1 / (a.head * log_of_base(op));
    double correction = a.tail * slope;
    struct ball corrected = exact_sum(w.value, correction);
    corrected.radius = result.radius + fabs(correction) * 0x1p-50 + a.radius * slope * 1.4;
    return nan_if((a.head < 0) & ball_has_sign(a), ball_select(w.spread == 0, result, corrected));
}

/* Passing a spread that is a constant zero lets the compiler drop the slopes. */
PORTABLE struct ball widen_unary(enum op op, struct ball a, double spread, double value)
{
    struct widening w = {value, spread,
                         op == OP_ERF || op == OP_ERFC ? LOOSE_LIBRARY_ERROR : LIBRARY_ERROR};
    double x = a.head;
    double size = fabs(x);
    double least_size = greater(size - spread, 0.0) * (1 - 0x1p-50);
    double room = 1 - size; /* to the end of the domain [-1, 1] */
    bool has_short_tail = (spread == 0) | (fabs(a.tail) < 0x1p-14); /* else rare.h reduces it too */
    switch (op) {
    case OP_CBRT:
        return widen(w, 0.5 * value / x, spread <= size * 0.25);
    case OP_EXP:
    case OP_EXP2:
    case OP_EXP10:
        return widen_exponential(op, x, w);
    case OP_EXPM1:
        return limit_if((x < 0) & (least_size > 40), -1.0, -least_size,
                        widen(w, (value + 1 + 0x1p-48) * (1 + spread),
                              (x <= HIGHEST_PLAIN_LOG) & (spread <= 1)));
    case OP_LOG:
    case OP_LOG2:
    case OP_LOG10:
        return widen_logarithm(op, a, w);
    case OP_LOG1P:
        return nan_if(1 + x < -spread * OUTWARD,
                      widen(w, 1.4 / (1 + x), (spread < (1 + x) * 0.25) & (x < 1e300)));
    case OP_TAN:
        return widen(w, 1.5 * (1 + value * value),
                     (spread * (1 + fabs(value)) <= 0.25) & has_short_tail);
    case OP_ASIN:
    case OP_ACOS:
        return nan_if(room < -spread * OUTWARD, widen(w, 1.5 / sqrt(room), spread <= room * 0.5));
    case OP_ATAN:
        return widen(w, 1 / (1 + lesser(least_size * least_size, 1e300)), true);
    case OP_SINH:
    case OP_COSH:
        return widen(w, (fabs(value) + 1) * (1 + spread),
                     (size <= HIGHEST_PLAIN_LOG) & (spread <= 1));
    case OP_TANH:
        return limit_if(least_size > 18, copysign(1.0, x), 0.7 - 2 * least_size,
                        widen(w, 1.0, true));
    case OP_ASINH:
        return widen(w, 1 / greater(least_size, 1.0), size < 1e150);
    case OP_ACOSH:
        return nan_if(x - 1 < -spread * OUTWARD, widen(w, 2 / sqrt((x - 1) * (x + 1)),
                                                       (spread <= (x - 1) * 0.5) & (x < 1e150)));
    case OP_ATANH:
        return nan_if(room < -spread * OUTWARD, widen(w, 2 / room, spread < room * 0.5));
    case OP_ERF:
        return limit_if(least_size > 6, copysign(1.0, x), -least_size * least_size,
                        widen(w, 1.13, (size >= SMALLEST_PLAIN) | (x == 0)));
    case OP_ERFC:
        /* The slope of erfc's logarithm is below 2 |x| + 2. */
        return limit_if(
            (x < 0) & (least_size > 6), 2.0, -least_size * least_size,
            widen(w, value * (4 * size + 4), (x <= 25) & (spread * (size + 1) <= 0.25)));
    case OP_SIN:
    case OP_COS:
        return widen(w, 1.0, has_short_tail);
    default:
        return widen(w, 0.0, (spread == 0) & (fabs(value) >= SMALLEST_PLAIN));
    }
}

PORTABLE struct ball widen_atan2(struct ball y, struct ball x, double value)
{
    double y_spread = ball_spread(y);
    double x_spread = ball_spread(x);
    double scale = 1 / greater(fabs(y.head), fabs(x.head));
    struct widening w = {value, x_spread + y_spread, LIBRARY_ERROR};
    double turn = (y_spread * scale) * ((fabs(x.head) + x_spread) * scale) +
                  (x_spread * scale) * ((fabs(y.head) + y_spread) * scale);
    bool avoids_cut = (y_spread <= fabs(y.head) * 0.5) | (x.head > x_spread);
    bool in_range = (scale >= SMALLEST_PLAIN) & (scale <= 1 / SMALLEST_PLAIN) &
                    ((fabs(value) >= SMALLEST_PLAIN) | (y.head == 0));
    struct ball result = widen(w, 0.0, avoids_cut & in_range & (w.spread * scale <= 0.25));
    return ball_widen(result, 2 * turn);
}

PORTABLE struct ball widen_pow(struct ball base, struct ball exponent, double value)
{
    double base_spread = ball_spread(base);
    double exponent_spread = ball_spread(exponent);
    double size = fabs(base.head);
    double binade = exponent_of(size);
    /* How far the result's logarithm can move. */
    double drift = (fabs(exponent.head) + exponent_spread) * (base_spread / size) * 1.4 +
                   exponent_spread * (fabs(binade) + 2) * 0.7;
    struct widening w = {value, drift, LOOSE_LIBRARY_ERROR};
    bool base_is_clear = (size >= SMALLEST_PLAIN) & (base_spread <= size * 0.25);
    bool in_range = (fabs(value) >= SMALLEST_PLAIN) & (fabs(value) <= 1 / SMALLEST_PLAIN);
    bool sign_is_clear = (base.head > 0) | (exponent_spread == 0);
    bool is_fractional = fabs(exponent.head - rint(exponent.head)) > exponent_spread;
    return nan_if(base_is_clear & (base.head < 0) & is_fractional,
                  widen(w, fabs(value) * (1 + drift),
                        base_is_clear & in_range & sign_is_clear & (drift <= 1)));
}

/* Functions near zero, by their Taylor series. That needs no library, and it keeps what the
 * function adds to 1 or to x to full precision, which expressions such as exp(x) - 1 need. */

enum series_start {
    SERIES_NONE,
    SERIES_FROM_X,   /* x + c2 x^2 + ... + c5 x^5 */
    SERIES_FROM_ONE, /* 1 + c1 x + ... + c5 x^5 */
};

struct series {
    enum series_start start;
    double c1, c2, c3, c4, c5;
};

PORTABLE struct series series_with(enum series_start start, double c1, double c2, double c3,
                                   double c4, double c5)
{
    struct series series = {start, c1, c2, c3, c4, c5};
    return series;
}

PORTABLE struct series odd_series(double c3, double c5)
{
    return series_with(SERIES_FROM_X, 0.0, 0.0, c3, 0.0, c5);
}

PORTABLE struct series series_of(enum op op)
{
    double k = log_of_base(op);
    double e = 0x1.20dd750429b6dp+0; /* 2 / sqrt(pi) */
    switch (op) {
    case OP_EXP:
    case OP_EXP2:
    case OP_EXP10:
        return series_with(SERIES_FROM_ONE, k, k * k / 2, k * k * k / 6, k * k * k * k / 24,
                           k * k * k * k * k / 120);
    case OP_COS:
        return series_with(SERIES_FROM_ONE, 0.0, -0.5, 0.0, 1.0 / 24, 0.0);
    case OP_COSH:
        return series_with(SERIES_FROM_ONE, 0.0, 0.5, 0.0, 1.0 / 24, 0.0);
    case OP_ERFC:
        return series_with(SERIES_FROM_ONE, -e, 0.0, e / 3, 0.0, -e / 10);
    case OP_EXPM1:
        return series_with(SERIES_FROM_X, 0.0, 0.5, 1.0 / 6, 1.0 / 24, 1.0 / 120);
    case OP_LOG1P:
        return series_with(SERIES_FROM_X, 0.0, -0.5, 1.0 / 3, -0.25, 0.2);
    case OP_SIN:
        return odd_series(-1.0 / 6, 1.0 / 120);
    case OP_TAN:
        return odd_series(1.0 / 3, 2.0 / 15);
    case OP_ASIN:
        return odd_series(1.0 / 6, 3.0 / 40);
    case OP_ATAN:
        return odd_series(-1.0 / 3, 0.2);
    case OP_SINH:
        return odd_series(1.0 / 6, 1.0 / 120);
    case OP_TANH:
        return odd_series(-1.0 / 3, 2.0 / 15);
    case OP_ASINH:
        return odd_series(-1.0 / 6, 3.0 / 40);
    case OP_ATANH:
        return odd_series(1.0 / 3, 0.2);
    default:
        return series_with(SERIES_NONE, 0.0, 0.0, 0.0, 0.0, 0.0);
    }
}

/* Below this, the terms left out are under 2^-49 of the first term after the start. */
#define SERIES_REACH 0x1p-12

PORTABLE struct ball ball_series(enum op op, struct ball a, double spread)
{
    struct series s = series_of(op);
    double x = a.head;
    double reach = fabs(x) + spread;
    double rest = x * (s.c1 + x * (s.c2 + x * (s.c3 + x * (s.c4 + x * s.c5))));
    double slope = fabs(s.c1) + 2 * reach * (fabs(s.c2) + 4 * reach);
    double radius = fabs(rest) * 0x1p-48 + (spread == 0 ? 0.0 : spread * slope * OUTWARD) +
                    ((reach < 0x1p-300) & (reach > 0) ? UNDERFLOW_RADIUS : 0.0);
    if (s.start == SERIES_FROM_ONE)
        return ball_of_parts(1.0, rest, radius);
    return ball_of_parts(x, a.tail + rest, radius + (a.radius + fabs(a.tail) * 0x1p-52) * OUTWARD);
}
