/* The device's judge is a program that judges other kernels' results where they lie. See
 * backends/launch.h for how it is run, and report.h for what it gives. */
#pragma once

#include "core/judge/device/plan.h"

/* tally is the one that the plan was made for. The caller frees the result. */
char *device_judge_source(const struct judge_dialect *dialect, const struct device_plan *plan,
                          const struct case_tally *tally);
