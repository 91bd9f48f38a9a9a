/* Tier 1's loops, each of which applies one rule to a strip of points that fits the cache. */
#pragma once

#include "core/base/simd/isa.h"
#include "core/eval/ball/rules/enclose.h"
#include "core/eval/mpfr/exact.h"

enum {
    STRIP_POINTS = 256,
    /* Loops run over whole vectors, so the lanes up to the next multiple of this hold balls too. */
    STRIP_LANE_MULTIPLE = 8,
};

struct strip {
    _Alignas(64) double head[STRIP_POINTS];
    double tail[STRIP_POINTS], radius[STRIP_POINTS];
};

/* Room for a strip's lanes of any plane. */
union lane_plane {
    uint64_t wide[STRIP_POINTS];
    uint32_t narrow[STRIP_POINTS];
};

PORTABLE struct ball strip_get(const struct strip *strip, size_t lane)
{
    return ball_of(strip->head[lane], strip->tail[lane], strip->radius[lane]);
}

PORTABLE void strip_set(struct strip *strip, size_t lane, struct ball ball)
{
    strip->head[lane] = ball.head;
    strip->tail[lane] = ball.tail;
    strip->radius[lane] = ball.radius;
}

PORTABLE size_t strip_padded(size_t count)
{
    return (count + STRIP_LANE_MULTIPLE - 1) / STRIP_LANE_MULTIPLE * STRIP_LANE_MULTIPLE;
}

struct bits_range {
    uint64_t least, greatest;
};

struct strip_loops {
    /* Of any number of lanes. */
    struct bits_range (*range)(enum type type, const void *plane, size_t count);
    void (*fill)(struct ball ball, size_t count, struct strip *result);
    void (*load)(enum type type, const void *plane, size_t count, struct strip *result);
    /* result is none of the operands. Returns whether any lane took the rare rule. */
    bool (*apply)(struct rule rule, const struct strip *a, const struct strip *b,
                  const struct strip *c, size_t count, struct strip *result);
    /* Rounds to a float type, sets is_open for each lane, and returns whether any is open. */
    bool (*round)(enum type type, enum rounding rounding, const struct strip *a, size_t count,
                  void *plane, uint64_t *is_open);
};

extern const struct strip_loops FOR_EACH_ISA(strip_loops);

const struct strip_loops *strip_loops_for(enum isa isa);
