/* Which bin of a plot a point falls in, and what its mark adds there. Portable, since a device
 * that judges also bins. */
#pragma once

#include "core/ir/format.h"
#include "core/judge/chunk.h"

enum plot_spacing {
    SPACING_POSITION, /* by position on the domain's axis */
    SPACING_LINEAR,   /* by value, for points that come in no order */
    SPACING_ORDINAL,  /* likewise, but by rank among the type's values: each binade as wide */
};

/* The bins of struct plot as a device fills them, in the words that its atomic steps take. */
struct cell_words {
    uint32_t error, special;
};

struct column_words {
    uint32_t lowest_key, highest_key, kinds, histogram[HISTOGRAM_BINS];
};

PORTABLE double signed_rank(enum type type, uint64_t bits)
{
    double magnitude = (double)(int64_t)(bits & (type_sign_bit(type) - 1));
    return double_of_bits(bits_of_double(magnitude) | bits >> (type_bits(type) - 1) << 63);
}

PORTABLE double coordinate_of(enum type type, enum plot_spacing spacing, uint64_t bits)
{
    return spacing == SPACING_ORDINAL ? signed_rank(type, bits) : number_of(type, bits);
}

PORTABLE double share_between(double low, double high, double coordinate)
{
    /* Halved, so that the width of f64's whole range does not overflow. */
    double share = (coordinate / 2 - low / 2) / (high / 2 - low / 2);
    return share != share ? 0.5 : share > 1 ? 1 : share < 0 ? 0 : share;
}

PORTABLE int32_t bin_of_coordinate(double low, double high, int32_t bin_count, double coordinate)
{
    int32_t bin = (int32_t)(share_between(low, high, coordinate) * bin_count);
    return bin < bin_count ? bin : bin_count - 1;
}

PORTABLE bool mark_is_error(uint16_t mark)
{
    return (uint16_t)(mark - MARK_FIRST_ERROR) <= MARK_LAST_ERROR - MARK_FIRST_ERROR;
}

/* What a mark that is no error counts as. */
PORTABLE enum count plot_kind_of_mark(uint16_t mark)
{
    switch (mark) {
    case MARK_MISMATCH:
        return COUNT_MISMATCH;
    case MARK_UNRESOLVED:
        return COUNT_UNRESOLVED;
    case MARK_FLUSHED:
        return COUNT_FLUSHED;
    case MARK_UNDEFINED:
        return COUNT_UNDEFINED;
    default:
        return COUNT_EXCUSED;
    }
}

/* A key orders as its float does, and is never 0. Its complement orders the other way, so that a
 * minimum too can be kept as a maximum that starts from 0. */
PORTABLE uint32_t float_key(float value)
{
    uint32_t bits = bits_of_float(value);
    return bits ^ ((0 - (bits >> 31)) | 1U << 31);
}

/* A count always writes to shared memory, so a column counts only the multiples of this among an
 * axis's points. A million are enough to shade a thousand columns. */
PORTABLE uint64_t density_step(uint64_t point_count)
{
    return point_count >> 20 | 1;
}

PORTABLE int density_bin(float error)
{
    int bin = 0;
    UNROLLED
    for (int edge = 0; edge < HISTOGRAM_BINS - 1; edge++)
        bin += fabs((double)error) > histogram_edges[edge];
    return bin;
}
