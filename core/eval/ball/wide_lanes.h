/* Runs a ball program's instructions with wide balls in the lanes that need them: where an operand
 * is wide, or is near an end of f64's range, or where the instruction keeps digits.
 *
 * A lane refers to a wide ball with an unknown ball whose radius is that one's number. So choices,
 * variables and arrays pass it on as they do any ball. One of these serves one thread. */
#pragma once

#include "core/eval/ball/program.h"
#include "core/eval/ball/wide_ball.h"

enum {
    WIDE_MOST_LANES = 64,
    /* Of one run. Past this, its values are ordinary balls. */
    WIDE_MOST_BALLS = 1 << 14,
};

struct wide_lanes;

struct wide_lanes *wide_lanes_create(const struct strip_loops *loops);
void wide_lanes_destroy(struct wide_lanes *lanes);

/* Starts a run, and forgets the wide balls of the last. */
void wide_lanes_start(struct wide_lanes *lanes);

/* The further a lane's inputs are from 1, the more bits it keeps. */
void wide_lanes_note_input(struct wide_lanes *lanes, enum type type, const void *plane,
                           size_t count);

/* step has operands. lane_of_slot is NULL if each lane is in its own slot. */
void wide_lanes_apply(struct wide_lanes *lanes, const struct instruction *step,
                      struct strip *registers, const uint8_t *lane_of_slot, size_t count);

/* Whether this run has used all of its wide balls. */
bool wide_lanes_are_spent(const struct wide_lanes *lanes);

/* What a lane holds, in a form that outlasts the run. */
struct scaled_ball wide_lanes_result(const struct wide_lanes *lanes, struct ball held);
