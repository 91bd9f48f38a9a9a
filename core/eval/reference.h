/* The tiers of the reference for one tape: f64 enclosures, double-double ones, wide ones and MPFR.
 */
#pragma once

#include "core/eval/ball/enclosure.h"
#include "core/eval/mpfr/exact.h"

/* Immutable but for its memo, so threads may share it. */
struct reference {
    struct tape *tape; /* lowered and shared */
    struct ball_program *first;
    struct ball_program *second;  /* NULL where it would be no more precise than the first */
    bool second_has_better_rules; /* and not only covariance */
    bool may_be_unfinished;
    struct memo *memo; /* of the second program; NULL unless that tracks covariance */
};

/* With needs_f64, the first tier is already the precise one. */
struct reference *reference_create(const struct tape *tape, bool needs_f64);
void reference_destroy(struct reference *reference);

/* One thread's evaluators for a reference, which it borrows. */
struct evaluator {
    const struct reference *reference;
    const struct strip_loops *loops;
    struct enclosure *first, *second;
    struct enclosure *wide;    /* NULL until it is needed */
    struct second_lanes *held; /* NULL until a second program with covariance runs */
    /* Whether it reads the memo. What that holds depends on other threads, so no tally may. */
    bool recalls;
    enum isa isa;
    struct exact *exact;
    uint64_t slow_points; /* how often it has started MPFR on a point */
};

struct evaluator *evaluator_create(const struct reference *reference, enum isa isa);
void evaluator_destroy(struct evaluator *evaluator);

/* An evaluator of one op, precise enough for results of this float type, which lasts as long as the
 * thread. Its inputs have the op's own types, or with takes_doubles are all f64. */
struct evaluator *evaluator_of_op(enum op op, enum type type, bool takes_doubles);

/* Runs the first tier, and takes through the others each point that it cannot follow through its
 * loops. The outputs are then ABSENT_UNFINISHED wherever no tier gets to the end, so that none need
 * be asked again. If the reference may be unfinished, they are so too in the lanes that have a flag
 * in is_skipped. That may be NULL, as may stop, a flag that ends the work early. */
void evaluator_run(struct evaluator *evaluator, const void *const *input_planes, size_t count,
                   const uint8_t *is_skipped, const gint *stop);

/* One output of the second program, which must exist, at these lanes of the planes. They become
 * lanes 0 to count - 1. A long program runs once for all outputs and calls, until the first tier
 * runs again. A call that other threads may make needless is_optional, and changes no other. */
const struct strip *evaluator_run_second(struct evaluator *evaluator,
                                         const void *const *input_planes, const uint16_t *lanes,
                                         size_t count, uint32_t output, bool is_optional);

/* Like evaluator_run, for a table that shows the digits of this type: it takes each point through
 * the best tier that it needs, short of wide balls. */
void evaluator_run_closely(struct evaluator *evaluator, const void *const *input_planes,
                           size_t count, const uint8_t *is_skipped, const gint *stop,
                           enum type type);

/* By lane, after evaluator_run_closely. */
const struct strip *evaluator_close_output(const struct evaluator *evaluator, uint32_t output);

/* Like evaluator_run_second in wide balls, which have any range and keep the digits that cancel. It
 * costs about as much for each op as the other programs do for ten. */
void evaluator_run_wide(struct evaluator *evaluator, const void *const *input_planes,
                        const uint16_t *lanes, size_t count, uint32_t output, const gint *stop,
                        struct scaled_ball *results);

/* Moves MPFR to one lane of the planes. */
struct exact *evaluator_start_exact(struct evaluator *evaluator, const void *const *input_planes,
                                    size_t lane);

/* Lets a table use what MPFR has found of an output, at the point that it is on. */
void evaluator_keep_exact(struct evaluator *evaluator, const void *const *input_planes, size_t lane,
                          uint32_t output);

/* Encloses the outputs of all count points at once, in lane 0 of the first tier. That is tight only
 * where they hardly differ: most of a sweep is NaN, saturated or next to 1. */
void evaluator_run_span(struct evaluator *evaluator, const void *const *input_planes, size_t count);
