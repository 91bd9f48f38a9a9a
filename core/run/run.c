/* The threads of a run. A pool compiles every job's kernels, in batches and ahead of need; the
 * others claim blocks from the schedule and judge them until there are no more. */
#include "core/base/os/signals.h"
#include "core/run/device_block.h"

#define PROGRESS_SECONDS 0.1
#define TIME_SLICE_SECONDS 0.2

const char *const judge_place_names[] = {
    [JUDGE_AUTO] = "auto", [JUDGE_HOST] = "host", [JUDGE_DEVICE] = "device", NULL};

enum {
    BATCH_KERNELS = 64,
    BATCH_NODES = 4096,         /* so that a batch takes no longer than a large kernel does alone */
    MOST_CHUNK_STEPS = 1 << 20, /* points times ops, so that MPFR is done with a chunk in seconds */
};

/* Programs for one target; or, if there are none, the judge of jobs[0]. */
struct batch {
    /* For a judge, a shallow copy of the job's programs, which other threads are compiling. */
    struct target_program *uncompiled;
    size_t count, nodes;
    struct job *jobs[BATCH_KERNELS];
    struct target_program *programs[BATCH_KERNELS];
};

static void compile_judge(struct schedule *schedule, struct job *job,
                          struct target_program *uncompiled)
{
    const struct run_plan *plan = schedule->plan;
    struct case_programs programs = job->programs;
    programs.all = uncompiled;
    job->tally = plan->begin_case(plan->context, job->index);
    job->on_device =
        device_job_create(&programs, plan, job->tally, spans_count(plan->cases[job->index].points));
    schedule_compiled(schedule, job);
}

static void compile_batch(void *batch_pointer, void *schedule)
{
    g_autofree struct batch *batch = batch_pointer;
    g_autofree struct target_program *uncompiled = batch->uncompiled;
    if (schedule_has_failed(schedule))
        return;
    if (uncompiled)
        compile_judge(schedule, batch->jobs[0], uncompiled);
    target_compile(batch->programs, batch->count);
    for (size_t i = 0; i < batch->count; i++)
        schedule_compiled(schedule, batch->jobs[i]);
}

/* In the order of their first jobs, so that the targets advance side by side. */
static GPtrArray *form_batches(const struct schedule *schedule)
{
    const struct run_plan *plan = schedule->plan;
    size_t most = CLAMP((plan->case_count + plan->threads - 1) / plan->threads, 1, BATCH_KERNELS);
    GPtrArray *batches = g_ptr_array_new();
    g_autofree struct batch **open = g_new0(struct batch *, plan->target_count);
    for (struct job *job = schedule->jobs; job < schedule->jobs + plan->case_count; job++) {
        for (size_t i = 0; i < job->programs.count; i++) {
            struct target_program *program = &job->programs.all[i];
            /* Other targets have no compiler to wait for. */
            if (!target_is_asynchronous(program->target)) {
                target_compile(&program, 1);
                continue;
            }
            size_t target = (size_t)(program->target - plan->targets);
            struct batch *batch = open[target];
            size_t nodes = program->case_tape->node_count;
            if (!batch || batch->count == most || batch->nodes + nodes > BATCH_NODES) {
                batch = open[target] = g_new0(struct batch, 1);
                g_ptr_array_add(batches, batch);
            }
            batch->jobs[batch->count] = job;
            batch->programs[batch->count++] = program;
            batch->nodes += nodes;
            job->compiles_left++;
        }
        if (programs_may_suit_device(&job->programs, plan)) {
            struct batch judge = {
                g_memdup2(job->programs.all, job->programs.count * sizeof *job->programs.all),
                .jobs = {job}};
            g_ptr_array_add(batches, g_memdup2(&judge, sizeof judge));
            job->compiles_left++;
        }
    }
    return batches;
}

/* Returns at once. Each job becomes ready as its last kernel is done. */
static GThreadPool *start_compiling(struct schedule *schedule)
{
    const struct run_plan *plan = schedule->plan;
    g_autoptr(GPtrArray) batches = form_batches(schedule);
    for (struct job *job = schedule->jobs; job < schedule->jobs + plan->case_count; job++) {
        /* A job that compiles nothing becomes ready in the same way. */
        job->compiles_left++;
        schedule_compiled(schedule, job);
    }
    GThreadPool *pool = g_thread_pool_new(
        compile_batch, schedule, (int)MAX(plan->threads, plan->target_count + 1), FALSE, NULL);
    for (guint i = 0; i < batches->len; i++)
        g_thread_pool_push(pool, batches->pdata[i], NULL);
    return pool;
}

struct run_thread {
    struct schedule *schedule;
    unsigned number;
    GThread *handle;
    struct thread_judge *judge; /* holds its job */
    struct pending_block pending[SLOTS_PER_THREAD];
};

/* job may be NULL. */
static void switch_job(struct run_thread *thread, struct job *job)
{
    struct job *previous = thread->judge ? thread->judge->job : NULL;
    if (job == previous)
        return;
    g_clear_pointer(&thread->judge, thread_judge_destroy);
    if (previous)
        schedule_release(thread->schedule, previous);
    if (job) {
        schedule_hold(thread->schedule, job);
        thread->judge = thread_judge_create(job);
    }
}

static gint64 time_slice_deadline(const struct run_plan *plan)
{
    double seconds =
        plan->checkpoint ? MIN(TIME_SLICE_SECONDS, plan->checkpoint_seconds) : TIME_SLICE_SECONDS;
    return g_get_monotonic_time() + (gint64)(seconds * G_USEC_PER_SEC);
}

/* A long tape, or one with a loop, is judged, counted and saved strip by strip. That depends on no
 * timer, since it sets the order of the sums. Recordings are written and read in whole chunks. */
static uint64_t chunk_points(const struct job *job, const struct run_plan *plan)
{
    const struct case_spec *spec = job->spec;
    size_t nodes = 0;
    bool has_loop = false;
    for (enum case_tape role = 0; role < CASE_TAPE_COUNT; role++) {
        const struct tape *tape = case_tape(spec, role);
        nodes += tape ? tape->node_count : 0;
        has_loop |= tape && tape_has_op(tape, OP_LOOP);
    }
    bool is_short = nodes * CHUNK_POINTS <= MOST_CHUNK_STEPS && !has_loop;
    bool has_recording = plan->take_block != NULL;
    for (size_t target = 0; target < plan->target_count; target++)
        has_recording |= target_is_replay(&plan->targets[target]);
    return is_short || has_recording ? CHUNK_POINTS : STRIP_POINTS;
}

/* Where the reference is slow, a block takes several time slices, so that checkpoints, the progress
 * and a stop need not wait for its end. False if the job need not go on. */
static bool judge_on_host(struct run_thread *thread, struct pending_block *pending)
{
    if (!pending_block_await(pending))
        return false;
    struct span whole = pending->block.span;
    uint64_t points = chunk_points(pending->block.job, pending->schedule->plan);
    size_t count = (span_count(whole) + points - 1) / points;
    g_autofree struct span *chunks = g_new(struct span, count);
    for (size_t nth = 0; nth < count; nth++) {
        uint64_t first = whole.first + scattered_index(nth, count) * points;
        chunks[nth] = (struct span){first, MIN(whole.end, first + points)};
    }
    for (size_t next = 0; next < count && !schedule_has_failed(thread->schedule);) {
        job_enter(pending->block.job);
        size_t first = next;
        gint64 deadline = time_slice_deadline(thread->schedule->plan);
        while (thread_judge_chunk(thread->judge, pending, chunks[next]) && ++next < count &&
               g_get_monotonic_time() < deadline)
            continue;
        bool is_whole = next - first == count;
        job_leave(pending->block.job, thread->schedule, is_whole ? &whole : chunks + first,
                  is_whole ? 1 : next - first, &thread->judge->sums);
    }
    return true;
}

static void start(struct pending_block *pending, struct block block)
{
    pending_block_take(pending, block);
    if (pending->has_target && job_is_on_device(block.job))
        device_block_start(pending);
    else
        pending_block_launch(pending);
}

static void complete(struct run_thread *thread, struct pending_block *pending)
{
    struct job *job = pending->block.job;
    switch_job(thread, job->retried ? NULL : job);
    bool goes_on = job->retried ? pending_block_await(pending)
                   : job_is_on_device(job)
                       ? pending->has_target && device_block_complete(thread->judge, pending)
                       : judge_on_host(thread, pending);
    if (!goes_on)
        schedule_withdraw(thread->schedule, job);
    schedule_release(thread->schedule, job);
}

/* Keeps the devices busy with a second block while it judges one, for as long as there is one to
 * claim. */
static void work_from(struct run_thread *thread, struct block block)
{
    struct pending_block *current = &thread->pending[0];
    struct pending_block *next = &thread->pending[1];
    start(current, block);
    for (bool has_next = true; has_next;) {
        bool looks_ahead =
            current->is_asynchronous && !case_needs_both_slots(current->block.job->spec);
        has_next = looks_ahead && schedule_claim(thread->schedule, false, &block);
        bool is_started = has_next && !case_needs_both_slots(block.job->spec);
        if (is_started)
            start(next, block);
        complete(thread, current);
        has_next = has_next || schedule_claim(thread->schedule, false, &block);
        if (has_next && !is_started)
            start(next, block);
        struct pending_block *done = current;
        current = next;
        next = done;
    }
    switch_job(thread, NULL);
}

static void *work(void *pointer)
{
    struct run_thread *thread = pointer;
    for (unsigned i = 0; i < SLOTS_PER_THREAD; i++)
        thread->pending[i] =
            pending_block_create(thread->schedule, thread->number * SLOTS_PER_THREAD + i);
    for (struct block block; schedule_claim(thread->schedule, true, &block);)
        work_from(thread, block);
    for (unsigned i = 0; i < SLOTS_PER_THREAD; i++)
        pending_block_clear(&thread->pending[i]);
    return NULL;
}

static unsigned useful_threads(const struct run_plan *plan)
{
    uint64_t chunks = 0;
    for (size_t index = 0; index < plan->case_count && chunks < plan->threads; index++)
        chunks += spans_count(plan->cases[index].points) / CHUNK_POINTS + 1;
    return (unsigned)MIN(chunks, plan->threads);
}

enum status run_cases(const struct run_plan *plan, struct error *err)
{
    gint64 began_microseconds = g_get_monotonic_time();
    struct schedule schedule;
    schedule_init(&schedule, plan);
    GThreadPool *compilers = start_compiling(&schedule);
    unsigned count = useful_threads(plan);
    g_autofree struct run_thread *threads = g_new(struct run_thread, count);
    for (unsigned i = 0; i < count; i++) {
        threads[i] = (struct run_thread){.schedule = &schedule, .number = i};
        threads[i].handle = g_thread_new("judge", work, &threads[i]);
    }

    for (struct run_progress progress; schedule_watch(&schedule, PROGRESS_SECONDS, &progress);) {
        double seconds = (double)(g_get_monotonic_time() - began_microseconds) / G_USEC_PER_SEC;
        if (plan->progress.show)
            plan->progress.show(plan->progress.context, progress, seconds);
        if (stop_is_requested())
            schedule_check(&schedule, error_set(err, STATUS_FAILED, "the run was stopped"), err);
    }

    for (size_t i = 0; i < plan->target_count && schedule_has_failed(&schedule); i++)
        target_abandon(&plan->targets[i]);
    if (plan->judges && schedule_has_failed(&schedule))
        judge_devices_abandon(plan->judges);
    for (unsigned i = 0; i < count; i++)
        g_thread_join(threads[i].handle);
    g_thread_pool_free(compilers, FALSE, TRUE);
    return schedule_close(&schedule, err);
}
