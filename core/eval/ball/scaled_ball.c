#include "core/eval/ball/scaled_ball.h"

#include "core/eval/ball/rules/precise.h"

#include <float.h>
#include <stdio.h>

enum {
    /* This many binades up, a subnormal has digits to spare. */
    SUBNORMAL_SHIFT = 320,
    /* A value that is no double is spelled as one of about 10 to this, with its exponent changed.
     */
    SPELLED_TENS = 100,
};

struct ball scaled_ball_log_size(struct scaled_ball a)
{
    double twos = (double)a.exponent * LN_2;
    return ball_add(ball_log_size(a.ball), ball_of(twos, 0.0, fabs(twos) * 0x1p-52));
}

struct ball scaled_ball_over(struct scaled_ball a, long exponent)
{
    struct ball ball = a.ball;
    long twos = a.exponent - exponent;
    if (twos == 0 || ball_is_special(ball))
        return ball;
    if (ball_is_far(ball))
        return fabs(ball.tail) == ENDLESS_LOG
                   ? ball
                   : ball_of_log(ball.head, scaled_ball_log_size((struct scaled_ball){ball, twos}));
    long top = (long)exponent_of(greater(fabs(ball.head), ball.radius)) + twos;
    if (top < -880 && top > -1075 && ball_is_double(ball) &&
        ldexp(ldexp(ball.head, (int)twos), (int)-twos) == ball.head)
        return ball_exact(ldexp(ball.head, (int)twos));
    if (top > 1023 || top < -880) {
        if (ball_spread(ball) < fabs(ball.head) * 0.5)
            return ball_of_log(ball.head, scaled_ball_log_size((struct scaled_ball){ball, twos}));
        return top > 0 ? ball_unknown() : ball_of(0.0, 0.0, power_of_two((int)MAX(top + 3, -1000)));
    }
    /* Only the lesser parts can underflow, and then lose less than UNDERFLOW_RADIUS. */
    struct ball scaled = ball_of(ldexp(ball.head, (int)twos), ldexp(ball.tail, (int)twos),
                                 ldexp(ball.radius, (int)twos));
    bool is_exact = ball.radius == 0 && (ball.tail == 0 || fabs(scaled.tail) > 0x1p-1022);
    return is_exact ? scaled : settled_or_unknown(ball_widen(scaled, UNDERFLOW_RADIUS));
}

/* With the least normal number added to it, a subnormal has the gaps of a normal one. */
static struct rounded round_tiny(struct scaled_ball a)
{
    struct ball shifted = scaled_ball_over(a, -SUBNORMAL_SHIFT);
    if (!ball_is_plain(shifted))
        return ball_round(TYPE_F64, scaled_ball_over(a, 0));
    double normal = ldexp(DBL_MIN, SUBNORMAL_SHIFT);
    double bias = copysign(fabs(shifted.head) < normal ? normal : 0.0, shifted.head);
    struct rounded rounded = ball_round(TYPE_F64, ball_add(shifted, ball_exact(bias)));
    double value = copysign(double_of_bits(rounded.bits) - bias, shifted.head);
    return (struct rounded){bits_of_double(ldexp(value, -SUBNORMAL_SHIFT)),
                            rounded.is_certain && ball_has_sign(shifted) &&
                                shifted.radius < normal * 0x1p-56};
}

struct rounded scaled_ball_round(enum type type, struct scaled_ball a)
{
    if (type != TYPE_F64 || a.exponent == 0)
        return ball_round(type, scaled_ball_over(a, 0));
    if (exponent_of(a.ball.head) + (double)a.exponent < -1000)
        return round_tiny(a);
    struct rounded rounded = ball_round(TYPE_F64, a.ball);
    rounded.bits = bits_of_double(scalbln(double_of_bits(rounded.bits), a.exponent));
    return rounded;
}

bool scaled_ball_text(struct scaled_ball a, int digits, char text[EXACT_TEXT_SIZE])
{
    struct ball ball = scaled_ball_over(a, 0);
    if (a.exponent == 0 || (ball_is_plain(ball) && ball.head != 0))
        return exact_text_between(ball.head, ball.tail, ball.radius, digits, text);
    double tens = rint((double)a.exponent * (LN_2 / LN_10)) - SPELLED_TENS;
    struct ball taken = ball_mul(ball_exact(tens), ball_of(LN_10, LN_10_TAIL, 0x1p-106));
    struct ball factor = precise_exp(ball_sub(times_log_of_two((double)a.exponent), taken), false);
    ball = ball_mul(a.ball, factor);
    char *end = NULL;
    if (!ball_is_settled(ball) ||
        !exact_text_between(ball.head, ball.tail, ball.radius, digits, text) ||
        (end = strchr(text, 'e')) == NULL)
        return false;
    long exponent = strtol(end + 1, NULL, 10) + (long)tens;
    snprintf(end, EXACT_TEXT_SIZE - (size_t)(end - text), "e%+ld", exponent);
    return true;
}
