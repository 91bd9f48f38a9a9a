/* One run of a kernel over a block of points. Portable, since devices' judges read it too.
 *
 * The inputs lie in one buffer and the outputs in another, as planes (core/ir/plane.h) in the
 * tape's order, each stride lanes long and with no gap between them. */
#pragma once

#include "core/ir/format.h"

enum {
    LAUNCH_MAX_INPUTS = 32,
    LAUNCH_LANE_MULTIPLE = 256,
};

struct launch {
    uint64_t first_point; /* lane 0's index in the domain */
    uint32_t count;
    uint32_t stride; /* count, rounded up to LAUNCH_LANE_MULTIPLE; kernels may compute all of it */
    uint32_t ramp_inputs; /* bit k: input k follows ramps[k], and its plane is not filled */
    uint32_t poison;      /* fills every output word before the kernel runs */
    uint32_t zero;        /* always 0, which the compiler cannot know: opaque() mixes it in */
    uint32_t padding;
    struct ramp ramps[LAUNCH_MAX_INPUTS];
};

/* Where a device judges, a block's planes stay in one buffer on it, which the targets' workers and
 * the judge's all have attached. The judge is a program of its own, compiled strictly. Each of its
 * entry points takes (struct judge_launch, uint8_t *buffer).
 *
 * The inputs are at the buffer's start, and each target's outputs follow. The other parts begin at
 * these offsets in bytes; core/judge/device/report.h says what they hold. */
struct judge_launch {
    struct launch launch;
    uint32_t running_targets;      /* a bit for each */
    uint32_t first_bin, bin_count; /* those of the plot that the block's points may reach */
    uint32_t marks, records, pairs, bins, end;
    uint32_t tables[LAUNCH_MAX_INPUTS];
};

struct piece {
    uint32_t offset_bytes, size_bytes;
};
