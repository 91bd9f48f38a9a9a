/* Runs cases on targets and judges them, on every thread that it is given. */
#pragma once

#include "core/judge/case_tally.h"
#include "core/target/judge_device.h"

struct run_case {
    const struct case_spec *spec;
    size_t baseline_target; /* for BASELINE_TARGET: an index into targets */
    const GArray *points;   /* to do, as in spans.h; inner ends are multiples of CHUNK_POINTS */

    /* NULL unless spec is a recorded case at other points; see struct target_program. */
    const struct case_spec *recorded_spec;
    const uint64_t *recorded_points;

    /* The shown targets that run it, as in struct tally_plan; NULL if all do. */
    const size_t *places;
    size_t place_count;
};

struct run_progress {
    double share_done; /* of all the cases' points, with what their tallies already covered */
    double slow_share; /* of the points so far, those that went to MPFR */
};

struct progress_hook {
    /* Called about ten times a second, on the thread that called run_cases. May be NULL. */
    void (*show)(void *context, struct run_progress progress, double seconds);
    void *context;
};

enum judge_place {
    JUDGE_AUTO,
    JUDGE_HOST,
    JUDGE_DEVICE, /* wherever a device can, even if that is slower */
};

/* Indexed by enum judge_place; NULL ends it. */
extern const char *const judge_place_names[];

/* A shown target's results for some points, a plane for each output of its program. */
struct run_block {
    size_t case_index, target;
    bool is_against;  /* they are of a same_target baseline, and not of the expression */
    struct span span; /* starts at a multiple of CHUNK_POINTS */
    const void *const *planes;
};

struct run_plan {
    /* The first shown_count get rows. The others run only for the cases whose baseline they are. */
    const struct run_target *targets;
    size_t target_count, shown_count;
    const struct run_case *cases;
    size_t case_count;

    unsigned threads;
    enum judge_place judge_place;
    struct judge_devices *judges; /* for these targets; if NULL, the host judges */
    struct progress_hook progress;

    /* These are called from any thread, for different cases at once. A failure
     * ends the run. */

    /* Gives a new tally of the case's targets, or a stored one, whose points are then left out.
     * Targets that had broken in it are first tried again where they broke. If one now works, the
     * tally lacks its results, so it is destroyed and this is asked for an earlier one. */
    struct case_tally *(*begin_case)(void *context, size_t index);
    /* Gets each tally back, to own, once it covers the points or all its targets are out. */
    enum status (*finish_case)(void *context, size_t index, struct case_tally *tally,
                               struct error *err);
    /* Optional. Gets each unfinished tally, with no thread in it, about every
     * checkpoint_seconds and when the run stops early, which then destroys it. */
    enum status (*checkpoint)(void *context, size_t index, const struct case_tally *tally,
                              struct error *err);
    double checkpoint_seconds;
    /* Optional. Gets every result once, in any order; all cases are then judged on the host. */
    enum status (*take_block)(void *context, const struct run_block *block, struct error *err);
    void *context;
};

/* A device's failure is an error row, not a failed run. A failed run abandons its targets. If a
 * signal asks for a stop, the run fails after at most one more point of MPFR, and what finish_case
 * is then concluding is invalid. */
enum status run_cases(const struct run_plan *plan, struct error *err);
