#include "core/eval/ball/wide_ball.h"

#include "core/eval/ball/rules/angles.h"

#include <glib.h>
#include <mpfr.h>

_Static_assert(GMP_NUMB_BITS == 64 && sizeof(long) == 8, "a limb and an exponent have 64 bits");

/* No sum of a few exponents overflows. A radius is never below 2 to the negative of this. */
#define MOST_EXPONENT (1L << 40)

enum {
    GUARD_BITS = 30, /* that a midpoint keeps below its radius */
    TURN_BITS = 128, /* after the point */
};

/* Bounds. Each is rounded up by more than the few roundings that gave its size. */

static const struct bound no_bound = {0, -4 * MOST_EXPONENT};

PORTABLE struct bound bound_of(double size, long exponent)
{
    if (size == 0)
        return no_bound;
    size = greater(size, 0x1p-1022) * OUTWARD;
    exponent += (long)(bits_of_double(size) >> 52) - 1023;
    return (struct bound){significand_of(size), MAX(exponent, -MOST_EXPONENT)};
}

PORTABLE struct bound bound_add(struct bound a, struct bound b)
{
    if (a.size == 0 || b.size == 0)
        return a.size == 0 ? b : a;
    long exponent = MAX(a.exponent, b.exponent);
    return bound_of(a.size * power_of_two((int)MAX(a.exponent - exponent, -60)) +
                        b.size * power_of_two((int)MAX(b.exponent - exponent, -60)),
                    exponent);
}

PORTABLE struct bound bound_mul(struct bound a, struct bound b)
{
    return bound_of(a.size * b.size, a.exponent + b.exponent);
}

PORTABLE long length_of(mpz_srcptr n)
{
    long limbs = (long)mpz_size(n);
    return limbs == 0 ? 0 : limbs * 64 - __builtin_clzl(mpz_getlimbn(n, limbs - 1));
}

/* The first 128 bits of a mantissa that is not zero. */
PORTABLE __uint128_t leading_bits(const struct wide_ball *x)
{
    mpz_srcptr n = x->mantissa;
    long last = (long)mpz_size(n) - 1;
    int spare = (int)((x->exponent - x->top) & 63);
    __uint128_t high = (__uint128_t)mpz_getlimbn(n, last) << 64 | mpz_getlimbn(n, last - 1);
    return high << spare | (mpz_getlimbn(n, last - 2) >> 1) >> (63 - spare);
}

/* The magnitude of a midpoint that is not zero, over 2^top: too small by under 2^-53. */
PORTABLE double fraction_of(const struct wide_ball *x)
{
    return (double)(int64_t)(leading_bits(x) >> 75) * 0x1p-53;
}

PORTABLE struct bound midpoint_bound(const struct wide_ball *x)
{
    return mpz_sgn(x->mantissa) == 0 ? no_bound : bound_of(fraction_of(x), x->top);
}

PORTABLE struct bound value_bound(const struct wide_ball *x)
{
    return bound_add(midpoint_bound(x), x->radius);
}

/* Whether the radius is under a quarter of the midpoint. */
static bool is_narrow(const struct wide_ball *x)
{
    return mpz_sgn(x->mantissa) != 0 && x->radius.exponent < x->top - 3;
}

PORTABLE void widen_by(struct wide_ball *x, struct bound more)
{
    x->radius = bound_add(x->radius, more);
}

/* Ends an op: shortens the midpoint, and returns whether the ball is in range. */
static bool finish(struct wide_ball *x, long bits)
{
    if (mpz_sgn(x->mantissa) == 0) {
        x->exponent = 0;
        return x->radius.exponent < MOST_EXPONENT;
    }
    long lowest = MAX(x->top - bits, x->radius.exponent - GUARD_BITS);
    long zeros = (long)mpz_scan1(x->mantissa, 0), dropped = lowest - x->exponent;
    if (dropped > zeros)
        widen_by(x, (struct bound){1, lowest});
    dropped = MAX(dropped, zeros);
    if (dropped > 0)
        mpz_tdiv_q_2exp(x->mantissa, x->mantissa, (mp_bitcnt_t)dropped);
    x->exponent += dropped;
    x->top = mpz_sgn(x->mantissa) == 0 ? no_bound.exponent : x->top;
    return labs(x->exponent) < MOST_EXPONENT / 4 && x->radius.exponent < MOST_EXPONENT;
}

void wide_init(struct wide_ball *x)
{
    *x = (struct wide_ball){.top = no_bound.exponent, .radius = no_bound};
    mpz_init(x->mantissa);
}

void wide_clear(struct wide_ball *x)
{
    mpz_clear(x->mantissa);
}

/* After the mantissa has been set. */
PORTABLE void set_rest(struct wide_ball *x, long exponent, struct bound radius, double shift)
{
    x->exponent = exponent;
    x->top = mpz_sgn(x->mantissa) == 0 ? no_bound.exponent : exponent + length_of(x->mantissa);
    x->radius = radius;
    x->shift = shift;
}

void wide_copy(struct wide_ball *result, const struct wide_ball *x)
{
    mpz_set(result->mantissa, x->mantissa);
    set_rest(result, x->exponent, x->radius, x->shift);
}

/* A finite x as an odd integer, or 0, times 2^exponent. */
PORTABLE long integer_part(double x, long *exponent)
{
    uint64_t bits = bits_of_double(fabs(x)), binade = bits >> 52;
    uint64_t whole = binade == 0 ? bits : bits - ((binade - 1) << 52);
    int zeros = whole == 0 ? 0 : __builtin_ctzl(whole);
    *exponent = whole == 0 ? 0 : (long)MAX(binade, 1) - 1075 + zeros;
    return x < 0 ? -(long)(whole >> zeros) : (long)(whole >> zeros);
}

/* A tail lies wholly below its head's last bit. */
void wide_set_ball(struct wide_ball *result, struct ball a)
{
    long head_exponent = 0, tail_exponent = 0, tail = integer_part(a.tail, &tail_exponent);
    mpz_set_si(result->mantissa, integer_part(a.head, &head_exponent));
    if (tail != 0) {
        g_assert(head_exponent >= tail_exponent);
        mpz_mul_2exp(result->mantissa, result->mantissa,
                     (mp_bitcnt_t)(head_exponent - tail_exponent));
        (tail < 0 ? mpz_sub_ui : mpz_add_ui)(result->mantissa, result->mantissa,
                                             (unsigned long)labs(tail));
    }
    set_rest(result, tail != 0 ? tail_exponent : head_exponent, bound_of(a.radius, 0), 0);
}

/* At least e^x, for a negative x. The factor is just below log2(e). */
static struct bound exp_bound(double x)
{
    return (struct bound){1, (long)greater(x * 1.442695, -(double)MOST_EXPONENT)};
}

void wide_set_tiny(struct wide_ball *result, struct ball a)
{
    mpz_set_ui(result->mantissa, 0);
    set_rest(result, 0, exp_bound(log_size_ceiling(a)), 0);
}

void wide_set_either_sign(struct wide_ball *result, const struct wide_ball *x)
{
    mpz_set_ui(result->mantissa, 0);
    set_rest(result, 0, value_bound(x), x->shift);
}

void wide_scale(struct wide_ball *x, long exponent)
{
    x->exponent += exponent;
    x->top += mpz_sgn(x->mantissa) == 0 ? 0 : exponent;
    if (!wide_is_exact(x))
        x->radius.exponent = MAX(x->radius.exponent + exponent, -MOST_EXPONENT);
}

int wide_sign(const struct wide_ball *x)
{
    return x->radius.exponent < x->top - 1 ? mpz_sgn(x->mantissa) : 0;
}

bool wide_is_short(const struct wide_ball *x)
{
    return x->radius.exponent > x->top - 100 ||
           (x->top - x->exponent <= 106 && (wide_is_exact(x) || x->radius.exponent > -1000));
}

/* The ball of x over 2^exponent, without its shift. The ceiling of that is moderate. */
static struct ball leading_ball(const struct wide_ball *x, long exponent)
{
    struct ball ball = ball_exact(0.0);
    struct bound radius = x->radius;
    long top = x->top - exponent;
    if (top < -2 * MODERATE_EXPONENT) {
        radius = value_bound(x);
    } else {
        __uint128_t bits = leading_bits(x);
        double unit = power_of_two((int)top - 106) * mpz_sgn(x->mantissa);
        ball = exact_sum((double)(int64_t)(bits >> 75) * 0x1p53 * unit,
                         (double)(int64_t)(bits << 53 >> 75) * unit);
        if (x->top - x->exponent > 106)
            radius = bound_add(radius, (struct bound){1, x->top - 106});
    }
    if (radius.size > 0)
        ball.radius = radius.size * power_of_two((int)MAX(radius.exponent - exponent, -1000));
    return ball;
}

struct scaled_ball wide_leading(const struct wide_ball *x)
{
    if (wide_is_zero(x))
        return (struct scaled_ball){ball_exact(0.0), 0};
    long exponent = wide_ceiling(x);
    exponent = labs(exponent) < MODERATE_EXPONENT ? 0 : exponent;
    struct ball ball = leading_ball(x, exponent);
    if (x->shift == 0)
        return (struct scaled_ball){ball, exponent};
    if (wide_sign(x) == 0 && x->shift < 0) {
        exponent = MAX(wide_ceiling(x) + exp_bound(x->shift).exponent, -MOST_EXPONENT);
        return (struct scaled_ball){ball_of(0.0, 0.0, 1.0), exponent};
    }
    struct ball logarithm =
        ball_add(scaled_ball_log_size((struct scaled_ball){ball, exponent}), ball_exact(x->shift));
    return (struct scaled_ball){ball_of_log(ball.head, logarithm), 0};
}

bool wide_ball_add(struct wide_ball *result, const struct wide_ball *a, const struct wide_ball *b,
                   int sign, long bits)
{
    /* An operand with the lesser shift, or below all the bits that are kept, is only a radius. */
    bool has_one_shift = a->shift == b->shift || wide_is_zero(a) || wide_is_zero(b);
    bool a_leads = has_one_shift ? wide_ceiling(a) > wide_ceiling(b) : a->shift > b->shift;
    const struct wide_ball *lead = a_leads ? a : b, *other = a_leads ? b : a;
    long lowest = MAX(lead->top - bits, lead->radius.exponent - GUARD_BITS);
    if (!has_one_shift || other->top < lowest || mpz_sgn(lead->mantissa) == 0 ||
        mpz_sgn(other->mantissa) == 0) {
        wide_copy(result, lead);
        if (!a_leads && sign < 0)
            mpz_neg(result->mantissa, result->mantissa);
        struct bound rest = value_bound(other);
        widen_by(result,
                 has_one_shift ? rest : bound_mul(rest, exp_bound(other->shift - lead->shift)));
        return finish(result, bits);
    }
    if (labs(a->exponent - b->exponent) > 4 * WIDE_MOST_BITS)
        return false;
    bool a_moves = a->exponent > b->exponent;
    mpz_mul_2exp(result->mantissa, a_moves ? a->mantissa : b->mantissa,
                 (mp_bitcnt_t)labs(a->exponent - b->exponent));
    (sign < 0 ? mpz_sub : mpz_add)(result->mantissa, a_moves ? result->mantissa : a->mantissa,
                                   a_moves ? b->mantissa : result->mantissa);
    set_rest(result, MIN(a->exponent, b->exponent), bound_add(a->radius, b->radius), a->shift);
    return finish(result, bits);
}

/* What the radii add to a product, and to a quotient's numerator over the divisor's square. */
static struct bound cross_radius(const struct wide_ball *a, const struct wide_ball *b)
{
    return bound_add(wide_is_exact(a) ? no_bound : bound_mul(a->radius, value_bound(b)),
                     wide_is_exact(b) ? no_bound : bound_mul(b->radius, midpoint_bound(a)));
}

bool wide_ball_mul(struct wide_ball *result, const struct wide_ball *a, const struct wide_ball *b,
                   long bits)
{
    struct ball shift = exact_sum(a->shift, b->shift);
    mpz_mul(result->mantissa, a->mantissa, b->mantissa);
    set_rest(result, a->exponent + b->exponent, cross_radius(a, b), shift.head);
    return shift.tail == 0 && finish(result, bits);
}

/* No more bits than are known of x, and a few. */
static long useful_bits(const struct wide_ball *x, long bits)
{
    return mpz_sgn(x->mantissa) == 0 ? 1 : CLAMP(x->top - x->radius.exponent + GUARD_BITS, 1, bits);
}

/* With midpoints a and b and errors s and t, the quotient moves by (s b - t a) / (b (b + t)). The
 * divisor is narrow, so b + t is over 3 b / 4. */
bool wide_ball_div(struct wide_ball *result, const struct wide_ball *a, const struct wide_ball *b,
                   long bits)
{
    struct ball shift = exact_sum(a->shift, -b->shift);
    if (!is_narrow(b) || shift.tail != 0)
        return false;
    bits = useful_bits(a, useful_bits(b, bits));
    long more = MAX(bits + length_of(b->mantissa) - length_of(a->mantissa), 0);
    mpz_mul_2exp(result->mantissa, a->mantissa, (mp_bitcnt_t)more);
    bool is_whole = false;
    if (mpz_size(b->mantissa) == 1) {
        is_whole = !mpz_tdiv_q_ui(result->mantissa, result->mantissa, mpz_getlimbn(b->mantissa, 0));
        if (mpz_sgn(b->mantissa) < 0)
            mpz_neg(result->mantissa, result->mantissa);
    } else {
        mpz_t rest;
        mpz_init(rest);
        mpz_tdiv_qr(result->mantissa, rest, result->mantissa, b->mantissa);
        is_whole = mpz_sgn(rest) == 0;
        mpz_clear(rest);
    }
    double fraction = fraction_of(b);
    struct bound cross = cross_radius(a, b);
    set_rest(result, a->exponent - b->exponent - more,
             bound_of(cross.size / (0.75 * fraction * fraction), cross.exponent - 2 * b->top),
             shift.head);
    if (!is_whole)
        widen_by(result, (struct bound){1, result->exponent});
    return finish(result, bits + 1);
}

/* An error s moves the root of a by under s / sqrt(a), and a is at least 2^(top - 1). */
bool wide_ball_sqrt(struct wide_ball *result, const struct wide_ball *a, long bits)
{
    if (!is_narrow(a) || mpz_sgn(a->mantissa) < 0 || a->shift / 2 * 2 != a->shift)
        return false;
    bits = useful_bits(a, bits);
    long more = MAX(2 * bits - length_of(a->mantissa), 0);
    more += (a->exponent - more) & 1;
    mpz_mul_2exp(result->mantissa, a->mantissa, (mp_bitcnt_t)more);
    bool is_whole = mpz_perfect_square_p(result->mantissa);
    mpz_sqrt(result->mantissa, result->mantissa);
    set_rest(result, (a->exponent - more) / 2,
             bound_of(a->radius.size, a->radius.exponent - ((a->top - 1) >> 1)), a->shift / 2);
    if (!is_whole)
        widen_by(result, (struct bound){1, result->exponent});
    return finish(result, bits + 1);
}

/* Where the bits of the midpoint from the point down to the radius are neither all zeros nor all
 * ones, the ball is clear of both neighbouring integers. GMP scans in two's complement. */
bool wide_ball_floor(struct wide_ball *result, const struct wide_ball *a)
{
    wide_copy(result, a);
    if (a->shift != 0)
        return false;
    if (a->exponent >= 0)
        return wide_is_exact(a);
    mp_bitcnt_t point = (mp_bitcnt_t)-a->exponent;
    long first = a->radius.exponent + 1 - a->exponent;
    /* Below the midpoint's last bit, all are zeros. */
    bool has_one = mpz_scan1(a->mantissa, (mp_bitcnt_t)MAX(first, 0)) < point;
    bool has_zero = first < 0 || mpz_scan0(a->mantissa, (mp_bitcnt_t)first) < point;
    if (!wide_is_exact(a) && !(has_one && has_zero))
        return false;
    mpz_fdiv_q_2exp(result->mantissa, a->mantissa, point);
    set_rest(result, 0, no_bound, 0);
    return finish(result, WIDE_MOST_BITS);
}

/* 2^WIDE_MOST_BITS / 2 pi, to within 2. */
static mpz_srcptr inverse_turn(void)
{
    static mpz_t digits;
    static gsize is_ready;
    if (g_once_init_enter(&is_ready)) {
        mpfr_t inverse;
        mpfr_init2(inverse, WIDE_MOST_BITS + 8);
        mpfr_const_pi(inverse, MPFR_RNDN);
        mpfr_ui_div(inverse, 1, inverse, MPFR_RNDN);
        mpfr_mul_2ui(inverse, inverse, WIDE_MOST_BITS - 1, MPFR_RNDN);
        mpz_init(digits);
        mpfr_get_z(digits, inverse, MPFR_RNDN);
        mpfr_clear(inverse);
        mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE);
        g_once_init_leave(&is_ready, 1);
    }
    return digits;
}

/* Cut off after so many bits, 1 / 2 pi is within 3 of their last, which a turns into less than
 * 2^(2 - TURN_BITS). The bits that would give only whole turns are left out too. */
bool wide_ball_turns(struct wide_ball *result, const struct wide_ball *a)
{
    long bits = MAX(a->top, 0) + TURN_BITS;
    if (a->shift != 0 || bits > WIDE_MOST_BITS || a->radius.exponent > 0)
        return false;
    mp_bitcnt_t point = (mp_bitcnt_t)MAX(bits - a->exponent, 0);
    mpz_tdiv_q_2exp(result->mantissa, inverse_turn(), (mp_bitcnt_t)(WIDE_MOST_BITS - bits));
    mpz_tdiv_r_2exp(result->mantissa, result->mantissa, point);
    mpz_mul(result->mantissa, result->mantissa, a->mantissa);
    mpz_tdiv_r_2exp(result->mantissa, result->mantissa, point);
    set_rest(result, a->exponent - bits, bound_add(a->radius, (struct bound){1, 2 - TURN_BITS}), 0);
    return finish(result, TURN_BITS);
}
