/* The value at a position of an axis, for the axes that need no table. Portable, so that a device
 * generates the very bits that the host does: see core/base/portable.h. */
#pragma once

#include "core/ir/format.h"

enum formula_kind {
    FORMULA_NONE, /* the values must be listed */
    FORMULA_CONSTANT,
    FORMULA_PATTERNS,
    FORMULA_RANKS,
    FORMULA_FLOAT_RANGE,
    FORMULA_INTEGER_RANGE,
    FORMULA_RANDOM_BITS,
    FORMULA_RANDOM_FLOAT,
    FORMULA_RANDOM_INTEGER,
};

/* high + low, good to about 105 bits. */
struct double_double {
    double high, low;
};

struct axis_steps {
    /* A float range is (origin + step * (i - origin_position)) * scale. The origin is the point
     * nearest zero, so nothing cancels. A random float is (origin + step * [0, 1)) * scale. */
    struct double_double origin, step;
    double origin_position, scale;
    /* An integer range moves by whole + fraction / 2^64, modulo 2^64. */
    uint64_t whole, fraction;
};

struct axis_formula {
    enum formula_kind kind;
    enum type type;
    uint64_t stride, count, low, high; /* as in struct axis */
    uint64_t stream;                   /* of random words */
    struct axis_steps steps;
};

/* SplitMix64's finaliser and increment: word i of a stream needs no state. */
PORTABLE uint64_t scramble(uint64_t word)
{
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 27) * 0x94d049bb133111eb;
    return word ^ word >> 31;
}

PORTABLE uint64_t random_word(uint64_t stream, uint64_t position)
{
    return scramble(stream + 0x9e3779b97f4a7c15 * position);
}

/* For n below 2^52. Unlike a cast, it vectorises on every processor. */
PORTABLE double small_to_double(uint64_t n)
{
    return double_of_bits(n | bits_of_double(0x1p52)) - 0x1p52;
}

PORTABLE double add_and_round(struct double_double a, double high, double low)
{
    double sum = a.high + high;
    double from_high = sum - a.high;
    double error = (a.high - (sum - from_high)) + (high - from_high);
    return sum + (error + (a.low + low));
}

/* The high word of a * b + c. */
PORTABLE uint64_t high_word_of(uint64_t a, uint64_t b, uint64_t c)
{
    uint64_t mask = 0xffffffff;
    uint64_t lowest = (a & mask) * (b & mask) + (c & mask);
    uint64_t first = (a >> 32) * (b & mask) + (lowest >> 32) + (c >> 32);
    uint64_t second = (a & mask) * (b >> 32) + (first & mask);
    return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
}

/* From 0 to last, both included. */
PORTABLE uint64_t word_up_to(uint64_t word, uint64_t last)
{
    return high_word_of(word, last, word);
}

PORTABLE double range_value(enum type type, struct axis_steps s, uint64_t position)
{
    double steps = small_to_double(position) - s.origin_position;
    double high = s.step.high * steps;
    if (type != TYPE_F64)
        return (s.origin.high + high) * s.scale;
    return add_and_round(s.origin, high, fma(s.step.high, steps, -high) + s.step.low * steps) *
           s.scale;
}

/* All 64 bits of the word count, so that an f64 near zero still has a full significand. */
PORTABLE double uniform_value(struct axis_formula f, uint64_t word)
{
    double low = float_to_double(f.type, f.low), high = float_to_double(f.type, f.high);
    double coarse = f.steps.step.high * 0x1p-32;
    double offset = coarse * 0x1p-32 * small_to_double(word & 0xffffffff);
    double steps = small_to_double(word >> 32);
    double product = coarse * steps;
    struct double_double origin = {f.steps.origin.high, 0};
    double value =
        add_and_round(origin, product, fma(coarse, steps, -product) + offset) * f.steps.scale;
    value = value < low ? low : value;
    return value > high ? high : value;
}

/* Arithmetic would lose the sign of a zero end, or an end that the other one dwarfs. */
PORTABLE uint64_t with_exact_ends(struct axis_formula f, uint64_t position, uint64_t bits)
{
    return position + 1 == f.count ? f.high : position == 0 ? f.low : bits;
}

PORTABLE uint64_t axis_formula_bits(struct axis_formula f, uint64_t position)
{
    uint64_t mask = type_mask(f.type), word = random_word(f.stream, position);
    switch (f.kind) {
    case FORMULA_PATTERNS:
        return position;
    case FORMULA_RANKS:
        return bits_of_rank(f.type, rank_of_bits(f.type, f.low) + position);
    case FORMULA_FLOAT_RANGE:
        return with_exact_ends(f, position,
                               float_from_double(f.type, range_value(f.type, f.steps, position)));
    case FORMULA_INTEGER_RANGE:
        return (f.low + f.steps.whole * position +
                high_word_of(f.steps.fraction, position, (uint64_t)1 << 63)) &
               mask;
    case FORMULA_RANDOM_BITS:
        return word & mask;
    case FORMULA_RANDOM_FLOAT:
        return float_from_double(f.type, uniform_value(f, word));
    case FORMULA_RANDOM_INTEGER:
        return (f.low + word_up_to(word, (f.high - f.low) & mask)) & mask;
    default:
        return with_exact_ends(f, position, f.low);
    }
}
