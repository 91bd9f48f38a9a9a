/* How a device judges a case: which rows share one computation of the reference, where all lies in
 * a block's buffer, and what that costs. Immutable, so threads may share it. */
#pragma once

#include "backends/backend.h"
#include "core/eval/interpreter/interpreter.h"
#include "core/judge/case_tally.h"
#include "core/judge/device/report.h"

/* Where the judge finds one target's results and their baseline. */
struct target_planes {
    struct row_planes first; /* those of its first output */
    /* NULL, or the tape that ieee runs as its baseline, which the judge then works out itself. */
    const struct tape *ideal;
};

struct team {
    const struct reference *baseline, *only; /* either may be NULL */
    uint32_t rows[MOST_TEAM_ROWS], row_count;
};

static inline bool teams_have_one_reference(const struct team *a, const struct team *b)
{
    return a->baseline == b->baseline && a->only == b->only;
}

/* Estimates, in operations on f64. */
struct judging_work {
    double on_host, on_device; /* for each point */
    uint32_t steps;            /* of the references' code */
};

struct device_plan {
    const struct case_spec *spec;
    uint32_t target_count, row_count;
    struct target_planes *targets;
    uint32_t plane_words; /* of one point, in all the planes */
    GArray *teams;
    uint32_t team_rows; /* of the largest */
    bool has_only, has_spec, has_bins, has_marks;
    /* For each row, the first that is held to the same promises; NOWHERE unless it has "spec". */
    uint32_t *allowance_rows;
    struct judging_work allowance_work;
    bool rare_ops[OP_COUNT]; /* those whose rare rules the references get; at first, all */
    bool has_extremes;       /* the sample has results at the ends of f64's range */
    GHashTable *ideals;      /* the references of the ideal tapes, by tape */
};

/* Whether the judge can work out what ieee gives in this style. */
bool device_plan_takes_style(struct interpreter_style style);

/* NULL if a device cannot judge the case, or would take too long to compile its judge. Borrows the
 * tally's spec and references, and copies targets. style is that of their ideal tapes. */
struct device_plan *device_plan_create(const struct case_tally *tally,
                                       const struct target_planes *targets, uint32_t plane_words,
                                       struct interpreter_style style);
void device_plan_destroy(struct device_plan *plan);

static inline const struct team *device_plan_team(const struct device_plan *plan, guint index)
{
    return &g_array_index(plan->teams, struct team, index);
}

/* Tries the references on a fixed sample of the domain, before the plan is shared. The rare rules
 * take longer to compile than all else, so it leaves out those that the sample does not need.
 * Returns the share of the chunks that the judge is likely to leave open. */
double device_plan_sample(struct device_plan *plan, const struct judge_config *config);

struct row_planes device_plan_row_planes(const struct device_plan *plan, uint32_t row);

struct judging_work device_plan_work(const struct device_plan *plan);

/* How many values an input's table holds for a block of this many points; 0 if it has a formula. */
uint64_t device_plan_table_length(const struct device_plan *plan, uint32_t input, uint32_t count);

/* All but running_targets. No block needs more room than one as long that starts at point 0. end is
 * UINT32_MAX if offsets cannot hold it. */
struct judge_launch device_plan_lay_out(const struct device_plan *plan, const struct plot *plot,
                                        struct launch launch);

/* These set the entry points that an order runs, given its launch. */
void device_plan_order_preparing(struct judge_order *order);
void device_plan_order_judging(const struct device_plan *plan, struct judge_order *order);
