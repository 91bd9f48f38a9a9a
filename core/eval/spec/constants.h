/* The constants that each step's portable rule takes, for the host's loops and the device's text.
 */
#pragma once

#include "core/eval/spec/plan.h"

/* Whether the step's result goes through range_guard. */
bool step_is_guarded(const struct step *step);
struct guard guard_of(const struct step *step);

/* For ACTION_COMPUTE. */
struct computation computation_of(const struct step *step);

/* Whether it is +, - or *, whose ends come from ends_of_arithmetic. */
bool step_is_arithmetic(const struct step *step);

/* For ACTION_SELECT. */
bool step_rounds_any_half(const struct step *step);

/* The greatest subnormal if the step takes range_any_subnormal, and otherwise 0. */
double any_subnormal_of(const struct step *step);

/* For ACTION_REORDER. */
struct cluster_format cluster_format_of(const struct step *step);
