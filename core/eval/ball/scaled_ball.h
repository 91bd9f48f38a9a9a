/* A ball with an exponent of its own, which keeps its digits at any size. */
#pragma once

#include "core/eval/ball/rules/casts.h"
#include "core/eval/ball/rules/rare.h"
#include "core/eval/mpfr/exact.h"

/* The value is that of the ball times 2^exponent. Only a plain ball has an exponent. */
struct scaled_ball {
    struct ball ball;
    long exponent;
};

/* The logarithm of the magnitude; not settled if it has no bounds. */
struct ball scaled_ball_log_size(struct scaled_ball a);

/* The same value over 2^exponent, as a ball of any form. */
struct ball scaled_ball_over(struct scaled_ball a, long exponent);

/* To nearest, as ball_round does. */
struct rounded scaled_ball_round(enum type type, struct scaled_ball a);

/* As exact_text_between, for a plain ball. */
bool scaled_ball_text(struct scaled_ball a, int digits, char text[EXACT_TEXT_SIZE]);
