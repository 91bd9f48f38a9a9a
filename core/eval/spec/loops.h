/* The loops that apply one rule to a strip of points. A result is none of the operands. */
#pragma once

#include "core/eval/ball/strip.h"
#include "core/eval/spec/constants.h"

struct ranges {
    _Alignas(64) double low[ALLOWANCE_MAX_POINTS];
    double high[ALLOWANCE_MAX_POINTS];
    int64_t flags[ALLOWANCE_MAX_POINTS];
};

PORTABLE struct range ranges_get(const struct ranges *ranges, size_t lane)
{
    return range_of(ranges->low[lane], ranges->high[lane], ranges->flags[lane]);
}

PORTABLE void ranges_set(struct ranges *ranges, size_t lane, struct range range)
{
    ranges->low[lane] = range.low;
    ranges->high[lane] = range.high;
    ranges->flags[lane] = range.flags;
}

struct ends_strip {
    _Alignas(64) double low[ALLOWANCE_MAX_POINTS];
    double low_offset[ALLOWANCE_MAX_POINTS];
    double high[ALLOWANCE_MAX_POINTS], high_offset[ALLOWANCE_MAX_POINTS];
};

PORTABLE struct ends ends_get(const struct ends_strip *strip, size_t lane)
{
    return ends_of(strip->low[lane], strip->low_offset[lane], strip->high[lane],
                   strip->high_offset[lane]);
}

PORTABLE void ends_set(struct ends_strip *strip, size_t lane, struct ends ends)
{
    strip->low[lane] = ends.low;
    strip->low_offset[lane] = ends.low_offset;
    strip->high[lane] = ends.high;
    strip->high_offset[lane] = ends.high_offset;
}

/* One step with its registers. */
struct range_task {
    const struct step *step;
    const struct computation *computation; /* for ACTION_COMPUTE */
    const struct ranges *operands[STEP_MAX_OPERANDS];
    struct ranges *result;
    size_t count;
};

/* Which arguments of an operand a function must be tried at. */
struct spread {
    bool has_width, crosses_zero;
    bool is_needed; /* some lane is neither undefined nor a NaN */
};

/* The rare balls in a strip, which are dealt with one by one. */
struct ball_kinds {
    bool has_open, has_zero; /* see ball_is_open */
};

struct range_loops {
    void (*load)(struct range_task task, const void *plane);
    /* Any action but ACTION_INPUT, _COMPUTE, _INTEGER, _CAST, _ACCESS and _BRANCH. */
    void (*apply)(struct range_task task);
    /* ACTION_INTEGER, as if each operand were its low end. False if one is more than that. */
    bool (*apply_to_points)(struct range_task task);
    /* In place, on the result. */
    void (*guard)(struct range_task task);

    /* The parts of ACTION_COMPUTE, in their order. The first two leave a result without numbers.
     * This one is for OP_OPAQUE, +, - and *, and is false if doubles fail some lane. */
    bool (*begin_directly)(struct range_task task, struct ends_strip *ends);
    void (*begin)(struct range_task task);
    struct spread (*clip)(struct range_task task, int operand, struct ranges *clipped);
    void (*find_zeros)(const struct ranges *a, size_t count, struct ranges *zeros);
    struct ball_kinds (*ends_of_balls)(struct range_task task, const struct strip *balls,
                                       struct ends_strip *ends);
    /* Adds what the promise allows for these ends, which it overwrites, to the result. */
    void (*add_allowed)(struct range_task task, struct ends_strip *ends);
    void (*finish_skipped)(struct range_task task);

    void (*check_results)(enum type type, const struct ranges *allowed, const void *plane,
                          size_t count, uint8_t *verdicts, uint8_t *ops);
};

extern const struct range_loops FOR_EACH_ISA(range_loops);
