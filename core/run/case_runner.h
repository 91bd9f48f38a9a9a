/* The programs that a case needs, and one thread's means to run them all on the same points and to
 * give their results to a judge. The run and the search share these. */
#pragma once

#include "core/judge/host/judge.h"
#include "core/run/run.h"

struct case_programs {
    const struct case_spec *spec;
    /* Program t is the expression on the case's target t. Those for the baselines follow. */
    struct target_program *all;
    size_t count, shown_count;
    size_t *baselines; /* each shown target's baseline in all; NULL if that is an exact value */
};

/* Borrows targets and what run_case points to, and compiles nothing. Only the thread that loaded
 * the scenario may call it. */
struct case_programs case_programs_create(const struct run_case *run_case,
                                          const struct run_target *targets, size_t shown_count);
void case_programs_clear(struct case_programs *programs);

/* Given is_needed for the shown targets' programs, sets it for their baselines too. */
void case_programs_add_baselines(const struct case_programs *programs, bool *is_needed);

/* Whether a computed baseline may have no right answer somewhere, which only the host can find. */
bool case_programs_need_undefined(const struct case_programs *programs);

/* Whether it runs two programs on one target, and so needs both of a thread's slots. */
static inline bool case_needs_both_slots(const struct case_spec *spec)
{
    return spec->baseline == BASELINE_SAME_TARGET;
}

struct case_runner {
    const struct case_programs *programs;

    /* For each program. The caller starts and awaits the runners of those that are running. */
    size_t count;
    bool *is_running;
    struct runner **runners;
    const void *(*outputs)[TAPE_MAX_OUTPUTS]; /* set by case_runner_read */
    bool *is_given; /* the caller has set its outputs, and its runner is not read */

    /* Private. */
    struct undefined_finder *undefined;
    const uint32_t **unfinished;
    uint32_t *unfinished_room;
};

/* Borrows programs, but not for case_runner_destroy. Uses slot, which is one of a thread's two, and
 * the other one if the case needs both. */
struct case_runner *case_runner_create(const struct case_programs *programs, unsigned slot);
void case_runner_destroy(struct case_runner *runner);

/* Whether a shown target is running, and its baseline too. */
bool case_runner_has_target(const struct case_runner *runner, size_t target);

/* Given the count and the inputs of a chunk that starts at this lane of the launch, fills in the
 * rest. chunk has room for each row's result and baseline. */
void case_runner_read(struct case_runner *runner, size_t lane, struct chunk_inputs *chunk);
