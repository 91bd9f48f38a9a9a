/* A target's device, in a process of its own, so that a driver that crashes, hangs or changes the
 * floating-point mode costs one kernel and not the run. A worker that dies is started again, and
 * only the request that kills it on its own fails. Thread-safe, if each slot has one user. */
#pragma once

#include "backends/backend.h"
#include "core/base/os/process.h"

struct worker_options {
    unsigned slot_count;
    size_t area_bytes;
    unsigned threads;
    double timeout_seconds; /* for one start, compile or launch */
};

struct opened_device {
    unsigned index;
    struct device_info info;
    struct device_setup setup;
};

struct worker_facts {
    GArray *devices;             /* all the backend's, as struct device_info, hardware first */
    struct opened_device opened; /* by the first process */
};

struct target_program;
struct worker;
struct worker_kernel;

/* Returns at once, so that devices start side by side. */
struct worker *worker_start(const struct target *target, const struct worker_options *options);
void worker_destroy(struct worker *worker);

/* Begins worker_destroy, which must follow, so that devices end side by side. */
void worker_dismiss(struct worker *worker);

/* Ends the process for good, so that every request fails soon, however long it would have taken. */
void worker_abandon(struct worker *worker);

/* Waits until the device is open. STATUS_UNAVAILABLE if the API or the device is absent. The facts
 * are the worker's; they list the devices even when this one cannot be opened. */
enum status worker_ready(struct worker *worker, const struct worker_facts **facts,
                         struct error *err);

/* Where its launches find their inputs and leave their outputs. */
const struct slots *worker_slots(const struct worker *worker);

/* Like worker_start, but opens no device: worker_ready then gives only facts.devices, or
 * STATUS_UNAVAILABLE and why there are none. Start one for each backend before waiting for any. */
struct worker *worker_start_listing(const struct backend *backend, double timeout_seconds);

/* Does target_compile's work, for at least one program. Calls from several threads overlap where
 * the backend allows. */
void worker_compile(struct worker *worker, struct target_program *const *programs, size_t count);

/* Not while a launch of the kernel is unfinished. */
void worker_release(struct worker *worker, struct worker_kernel *kernel);

enum {
    /* What fills the outputs before a launch. It is finite and unlikely as f16, f32 and f64, so
     * that an unwritten lane is never taken for a NaN. */
    WORKER_POISON = 0x7a5c6e91,
};

/* Returns at once. It takes a free slot, which worker_wait frees again. The worker sets
 * launch.poison. */
void worker_submit(struct worker *worker, unsigned slot, struct worker_kernel *kernel,
                   const struct launch *launch);

/* Fails if the driver reported an error, crashed or hung, or if the kernel wrote nothing. Later
 * launches of that kernel then fail at once. */
enum status worker_wait(struct worker *worker, unsigned slot, struct error *err);

/* A buffer on a device, which a worker attaches to a slot when a request first names it. */
struct worker_buffer {
    struct device_buffer memory;
    uint64_t serial; /* changes whenever the memory does */
};

/* Stores a descriptor of new memory of that size in the buffer. The slot must be free. */
enum status worker_export(struct worker *worker, unsigned slot, struct worker_buffer *buffer,
                          struct error *err);

/* Like worker_submit, for work in a buffer, which they borrow until worker_wait, as they do the
 * order. If the process dies, they fail without a second try, and no kernel is blamed. A private
 * buffer dies with it, so then all fails until an order begins a new block. */
void worker_submit_attached(struct worker *worker, unsigned slot, struct worker_kernel *kernel,
                            const struct launch *launch, struct worker_buffer *buffer,
                            uint32_t outputs_offset);
void worker_submit_judge(struct worker *worker, unsigned slot, struct worker_kernel *judge,
                         const struct judge_order *order, struct worker_buffer *buffer);

/* The worker process itself: main calls this when its first argument is WORKER_ARGUMENT. */
int worker_main(int argc, char **argv);
