/* What a device's judge keeps in a block's buffer, after the planes. Portable: see
 * core/base/portable.h. struct judge_launch says where each part begins.
 *
 * marks    a plane of uint16_t for each row, if pairs or bins need them
 * tables   for each input that has no formula, its uint64_t values from the block's first position
 * records  a struct chunk for each chunk, and within that for each row
 * pairs    a struct pair_record for each chunk, and within that in the order of pair_index
 * bins     for each row, the plot's bins that the block can reach
 *
 * The last three are the report, which goes back to the host. A chunk is open if any of its records
 * has an unresolved point; that of a target which has not run has none, and means nothing else. The
 * host then judges all of it, and none of it is in the bins. */
#pragma once

#include "backends/launch.h"
#include "core/judge/chunk.h"

enum {
    /* The threads that share a chunk of one row. Each takes every such point. */
    ROW_THREADS = 64,
    /* The most rows that a group judges as a team, from one computation of the reference. */
    MOST_TEAM_ROWS = 4,
    /* Of the groups that prepare or bin a chunk. */
    CHUNK_THREADS = 256,

    /* The first record's COUNT_UNRESOLVED if the device flushes, which voids the report. */
    JUDGE_FLUSHES = 0xffff,
    /* In place of MARK_EXCUSED where `only` leaves a point out, since pairs leave it out too. */
    MARK_LEFT_OUT = MARK_LAST_ERROR + 1,
    /* In place of a plane that there is not, or of the row of a thread that has none. */
    NOWHERE = 0xffff,
};

/* A plane is given by the words that a point has in all the planes before it. */
struct row_planes {
    uint32_t results, unfinished;
    uint32_t baseline, baseline_unfinished; /* where a target computes the baseline */
};

/* One chunk of struct pair_tally. Its points are lanes of the chunk. */
struct pair_record {
    uint64_t max_steps;
    double max_abs, squares; /* the squares are at the scale of max_abs */
    uint16_t differ, mismatch, measured, first_mismatch, steps_point;
};
