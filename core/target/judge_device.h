/* The devices that judge, and the buffers in which the targets on them leave their results.
 *
 * One GPU may be several targets, each in a process of its own. One worker on it judges, which is
 * a target's if that has CUDA or OpenCL, and is otherwise started for the purpose. One worker
 * exports a buffer for each slot, and all that can import it do. Software drivers count as one
 * device, whose buffers are the host's memory. Thread-safe, if each slot has one user. */
#pragma once

#include "core/target/target.h"

struct judge_device {
    const struct run_target *judge;

    /* Private. */
    const struct run_target *exporter; /* NULL unless the kind is a GPU's */
    enum memory_kind kind;
    struct worker_buffer *buffers; /* for each slot */
};

struct judge_devices;

/* Starts nothing. The arguments are as for target_start. */
struct judge_devices *judge_devices_create(unsigned threads, double timeout_seconds);
void judge_devices_destroy(struct judge_devices *devices);
void judge_devices_abandon(struct judge_devices *devices);

/* Before the targets start: if the first device of one of these, each a struct target, may need a
 * judge that none of them can be, starts the likeliest beside them. */
void judge_devices_anticipate(struct judge_devices *devices, const GArray *targets);

/* Whether the target may be on a device that can judge. This starts nothing. */
bool target_may_have_judge(const struct run_target *target);

bool targets_are_on_one_device(const struct run_target *a, const struct run_target *b);

/* The judge on the device of such a target, which is one of the run's count targets; NULL if there
 * is none. The first call for a device waits for what it has to start. */
struct judge_device *judge_devices_find(struct judge_devices *devices,
                                        const struct run_target *target,
                                        const struct run_target *targets, size_t count);

/* Whether the program can leave its results in the device's buffers. */
bool judge_device_shares_with(const struct judge_device *device,
                              const struct target_program *program);

/* Gives a free slot a buffer of at least this size. */
enum status judge_device_reserve(struct judge_device *device, unsigned slot, size_t bytes,
                                 struct error *err);

/* Carries out an order of a compiled judge, and waits for it. Its pieces come from, or go to, the
 * areas below. */
enum status judge_device_run(struct judge_device *device, unsigned slot,
                             const struct target_program *judge, const struct judge_order *order,
                             struct error *err);
uint8_t *judge_device_uploads(const struct judge_device *device, unsigned slot);
uint8_t *judge_device_downloads(const struct judge_device *device, unsigned slot);

/* Like runner_start and runner_wait, for a compiled program that shares the slot's buffer. */
void judge_device_launch(struct judge_device *device, unsigned slot,
                         const struct target_program *program, const struct launch *launch,
                         uint32_t outputs_offset);
enum status judge_device_await(unsigned slot, const struct target_program *program,
                               struct error *err);
