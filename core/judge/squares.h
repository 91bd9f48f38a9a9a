/* Inside the judge: keeps the rms within 0.1% where errors too small to count in ULP, at huge
 * values, are the greatest absolute ones. */
#pragma once

#include "core/judge/hearing.h"

/* Where that is cheap, or where a verdict depends on it. */
static inline bool squares_must_be_settled(const struct docket *docket, size_t row)
{
    return case_is_small(docket->spec) || docket->criteria[row].rms_limit >= 0;
}

/* After hearing_decide, narrows the absolute errors that matter, and sums part's squares again. */
void squares_settle(struct judge *judge, const struct hearing *hearing, struct chunk *part);
