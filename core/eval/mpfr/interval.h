/* Intervals of MPFR numbers. An interval is either a point, which is exact and may be a NaN or an
 * infinity, or a range of finite reals.
 *
 * An open end is not itself a possible value. So a number too large for MPFR has an open end at
 * infinity, one too small has an open end at zero, and tanh(1500) is known to be less than 1.
 * -0 counts as lying just below +0. An open zero has the sign of the values beside it.
 *
 * A result never shares storage with an operand, and has at least its precision. */
#pragma once

#include <stdbool.h>
#include <stdint.h> /* before mpfr.h, which then declares its intmax_t functions */

#include <mpfr.h>

/* MPFR's exponent range belongs to the thread. Each public function widens it, then restores it. */
struct exponent_range {
    mpfr_exp_t min, max;
};

struct exponent_range exponent_range_widen(void);
void exponent_range_restore(struct exponent_range range);

enum side {
    LOWER,
    UPPER,
};

struct end {
    mpfr_t at;
    bool open;
};

struct interval {
    struct end ends[2]; /* a point uses only the lower one */
    bool is_point;
};

static inline enum side opposite(enum side side)
{
    return side == LOWER ? UPPER : LOWER;
}

static inline const struct end *end_of(const struct interval *x, enum side side)
{
    return &x->ends[x->is_point ? LOWER : side];
}

/* The direction in which the possible values lie from an open end; 0 for a closed one. */
static inline int inward(const struct end *end, enum side side)
{
    return !end->open ? 0 : side == LOWER ? 1 : -1;
}

static inline mpfr_srcptr lower(const struct interval *x)
{
    return x->ends[LOWER].at;
}

static inline mpfr_srcptr upper(const struct interval *x)
{
    return end_of(x, UPPER)->at;
}

static inline bool interval_is_nan(const struct interval *x)
{
    return x->is_point && mpfr_nan_p(lower(x));
}

static inline bool interval_is_infinite(const struct interval *x)
{
    return x->is_point && mpfr_inf_p(lower(x));
}

static inline bool interval_is_finite(const struct interval *x)
{
    return !interval_is_nan(x) && !interval_is_infinite(x);
}

static inline bool interval_is_zero(const struct interval *x)
{
    return x->is_point && mpfr_zero_p(lower(x));
}

/* 1 or -1 if all values, zeros included, have that sign; otherwise 0. */
static inline int interval_sign(const struct interval *x)
{
    return !mpfr_signbit(lower(x)) ? 1 : mpfr_signbit(upper(x)) ? -1 : 0;
}

/* Readies x, which is zeroed or was readied before, to be set. Allocates only to grow. */
void interval_prepare(struct interval *x, mpfr_prec_t precision_bits);
void interval_clear(struct interval *x);

/* Intervals for the steps of one op. Setting used to 0 takes them all back. */
struct scratch {
    mpfr_prec_t precision_bits;
    unsigned used;
    unsigned logarithm_count; /* of the ops in this pass that needed one: see extras.c */
    struct interval pool[48];
};

struct interval *scratch_take(struct scratch *scratch);
const struct interval *scratch_integer(struct scratch *scratch, long value);
void scratch_clear(struct scratch *scratch);

/* Completes x, whose lower end an MPFR call has just set, from that call's ternary value. */
void interval_around(struct interval *x, int ternary);

/* Likewise for one end of a range. open says that the call's exact result is out of reach. */
void interval_settle_end(struct interval *x, enum side side, int ternary, bool open);

/* Completes x once both its ends are settled. */
void interval_finish(struct interval *x);

void interval_set_integer(struct interval *x, long value);
void interval_set_nan(struct interval *x);
void interval_copy(struct interval *result, const struct interval *x);

/* These say what is certain. They take no NaN, and zeros of either sign are equal. */
bool interval_less(const struct interval *a, const struct interval *b);
bool interval_at_most(const struct interval *a, const struct interval *b);
bool interval_above(const struct interval *x, long bound);
bool interval_below(const struct interval *x, long bound);
bool interval_excludes(const struct interval *x, long value);

/* Like interval_at_most, but +0 does not precede -0. */
bool interval_precedes(const struct interval *a, const struct interval *b);

/* These take finite operands. */
void interval_hull(struct interval *result, const struct interval *a, const struct interval *b);
void interval_overlap(struct interval *result, const struct interval *a, const struct interval *b);
void interval_extreme(struct interval *result, enum side toward, const struct interval *a,
                      const struct interval *b);

/* These take any operands. False means that it is open whether the result is finite. */
void interval_abs(struct interval *result, const struct interval *x);
void interval_with_sign(struct interval *result, const struct interval *magnitude, int sign);
void interval_add(struct interval *result, const struct interval *a, const struct interval *b);
void interval_subtract(struct interval *result, const struct interval *a, const struct interval *b);
bool interval_multiply(struct interval *result, const struct interval *a, const struct interval *b);
bool interval_divide(struct interval *result, const struct interval *a, const struct interval *b);
