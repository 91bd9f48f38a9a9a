/* A case's tally: all that has been gathered from the chunks judged so far. It comes out the same
 * however the chunks were shared among threads, shards or attempts. */
#pragma once

#include "core/case/domain.h"
#include "core/judge/config.h"
#include "core/judge/result.h"

struct tally_target {
    enum status status;   /* OK, UNSUPPORTED or FAILED; unless OK, its rows' tallies mean nothing */
    char *reason;         /* unless OK */
    struct span broke_at; /* if FAILED, points on which to try it again; empty after a merge */
    char *source, *against_source; /* what it compiled; may be NULL */
    bool is_baseline;              /* the case is judged against this very target */
    enum code_kind code;
    char *note; /* for its rows, such as why it ran translated; may be NULL */
};

struct tally_plan {
    const struct case_spec *spec; /* borrowed while the tally lives */
    size_t target_count;
    /* NULL, or for each target the case as its own macros make it, borrowed like spec. */
    const struct case_spec *const *target_specs;
    const size_t *places; /* where each target is among the run's, since some join few cases */
    const struct tolerance *tolerances; /* [target * output_count + output] */
    const struct api_profile *profiles; /* for each target; borrowed while the tally lives */
    uint64_t table_points;              /* a case with no more points than this lists them all */
    bool shows_no_table;                /* only each row's very worst point is reported */
    bool wants_pictures;
    bool runs_native; /* some target may run its C, CUDA or OpenCL C as written */
};

struct case_tally {
    const struct case_spec *spec;
    size_t target_count;
    struct tally_target *targets;
    GArray *covered;             /* see spans.h */
    struct judge_config *config; /* holds each row's tolerance and ranking */
    struct row_tally *rows;      /* [output * target_count + target] */
    struct pair_tally *pairs;    /* in the order of pair_index */
    struct plot *plot;           /* NULL if no pictures are wanted */
    /* If the table lists all points: the point bits (see config.h) of each point and output, with a
     * plane for each word. They are zero for the points that are not covered. */
    uint64_t *listed;
    bool shows_no_table;
    bool judged_on_device;
    char *device_judge_note; /* why the host took over from the device; may be NULL */
    uint64_t slow_points;    /* how many went to MPFR */
};

/* Refuses a plan whose table of points is too large. */
enum status tally_plan_check(const struct tally_plan *plan, struct error *err);

struct case_tally *case_tally_create(const struct tally_plan *plan);
void case_tally_destroy(struct case_tally *tally);

/* Empties the tally, but keeps the targets' statuses and sources. */
void case_tally_forget_points(struct case_tally *tally);

static inline void case_tally_get_listed(const struct case_tally *tally, uint64_t point,
                                         uint32_t output, uint64_t *bits)
{
    size_t outputs = tally->spec->expression->output_count;
    const uint64_t *word = tally->listed + point * outputs + output;
    for (size_t k = 0; k < point_bits_length(tally->target_count); k++)
        bits[k] = word[k * outputs * tally->spec->domain.point_count];
}

/* Most cases have neither computed baselines nor flags, and pages that are never written take no
 * memory. */
static inline void case_tally_set_listed(const struct case_tally *tally, uint64_t point,
                                         uint32_t output, const uint64_t *bits)
{
    size_t outputs = tally->spec->expression->output_count;
    uint64_t *word = tally->listed + point * outputs + output;
    for (size_t k = 0; k < point_bits_length(tally->target_count); k++)
        if (bits[k] != 0)
            word[k * outputs * tally->spec->domain.point_count] = bits[k];
}

struct chunk_inputs;

/* Keeps a judged chunk's results, if the table lists all points. Threads may do this at once. */
void case_tally_list_points(const struct case_tally *tally, const struct chunk_inputs *points);

/* Works out the figures and statuses. The tally must cover every point, unless no target ran. It
 * may then be destroyed before the result, but not changed. */
struct case_result *case_tally_conclude(const struct case_tally *tally);

/* The last step of that, once the result has its rows: sets its points. */
void point_table_fill(const struct case_tally *tally, struct case_result *result);

/* Returns whether to go on. The lines last only for the call. */
typedef bool point_lines_fn(const struct point_result *lines, size_t count, void *context);

/* Visits the whole table of points in order, a part at a time. A part has all of a point's lines.
 */
void point_table_visit(const struct case_result *result, point_lines_fn *visit, void *context);
