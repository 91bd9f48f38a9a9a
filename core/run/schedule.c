/* First the backlog of one job, then the job itself, and then the schedule of all the jobs. No
 * thread holds a job's lock and the schedule's at once. */
#include "core/run/schedule.h"

enum {
    STRIPES = 256,              /* of a backlog */
    BLOCKS_PER_THREAD = 4,      /* at least, so that the threads end together */
    MOST_BLOCK_STEPS = 1 << 25, /* points times ops, so that no launch outlasts a timeout */
};

size_t scattered_index(size_t nth, size_t count)
{
    /* A prime above any count, so that no index comes twice. It starts from the end, since errors
     * more often grow along a domain than shrink. */
    const uint64_t step = 2654435761;
    return count - 1 - nth * step % count;
}

static uint64_t next_multiple(uint64_t point, uint64_t step)
{
    return (point / step + 1) * step;
}

void backlog_fill(GQueue *backlog, const GArray *points, uint64_t block_points)
{
    uint64_t stripe_points = next_multiple(spans_count(points) / STRIPES, block_points);
    g_autoptr(GPtrArray) stripes = g_ptr_array_new();
    for (guint i = 0; i < points->len; i++) {
        for (struct span rest = g_array_index(points, struct span, i); span_count(rest) > 0;) {
            struct span stripe = {rest.first,
                                  MIN(rest.end, next_multiple(rest.first, stripe_points))};
            g_ptr_array_add(stripes, g_memdup2(&stripe, sizeof stripe));
            rest.first = stripe.end;
        }
    }
    for (guint nth = 0; nth < stripes->len; nth++)
        g_queue_push_tail(backlog, stripes->pdata[scattered_index(nth, stripes->len)]);
}

struct span backlog_peek(const GQueue *backlog, uint64_t block_points)
{
    const struct span *stripe = backlog->head->data;
    return (struct span){stripe->first,
                         MIN(stripe->end, next_multiple(stripe->first, block_points))};
}

void backlog_take(GQueue *backlog, struct span peeked)
{
    struct span *stripe = g_queue_pop_head(backlog);
    stripe->first = peeked.end;
    if (span_count(*stripe) > 0)
        g_queue_push_tail(backlog, stripe);
    else
        g_free(stripe);
}

static void job_init(struct job *job, const struct run_plan *plan, size_t index)
{
    *job = (struct job){
        .index = index,
        .spec = plan->cases[index].spec,
        .programs = case_programs_create(&plan->cases[index], plan->targets, plan->shown_count),
    };
    job->failed_at = g_new0(struct span, job->programs.count);
    g_mutex_init(&job->lock);
    g_cond_init(&job->changed);
}

/* Releases its kernels, and all else but the tally. Doing so twice is harmless. */
static void job_clear(struct job *job)
{
    if (!job->failed_at)
        return;
    g_clear_pointer(&job->failed_at, g_free);
    case_programs_clear(&job->programs);
    g_clear_pointer(&job->on_device, device_job_destroy);
    g_queue_clear_full(&job->backlog, g_free);
    g_cond_clear(&job->changed);
    g_mutex_clear(&job->lock);
}

static struct span first_chunk(const struct job *job, const struct run_plan *plan)
{
    struct span span = g_array_index(plan->cases[job->index].points, struct span, 0);
    return (struct span){span.first, MIN(span.end, span.first + CHUNK_POINTS)};
}

/* A target keeps its first reason, and its own failure counts before its baseline's. */
static void fail_targets(struct job *job, const struct run_plan *plan)
{
    const struct case_programs *programs = &job->programs;
    for (size_t t = 0; t < programs->shown_count; t++) {
        struct tally_target *target = &job->tally->targets[t];
        size_t i = programs->all[t].status == STATUS_OK && programs->baselines
                       ? programs->baselines[t]
                       : t;
        const struct target_program *program = &programs->all[i];
        if (target->status != STATUS_OK || program->status == STATUS_OK)
            continue;
        bool is_own = program->target == programs->all[t].target;
        target->status =
            is_own && program->status == STATUS_UNSUPPORTED ? STATUS_UNSUPPORTED : STATUS_FAILED;
        target->reason = is_own ? g_strdup(program->reason)
                                : g_strdup_printf("its baseline %s gave no results: %s",
                                                  program->target->name, program->reason);
        target->broke_at =
            span_count(job->failed_at[i]) > 0 ? job->failed_at[i] : first_chunk(job, plan);
    }
}

static void keep_source(char **kept, const struct target_program *program)
{
    if (!*kept)
        *kept = g_strdup(program->source);
}

/* A baseline that has rows tells of itself there. */
static void keep_code(struct tally_target *target, const struct case_programs *programs,
                      size_t index)
{
    const struct target_program *own = &programs->all[index];
    size_t baseline = programs->baselines ? programs->baselines[index] : index;
    const char *of_baseline =
        baseline >= programs->shown_count ? programs->all[baseline].note : NULL;
    target->code = own->code;
    g_free(target->note);
    target->note = of_baseline && g_strcmp0(of_baseline, own->note) != 0
                       ? g_strdup_printf("%s%sits baseline: %s", own->note ? own->note : "",
                                         own->note ? "; " : "", of_baseline)
                       : g_strdup(own->note);
}

static const struct tally_target *find_target_to_retry(const struct case_tally *tally)
{
    for (size_t index = 0; index < tally->target_count; index++) {
        const struct tally_target *target = &tally->targets[index];
        if (target->status == STATUS_OK && span_count(target->broke_at) > 0)
            return target;
    }
    return NULL;
}

static void schedule_next_checkpoint(struct job *job, const struct run_plan *plan)
{
    job->checkpoint_due_microseconds =
        g_get_monotonic_time() + (gint64)(plan->checkpoint_seconds * G_USEC_PER_SEC);
}

/* Gets the tally if the job has none, records in it which programs did not compile, and picks a
 * target to retry. */
static void job_begin(struct job *job, const struct run_plan *plan)
{
    if (!job->tally)
        job->tally = plan->begin_case(plan->context, job->index);
    const struct case_programs *programs = &job->programs;
    for (size_t index = 0; index < programs->shown_count; index++) {
        struct tally_target *target = &job->tally->targets[index];
        if (target->status == STATUS_FAILED) {
            target->status = STATUS_OK;
            g_clear_pointer(&target->reason, g_free);
        }
        keep_code(target, programs, index);
        keep_source(&target->source, &programs->all[index]);
        if (job->spec->baseline == BASELINE_SAME_TARGET)
            keep_source(&target->against_source, &programs->all[programs->baselines[index]]);
        target->is_baseline = programs->baselines && programs->baselines[index] == index;
    }
    fail_targets(job, plan);
    job->retried = find_target_to_retry(job->tally);
    for (size_t index = 0; index < programs->shown_count; index++)
        job->tally->judged_on_device |=
            job->on_device && job->tally->targets[index].status == STATUS_OK;
    schedule_next_checkpoint(job, plan);
}

void job_fail_program(struct job *job, const struct run_plan *plan, size_t program,
                      struct span span, const char *reason)
{
    struct target_program *failed = &job->programs.all[program];
    g_mutex_lock(&job->lock);
    if (failed->status == STATUS_OK) {
        failed->status = STATUS_FAILED;
        failed->reason = g_strdup(reason);
        job->failed_at[program] = span;
        fail_targets(job, plan);
    }
    g_mutex_unlock(&job->lock);
}

/* If a target was being retried, ends that and returns true: the job must then begin again. No
 * thread is in the job. */
static bool job_end_retry(struct job *job)
{
    const struct tally_target *retried = g_steal_pointer(&job->retried);
    if (retried && retried->status == STATUS_OK)
        g_clear_pointer(&job->tally, case_tally_destroy);
    return retried != NULL;
}

static bool has_judge_failed(const struct job *job)
{
    return job->on_device && job->tally->device_judge_note;
}

/* If the judge kernel has failed, drops it and all that it judged, and returns true. No thread is
 * in the job. */
static bool job_drop_failed_judge_kernel(struct job *job)
{
    if (!has_judge_failed(job))
        return false;
    g_clear_pointer(&job->on_device, device_job_destroy);
    case_tally_forget_points(job->tally);
    job->is_cut_short = false;
    return true;
}

/* Offers the tally to the plan's checkpoint, if it is sound. No thread is adding to it. */
static enum status job_checkpoint(const struct job *job, const struct run_plan *plan,
                                  struct error *err)
{
    if (!plan->checkpoint || !job->tally || has_judge_failed(job) || job->is_cut_short ||
        find_target_to_retry(job->tally))
        return STATUS_OK;
    return plan->checkpoint(plan->context, job->index, job->tally, err);
}

bool job_needed_programs(struct job *job, bool *is_needed)
{
    bool any = false;
    memset(is_needed, 0, job->programs.count);
    g_mutex_lock(&job->lock);
    for (size_t t = 0; t < job->tally->target_count; t++)
        any |= is_needed[t] = job->tally->targets[t].status == STATUS_OK;
    g_mutex_unlock(&job->lock);
    case_programs_add_baselines(&job->programs, is_needed);
    return any;
}

void schedule_init(struct schedule *schedule, const struct run_plan *plan)
{
    *schedule = (struct schedule){
        .plan = plan, .jobs = g_new(struct job, plan->case_count), .unfinished = plan->case_count};
    schedule->stop = g_atomic_rc_box_new0(gint);
    g_mutex_init(&schedule->lock);
    g_cond_init(&schedule->changed);
    g_cond_init(&schedule->ended);
    for (size_t index = 0; index < plan->case_count; index++) {
        job_init(&schedule->jobs[index], plan, index);
        schedule->point_count += spans_count(plan->cases[index].points);
    }
}

enum status schedule_close(struct schedule *schedule, struct error *err)
{
    const struct run_plan *plan = schedule->plan;
    for (struct job *job = schedule->jobs; job < schedule->jobs + plan->case_count; job++) {
        job_drop_failed_judge_kernel(job);
        schedule_check(schedule, job_checkpoint(job, plan, err), err);
        case_tally_destroy(job->tally);
        job_clear(job);
    }
    g_free(schedule->jobs);
    g_atomic_rc_box_release(schedule->stop);
    g_queue_clear(&schedule->ready);
    g_queue_clear(&schedule->active);
    g_cond_clear(&schedule->ended);
    g_cond_clear(&schedule->changed);
    g_mutex_clear(&schedule->lock);
    if (schedule->status != STATUS_OK)
        *err = schedule->error;
    return schedule->status;
}

static bool is_going(const struct schedule *schedule)
{
    return schedule->status == STATUS_OK && schedule->unfinished > 0;
}

static void unlock_and_tell_if_ended(struct schedule *schedule)
{
    if (!is_going(schedule)) {
        g_cond_broadcast(&schedule->changed);
        g_cond_signal(&schedule->ended);
    }
    g_mutex_unlock(&schedule->lock);
}

void schedule_check(struct schedule *schedule, enum status status, const struct error *err)
{
    if (status == STATUS_OK)
        return;
    g_mutex_lock(&schedule->lock);
    if (schedule->status == STATUS_OK) {
        schedule->status = status;
        schedule->error = *err;
        g_atomic_int_set(schedule->stop, true);
    }
    unlock_and_tell_if_ended(schedule);
}

bool schedule_has_failed(struct schedule *schedule)
{
    return g_atomic_int_get(schedule->stop);
}

void schedule_compiled(struct schedule *schedule, struct job *job)
{
    g_mutex_lock(&schedule->lock);
    if (--job->compiles_left == 0) {
        g_queue_push_tail(&schedule->ready, job);
        g_cond_signal(&schedule->changed);
    }
    g_mutex_unlock(&schedule->lock);
}

static void finish(struct schedule *schedule, struct job *job)
{
    const struct run_plan *plan = schedule->plan;
    struct error err;
    job_clear(job);
    schedule_check(schedule,
                   plan->finish_case(plan->context, job->index, g_steal_pointer(&job->tally), &err),
                   &err);
    g_mutex_lock(&schedule->lock);
    schedule->points_done += spans_count(plan->cases[job->index].points) - job->points_done;
    schedule->unfinished--;
    unlock_and_tell_if_ended(schedule);
}

void schedule_hold(struct schedule *schedule, struct job *job)
{
    g_mutex_lock(&schedule->lock);
    job->holders++;
    g_mutex_unlock(&schedule->lock);
}

static void count_done(struct schedule *schedule, struct job *job, uint64_t points)
{
    job->points_done += points;
    schedule->points_done += points;
}

static void start_over(struct schedule *schedule, struct job *job)
{
    g_mutex_lock(&schedule->lock);
    schedule->points_done -= job->points_done;
    job->points_done = 0;
    g_queue_push_head(&schedule->ready, job);
    g_cond_signal(&schedule->changed);
    g_mutex_unlock(&schedule->lock);
}

void schedule_release(struct schedule *schedule, struct job *job)
{
    g_mutex_lock(&schedule->lock);
    bool is_done =
        --job->holders == 0 && g_queue_is_empty(&job->backlog) && schedule->status == STATUS_OK;
    g_mutex_unlock(&schedule->lock);
    if (!is_done)
        return;
    if (job_end_retry(job) || job_drop_failed_judge_kernel(job))
        start_over(schedule, job);
    else
        finish(schedule, job);
}

void schedule_withdraw(struct schedule *schedule, struct job *job)
{
    g_mutex_lock(&schedule->lock);
    g_queue_clear_full(&job->backlog, g_free);
    g_queue_remove(&schedule->active, job);
    g_mutex_unlock(&schedule->lock);
}

static GArray *missing_points(const GArray *points, const GArray *covered)
{
    GArray *missing = spans_new();
    for (guint i = 0; i < points->len; i++) {
        g_autoptr(GArray) gaps = spans_missing(covered, g_array_index(points, struct span, i));
        g_array_append_vals(missing, gaps->data, gaps->len);
    }
    return missing;
}

/* The size of the blocks in which count points of a job are best done. */
static uint64_t choose_block_points(const struct job *job, uint64_t count, unsigned threads)
{
    size_t point_bytes = 1, steps = 1;
    for (size_t i = 0; i < job->programs.count; i++) {
        const struct target_program *program = &job->programs.all[i];
        const struct tape *tape = program->tape;
        point_bytes = MAX(point_bytes, ports_point_bytes(tape->inputs, tape->input_count));
        point_bytes = MAX(point_bytes, ports_point_bytes(tape->outputs, tape->output_count));
        steps = MAX(steps, target_program_steps(program));
    }
    uint64_t most = MIN(SLOT_AREA_BYTES / point_bytes, MOST_BLOCK_STEPS / steps);
    most = MIN(most, count / threads / BLOCKS_PER_THREAD);
    uint64_t points = CHUNK_POINTS;
    while (points * 2 <= most)
        points *= 2;
    return points;
}

static uint64_t largest_block(const struct job *job)
{
    return job_is_on_device(job) ? job->on_device->block_points : job->block_points;
}

/* Returns how many points it hands out. */
static uint64_t fill_backlog(struct job *job, const struct run_plan *plan)
{
    g_autoptr(GArray) points =
        job->retried ? spans_new()
                     : missing_points(plan->cases[job->index].points, job->tally->covered);
    if (job->retried)
        spans_add(points, job->retried->broke_at);
    uint64_t count = spans_count(points);
    /* A launch may have failed by its size, so one that is retried is not divided. */
    job->block_points = choose_block_points(job, job->retried ? UINT64_MAX : count, plan->threads);
    backlog_fill(&job->backlog, points, largest_block(job));
    return count;
}

static void begin(struct schedule *schedule, struct job *job)
{
    const struct run_plan *plan = schedule->plan;
    job_begin(job, plan);
    judge_config_watch_stop(job->tally->config, schedule->stop);
    uint64_t count = fill_backlog(job, plan);

    g_mutex_lock(&schedule->lock);
    count_done(schedule, job, spans_count(job->tally->covered));
    if (count > 0)
        g_queue_push_tail(&schedule->active, job);
    if (count > largest_block(job) || job->backlog.length > 1)
        g_cond_broadcast(&schedule->changed);
    g_mutex_unlock(&schedule->lock);
    if (count == 0)
        finish(schedule, job);
}

static struct span take_span(struct job *job)
{
    struct span span = backlog_peek(&job->backlog, largest_block(job));
    backlog_take(&job->backlog, span);
    return span;
}

bool schedule_claim(struct schedule *schedule, bool may_wait, struct block *block)
{
    *block = (struct block){0};
    g_mutex_lock(&schedule->lock);
    while (is_going(schedule) && !block->job) {
        struct job *job = g_queue_peek_head(&schedule->active);
        if (job) {
            *block = (struct block){job, take_span(job)};
            job->holders++;
            if (g_queue_is_empty(&job->backlog))
                g_queue_pop_head(&schedule->active);
        } else if ((job = g_queue_pop_head(&schedule->ready))) {
            g_mutex_unlock(&schedule->lock);
            begin(schedule, job);
            g_mutex_lock(&schedule->lock);
        } else if (may_wait) {
            g_cond_wait(&schedule->changed, &schedule->lock);
        } else {
            break;
        }
    }
    g_mutex_unlock(&schedule->lock);
    return block->job != NULL;
}

void job_enter(struct job *job)
{
    g_mutex_lock(&job->lock);
    while (job->is_paused)
        g_cond_wait(&job->changed, &job->lock);
    job->judging++;
    g_mutex_unlock(&job->lock);
}

static void move_sums(struct case_tally *tally, struct block_sums *sums)
{
    size_t rows = tally->config->row_count;
    size_t pairs = tally->spec->expression->output_count * pair_count(tally->target_count);
    for (size_t row = 0; row < rows; row++) {
        row_tally_merge(&tally->rows[row], &sums->rows[row]);
        sums->rows[row] = (struct row_tally){0};
    }
    for (size_t pair = 0; pair < pairs; pair++) {
        pair_tally_merge(&tally->pairs[pair], &sums->pairs[pair]);
        sums->pairs[pair] = (struct pair_tally){0};
    }
    tally->slow_points += sums->slow_points;
    sums->slow_points = 0;
}

void job_leave(struct job *job, struct schedule *schedule, const struct span *spans,
               size_t span_total, struct block_sums *sums)
{
    const struct run_plan *plan = schedule->plan;
    g_mutex_lock(&schedule->lock);
    for (size_t i = 0; i < span_total; i++) {
        count_done(schedule, job, span_count(spans[i]));
        schedule->points_judged += span_count(spans[i]);
    }
    schedule->slow_points += sums->slow_points;
    g_mutex_unlock(&schedule->lock);

    enum status status = STATUS_OK;
    struct error err;
    g_mutex_lock(&job->lock);
    move_sums(job->tally, sums);
    for (size_t i = 0; i < span_total; i++) {
        bool is_new = spans_add(job->tally->covered, spans[i]);
        g_assert(is_new);
    }
    job->judging--;
    if (plan->checkpoint && !job->is_paused &&
        g_get_monotonic_time() >= job->checkpoint_due_microseconds) {
        job->is_paused = true;
        while (job->judging > 0)
            g_cond_wait(&job->changed, &job->lock);
        status = job_checkpoint(job, plan, &err);
        schedule_next_checkpoint(job, plan);
        job->is_paused = false;
    }
    g_cond_broadcast(&job->changed);
    g_mutex_unlock(&job->lock);
    schedule_check(schedule, status, &err);
}

void job_reject_block(struct job *job, struct schedule *schedule, const char *reason)
{
    g_mutex_lock(&job->lock);
    if (schedule_has_failed(schedule))
        job->is_cut_short = true;
    else if (!job->tally->device_judge_note)
        job->tally->device_judge_note = g_strdup(reason);
    g_mutex_unlock(&job->lock);
}

bool schedule_watch(struct schedule *schedule, double seconds, struct run_progress *progress)
{
    gint64 deadline = g_get_monotonic_time() + (gint64)(seconds * G_USEC_PER_SEC);

    g_mutex_lock(&schedule->lock);
    while (is_going(schedule) && g_cond_wait_until(&schedule->ended, &schedule->lock, deadline))
        continue;
    progress->share_done =
        fmin((double)schedule->points_done / fmax((double)schedule->point_count, 1), 1);
    progress->slow_share =
        fmin((double)schedule->slow_points / fmax((double)schedule->points_judged, 1), 1);
    bool goes_on = is_going(schedule);
    g_mutex_unlock(&schedule->lock);
    return goes_on;
}
