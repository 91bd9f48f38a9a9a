/* What a target's API allows an expression to give: each op's promise, carried through the whole
 * expression as intervals. A conforming device is never out of spec. */
#pragma once

#include "core/eval/spec/ruling.h"
#include "core/ir/tape.h"

/* Which API, with which options, makes the promises. */
struct api_profile {
    const char *name;      /* a canonical target, such as "vulkan:1/strict"; "webgpu"; "webgl" */
    const char *raw_flags; /* from --flags, or "" */
    const char *ungranted; /* what its options ask for and its device cannot promise, or "" */
};

/* The profile of a device that ran with these flags and this compiler, as in targets.csv. An older
 * language or compiler promises less than its API does today, which adds to what is ungranted. */
struct api_profile api_profile_as_built(struct api_profile profile, const char *flags,
                                        const char *compiler);

/* Whether name, as in the tolerance "spec:NAME", is an API with known promises. */
enum status api_profile_check_name(const char *name, struct error *err);

enum {
    ALLOWANCE_MAX_POINTS = 256
};

/* One allowance serves one thread. */
struct allowance;

/* tape is as traced. Keeps no pointer to either. */
struct allowance *allowance_create(const struct tape *tape, const struct api_profile *profile);
void allowance_destroy(struct allowance *allowance);

/* Computes the allowed ranges at up to ALLOWANCE_MAX_POINTS points. */
void allowance_run(struct allowance *allowance, const void *const *input_planes, size_t count);

/* The same, but the lanes that have a flag may be left undefined. is_skipped may be NULL. */
void allowance_run_except(struct allowance *allowance, const void *const *input_planes,
                          size_t count, const uint8_t *is_skipped);

/* Stores an enum spec_verdict on each of one output's results. Where that is
 * SPEC_VERDICT_UNDEFINED, it stores in ops the enum op for which nothing is promised. */
void allowance_rule(const struct allowance *allowance, uint32_t output, const void *result_plane,
                    size_t count, uint8_t *verdicts, uint8_t *ops);

/* At one point of the last run, the least and greatest number that an output may be. NaN for both
 * if it is undefined, or may only be a NaN. */
void allowance_bounds(const struct allowance *allowance, uint32_t output, size_t lane, double *low,
                      double *high);

/* The API's promise for one op, with its source, in a sentence; the caller frees it. */
char *promise_text(const struct api_profile *profile, enum op op, enum type type, bool is_relaxed);
