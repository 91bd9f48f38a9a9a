/* A finished run, for a person: a short table on stdout, and the exit code. */
#pragma once

#include "core/cli/command.h"
#include "core/report/report.h"

void verdicts_print(const struct report *report, const char *folder);

/* If a row failed, prints the explain command for the first. options are the run's, and
 * raw_flags has each target's --flags. */
void verdicts_print_next_step(const struct report *report, const struct options *options,
                              char *const *raw_flags);

/* Says on stderr why a run is incomplete. A target with nothing judged makes it so only if the user
 * named it. */
enum exit_code verdicts_conclude(const struct report *report, bool targets_were_named);

/* "pass", or "pass (99.6% judged)", whose share is never rounded to all or to none. The caller
 * frees it. */
char *verdict_text(const struct row_result *row, uint64_t point_count);
