/* The choice rests on what the case, the device and the host state, and never on a timer. */
#include "core/run/device_job.h"

#include "core/judge/device/source.h"
#include "core/judge/plot/plot.h"

enum {
    /* Below this, the host is done before a judge has compiled, whatever the case. */
    LEAST_POINTS = 1 << 22,
    MOST_BLOCK_POINTS = 1 << 24,
    LEAST_BLOCK_POINTS = 1 << 18, /* in smaller blocks, the device would mostly wait */
    MOST_BUFFER_BYTES = 256 << 20,
    MOST_PLANES_BYTES = 128 << 20, /* of one program: the least that Vulkan can bind */
    /* All the slots take at most a quarter of the memory of a device, which others may share. */
    MEMORY_DIVISOR = 4,
    BLOCKS_PER_THREAD = 2, /* at least, since the host may have to judge much of each */
};

/* Fitted to an H100 and its host. Rates are in the operations of struct judging_work. */
static const double CORE_RATE = 2e10, BUS_BYTES_PER_SECOND = 2e10;
static const double COMPILE_SECONDS = 0.15, COMPILE_SECONDS_PER_STEP = 0.01;
/* Far within the two seconds after which a desktop resets its GPU. */
static const double MOST_LAUNCH_SECONDS = 0.05;

bool case_may_suit_device(const struct case_spec *spec, enum judge_place place)
{
    return place == JUDGE_DEVICE ||
           (place == JUDGE_AUTO && spec->domain.point_count >= LEAST_POINTS);
}

/* A target on the device that has most of the programs; NULL if none can have a judge. */
static const struct run_target *leading_target(const struct case_programs *programs,
                                               enum judge_place place)
{
    const struct run_target *leader = NULL;
    size_t best = 0;
    for (size_t i = 0; i < programs->count; i++) {
        const struct run_target *target = programs->all[i].target;
        if (!target_may_have_judge(target) || (target->device->is_software && place == JUDGE_AUTO))
            continue;
        size_t score = 0;
        for (size_t k = 0; k < programs->count; k++)
            score += targets_are_on_one_device(target, programs->all[k].target);
        /* Any GPU comes before any software driver. */
        score += target->device->is_software ? 0 : programs->count;
        leader = score > best ? target : leader;
        best = MAX(best, score);
    }
    return leader;
}

bool programs_may_suit_device(const struct case_programs *programs, const struct run_plan *plan)
{
    return plan->judges && !plan->take_block &&
           case_may_suit_device(programs->spec, plan->judge_place) &&
           !case_programs_need_undefined(programs) && leading_target(programs, plan->judge_place);
}

static uint32_t words_of(const struct target_program *program)
{
    const struct tape *tape = program->case_tape;
    return layout_words(tape->outputs, tape->output_count) + program_reports_unfinished(program);
}

static bool is_ideal_baseline(const struct case_programs *programs, size_t index)
{
    const struct target_program *program = &programs->all[index];
    return index >= programs->shown_count && programs->spec->baseline == BASELINE_TARGET &&
           !target_is_asynchronous(program->target) && !target_is_replay(program->target) &&
           program->status == STATUS_OK &&
           device_plan_takes_style(run_builtin_style(&program->target->target));
}

static uint32_t unfinished_plane(const struct device_job *job, const struct case_programs *programs,
                                 size_t index)
{
    const struct target_program *program = &programs->all[index];
    return program_reports_unfinished(program) ? job->routes[index].plane + words_of(program) - 1
                                               : NOWHERE;
}

static struct target_planes planes_of_target(const struct device_job *job,
                                             const struct case_programs *programs, size_t target)
{
    struct target_planes planes = {.first = {job->routes[target].plane,
                                             unfinished_plane(job, programs, target), NOWHERE,
                                             NOWHERE}};
    if (!programs->baselines)
        return planes;
    size_t baseline = programs->baselines[target];
    if (job->routes[baseline].route == ROUTE_NONE) {
        planes.ideal = programs->all[baseline].case_tape;
        return planes;
    }
    planes.first.baseline = job->routes[baseline].plane;
    planes.first.baseline_unfinished = unfinished_plane(job, programs, baseline);
    return planes;
}

/* Sets the routes, and makes the plan if the device can judge. */
static void plan_job(struct device_job *job, const struct case_programs *programs,
                     const struct case_tally *tally)
{
    /* The judge has one way to all the baselines. */
    bool are_ideal = programs->baselines != NULL;
    for (size_t t = 0; are_ideal && t < programs->shown_count; t++)
        are_ideal = is_ideal_baseline(programs, programs->baselines[t]);

    const struct tape *tape = programs->spec->expression;
    uint32_t input_words = layout_words(tape->inputs, tape->input_count), words = input_words;
    job->routes = g_new0(struct program_route, programs->count);
    for (size_t i = 0; i < programs->count; i++) {
        enum route route = are_ideal && i >= programs->shown_count ? ROUTE_NONE
                           : judge_device_shares_with(job->device, &programs->all[i])
                               ? ROUTE_SHARED
                               : ROUTE_UPLOADED;
        job->routes[i] = (struct program_route){route, words};
        words += route == ROUTE_NONE ? 0 : words_of(&programs->all[i]);
    }
    /* A chunk of all the results must fit a slot, for the host to check it. */
    if ((size_t)(words - input_words) * sizeof(uint32_t) * CHUNK_POINTS > SLOT_AREA_BYTES)
        return;
    g_autofree struct target_planes *targets = g_new(struct target_planes, programs->shown_count);
    for (size_t t = 0; t < programs->shown_count; t++)
        targets[t] = planes_of_target(job, programs, t);
    const struct target *last = &programs->all[programs->count - 1].target->target;
    job->plan = device_plan_create(tally, targets, words, run_builtin_style(last));
}

static bool block_fits(const struct device_job *job, const struct case_programs *programs,
                       const struct case_tally *tally, uint64_t points, uint64_t most_bytes)
{
    const struct tape *tape = programs->spec->expression;
    uint64_t words = layout_words(tape->inputs, tape->input_count);
    for (size_t i = 0; i < programs->count; i++) {
        if (job->routes[i].route != ROUTE_SHARED)
            continue;
        uint32_t most_lanes = programs->all[i].target->device->most_lanes;
        if (most_lanes > 0 && points > most_lanes)
            return false;
        words = MAX(words, words_of(&programs->all[i]));
    }
    struct judge_launch at = device_plan_lay_out(job->plan, tally->plot, launch_of(0, points));
    return words * sizeof(uint32_t) * points <= MOST_PLANES_BYTES && at.end <= most_bytes &&
           at.end - at.records <= SLOT_AREA_BYTES;
}

/* Returns the most points that a block could have, however many there are to do; 0 if none fits. */
static uint64_t size_blocks(struct device_job *job, const struct case_programs *programs,
                            const struct case_tally *tally, uint64_t count, unsigned threads)
{
    const struct device_info *info = job->device->judge->device;
    uint64_t bytes = CLAMP(info->memory_bytes / MEMORY_DIVISOR / threads / SLOTS_PER_THREAD,
                           (uint64_t)2 * SLOT_AREA_BYTES, MOST_BUFFER_BYTES);
    double rate = info->f64_rate > 0 ? info->f64_rate : CORE_RATE;
    double work = device_plan_work(job->plan).on_device;
    for (size_t i = 0; i < programs->count; i++)
        if (job->routes[i].route == ROUTE_SHARED)
            work = fmax(work, (double)target_program_steps(&programs->all[i]));
    double in_time = MOST_LAUNCH_SECONDS * rate / work;
    uint64_t most = MOST_BLOCK_POINTS;
    while (most >= CHUNK_POINTS && (!block_fits(job, programs, tally, most, bytes) ||
                                    ((double)most > in_time && most > CHUNK_POINTS)))
        most /= 2;
    if (most < CHUNK_POINTS)
        return 0;
    job->block_points = most;
    while (job->block_points > MAX(count / threads / BLOCKS_PER_THREAD, CHUNK_POINTS))
        job->block_points /= 2;
    job->buffer_bytes =
        device_plan_lay_out(job->plan, tally->plot, launch_of(0, job->block_points)).end;
    return most;
}

/* The share of the chunks that the host must judge all the same, for its tables and pictures. */
static double share_for_host(const struct case_tally *tally)
{
    if (tally->listed)
        return 1;
    const struct plot *plot = tally->plot;
    if (!plot || plot->kind != PLOT_GRID)
        return 0;
    double band_points = (double)plot->axes[0].count * (double)plot->axes[1].span;
    return fmin((double)MAX(plot->axes[0].count, CHUNK_POINTS) / band_points, 1);
}

/* It depends on the whole domain and on the host's cores, so shards and -j do not change it. */
static bool device_wins(const struct device_job *job, const struct case_programs *programs,
                        double host_share)
{
    const struct tape *tape = programs->spec->expression;
    double shared_bytes = 0, uploaded_bytes = 0;
    for (size_t i = 0; i < programs->count; i++) {
        double bytes = (double)words_of(&programs->all[i]) * sizeof(uint32_t);
        shared_bytes += job->routes[i].route == ROUTE_SHARED ? bytes : 0;
        uploaded_bytes += job->routes[i].route == ROUTE_UPLOADED ? bytes : 0;
    }
    for (uint32_t k = 0; k < tape->input_count; k++)
        uploaded_bytes += (double)device_plan_table_length(job->plan, k, MOST_BLOCK_POINTS) *
                          sizeof(uint64_t) / MOST_BLOCK_POINTS;
    struct judging_work work = device_plan_work(job->plan);
    double points = (double)programs->spec->domain.point_count;
    double on_host =
        points * (work.on_host / (CORE_RATE * cpus_usable()) + shared_bytes / BUS_BYTES_PER_SECOND);
    double on_device = COMPILE_SECONDS + COMPILE_SECONDS_PER_STEP * work.steps +
                       points * (work.on_device / job->device->judge->device->f64_rate +
                                 uploaded_bytes / BUS_BYTES_PER_SECOND) +
                       on_host * host_share;
    return on_device < on_host;
}

static bool choose_device(struct device_job *job, const struct case_programs *programs,
                          const struct run_plan *plan, const struct case_tally *tally,
                          uint64_t points)
{
    job->device = judge_devices_find(plan->judges, leading_target(programs, plan->judge_place),
                                     plan->targets, plan->target_count);
    if (job->device)
        plan_job(job, programs, tally);
    uint64_t most = job->plan ? size_blocks(job, programs, tally, points, plan->threads) : 0;
    bool is_forced = plan->judge_place == JUDGE_DEVICE;
    double host_share = share_for_host(tally);
    if (is_forced ? most == 0
                  : most < LEAST_BLOCK_POINTS || !device_wins(job, programs, host_share))
        return false;
    double open_share = device_plan_sample(job->plan, tally->config);
    return is_forced || device_wins(job, programs, host_share + open_share);
}

static bool compile_judge(struct device_job *job, struct case_tally *tally)
{
    /* The device's judge failed in an earlier attempt. A second failure would discard the host's
     * work too. */
    if (tally->covered->len > 0 && !tally->judged_on_device) {
        tally->device_judge_note = g_strdup("it was begun there before the run stopped");
        return false;
    }
    const struct run_target *judge = job->device->judge;
    g_autofree char *source =
        device_judge_source(&backend_find(judge->target.backend)->judge_dialect, job->plan, tally);
    job->judge = (struct target_program){.target = judge, .judge_source = source};
    target_compile(&(struct target_program *){&job->judge}, 1);
    if (job->judge.status != STATUS_OK)
        tally->device_judge_note =
            g_strconcat("the device could not compile its judge: ", job->judge.reason, NULL);
    return job->judge.status == STATUS_OK;
}

struct device_job *device_job_create(const struct case_programs *programs,
                                     const struct run_plan *plan, struct case_tally *tally,
                                     uint64_t points)
{
    struct device_job *job = g_new0(struct device_job, 1);
    if (!choose_device(job, programs, plan, tally, points) || !compile_judge(job, tally))
        g_clear_pointer(&job, device_job_destroy);
    return job;
}

void device_job_destroy(struct device_job *job)
{
    if (!job)
        return;
    target_program_clear(&job->judge);
    device_plan_destroy(job->plan);
    g_free(job->routes);
    g_free(job);
}
