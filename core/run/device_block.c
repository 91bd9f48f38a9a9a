#include "core/run/device_block.h"

#include "core/ir/plane.h"

static struct device_job *device_job_of(const struct pending_block *pending)
{
    return pending->block.job->on_device;
}

static const struct target_program *program_of(const struct pending_block *pending, size_t index)
{
    return &pending->block.job->programs.all[index];
}

static bool takes_route(const struct pending_block *pending, size_t index, enum route route)
{
    return pending->runner->is_running[index] &&
           device_job_of(pending)->routes[index].route == route;
}

/* Where an output of a program has the block's first point. */
static uint32_t output_offset(const struct pending_block *pending, size_t index, uint32_t output)
{
    uint32_t plane = device_job_of(pending)->routes[index].plane +
                     layout_words(program_of(pending, index)->tape->outputs, output);
    return plane * (uint32_t)sizeof(uint32_t) * pending->launch.stride;
}

/* Carries out the pending order, and leaves an empty one for the same block. */
static enum status run_order(struct pending_block *pending, struct error *err)
{
    struct device_job *job = device_job_of(pending);
    struct judge_order *order = pending->order;
    enum status status = judge_device_run(job->device, pending->slot, &job->judge, order, err);
    memset(order->entries, 0, sizeof order->entries);
    order->begins_block = order->is_upload = false;
    order->piece_count = 0;
    return status;
}

static void add_piece(struct judge_order *order, uint32_t offset, uint32_t size)
{
    struct piece *next = order->pieces + order->piece_count;
    if (next > order->pieces && next[-1].offset_bytes + next[-1].size_bytes == offset) {
        next[-1].size_bytes += size;
        return;
    }
    g_assert(order->piece_count < JUDGE_MAX_PIECES);
    order->pieces[order->piece_count++] = (struct piece){offset, size};
}

/* Leaves the last of the tables in the pending order. */
static enum status upload_tables(struct pending_block *pending, struct error *err)
{
    const struct device_job *job = device_job_of(pending);
    const struct domain *domain = &pending->block.job->spec->domain;
    struct judge_order *order = pending->order;
    uint64_t *room = (uint64_t *)judge_device_uploads(job->device, pending->slot);
    const uint64_t capacity = SLOT_AREA_BYTES / sizeof *room;
    uint64_t used = 0;
    for (uint32_t k = 0; k < domain->axis_count; k++) {
        const struct axis *axis = &domain->axes[k];
        uint64_t length = device_plan_table_length(job->plan, k, pending->launch.count);
        for (uint64_t done = 0, count; done < length; done += count, used += count) {
            if (used == capacity && run_order(pending, err) != STATUS_OK)
                return STATUS_FAILED;
            used %= capacity;
            uint64_t position = (pending->launch.first_point / axis->stride + done) % axis->count;
            count = MIN(MIN(length - done, axis->count - position), capacity - used);
            domain_generate(domain, k, position, count, room + used);
            order->is_upload = true;
            add_piece(order, order->launch.tables[k] + done * sizeof *room, count * sizeof *room);
        }
    }
    return STATUS_OK;
}

static enum status prepare(struct pending_block *pending, struct error *err)
{
    const struct job *job = pending->block.job;
    struct launch *launch = &pending->launch;
    launch->poison = WORKER_POISON;
    for (uint32_t k = 0; k < job->spec->domain.axis_count; k++)
        if (domain_ramp(&job->spec->domain, k, launch->first_point, launch->count,
                        &launch->ramps[k]))
            launch->ramp_inputs |= 1U << k;
    if (!pending->order)
        pending->order = g_new(struct judge_order, 1);
    struct judge_order *order = pending->order;
    *order = (struct judge_order){
        .launch = device_plan_lay_out(job->on_device->plan, job->tally->plot, *launch),
        .begins_block = true};
    g_assert(order->launch.end <= job->on_device->buffer_bytes);
    for (size_t t = 0; t < job->programs.shown_count; t++)
        order->launch.running_targets |= (uint32_t)case_runner_has_target(pending->runner, t) << t;
    if (judge_device_reserve(job->on_device->device, pending->slot, job->on_device->buffer_bytes,
                             err) != STATUS_OK ||
        upload_tables(pending, err) != STATUS_OK)
        return STATUS_FAILED;
    device_plan_order_preparing(order);
    return run_order(pending, err);
}

/* Starts the shared programs from first up to end. Each has a worker of its own. */
static void launch_shared(struct pending_block *pending, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        if (takes_route(pending, i, ROUTE_SHARED))
            judge_device_launch(device_job_of(pending)->device, pending->slot,
                                program_of(pending, i), &pending->launch,
                                output_offset(pending, i, 0));
}

/* Waits for them all, even after one has failed, so that the slot is free. */
static enum status await_shared(struct pending_block *pending, size_t first, size_t end,
                                struct error *err)
{
    enum status status = STATUS_OK;
    for (size_t i = first; i < end; i++)
        if (takes_route(pending, i, ROUTE_SHARED) &&
            judge_device_await(pending->slot, program_of(pending, i), err) != STATUS_OK)
            status = STATUS_FAILED;
    return status;
}

void device_block_start(struct pending_block *pending)
{
    pending->status = prepare(pending, &pending->error);
    if (pending->status == STATUS_OK)
        launch_shared(pending, 0, pending->block.job->programs.shown_count);
}

/* Puts a program's results for a part of the block in the pending order, at *room. */
static void stage_results(struct pending_block *pending, size_t index, const struct launch *part,
                          const void *const *inputs, uint8_t **room)
{
    const struct tape *tape = program_of(pending, index)->tape;
    for (size_t lane = 0; lane < part->count; lane += CHUNK_POINTS) {
        size_t count = MIN(part->count - lane, CHUNK_POINTS);
        const void *chunk_inputs[TAPE_MAX_INPUTS], *outputs[TAPE_MAX_OUTPUTS];
        for (uint32_t k = 0; k < tape->input_count; k++)
            chunk_inputs[k] = plane_from(tape->inputs[k].type, inputs[k], lane);
        runner_read(pending->runner->runners[index], lane, count, chunk_inputs, outputs, NULL);
        uint8_t *plane = *room;
        for (uint32_t k = 0; k < tape->output_count; k++) {
            size_t lane_bytes = type_lane_bytes(tape->outputs[k].type);
            memcpy(plane + lane * lane_bytes, outputs[k], count * lane_bytes);
            plane += part->count * lane_bytes;
        }
    }
    size_t first_lane = part->first_point - pending->launch.first_point;
    for (uint32_t k = 0; k < tape->output_count; k++) {
        size_t lane_bytes = type_lane_bytes(tape->outputs[k].type);
        add_piece(pending->order, output_offset(pending, index, k) + first_lane * lane_bytes,
                  part->count * lane_bytes);
        *room += part->count * lane_bytes;
    }
}

static enum status upload_part(struct pending_block *pending, struct launch part, struct error *err)
{
    const struct case_spec *spec = pending->block.job->spec;
    struct case_runner *runner = pending->runner;
    const void *inputs[TAPE_MAX_INPUTS];
    for (uint32_t k = 0; k < spec->domain.axis_count; k++) {
        uint8_t *plane =
            pending->input_room + ports_point_bytes(spec->expression->inputs, k) * part.stride;
        domain_fill(&spec->domain, k, part.first_point, part.count, plane);
        inputs[k] = plane;
    }
    for (size_t i = 0; i < runner->count; i++)
        if (takes_route(pending, i, ROUTE_UPLOADED))
            runner_start(runner->runners[i], &part, inputs);
    enum status status = STATUS_OK;
    for (size_t i = 0; i < runner->count; i++)
        if (takes_route(pending, i, ROUTE_UPLOADED) &&
            runner_wait(runner->runners[i], err) != STATUS_OK)
            status = STATUS_FAILED;
    if (status != STATUS_OK)
        return status;
    uint8_t *room = judge_device_uploads(device_job_of(pending)->device, pending->slot);
    for (size_t i = 0; i < runner->count; i++)
        if (takes_route(pending, i, ROUTE_UPLOADED))
            stage_results(pending, i, &part, inputs, &room);
    pending->order->is_upload = true;
    return run_order(pending, err);
}

/* The bytes of one point in the programs that take this route. */
static size_t point_bytes(const struct pending_block *pending, enum route route)
{
    size_t bytes = 0;
    for (size_t i = 0; i < pending->runner->count; i++) {
        const struct tape *tape = program_of(pending, i)->tape;
        bytes += takes_route(pending, i, route)
                     ? ports_point_bytes(tape->outputs, tape->output_count)
                     : 0;
    }
    return bytes;
}

static enum status upload_results(struct pending_block *pending, struct error *err)
{
    size_t bytes = point_bytes(pending, ROUTE_UPLOADED);
    struct span block = pending->block.span;
    uint64_t points = pending->block.job->block_points;
    while (points * bytes > SLOT_AREA_BYTES)
        points /= 2;
    enum status status = STATUS_OK;
    for (uint64_t first = block.first; bytes > 0 && first < block.end && status == STATUS_OK;
         first += points)
        status = schedule_has_failed(pending->schedule)
                     ? error_set(err, STATUS_FAILED, "the run was stopped")
                     : upload_part(pending, launch_of(first, MIN(points, block.end - first)), err);
    return status;
}

enum status device_block_judge(struct pending_block *pending, const uint8_t **report,
                               struct error *err)
{
    if (pending->status != STATUS_OK)
        return error_set(err, pending->status, "%s", pending->error.message);
    const struct case_programs *programs = &pending->block.job->programs;
    enum status status = await_shared(pending, 0, programs->shown_count, err);
    /* One at a time, since a baseline may need the worker of another program. */
    for (size_t i = programs->shown_count; i < programs->count && status == STATUS_OK; i++) {
        launch_shared(pending, i, i + 1);
        status = await_shared(pending, i, i + 1, err);
    }
    if (status != STATUS_OK || upload_results(pending, err) != STATUS_OK)
        return STATUS_FAILED;
    const struct device_job *job = device_job_of(pending);
    struct judge_order *order = pending->order;
    device_plan_order_judging(job->plan, order);
    add_piece(order, order->launch.records, order->launch.end - order->launch.records);
    *report = judge_device_downloads(job->device, pending->slot);
    return run_order(pending, err);
}

static bool has_planes(const struct pending_block *pending, size_t index)
{
    return takes_route(pending, index, ROUTE_SHARED) || takes_route(pending, index, ROUTE_UPLOADED);
}

size_t device_block_fetch_limit(const struct pending_block *pending)
{
    _Static_assert(SLOT_AREA_BYTES / CHUNK_POINTS / sizeof(uint32_t) <= JUDGE_MAX_PIECES,
                   "a slot has room for no more pieces than an order has");
    size_t bytes = point_bytes(pending, ROUTE_SHARED) + point_bytes(pending, ROUTE_UPLOADED);
    return SLOT_AREA_BYTES / CHUNK_POINTS / MAX(bytes, 1);
}

/* The chunks of a plane lie side by side in the slot, so neighbours make one piece. */
enum status device_block_fetch(struct pending_block *pending, const uint32_t *chunks, size_t count,
                               struct error *err)
{
    uint32_t last_lanes =
        MIN(pending->launch.stride - chunks[count - 1] * CHUNK_POINTS, (uint32_t)CHUNK_POINTS);
    pending->fetched_lanes = (count - 1) * CHUNK_POINTS + last_lanes;
    for (size_t i = 0; i < pending->runner->count; i++) {
        const struct tape *tape = program_of(pending, i)->tape;
        for (uint32_t k = 0; has_planes(pending, i) && k < tape->output_count; k++) {
            uint32_t lane_bytes = (uint32_t)type_lane_bytes(tape->outputs[k].type);
            for (size_t nth = 0; nth < count; nth++)
                add_piece(pending->order,
                          output_offset(pending, i, k) + chunks[nth] * CHUNK_POINTS * lane_bytes,
                          (nth + 1 < count ? CHUNK_POINTS : last_lanes) * lane_bytes);
        }
    }
    return run_order(pending, err);
}

/* The poison can be a true result. It is suspect at both ends of a chunk, and, as in worker_wait,
 * at either end of the launch. */
static bool may_be_unwritten(enum type type, const void *plane, struct span chunk,
                             struct span block)
{
    bool at_first = (uint32_t)plane_get(type, plane, 0) == WORKER_POISON;
    bool at_last = (uint32_t)plane_get(type, plane, span_count(chunk) - 1) == WORKER_POISON;
    return (at_first && (at_last || chunk.first == block.first)) ||
           (at_last && chunk.end == block.end);
}

enum status device_block_select(struct pending_block *pending, size_t nth, struct span span,
                                struct error *err)
{
    struct case_runner *runner = pending->runner;
    const void *plane = judge_device_downloads(device_job_of(pending)->device, pending->slot);
    for (size_t i = 0; i < runner->count; i++) {
        const struct tape *tape = program_of(pending, i)->tape;
        runner->is_given[i] = has_planes(pending, i);
        for (uint32_t k = 0; runner->is_given[i] && k < tape->output_count; k++) {
            enum type type = tape->outputs[k].type;
            runner->outputs[i][k] = plane_from(type, plane, nth * CHUNK_POINTS);
            plane = plane_from(type, plane, pending->fetched_lanes);
            if (takes_route(pending, i, ROUTE_SHARED) &&
                may_be_unwritten(type, runner->outputs[i][k], span, pending->block.span))
                return error_set(err, STATUS_FAILED, "%s may have left points unwritten",
                                 program_of(pending, i)->target->name);
        }
    }
    return STATUS_OK;
}
