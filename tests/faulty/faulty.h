/* A backend that is wrong on purpose. Each device is named for its fault, which strikes only a
 * kernel whose first output is named "victim"; all else is computed as ieee would. The exception
 * is "loose-sqrt": in every kernel, its positive finite square roots are FAULTY_SQRT_STEPS too
 * high.
 *
 * "brittle" crashes on a launch that has the point FAULTY_CRASH_POINT, if that is set. "gated" adds
 * each launch's count of points as a line to the file that FAULTY_LAUNCHES names. From line number
 * FAULTY_GATE on, it then waits until there is a file of that name with ".open" added.
 *
 * "serial" and "exclusive" want compile helpers, and "exclusive" refuses to open for them. A judge
 * kernel whose source is an absolute path compiles until that file exists. A judge runs nothing,
 * and only downloads its pieces.
 *
 * Each time a device opens, a line with its process id and its TMPDIR is added to the file that
 * FAULTY_LOG names. */
#pragma once

#include "backends/backend.h"

extern const struct backend faulty_backend;

enum {
    FAULTY_WRONG_POINT = 12345, /* where "one-ulp" is wrong */
    FAULTY_SQRT_STEPS = 8,
    FAULTY_SLOW_MILLISECONDS = 100,
};
