/* Inside a run: whether a device judges a job, and how each program's results reach it. */
#pragma once

#include "core/judge/device/plan.h"
#include "core/run/case_runner.h"

enum route {
    ROUTE_SHARED,   /* it writes them where the judge reads them */
    ROUTE_UPLOADED, /* it runs as it would for the host, which sends them on */
    ROUTE_NONE,     /* it is a baseline that the judge works out itself */
};

struct program_route {
    enum route route;
    uint32_t plane; /* of its first output, as in struct row_planes */
};

struct device_job {
    struct judge_device *device;
    struct target_program judge;
    struct device_plan *plan;
    struct program_route *routes; /* for each program */
    uint64_t block_points;        /* a power of two */
    size_t buffer_bytes;
};

/* Whether any device could win on a case, from its size alone. */
bool case_may_suit_device(const struct case_spec *spec, enum judge_place place);

/* Likewise, from what is known before the case has a tally or its kernels. */
bool programs_may_suit_device(const struct case_programs *programs, const struct run_plan *plan);

/* Chooses a device and compiles its judge. NULL if the host judges; the tally's note then says why,
 * if that was not the choice. points is how many the run has to do. It reads nothing that a
 * program owns, since compiling may replace that. */
struct device_job *device_job_create(const struct case_programs *programs,
                                     const struct run_plan *plan, struct case_tally *tally,
                                     uint64_t points);
void device_job_destroy(struct device_job *job);
