/* A tape in the form that tier 1 runs: only ops that have a rule, each with its registers.
 * Immutable, so threads may share it. */
#pragma once

#include "core/eval/ball/strip.h"
#include "core/eval/paths.h"

struct instruction {
    struct rule rule;
    uint32_t result, operands[3]; /* registers */
    uint64_t immediate;           /* OP_CONSTANT: its bits; OP_INPUT: the input's index */
    uint64_t outputs;             /* in a straight program, a bit for each output that needs it */
    bool keeps_digits;            /* a later op may cancel the leading ones: see wide_lanes.h */
};

struct ball_program {
    struct tape *tape; /* a node for each instruction; NULL if the program is straight */
    uint32_t instruction_count, register_count, input_count, output_count;
    enum type input_types[TAPE_MAX_INPUTS];
    bool tracks_covariance; /* see covariance.h; the program's owner may set it before it is used */
    uint32_t output_registers[TAPE_MAX_OUTPUTS];
    struct instruction instructions[];
};

/* tape holds primitive ops only. A precise program uses double-double wherever there is a rule. */
struct ball_program *program_create(const struct tape *tape, bool is_precise);
void program_destroy(struct ball_program *program);
