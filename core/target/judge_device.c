#include "core/target/judge_device.h"

#include "core/base/os/files.h"

#include <unistd.h>

enum {
    OTHER_FILES = 256, /* that a run may have open beside the buffers */
};

/* What was found for one target's device. */
struct finding {
    const struct run_target *target;
    struct judge_device device; /* has no judge if there is none */
};

struct judge_devices {
    unsigned threads;
    double timeout_seconds;
    GMutex finding_lock; /* held while workers start */
    GPtrArray *findings;
    size_t buffer_files; /* the most that their buffers take */
    GMutex lock;
    GPtrArray *own; /* the struct run_target of each worker that is no target's */
};

static void own_target_destroy(void *target)
{
    target_stop(target);
    g_free(target);
}

struct judge_devices *judge_devices_create(unsigned threads, double timeout_seconds)
{
    struct judge_devices *devices = g_new(struct judge_devices, 1);
    *devices = (struct judge_devices){
        .threads = threads,
        .timeout_seconds = timeout_seconds,
        .findings = g_ptr_array_new_with_free_func(g_free),
        .own = g_ptr_array_new_with_free_func(own_target_destroy),
    };
    g_mutex_init(&devices->finding_lock);
    g_mutex_init(&devices->lock);
    return devices;
}

static void buffer_clear(struct worker_buffer *buffer)
{
    if (buffer->memory.bytes > 0 && buffer->memory.file >= 0)
        close(buffer->memory.file);
    buffer->memory.bytes = 0;
}

void judge_devices_destroy(struct judge_devices *devices)
{
    if (!devices)
        return;
    for (guint i = 0; i < devices->findings->len; i++) {
        struct worker_buffer *buffers =
            ((struct finding *)devices->findings->pdata[i])->device.buffers;
        for (unsigned slot = 0; slot < devices->threads * SLOTS_PER_THREAD; slot++)
            buffer_clear(&buffers[slot]);
        g_free(buffers);
    }
    g_ptr_array_unref(devices->findings);
    g_ptr_array_unref(devices->own);
    g_mutex_clear(&devices->finding_lock);
    g_mutex_clear(&devices->lock);
    g_free(devices);
}

void judge_devices_abandon(struct judge_devices *devices)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&devices->lock);
    for (guint i = 0; i < devices->own->len; i++)
        target_abandon(devices->own->pdata[i]);
}

/* Starts a worker on a backend's device, unless one is there already. */
static struct run_target *own_target(struct judge_devices *devices, const struct backend *backend,
                                     unsigned index)
{
    struct target wanted = backend_default_target(backend);
    g_snprintf(wanted.device, sizeof wanted.device, "%u", index);
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&devices->lock);
    for (guint i = 0; i < devices->own->len; i++) {
        struct run_target *known = devices->own->pdata[i];
        if (g_str_equal(known->target.backend, wanted.backend) &&
            g_str_equal(known->target.device, wanted.device))
            return known;
    }
    struct run_target *target = g_new0(struct run_target, 1);
    target->target = wanted;
    target_start(target, devices->threads, devices->timeout_seconds);
    g_ptr_array_add(devices->own, target);
    return target;
}

static const struct backend *backend_of(const struct run_target *target)
{
    return backend_find(target->target.backend);
}

/* A judge that exports its own buffers needs no third worker, so it comes first. */
static bool is_best_judge(const struct backend *backend)
{
    return backend->compile_judge && backend->export_memory;
}

static bool is_judge(const struct backend *backend)
{
    return backend->compile_judge != NULL;
}

static bool is_exporter(const struct backend *backend)
{
    return backend->export_memory && !backend->compile_judge;
}

void judge_devices_anticipate(struct judge_devices *devices, const GArray *targets)
{
    bool is_wanted = false;
    for (guint i = 0; i < targets->len; i++) {
        const struct target *target = &g_array_index(targets, struct target, i);
        const struct backend *backend = target->recording ? NULL : backend_find(target->backend);
        if (backend && is_judge(backend))
            return;
        is_wanted |= backend && backend->attach && (!*target->device || target_wants_gpu(target));
    }
    for (size_t i = 0; is_wanted && backends[i]; i++)
        if (is_best_judge(backends[i]))
            own_target(devices, backends[i], 0);
}

bool target_may_have_judge(const struct run_target *target)
{
    return target->device && target->device->imports != 0;
}

static bool are_one_device(const struct device_info *a, const struct device_info *b)
{
    static const uint8_t unknown[sizeof a->uuid];
    if (a->is_software || b->is_software)
        return a->is_software && b->is_software;
    return memcmp(a->uuid, unknown, sizeof unknown) != 0 &&
           memcmp(a->uuid, b->uuid, sizeof unknown) == 0;
}

bool targets_are_on_one_device(const struct run_target *a, const struct run_target *b)
{
    if (!a->device || !b->device)
        return false;
    return are_one_device(a->device, b->device) ||
           (backend_of(a) == backend_of(b) && a->device_index == b->device_index);
}

/* Where to look for a worker on one target's device. */
struct search {
    struct judge_devices *devices;
    const struct run_target *target, *targets;
    size_t count;
};

static bool is_fit(const struct run_target *candidate)
{
    const struct device_info *info = candidate->device;
    return is_judge(backend_of(candidate)) ? info->types & ON_F64 : info->exports != MEMORY_PRIVATE;
}

static const struct run_target *find_among_targets(const struct search *search,
                                                   bool (*suits)(const struct backend *backend))
{
    for (const struct run_target *other = search->targets; other < search->targets + search->count;
         other++)
        if (targets_are_on_one_device(other, search->target) && suits(backend_of(other)) &&
            is_fit(other))
            return other;
    return NULL;
}

/* The worker of a backend's first device lists the others. */
static const struct run_target *start_on_device(const struct search *search,
                                                const struct backend *backend)
{
    struct run_target *own = own_target(search->devices, backend, 0);
    const struct worker_facts *facts;
    struct error absence;
    target_await_start(own, &facts, &absence);
    for (guint index = 0; index < facts->devices->len; index++) {
        if (!are_one_device(&g_array_index(facts->devices, struct device_info, index),
                            search->target->device))
            continue;
        own = own_target(search->devices, backend, index);
        return target_await_start(own, &facts, &absence) == STATUS_OK && is_fit(own) ? own : NULL;
    }
    return NULL;
}

static const struct run_target *start_worker(const struct search *search,
                                             bool (*suits)(const struct backend *backend))
{
    const struct run_target *found = NULL;
    for (size_t i = 0; backends[i] && !found; i++)
        if (suits(backends[i]) && !(backends[i]->needs_gpu && search->target->device->is_software))
            found = start_on_device(search, backends[i]);
    return found;
}

static const struct run_target *find_judge(const struct search *search)
{
    const struct run_target *judge = find_among_targets(search, is_best_judge);
    judge = judge ? judge : find_among_targets(search, is_judge);
    judge = judge ? judge : start_worker(search, is_best_judge);
    return judge ? judge : start_worker(search, is_judge);
}

static bool imports(const struct run_target *target, enum memory_kind kind)
{
    return kind != MEMORY_PRIVATE && target->device->imports & MEMORY_BIT(kind);
}

/* Whether that kind would bring the judge some other target's results. */
static bool is_useful(const struct search *search, const struct run_target *judge,
                      enum memory_kind kind)
{
    for (const struct run_target *other = search->targets; other < search->targets + search->count;
         other++)
        if (other != judge && targets_are_on_one_device(other, judge) && imports(other, kind))
            return imports(judge, kind);
    return false;
}

/* A shared buffer is an open file, and so is each copy that is on its way to a worker. */
static bool make_room_for_buffers(const struct search *search)
{
    struct judge_devices *devices = search->devices;
    size_t files = (size_t)devices->threads * SLOTS_PER_THREAD * (search->count + 2);
    if (!files_allow_open(OTHER_FILES + devices->buffer_files + files))
        return false;
    devices->buffer_files += files;
    return true;
}

static struct judge_device find_device(const struct search *search)
{
    const struct run_target *judge = find_judge(search);
    struct judge_device device = {.judge = judge};
    if (!judge || !make_room_for_buffers(search))
        return device;
    if (is_useful(search, judge, MEMORY_HOST)) {
        device.kind = MEMORY_HOST;
    } else if (is_useful(search, judge, judge->device->exports)) {
        device.exporter = judge;
    } else if (is_useful(search, judge, MEMORY_VULKAN)) {
        device.exporter = find_among_targets(search, is_exporter);
        device.exporter = device.exporter ? device.exporter : start_worker(search, is_exporter);
    }
    if (device.exporter)
        device.kind = device.exporter->device->exports;
    return device;
}

struct judge_device *judge_devices_find(struct judge_devices *devices,
                                        const struct run_target *target,
                                        const struct run_target *targets, size_t count)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&devices->finding_lock);
    struct finding *finding = NULL;
    for (guint i = 0; i < devices->findings->len && !finding; i++)
        if (targets_are_on_one_device(((struct finding *)devices->findings->pdata[i])->target,
                                      target))
            finding = devices->findings->pdata[i];
    if (!finding) {
        finding = g_new(struct finding, 1);
        *finding = (struct finding){target,
                                    find_device(&(struct search){devices, target, targets, count})};
        finding->device.buffers =
            g_new0(struct worker_buffer, (size_t)devices->threads * SLOTS_PER_THREAD);
        g_ptr_array_add(devices->findings, finding);
    }
    return finding->device.judge ? &finding->device : NULL;
}

bool judge_device_shares_with(const struct judge_device *device,
                              const struct target_program *program)
{
    const struct run_target *target = program->target;
    return target_program_is_self_contained(program) &&
           (target == device->judge ||
            (targets_are_on_one_device(target, device->judge) && imports(target, device->kind)));
}

enum status judge_device_reserve(struct judge_device *device, unsigned slot, size_t bytes,
                                 struct error *err)
{
    static _Atomic uint64_t last_serial;
    struct worker_buffer *buffer = &device->buffers[slot];
    if (buffer->memory.bytes >= bytes)
        return STATUS_OK;
    buffer_clear(buffer);
    bytes = (bytes + DEVICE_BUFFER_MULTIPLE - 1) / DEVICE_BUFFER_MULTIPLE * DEVICE_BUFFER_MULTIPLE;
    *buffer = (struct worker_buffer){{device->kind, bytes, .file = -1}, ++last_serial};
    if (device->kind == MEMORY_PRIVATE)
        return STATUS_OK;
    enum status status = STATUS_OK;
    if (device->exporter)
        status = worker_export(device->exporter->worker, slot, buffer, err);
    else
        buffer->memory.file = pages_create_file(bytes);
    if (status == STATUS_OK && buffer->memory.file < 0)
        status = error_set(err, STATUS_FAILED, "cannot share %zu MiB with the judge", bytes >> 20);
    if (status != STATUS_OK)
        buffer_clear(buffer);
    return status;
}

enum status judge_device_run(struct judge_device *device, unsigned slot,
                             const struct target_program *judge, const struct judge_order *order,
                             struct error *err)
{
    worker_submit_judge(device->judge->worker, slot, judge->kernel, order, &device->buffers[slot]);
    return worker_wait(device->judge->worker, slot, err);
}

uint8_t *judge_device_uploads(const struct judge_device *device, unsigned slot)
{
    return slot_inputs(worker_slots(device->judge->worker), slot);
}

uint8_t *judge_device_downloads(const struct judge_device *device, unsigned slot)
{
    return slot_outputs(worker_slots(device->judge->worker), slot);
}

void judge_device_launch(struct judge_device *device, unsigned slot,
                         const struct target_program *program, const struct launch *launch,
                         uint32_t outputs_offset)
{
    worker_submit_attached(program->target->worker, slot, program->kernel, launch,
                           &device->buffers[slot], outputs_offset);
}

enum status judge_device_await(unsigned slot, const struct target_program *program,
                               struct error *err)
{
    struct error cause;
    if (worker_wait(program->target->worker, slot, &cause) == STATUS_OK)
        return STATUS_OK;
    return error_set(err, STATUS_FAILED, "%s: %s", program->target->name, cause.message);
}
