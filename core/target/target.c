#include "core/target/target.h"
#include "core/base/os/library.h"
#include "core/base/os/machine.h"
#include "core/ir/plane.h"
#include "core/ir/repeats.h"
#include "core/judge/chunk.h"
#include "core/target/screen.h"

struct run_target ideal_target(unsigned switches)
{
    struct run_target ideal = {.target = backend_default_target(&ieee_backend)};
    ideal.target.options.switches = switches;
    return ideal;
}

enum source_dialect target_base_dialect(const struct run_target *target)
{
    /* An exported page runs one translation everywhere, as the releases of the first format did. */
    const struct backend *backend = backend_find(target->target.backend);
    if (!backend || (target->recording && recording_predates_originals(target->recording)))
        return DIALECT_NONE;
    return target->target.options.switches & SWITCH_MEDIUMP ? DIALECT_OPENGL_ES : backend->dialect;
}

struct device_info builtin_device(const struct backend *backend)
{
    struct device_info info = {.name = "ideal", .types = (1U << TYPE_COUNT) - 1};
    g_strlcpy(info.driver, libc_version(), sizeof info.driver);
    if (!backend->is_ideal && !cpu_model(info.name))
        cpu_architecture(info.name);
    return info;
}

struct interpreter_style run_builtin_style(const struct target *target)
{
    unsigned switches = target->options.switches;
    bool is_fast = target->options.mode == MODE_FAST;
    return (struct interpreter_style){
        .ideal = target_name_is_ideal(target->backend),
        .fuse = (is_fast || switches & SWITCH_FMA) && !(switches & SWITCH_NOFMA),
        .flush = is_fast || switches & SWITCH_FTZ,
        .toward_zero = switches & SWITCH_RTZ,
        .half = switches & SWITCH_HALF,
        .mediump = switches & SWITCH_MEDIUMP,
    };
}

void target_start(struct run_target *target, unsigned threads, double timeout_seconds)
{
    if (target->worker || target->recording ||
        backend_is_builtin(backend_find(target->target.backend)))
        return;
    const struct worker_options options = {
        .slot_count = threads * SLOTS_PER_THREAD,
        .area_bytes = SLOT_AREA_BYTES,
        .threads = threads,
        .timeout_seconds = timeout_seconds,
    };
    target->worker = worker_start(&target->target, &options);
    target->dialects = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

enum status target_await_start(struct run_target *target, const struct worker_facts **facts,
                               struct error *err)
{
    *facts = NULL;
    enum status status = target->worker ? worker_ready(target->worker, facts, err) : STATUS_OK;
    if (*facts && status == STATUS_OK) {
        target->device_index = (*facts)->opened.index;
        target->device = &(*facts)->opened.info;
    }
    return status;
}

void target_abandon(const struct run_target *target)
{
    if (target->worker)
        worker_abandon(target->worker);
}

void target_dismiss(const struct run_target *target)
{
    if (target->worker)
        worker_dismiss(target->worker);
}

void target_stop(struct run_target *target)
{
    g_clear_pointer(&target->worker, worker_destroy);
    g_clear_pointer(&target->dialects, g_hash_table_unref);
    g_clear_pointer(&target->recording, recording_close);
    target->device = NULL;
}

static void use_tape(struct target_program *program, const struct tape *tape, bool reports)
{
    tape_destroy(program->counted);
    program->counted =
        reports
            ? tape_count_repeats(tape, program->target->worker ? COUNT_ON_DEVICE : COUNT_AND_REPORT)
            : NULL;
    program->tape = reports ? program->counted : tape;
}

static void fail_program(struct target_program *program, enum status status, const char *reason)
{
    program->status = status == STATUS_UNSUPPORTED ? status : STATUS_FAILED;
    program->reason = g_strdup(reason);
}

/* tape is the program's case_tape, or calls its original. */
static void count_if_needed(struct target_program *program, const struct tape *tape)
{
    bool reports = tape_may_be_unfinished(program->case_tape);
    bool has_room = tape->output_count < TAPE_MAX_OUTPUTS;
    if (reports && !has_room && program->status == STATUS_OK)
        fail_program(program, STATUS_UNSUPPORTED,
                     "a loop that may reach max_iterations takes the room of one output");
    use_tape(program, tape, reports && has_room);
}

void target_program_choose_tape(struct target_program *program, const struct tape *tape)
{
    program->case_tape = tape;
    count_if_needed(program, tape);
}

#define NOT_ALLOWED "--allow-native is not given"

/* reason is why the original does not run, or NULL if it is not the target's to run. */
static void use_translation(struct target_program *program, const char *reason)
{
    const char *untranslated = program->case_tape->untranslated;
    program->original = NULL;
    program->code = CODE_TRANSLATED;
    if (untranslated && !target_is_replay(program->target)) {
        if (!reason && !program->target->target.allows_native)
            reason = NOT_ALLOWED;
        g_autofree char *both = g_strconcat(
            untranslated, reason ? "; nor does it run as written, since " : NULL, reason, NULL);
        fail_program(program, STATUS_UNSUPPORTED, both);
    } else if (reason) {
        program->note = g_strconcat("translated, since ", reason, NULL);
    }
}

static bool wants_original(const struct run_target *target, enum source_dialect dialect)
{
    return target->worker && !(target->target.options.switches & SWITCH_TRANSLATED) &&
           backend_find(target->target.backend)->dialect == dialect_base(dialect);
}

/* Returns the tape to compile. */
static const struct tape *use_original(struct target_program *program, const struct case_spec *spec,
                                       enum case_tape role, enum source_dialect dialect)
{
    if (dialect_is_native(dialect) && !program->target->target.allows_native) {
        use_translation(program, NOT_ALLOWED);
        return program->case_tape;
    }
    const struct case_original *written =
        case_original(spec, role, dialect, program->picture.width > 0);
    program->original = written->original;
    program->code = CODE_ORIGINAL;
    if (written->status == STATUS_UNSUPPORTED)
        use_translation(program, written->reason);
    else if (written->status != STATUS_OK)
        fail_program(program, written->status, written->reason);
    return written->caller ? written->caller : program->case_tape;
}

void target_program_choose(struct target_program *program, const struct case_spec *spec,
                           enum case_tape role, enum source_dialect dialect)
{
    struct error err;
    enum status status = case_under(spec, dialect, &program->spec, &err);
    const struct tape *tape = program->case_tape = case_tape(program->spec, role);
    program->code = case_traced_tape(spec, role) ? CODE_TRANSLATED : CODE_GENERATED;
    if (status != STATUS_OK)
        fail_program(program, status, err.message);
    else if (case_is_written_for(spec, role, dialect) && wants_original(program->target, dialect))
        tape = use_original(program, spec, role, dialect);
    else if (program->code == CODE_TRANSLATED)
        use_translation(program, NULL);
    count_if_needed(program, tape);
}

static void find_recorded_case(struct target_program *program)
{
    const struct recording *recording = program->target->recording;
    const struct tape *tape = program->case_tape ? program->case_tape : program->tape;
    struct error err;
    enum status status = recording_find(recording, program->spec, tape, &program->recorded, &err);
    if (status != STATUS_OK) {
        program->recorded = NULL;
        fail_program(program, status, err.message);
        return;
    }
    struct recorded_facts facts =
        recording_facts(recording, program->recorded, program->spec, tape);
    program->code = facts.code == CODE_UNKNOWN ? program->code : facts.code;
    program->note = g_strdup(facts.note);
    use_tape(program, tape, facts.reports_unfinished);
}

/* Returns whether the program is to be compiled again. */
static bool fall_back(struct target_program *program)
{
    if (!program->original || !program->case_tape || program->status != STATUS_UNSUPPORTED)
        return false;
    g_autofree char *reason = g_steal_pointer(&program->reason);
    g_clear_pointer(&program->source, g_free);
    program->status = STATUS_OK;
    use_translation(program, reason);
    use_tape(program, program->case_tape, program_reports_unfinished(program));
    return program->status == STATUS_OK;
}

void target_compile(struct target_program *const *programs, size_t count)
{
    g_autofree struct target_program **left = g_new(struct target_program *, count);
    size_t left_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (programs[i]->status == STATUS_OK && programs[i]->target->worker)
            left[left_count++] = programs[i];
        else if (programs[i]->status == STATUS_OK && programs[i]->target->recording)
            find_recorded_case(programs[i]);
    }
    while (left_count > 0) {
        worker_compile(left[0]->target->worker, left, left_count);
        size_t compiled = left_count;
        left_count = 0;
        for (size_t i = 0; i < compiled; i++)
            if (fall_back(left[i]))
                left[left_count++] = left[i];
    }
}

void target_program_clear(struct target_program *program)
{
    if (program->kernel)
        worker_release(program->target->worker, g_steal_pointer(&program->kernel));
    g_clear_pointer(&program->reason, g_free);
    g_clear_pointer(&program->source, g_free);
    g_clear_pointer(&program->note, g_free);
    g_clear_pointer(&program->counted, tape_destroy);
}

struct runner {
    const struct target_program *program;
    unsigned slot;
    const struct launch *launch;
    bool is_submitted;
    uint8_t *outputs;                /* in the worker's slot, or else in buffer */
    GByteArray *buffer;              /* a replay's launch, or a built-in target's chunk */
    struct interpreter *interpreter; /* from the first read on */
    struct screen *screen;           /* for an original that may be unfinished, once it starts */
};

struct runner *runner_create(const struct target_program *program, unsigned slot)
{
    struct runner runner = {.program = program, .slot = slot, .buffer = g_byte_array_new()};
    return g_memdup2(&runner, sizeof runner);
}

void runner_destroy(struct runner *runner)
{
    if (!runner)
        return;
    interpreter_destroy(runner->interpreter);
    screen_destroy(runner->screen);
    g_byte_array_unref(runner->buffer);
    g_free(runner);
}

struct launch launch_of(uint64_t first_point, size_t count)
{
    return (struct launch){
        .first_point = first_point,
        .count = (uint32_t)count,
        .stride = (count + LAUNCH_LANE_MULTIPLE - 1) / LAUNCH_LANE_MULTIPLE * LAUNCH_LANE_MULTIPLE,
    };
}

/* Stores where each output has this lane, if their planes are stride lanes long. */
static void locate_outputs(const struct runner *runner, size_t stride, size_t lane,
                           const void **planes)
{
    const struct tape *tape = runner->program->tape;
    const void *plane = runner->outputs;
    for (uint32_t k = 0; k < tape->output_count; k++) {
        planes[k] = plane_from(tape->outputs[k].type, plane, lane);
        plane = plane_from(tape->outputs[k].type, plane, stride);
    }
}

static void size_buffer(struct runner *runner, size_t stride)
{
    const struct tape *tape = runner->program->tape;
    size_t size = stride * ports_point_bytes(tape->outputs, tape->output_count);
    runner->outputs = g_byte_array_set_size(runner->buffer, (guint)size)->data;
}

/* The ways in which the target may round. A point must finish in all of them. */
static struct screen *screen_for(const struct target_program *program)
{
    const struct run_target *target = program->target;
    /* A software driver stops loops by itself, and only some shaders have a lower precision. */
    enum source_dialect dialect = target_base_dialect(target);
    bool may_relax =
        !target->device->is_software && dialect != DIALECT_OPENGL && !dialect_is_native(dialect);
    bool is_fast = target->target.options.mode == MODE_FAST;
    return screen_create(program->case_tape,
                         (struct interpreter_style){.ideal = true,
                                                    .half = may_relax && is_fast,
                                                    .mediump = may_relax && !is_fast});
}

/* Returns whether any point is left to launch. */
static bool screen_inputs(struct runner *runner, uint8_t *area)
{
    if (!runner->screen)
        runner->screen = screen_for(runner->program);
    const struct launch *launch = screen_launch(runner->screen, runner->launch, area);
    if (launch) {
        runner->launch = launch;
        return true;
    }
    size_buffer(runner, runner->launch->stride);
    return false;
}

static bool needs_screen(const struct target_program *program)
{
    return program->original && program_reports_unfinished(program) &&
           !program->case_tape->untranslated;
}

size_t target_program_steps(const struct target_program *program)
{
    const size_t usual_passes = 64;
    const struct tape *tape = program->case_tape;
    return tape->node_count * (tape_has_op(tape, OP_LOOP) ? usual_passes : 1);
}

bool target_program_is_self_contained(const struct target_program *program)
{
    bool is_drawn =
        program->picture.width || (program->original && program->original->needs_fragment);
    return program->target->worker && !is_drawn && !needs_screen(program);
}

void runner_start(struct runner *runner, const struct launch *launch, const void *const *inputs)
{
    const struct target_program *program = runner->program;
    struct worker *worker = program->target->worker;
    runner->launch = launch;
    runner->is_submitted = worker && program->kernel;
    if (!runner->is_submitted)
        return;
    uint8_t *area = slot_inputs(worker_slots(worker), runner->slot), *plane = area;
    for (uint32_t k = 0; k < program->tape->input_count; k++) {
        size_t lane_bytes = type_lane_bytes(program->tape->inputs[k].type);
        if (!(launch->ramp_inputs >> k & 1))
            memcpy(plane, inputs[k], launch->count * lane_bytes);
        plane += launch->stride * lane_bytes;
    }
    runner->outputs = slot_outputs(worker_slots(worker), runner->slot);
    if (needs_screen(program))
        runner->is_submitted = screen_inputs(runner, area);
    if (runner->is_submitted)
        worker_submit(worker, runner->slot, program->kernel, runner->launch);
}

/* Reads each series of consecutive points in one call. */
static enum status read_recording(struct runner *runner, struct error *err)
{
    const struct target_program *program = runner->program;
    const struct launch *launch = runner->launch;
    const uint64_t *points =
        program->recorded_points ? program->recorded_points + launch->first_point : NULL;
    size_buffer(runner, launch->stride);
    enum status status = STATUS_OK;
    for (size_t lane = 0, length = 0; lane < launch->count && status == STATUS_OK; lane += length) {
        length = points ? 1 : launch->count;
        while (points && lane + length < launch->count &&
               points[lane + length] == points[lane] + length)
            length++;
        const void *planes[TAPE_MAX_OUTPUTS];
        locate_outputs(runner, launch->stride, lane, planes);
        status = recording_read(program->target->recording, program->recorded, program->tape,
                                points ? points[lane] : launch->first_point, length,
                                (void *const *)planes, err);
    }
    return status;
}

enum status runner_wait(struct runner *runner, struct error *err)
{
    const struct target_program *program = runner->program;
    if (runner->is_submitted)
        return worker_wait(program->target->worker, runner->slot, err);
    if (program->recorded)
        return read_recording(runner, err);
    if (program->status != STATUS_OK)
        return error_set(err, program->status, "%s", program->reason);
    /* Or else it was not compiled. */
    g_assert(program->kernel || (!program->target->worker && !program->target->recording));
    return STATUS_OK;
}

/* withheld is NULL, or says which points the device did not get. */
static void clear_unfinished(const struct tape *tape, void *const *planes, size_t count,
                             const uint8_t *withheld)
{
    uint32_t last = tape->output_count - 1, *is_unfinished = planes[last];
    g_assert(is_unfinished);
    for (size_t i = 0; i < count; i++) {
        is_unfinished[i] = (withheld && withheld[i]) || is_unfinished[i];
        for (uint32_t k = 0; is_unfinished[i] && k < last; k++)
            plane_set(tape->outputs[k].type, planes[k], i, 0);
    }
}

void target_program_clear_unfinished(const struct target_program *program, void *const *planes,
                                     size_t count)
{
    if (program_reports_unfinished(program))
        clear_unfinished(program->tape, planes, count, NULL);
}

bool runner_read(struct runner *runner, size_t lane, size_t count, const void *const *inputs,
                 const void **outputs, uint8_t *const *undefined)
{
    const struct target_program *program = runner->program;
    bool is_builtin = !program->target->worker && !program->target->recording;
    if (is_builtin && !runner->interpreter) {
        runner->interpreter =
            interpreter_create(program->tape, run_builtin_style(&program->target->target));
        size_buffer(runner, CHUNK_POINTS);
    }
    locate_outputs(runner, is_builtin ? CHUNK_POINTS : runner->launch->stride,
                   is_builtin ? 0 : lane, outputs);
    if (is_builtin)
        interpreter_run(runner->interpreter, inputs, count, (void *const *)outputs, undefined);
    if (program_reports_unfinished(program))
        clear_unfinished(program->tape, (void *const *)outputs, count,
                         runner->screen ? screen_withheld(runner->screen) + lane : NULL);
    return is_builtin;
}

struct planes planes_create(uint32_t port_count, size_t lanes)
{
    struct planes planes = {.of = {g_new0(uint64_t, MAX(port_count, 1) * lanes)}};
    for (uint32_t k = 1; k < port_count; k++)
        planes.of[k] = (uint64_t *)planes.of[0] + k * lanes;
    return planes;
}

void planes_clear(struct planes *planes)
{
    g_clear_pointer(&planes->of[0], g_free);
}

enum status target_program_run(const struct target_program *program, const struct planes *inputs,
                               size_t count, const struct planes *outputs, struct error *err)
{
    const void *const *input_planes = (const void *const *)inputs->of;
    const void *results[TAPE_MAX_OUTPUTS] = {0};
    struct runner *runner = runner_create(program, 0);
    struct launch launch = launch_of(0, count);
    runner_start(runner, &launch, input_planes);
    enum status status = runner_wait(runner, err);
    const struct tape *tape = program->tape;
    if (status == STATUS_OK)
        runner_read(runner, 0, count, input_planes, results, NULL);
    for (uint32_t k = 0; k < tape->output_count && status == STATUS_OK; k++) {
        g_assert(results[k]);
        memcpy(outputs->of[k], results[k], count * type_lane_bytes(tape->outputs[k].type));
    }
    runner_destroy(runner);
    return status;
}
