/* Runs a ball program over a strip of points. One enclosure serves one thread. */
#pragma once

#include "core/eval/ball/wide_lanes.h"

struct enclosure;

/* Borrows program. */
struct enclosure *enclosure_create(const struct ball_program *program, enum isa isa);
void enclosure_destroy(struct enclosure *enclosure);

/* count is at most STRIP_POINTS. */
void enclosure_run(struct enclosure *enclosure, const void *const *input_planes, size_t count);

/* The same, but a program with regions leaves the lanes that have a flag unfinished. is_skipped may
 * be NULL. */
void enclosure_run_except(struct enclosure *enclosure, const void *const *input_planes,
                          size_t count, const uint8_t *is_skipped);

/* Like enclosure_run, with the radii that the rules alone give. That costs about a third. */
void enclosure_run_without_covariance(struct enclosure *enclosure, const void *const *input_planes,
                                      size_t count);

/* Like enclosure_run, but only this output is then valid. */
void enclosure_run_output(struct enclosure *enclosure, const void *const *input_planes,
                          size_t count, uint32_t output);

/* Encloses one output in wide balls, and stores a result for each point. An enclosure
 * that has done so serves for nothing else. Once stop, which may be NULL, is set, the points left
 * are unknown. */
void enclosure_run_wide(struct enclosure *enclosure, const void *const *input_planes, size_t count,
                        uint32_t output, const gint *stop, struct scaled_ball *results);

/* Encloses in lane 0 the results of all the points whose inputs lie within these balls. */
void enclosure_run_span(struct enclosure *enclosure, const struct ball *inputs,
                        const enum type *input_types);

/* Valid until the next run. */
const struct strip *enclosure_output(const struct enclosure *enclosure, uint32_t output);

/* Of any run so far: see rules/enclose.h. */
bool enclosure_may_have_taken_rare_rule(const struct enclosure *enclosure, enum op op);

/* These two are for a program with regions. Each output of a lane is ABSENT_UNFINISHED or
 * ABSENT_UNKNOWN if its ending is so. */
enum ending enclosure_ending(const struct enclosure *enclosure, size_t lane);
void enclosure_set_unfinished(struct enclosure *enclosure, size_t lane);
