/* Finds the values of a tape that are exact in disguise, such as sin(x)^2 + cos(x)^2 or
 * log10(10^n). No enclosure of their steps shrinks to a point, so none could decide a tie, an
 * integer part or a comparison, and a difference would need a thousand bits to round to zero. */
#pragma once

#include "core/ir/tape.h"

/* A copy with the same exact values, at zeros, infinities and NaNs too, in which each such node is
 * a short polynomial at the points where that is proved. tape holds primitive ops only, and should
 * be shared. For the reference alone, never for code under test. */
struct tape *tape_apply_identities(const struct tape *tape);

/* Whether this is a `where` of such a copy whose last operand, the node as it was written, has its
 * value whatever the condition. */
bool node_guards_identity(const struct node *node);
