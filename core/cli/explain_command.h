/* How to ask for an explanation. */
#pragma once

#include "core/case/case.h"
#include "core/cli/options.h"

/* The command line that explains an output at a place, which may be NULL or "". flags are the
 * target's raw ones, and options, which may be NULL, give -D and a baseline's flags. The caller
 * frees it. */
char *explain_command_line(const struct case_spec *spec, uint32_t output, const char *place,
                           const char *target_name, const char *flags,
                           const struct options *options);
