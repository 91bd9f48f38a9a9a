/* Inside a run: the state of each case, and which thread does what next. Thread-safe. */
#pragma once

#include "core/run/device_job.h"

/* The points of a case that are still to be handed out, in blocks.
 *
 * Blocks come from all over the domain in turn. That finds the large errors early, so that few
 * points need ranking, and makes the time so far a fair guide to the time left. They come from a
 * bounded number of stripes, so that what is done stays a short list of spans. A backlog is
 * the queue of those stripes, each a struct span.
 *
 * points is a set of spans whose inner ends are multiples of CHUNK_POINTS; block_points is a power
 * of two, and no less than that. */
void backlog_fill(GQueue *backlog, const GArray *points, uint64_t block_points);

/* The next block, which crosses no multiple of block_points. */
struct span backlog_peek(const GQueue *backlog, uint64_t block_points);
void backlog_take(GQueue *backlog, struct span peeked);

/* The index at which to take the nth of count things, so that early ones lie far apart. */
size_t scattered_index(size_t nth, size_t count);

/* One case on its way from its programs to its tally. */
struct job {
    size_t index;
    const struct case_spec *spec;
    struct case_programs programs;
    struct span *failed_at;       /* for each program; empty unless it failed on a block */
    struct device_job *on_device; /* NULL if the host judges */
    struct case_tally *tally;     /* from when it begins */

    /* A target that had broken in the stored tally. While it is retried, the job's blocks are run
     * only to see whether it breaks again, and are not judged. NULL otherwise. */
    const struct tally_target *retried;

    /* Under the schedule's lock. */
    size_t compiles_left;
    GQueue backlog;
    uint64_t block_points; /* where the inputs and outputs pass through a slot */
    uint64_t points_done;
    size_t holders; /* its blocks in flight, and the threads that are set up for it */

    /* Under its own lock, as are its programs' statuses and the tally's sums, spans and targets. */
    GMutex lock;
    GCond changed;
    size_t judging; /* threads that are adding a block to the tally */
    bool is_paused, is_cut_short;
    gint64 checkpoint_due_microseconds;
};

/* Whether its next blocks go to a device's judge. */
static inline bool job_is_on_device(const struct job *job)
{
    return job->on_device && !job->retried;
}

/* Marks as failed the shown targets that need this program, which failed on these points. */
void job_fail_program(struct job *job, const struct run_plan *plan, size_t program,
                      struct span span, const char *reason);

/* Stores for each program whether a target that has not failed needs it. Returns whether any is. */
bool job_needed_programs(struct job *job, bool *is_needed);

struct schedule {
    const struct run_plan *plan;
    struct job *jobs;

    GMutex lock;
    GCond changed; /* there is work to claim, or there will be no more */
    GCond ended;
    GQueue ready;  /* jobs whose kernels are compiled */
    GQueue active; /* jobs that have begun and have blocks to give */
    size_t unfinished;
    uint64_t point_count, points_done, points_judged, slow_points;
    enum status status; /* unless OK, no more work is handed out */
    struct error error;
    gint *stop; /* set along with them; the judges watch it */
};

struct block {
    struct job *job;
    struct span span;
};

void schedule_init(struct schedule *schedule, const struct run_plan *plan);

/* Once all threads have gone. Offers unfinished tallies as checkpoints. */
enum status schedule_close(struct schedule *schedule, struct error *err);

/* One of the job's compiles_left is done. */
void schedule_compiled(struct schedule *schedule, struct job *job);

/* False if there is no block, now or, if it may wait, ever. The block holds its job. */
bool schedule_claim(struct schedule *schedule, bool may_wait, struct block *block);

void schedule_hold(struct schedule *schedule, struct job *job);

/* Finishes the job if that was the last hold on it. */
void schedule_release(struct schedule *schedule, struct job *job);

/* Hands out no more of a job that the caller holds. */
void schedule_withdraw(struct schedule *schedule, struct job *job);

/* What one thread has yet to add to a tally's sums. */
struct block_sums {
    struct row_tally *rows;
    struct pair_tally *pairs;
    uint64_t slow_points;
};

/* Points may touch the tally only between these two, since a checkpoint must hold whole chunks.
 * job_leave takes their spans and sums, zeroes the sums, and makes a checkpoint if one is due. */
void job_enter(struct job *job);
void job_leave(struct job *job, struct schedule *schedule, const struct span *spans,
               size_t span_total, struct block_sums *sums);

/* Notes that a block that the device judged did not pass its audit, for this reason or because
 * the run has stopped. Part of it is in the tally, so no more checkpoints are made of that. */
void job_reject_block(struct job *job, struct schedule *schedule, const char *reason);

/* Ends the run, unless status is STATUS_OK. The first failure stands. */
void schedule_check(struct schedule *schedule, enum status status, const struct error *err);
bool schedule_has_failed(struct schedule *schedule);

/* Waits for the run's end, but no longer than this. Returns whether it is still going. */
bool schedule_watch(struct schedule *schedule, double seconds, struct run_progress *progress);
