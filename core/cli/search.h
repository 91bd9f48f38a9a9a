/* run --search. */
#pragma once

#include "core/cli/lineup.h"
#include "core/report/report.h"

/* Shares the time among the cases whose domain is a sample, and raises their rows' maxima to what
 * it finds. Every case is in the report, which is not yet published. A device that fails ends its
 * case's search with a warning. */
void search_suite(const struct options *options, const struct lineup *lineup,
                  const struct suite *suite, struct report *report);
