/* How two targets' results differ, on the host or on a device. Portable. */
#pragma once

#include "core/eval/ball/rules/casts.h"

struct difference {
    bool mismatch;
    uint64_t steps; /* how many values apart; 0 for a mismatch */
    double abs;
};

/* With this bit flipped, integers order as unsigned ones do. */
PORTABLE uint64_t sign_to_flip(enum type type)
{
    return type_is_signed_integer(type) ? type_sign_bit(type) : 0;
}

PORTABLE struct difference difference_of(enum type type, uint64_t sign, uint64_t a, uint64_t b)
{
    if (!type_is_float(type)) {
        uint64_t steps =
            (a ^ sign) > (b ^ sign) ? (a ^ sign) - (b ^ sign) : (b ^ sign) - (a ^ sign);
        struct difference of_integers = {false, steps, ball_of_integer(TYPE_U64, steps).head};
        return of_integers;
    }
    double x = float_to_double(type, a);
    double y = float_to_double(type, b);
    int64_t a_size = float_magnitude(type, a);
    int64_t b_size = float_magnitude(type, b);
    int64_t gap = a_size - b_size;
    uint64_t steps = (a ^ b) & type_sign_bit(type) ? (uint64_t)a_size + (uint64_t)b_size
                                                   : (uint64_t)(gap < 0 ? -gap : gap);
    bool both_finite = (a_size > b_size ? a_size : b_size) < (int64_t)float_overflow_bits(type);
    struct difference difference = {(bool)(!both_finite & (x != y) & ((x == x) | (y == y))),
                                    both_finite ? steps : 0, both_finite ? fabs(x - y) : 0};
    return difference;
}
