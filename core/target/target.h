/* The one interface to targets: compile these programs, and run this one on these points.
 *
 * There are three kinds of target, and only this module tells them apart. A device runs in a worker
 * process. A built-in target is the interpreter, in the caller's thread. A replay reads the results
 * that a recording holds. */
#pragma once

#include "core/case/imports.h"
#include "core/eval/interpreter/interpreter.h"
#include "core/judge/result.h"
#include "core/store/recording/recording.h"
#include "core/target/worker/worker.h"

enum {
    /* A slot holds the inputs and the outputs of one launch. A thread has two in each target, so
     * that a device can fill one while the thread judges the other. */
    SLOTS_PER_THREAD = 2,
    SLOT_AREA_BYTES = 2 << 20, /* a chunk of the most and widest outputs */
};

/* A built-in target needs only its first field. */
struct run_target {
    struct target target; /* for a replay, the backend and the options that were recorded */
    char *name;           /* canonical */
    struct worker *worker;
    struct recording *recording;
    GHashTable *dialects; /* a worker has them: by the names of the macros that were read */

    /* Set by target_await_start. device is NULL unless a worker has opened it. */
    const struct device_info *device;
    unsigned device_index;

    /* Set for the members of a target_set. */
    struct origin origin;    /* what a recording of it says of it */
    const char *files_stamp; /* as in struct device_setup */
    bool only_joins;         /* it runs only the cases that its backend joins */
};

static inline bool backend_is_builtin(const struct backend *backend)
{
    return backend->list == NULL;
}

/* Whether it computes while the caller does other work. */
static inline bool target_is_asynchronous(const struct run_target *target)
{
    return target->worker != NULL;
}

/* A replay can run only the cases that were recorded, at the points of their domains. */
static inline bool target_is_replay(const struct run_target *target)
{
    return target->recording != NULL;
}

/* The ideal device, ieee, with these enum target_switch bits. */
struct run_target ideal_target(unsigned switches);

/* The base of its target_dialect (macros.h), which is the same for every case. */
enum source_dialect target_base_dialect(const struct run_target *target);

struct device_info builtin_device(const struct backend *backend);
struct interpreter_style run_builtin_style(const struct target *target);

/* Returns at once, so that devices start side by side. Doing so twice is harmless. */
void target_start(struct run_target *target, unsigned threads, double timeout_seconds);

/* Fails as worker_ready does. *facts is NULL unless the target has a worker. */
enum status target_await_start(struct run_target *target, const struct worker_facts **facts,
                               struct error *err);

/* Makes all its work fail soon, however long that would have taken. */
void target_abandon(const struct run_target *target);

/* Begins target_stop, which must follow, so that devices end side by side. */
void target_dismiss(const struct run_target *target);

/* Ends its worker or closes its recording. */
void target_stop(struct run_target *target);

/* What a target runs. A tape with no calls needs only the first two fields. */
struct target_program {
    /* All of these are borrowed. */
    const struct run_target *target;
    const struct tape *tape;
    const struct original *original; /* as in struct kernel */
    struct picture_size picture;
    /* Only a replay needs these: the recorded case, whose expression or against the tape is, and
     * the point of its domain that each point stands for, or NULL if they are the same. */
    const struct case_spec *spec;
    const uint64_t *recorded_points;
    /* In place of a tape, the program that judges on the device, as backends/launch.h describes. It
     * is compiled on its own, and is not read afterwards. */
    const char *judge_source;

    /* Set by target_program_choose. target_compile may change the last three, and tape with them.
     */
    const struct tape *case_tape; /* as spec has it, which tape stands for */
    struct tape *counted;         /* NULL unless it may be unfinished; then it is tape, and owned */
    enum code_kind code;
    char *note; /* why it does not run as written; may be NULL */

    /* Set by target_compile, unless they hold a failure already. */
    enum status status; /* OK, UNSUPPORTED or FAILED */
    char *reason;       /* unless OK */
    char *source;       /* what a device's compiler was given; may be NULL */
    struct worker_kernel *kernel;
    const struct recorded_case *recorded;
};

/* Makes a program, which has its target and its picture, run one of a case's tapes under a
 * dialect's macros: as written if the target compiles that dialect, and otherwise translated. Only
 * the thread that loaded the scenario may call it. */
void target_program_choose(struct target_program *program, const struct case_spec *spec,
                           enum case_tape role, enum source_dialect dialect);

/* The same for a tape that is no case's own, and has no calls. Any thread may call it. */
void target_program_choose_tape(struct target_program *program, const struct tape *tape);

/* Whether it has one more output than the case, which says where a point is unfinished. The other
 * outputs are 0 there. */
static inline bool program_reports_unfinished(const struct target_program *program)
{
    return program->counted != NULL;
}

/* Compiles programs of one target side by side, and waits for them. An original that the target
 * refuses gives way to the translation. Thread-safe. */
void target_compile(struct target_program *const *programs, size_t count);

/* Not while it runs. Doing so twice is harmless. */
void target_program_clear(struct target_program *program);

/* Runs one compiled program, one launch at a time. One runner serves one thread. */
struct runner;

/* Borrows program, but not for runner_destroy. From each runner_start until its outputs have been
 * read, nothing else may use that slot of the target. */
struct runner *runner_create(const struct target_program *program, unsigned slot);
void runner_destroy(struct runner *runner);

/* A launch with no ramps. */
struct launch launch_of(uint64_t first_point, size_t count);

/* Returns at once, and borrows launch until its outputs have been read. Only an asynchronous target
 * reads inputs, which has a plane for each input that is no ramp. */
void runner_start(struct runner *runner, const struct launch *launch, const void *const *inputs);

/* Follows each start. Fails with the program's reason if that did not compile. */
enum status runner_wait(struct runner *runner, struct error *err);

/* Stores in outputs where the results of count points are, from this lane of the launch on. They
 * last until the next call. count is at most CHUNK_POINTS.
 *
 * A built-in target computes them only now, from inputs, so that they are still in the cache when
 * they are judged. It alone fills undefined, as interpreter_run does, and returns true. */
bool runner_read(struct runner *runner, size_t lane, size_t count, const void *const *inputs,
                 const void **outputs, uint8_t *const *undefined);

/* What an unfinished point leaves in its outputs is no result, and must not reach a digest. This
 * does to count lanes of a program's outputs what runner_read would. */
void target_program_clear_unfinished(const struct target_program *program, void *const *planes,
                                     size_t count);

/* About how many ops it runs for one point. */
size_t target_program_steps(const struct target_program *program);

/* Whether its launches need nothing of the host, so that their planes can stay on the device. */
bool target_program_is_self_contained(const struct target_program *program);

/* A plane for each port, in one allocation. */
struct planes {
    void *of[TAPE_MAX_OUTPUTS];
};

struct planes planes_create(uint32_t port_count, size_t lanes);
void planes_clear(struct planes *planes);
typedef struct planes Planes;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Planes, planes_clear)

/* Runs up to CHUNK_POINTS points in the first slot, waits, and copies its tape's outputs. */
enum status target_program_run(const struct target_program *program, const struct planes *inputs,
                               size_t count, const struct planes *outputs, struct error *err);
