#include "core/ir/function.h"

#include "core/ir/special.h"

/* MPFR gives +infinity for -0, and IEEE 754 -infinity. */
static int reciprocal_root(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding)
{
    return mpfr_zero_p(x) ? mpfr_ui_div(result, 1, x, rounding)
                          : mpfr_rec_sqrt(result, x, rounding);
}

/* MPFR's log is at its slowest next to 1, where log1p is a short series. There x - 1 is exact. */
static int logarithm(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding)
{
    if (mpfr_nan_p(x) || mpfr_cmp_d(x, 1 - 0x1p-40) < 0 || mpfr_cmp_d(x, 1 + 0x1p-40) > 0)
        return mpfr_log(result, x, rounding);
    mpfr_t excess;
    mpfr_init2(excess, mpfr_get_prec(x));
    mpfr_sub_ui(excess, x, 1, MPFR_RNDN);
    int ternary = mpfr_log1p(result, excess, rounding);
    mpfr_clear(excess);
    return ternary;
}

/* Where most of its bits are ones, MPFR's erf is a long series, and its erfc a short one. */
static int error_function(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding)
{
    double size = fabs(mpfr_get_d(x, MPFR_RNDN)), bits = (double)mpfr_get_prec(result);
    double ones = 1.44 * size * size; /* erfc is below e^-x^2 */
    if (!(size > 16 && ones < bits && ones > bits / 2))
        return mpfr_erf(result, x, rounding);
    bool is_negative = mpfr_signbit(x);
    mpfr_t magnitude, rest;
    mpfr_init2(magnitude, mpfr_get_prec(x));
    mpfr_init2(rest, (mpfr_prec_t)(bits - ones) + 8);
    mpfr_abs(magnitude, x, MPFR_RNDN);
    special_erfc(rest, magnitude, MPFR_RNDZ);
    /* Rounded to odd, so that the difference rounds as the true one would. */
    mpfr_prec_round(rest, mpfr_get_prec(rest) + 1, MPFR_RNDN);
    mpfr_nextabove(rest);
    int ternary = is_negative ? mpfr_sub_ui(result, rest, 1, rounding)
                              : mpfr_ui_sub(result, 1, rest, rounding);
    mpfr_clears(magnitude, rest, (mpfr_ptr)NULL);
    return ternary;
}

static float reciprocal_root_f32(float x)
{
    return 1 / sqrtf(x);
}

static double reciprocal_root_f64(double x)
{
    return 1 / sqrt(x);
}

/* glibc has sinpi, cospi and tanpi only from 2.41. These are what the C dialect writes. */
static double sin_pi(double x)
{
    double rest = remainder(x, 2);
    rest = fabs(rest) > 0.5 ? copysign(1, rest) - rest : rest;
    return rest == 0 ? copysign(0, x) : sin(M_PI * rest);
}

static double cos_pi(double x)
{
    return sin(M_PI * (0.5 - fabs(remainder(x, 2))));
}

static double tan_pi(double x)
{
    return sin_pi(x) / cos_pi(x);
}

/* lgamma itself writes the sign to a global. */
static float log_gamma_f32(float x)
{
    return lgammaf_r(x, &(int){0});
}

static double log_gamma_f64(double x)
{
    return lgamma_r(x, &(int){0});
}

/* clang-format off */

/* For a function that MPFR and libm both have under this name. */
#define NAMED(name) .mpfr = mpfr_##name, .host_f32 = name##f, .host_f64 = name
#define NAMED_OF_TWO(name)                                                                         \
    .mpfr_of_two = mpfr_##name, .host_f32_of_two = name##f, .host_f64_of_two = name

#define EDGE(x) {.exists = true, .at = (x)}
#define POLE(x) {.exists = true, .is_pole = true, .at = (x)}

#define EXPONENTIAL .shape = SHAPE_RISING, .slope = SLOPE_FOUR_TIMES_VALUE
#define LOGARITHM .shape = SHAPE_RISING, .from = POLE(0), .slope = SLOPE_TWO_OVER_ARGUMENT

/* MPFR's erf aborts where its series cancels too far, as at 1024 bits of the square root of 3. */
#define ERF_BITS 384

/* The angle of the point (u, v), which the library gives as rough. Turned back by 24 bits of that,
 * the point has an angle small enough for the series. */
#define ANGLE                                                                                      \
    "turn = f64(rounded(f32(rough))); sine = sin(turn); cosine = cos(turn);"                       \
    "rest = atan((v * cosine - u * sine) / (u * cosine + v * sine));"                              \
    "where(v == 0 or isnan(rest), rough, turn + rest)"

/* The y >= 0 for which erf(y) is size and erfc(y) is rest. A guess g comes from a series, or from
 * Winitzki's approximation and steps of Newton's method, and need not be right. Given erf(g) and
 * erfc(g), Taylor's series in h corrects it. While k is small, the fourth derivative,
 * (28 y + 48 y^3) e^4(y^2 - g^2), keeps the remainder below 3 h k^3. */
#define NEWTON_STEP                                                                                \
    "m = min(g, 24); v = g * g;"                                                                   \
    "e = where(g < 24, erfc(m) * exp(m * m), (0.5 - 0.25 / (v + 1.5)) / (g * scale));"             \
    "g = g + (log(e) - log_c - v) * e * scale;"
#define INVERSE_ERF(steps, preparation, erf_of_g, erfc_of_g)                                       \
    "is_inside = rest > 0; small = where(is_inside, size, 0.5);"                                   \
    "tail = where(is_inside, rest, 0.5); scale = sqrt(pi) * 0.5;"                                  \
    "c = min(tail, 0.9); log_c = log(c); l = log_c + log(2 - c); t = 4.3307 + l * 0.5;"            \
    "g = sqrt(sqrt(t * t - l * 6.8027) - t);" steps                                                \
    "u = small * scale; w = u * u; series = u * (1 + w * (0.333333 + w * (0.2333 + w * 0.2)));"    \
    "g = f64(rounded(f32(where(small < 0.1, series, g))));" preparation                            \
    "h = where(g < 2.5, small - " erf_of_g ", " erfc_of_g " - tail) * exp(g * g) * scale;"         \
    "k = abs(h) * (g + 1); beyond = any * k * k * k * 3;"                                          \
    "y = g + h * (1 + h * (g + h * (g * g * 4 + 1) / 3) + beyond) / where(k < 2^-10, 1, any);"     \
    "where(is_inside, where(small == 0, 0, y), where(rest == 0, inf, nan)) * sign"
#define INVERSE_ERF_RULE(name, operands)                                                           \
    .mpfr = special_##name, .most_operand_bits = ERF_BITS, .least_exponent = -(1L << 59),          \
    .formula = operands INVERSE_ERF(NEWTON_STEP, "e = erfc(g);",                                   \
                                    "where(g < 0.5, erf(g), 1 - e)", "e"),                         \
    .precise_formula = operands INVERSE_ERF(NEWTON_STEP NEWTON_STEP, "", "erf(g)", "erfc(g)")

/* The gamma function is factor * e^power. Stirling's series, which misses by less than its first
 * omitted term, takes an operand that is shifted to at least the given size. A negative one is
 * reflected. Here and below, a square is kept from 2^-120 up, since tiny terms are slow, and a
 * multiple of any covers the difference. */
#define GAMMA(shift, terms, value)                                                                 \
    "low = min(x, 0.5); is_pole = low == floor(low); is_negative = x < 0;"                         \
    "size = where(is_pole, 0.25, abs(x)); is_small = size < " shift "; a = min(size, " shift ");"  \
    "p = 1; for n = " shift ", 1, -1: p = p * (a + (n - 1)); p = where(is_small, p, 1);"           \
    "z = where(is_small, size + " shift ", size); r = 1 / z;"                                      \
    "m = max(r, 2^-60); w = m * m;"                                                                \
    "s = 1 / 1188 - w * (691 / 360360 - w * " terms ");"                                           \
    "s = r * (1 / 12 - w * (1 / 360 - w * (1 / 1260 - w * (1 / 1680 - w * s))) + any * 2^-120);"   \
    "stirling = (z - 0.5) * (log(z) - 1) + ((log(pi * 2) - 1) * 0.5 + s);"                         \
    "angle = where(is_negative, size, 0.5); power = where(is_negative, -stirling, stirling);"      \
    "factor = where(is_negative, -p * pi / (angle * sinpi(angle)), 1 / p);" value
#define LATER_TERMS "(1 / 156 - w * (3617 / 122400 - w * (43867 / 244188 - w * any * 1.4)))"
#define GAMMA_RULE(value)                                                                          \
    .shape = SHAPE_TURNING, .formula = GAMMA("8", "any / 156", value),                             \
    .precise_formula = GAMMA("16", LATER_TERMS, value)

/* Below the limit, j is the power series of order v, and u has its terms weighted by harmonic
 * numbers, as the second kind needs. Both start from a tail that is smaller than its first term.
 * From the limit on, p and q are Hankel's series, which miss by less than their first omitted terms
 * (DLMF 10.17). A phase gives its cosine and sine, times the square root of 2. */
#define HANKEL(name, v, first, last)                                                               \
    name " = any; for n = " first ", " last ", -2: " name " = 1 - " name " * w"                    \
    " * ((4 * " v " - (2 * n - 3) * (2 * n - 3)) * (4 * " v " - (2 * n - 1) * (2 * n - 1)))"       \
    " / (64 * n * (n - 1));"
#define BESSEL(v, limit, terms, even_terms, odd_terms, value)                                      \
    "size = abs(x); is_near = size < " limit "; a = min(size, " limit "); half = a * 0.5;"         \
    "m = max(half, 2^-60); w = -m * m;"                                                            \
    "j = any; u = any; for n = " terms ", 1, -1: ratio = w / (n * (n + " v ")),"                   \
    "u = ratio * (u + j * (n + " v " * 0.5) / (n * (n + " v "))), j = 1 + ratio * j;"              \
    "b = where(is_near, " limit ", size); r = 1 / b; m = max(r, 2^-60); w = m * m;"                \
    HANKEL("p", v, even_terms, "2") HANKEL("q", v, odd_terms, "3")                                 \
    "j = j + any * 2^-118; u = u + any * 2^-118; p = p + any * 2^-118;"                            \
    "q = (q + any * 2^-118) * r * (" v " * 0.5 - 0.125); height = sqrt(r / pi);"                   \
    "cos_b = cos(b); sin_b = sin(b); sum = cos_b + sin_b; difference = sin_b - cos_b;" value
#define BESSEL_RULE(name, v, value)                                                                \
    .host_f32 = name##f, .host_f64 = (name), .most_exponent = 1 << 14, .shape = SHAPE_TURNING,     \
    .direction = direction_of_##name, .formula = BESSEL(v, "16", "34", "18", "19", value),          \
    .precise_formula = BESSEL(v, "25", "53", "36", "37", value)
#define PHASE_OF_0 "cosine = sum; sine = difference;"
#define PHASE_OF_1 "cosine = difference; sine = -sum;"
#define FIRST_KIND(near)                                                                           \
    "where(is_near, " near ", where(isinf(x), 0, height * (p * cosine - q * sine)))"
#define SECOND_KIND(near)                                                                          \
    "l = log(half) + euler; far = where(isinf(x), 0, height * (p * sine + q * cosine));"           \
    "where(x < 0, nan, where(x == 0, -1 / a, where(is_near, (" near ") * 2 / pi, far)))"

static const struct function_rule rules[OP_COUNT] = {
    [OP_FMOD] = {NAMED_OF_TWO(fmod), .shape = SHAPE_BESPOKE, .is_arithmetic = true},
    [OP_SQRT] = {NAMED(sqrt), .shape = SHAPE_RISING, .from = EDGE(0), .is_arithmetic = true},
    [OP_RSQRT] = {
        .mpfr = reciprocal_root, .shape = SHAPE_FALLING, .from = POLE(0),
        .formula = "1 / sqrt(x)",
        .host_f32 = reciprocal_root_f32, .host_f64 = reciprocal_root_f64,
    },
    [OP_CBRT] = {
        NAMED(cbrt), .shape = SHAPE_RISING,
        .precise_formula = "copysign(exp(log(abs(x)) / 3), x)",
    },
    [OP_HYPOT] = {
        NAMED_OF_TWO(hypot), .shape = SHAPE_BESPOKE,
        .formula = "where(isinf(x) or isinf(y), inf, sqrt(x * x + y * y))",
    },

    [OP_EXP] = {NAMED(exp), EXPONENTIAL},
    [OP_EXP2] = {NAMED(exp2), EXPONENTIAL, .precise_formula = "exp(x * ln2)"},
    [OP_EXP10] = {NAMED(exp10), EXPONENTIAL, .precise_formula = "exp(x * ln10)"},
    [OP_EXPM1] = {NAMED(expm1), .shape = SHAPE_RISING, .starts_as_x = true, .limits = {-1}},
    [OP_LOG] = {.mpfr = logarithm, .host_f32 = logf, .host_f64 = log, LOGARITHM},
    [OP_LOG2] = {NAMED(log2), LOGARITHM, .precise_formula = "log(x) / ln2"},
    [OP_LOG10] = {NAMED(log10), LOGARITHM, .precise_formula = "log(x) / ln10"},
    [OP_LOG1P] = {
        NAMED(log1p), .shape = SHAPE_RISING, .from = POLE(-1), .starts_as_x = true,
    },
    [OP_POW] = {
        NAMED_OF_TWO(pow), .shape = SHAPE_BESPOKE,
        .precise_formula = "t = y * log(abs(x)); rough = pow(x, y); size = exp(t);"
                           "where(isnan(t) or isinf(t), rough,"
                           "      where(x < 0, where(isnan(rough), rough, copysign(size, rough)), size))",
    },
    [OP_POWN] = {.mpfr_of_two = mpfr_pow, .shape = SHAPE_BESPOKE, .formula = "pow(x, y)"},

    [OP_SIN] = {NAMED(sin), .shape = SHAPE_SINE, .slope = SLOPE_TWO, .starts_as_x = true},
    [OP_COS] = {NAMED(cos), .shape = SHAPE_COSINE},
    [OP_TAN] = {
        NAMED(tan), .shape = SHAPE_TANGENT, .starts_as_x = true,
        .precise_formula = "sin(x) / cos(x)",
    },
    /* r is how far x lies above an even integer or below an odd one. */
    [OP_SINPI] = {
        .mpfr = mpfr_sinpi, .shape = SHAPE_SINE, .takes_half_turns = true,
        .formula = "n = rint(x); half = n * 0.5; r = where(half == floor(half), x - n, n - x);"
                   "size = abs(r); where(size == 0, x * 0, where(size == 0.5, r * 2, sin(r * pi)))",
        .host_f64 = sin_pi,
    },
    [OP_COSPI] = {
        .mpfr = mpfr_cospi, .shape = SHAPE_COSINE, .takes_half_turns = true,
        .formula = "n = rint(x); half = n * 0.5; r = abs(x - n);"
                   "size = where(r < 0.25, cos(r * pi), sin((0.5 - r) * pi));"
                   "where(half == floor(half), size, -size)",
        .host_f64 = cos_pi,
    },
    [OP_TANPI] = {
        .mpfr = mpfr_tanpi, .shape = SHAPE_TANGENT, .takes_half_turns = true,
        .formula = "sinpi(x) / cospi(x)",
        .host_f64 = tan_pi,
    },
    [OP_ASIN] = {
        NAMED(asin), .shape = SHAPE_RISING, .from = EDGE(-1), .to = EDGE(1), .starts_as_x = true,
        .precise_formula = "rough = asin(x); u = sqrt((1 - x) * (x + 1)); v = x;" ANGLE,
    },
    [OP_ACOS] = {
        NAMED(acos), .shape = SHAPE_FALLING, .from = EDGE(-1), .to = EDGE(1),
        .precise_formula = "rough = acos(x); u = x; v = sqrt((1 - x) * (x + 1));" ANGLE,
    },
    [OP_ATAN] = {
        NAMED(atan), .shape = SHAPE_RISING, .slope = SLOPE_TWO, .starts_as_x = true,
        .precise_formula = "rough = atan(x); u = 1; v = x;" ANGLE,
    },
    [OP_ATAN2] = {
        NAMED_OF_TWO(atan2), .shape = SHAPE_BESPOKE,
        .precise_formula = "rough = atan2(x, y); u = y; v = x;" ANGLE,
    },

    [OP_SINH] = {
        NAMED(sinh), .shape = SHAPE_RISING, .starts_as_x = true,
        .precise_formula = "(expm1(x) - expm1(-x)) * 0.5",
    },
    [OP_COSH] = {NAMED(cosh), .shape = SHAPE_VALLEY, .precise_formula = "(exp(x) + exp(-x)) * 0.5"},
    [OP_TANH] = {
        NAMED(tanh), .shape = SHAPE_RISING, .slope = SLOPE_TWO, .starts_as_x = true,
        .limits = {-1, 1},
        .precise_formula = "fall = expm1(abs(x) * -2); copysign(fall / (fall + 2), x)",
    },
    [OP_ASINH] = {
        NAMED(asinh), .shape = SHAPE_RISING, .slope = SLOPE_TWO, .starts_as_x = true,
        .precise_formula = "size = abs(x); square = size * size;"
                           "t = size + square / (sqrt(square + 1) + 1);"
                           "copysign(where(isinf(size), size, log1p(t)), x)",
    },
    [OP_ACOSH] = {
        NAMED(acosh), .shape = SHAPE_RISING, .from = EDGE(1),
        .precise_formula = "below = x - 1; t = below + sqrt(below) * sqrt(x + 1); log1p(t)",
    },
    [OP_ATANH] = {
        NAMED(atanh), .shape = SHAPE_RISING, .from = POLE(-1), .to = POLE(1), .starts_as_x = true,
        .precise_formula = "size = abs(x); t = size / (1 - size) * 2;"
                           "copysign(log1p(t) * 0.5, x)",
    },

    [OP_ERF] = {
        .mpfr = error_function, .host_f32 = erff, .host_f64 = erf,
        .most_operand_bits = ERF_BITS, .shape = SHAPE_RISING, .slope = SLOPE_TWO,
        .limits = {-1, 1},
    },
    [OP_ERFC] = {
        .mpfr = special_erfc, .host_f32 = erfcf, .host_f64 = erfc,
        .most_operand_bits = ERF_BITS, .shape = SHAPE_FALLING, .limits = {2},
    },
    [OP_ERFINV] = {
        INVERSE_ERF_RULE(erfinv, "size = abs(x); rest = 1 - size; sign = copysign(1, x);"),
        .shape = SHAPE_RISING, .from = POLE(-1), .to = POLE(1),
    },
    [OP_ERFCINV] = {
        INVERSE_ERF_RULE(erfcinv, "sign = where(x > 1, -1, 1); rest = where(x > 1, 2 - x, x);"
                                  "size = 1 - rest;"),
        .shape = SHAPE_FALLING, .from = POLE(0), .to = POLE(2),
    },
    [OP_NORMCDF] = {
        .mpfr = special_normcdf, .most_operand_bits = ERF_BITS, .shape = SHAPE_RISING,
        .limits = {1},
        .formula = "erfc(-x * sqrt(0.5)) * 0.5",
    },

    [OP_TGAMMA] = {
        .mpfr = mpfr_gamma, .host_f32 = tgammaf, .host_f64 = tgamma,
        .direction = direction_of_tgamma,
        GAMMA_RULE("where(is_pole, where(x == 0, 1 / x, nan), factor * exp(power))"),
    },
    [OP_LGAMMA] = {
        .mpfr = special_lgamma, .host_f32 = log_gamma_f32, .host_f64 = log_gamma_f64,
        .direction = direction_of_lgamma,
        GAMMA_RULE("where(is_pole, inf, where(x == 1 or x == 2, 0, log(abs(factor)) + power))"),
    },

    [OP_J0] = {.mpfr = mpfr_j0, BESSEL_RULE(j0, "0", PHASE_OF_0 FIRST_KIND("j"))},
    [OP_J1] = {
        .mpfr = special_j1,
        BESSEL_RULE(j1, "1", PHASE_OF_1 FIRST_KIND("half * j") " * copysign(1, x)"),
    },
    [OP_Y0] = {
        .mpfr = mpfr_y0, .from = POLE(0), BESSEL_RULE(y0, "0", PHASE_OF_0 SECOND_KIND("l * j - u")),
    },
    [OP_Y1] = {
        .mpfr = mpfr_y1, .from = POLE(0),
        BESSEL_RULE(y1, "1", PHASE_OF_1 SECOND_KIND("half * ((l - 0.5) * j - u) - 1 / a")),
    },
};
/* clang-format on */

const struct function_rule *function_rule(enum op op)
{
    return rules[op].mpfr || rules[op].mpfr_of_two ? &rules[op] : NULL;
}
