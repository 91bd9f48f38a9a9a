/* Ball arithmetic on numbers of many words and of any size, with GMP's integers as midpoints.
 *
 * A wide ball is finite, and has no signed zero. An op returns false where it has no answer, and
 * its result is none of its operands. It keeps at most the given number of bits, and drops those
 * that the radius hides. The radius takes only what is dropped, so an exact result stays exact. */
#pragma once

#include "core/eval/ball/scaled_ball.h"

#include <gmp.h>

/* An upper bound on a magnitude: size * 2^exponent, where size is 0 or in [1, 2). */
struct bound {
    double size;
    long exponent;
};

/* The value is e^shift times some number within radius of mantissa * 2^exponent. The shift is
 * exact, so that exponentials too great for any exponent can still cancel. */
struct wide_ball {
    mpz_t mantissa;
    long exponent;
    long top; /* the midpoint's magnitude is below 2 to this, and is 0 or at least half of that */
    struct bound radius;
    double shift;
};

enum {
    /* Within 2 to this and its inverse, a product or quotient of two balls loses nothing. */
    MODERATE_EXPONENT = 400,
    WIDE_MOST_BITS = 4480,
};

void wide_init(struct wide_ball *x);
void wide_clear(struct wide_ball *x);

void wide_copy(struct wide_ball *result, const struct wide_ball *x);

/* Of a plain ball. */
void wide_set_ball(struct wide_ball *result, struct ball a);

/* A ball about zero that holds a tiny far one, and all that is smaller. */
void wide_set_tiny(struct wide_ball *result, struct ball a);

/* A ball that holds both x and -x. */
void wide_set_either_sign(struct wide_ball *result, const struct wide_ball *x);

/* Multiplies x by 2^exponent. */
void wide_scale(struct wide_ball *x, long exponent);

/* 1 or -1, or 0 if the ball holds zero. */
int wide_sign(const struct wide_ball *x);

static inline bool wide_is_exact(const struct wide_ball *x)
{
    return x->radius.size == 0;
}

static inline bool wide_is_zero(const struct wide_ball *x)
{
    return mpz_sgn(x->mantissa) == 0 && wide_is_exact(x);
}

/* But for the shift, the magnitude is below 2 to this. */
static inline long wide_ceiling(const struct wide_ball *x)
{
    long ceiling = x->top > x->radius.exponent ? x->top : x->radius.exponent + 1;
    return wide_is_exact(x) ? ceiling : ceiling + 1;
}

/* Whether one ball would hold all the digits that are known. */
bool wide_is_short(const struct wide_ball *x);

/* The leading 106 bits. The exponent is 0 if the size is moderate, and otherwise the ball's size is
 * about 1. An exact zero is positive. */
struct scaled_ball wide_leading(const struct wide_ball *x);

/* a + b, or with a sign of -1, a - b. */
bool wide_ball_add(struct wide_ball *result, const struct wide_ball *a, const struct wide_ball *b,
                   int sign, long bits);
bool wide_ball_mul(struct wide_ball *result, const struct wide_ball *a, const struct wide_ball *b,
                   long bits);
bool wide_ball_div(struct wide_ball *result, const struct wide_ball *a, const struct wide_ball *b,
                   long bits);
bool wide_ball_sqrt(struct wide_ball *result, const struct wide_ball *a, long bits);

/* Exact, or false where the ball holds a step. */
bool wide_ball_floor(struct wide_ball *result, const struct wide_ball *a);

/* a / 2 pi, less some whole number. */
bool wide_ball_turns(struct wide_ball *result, const struct wide_ball *a);
