/* The values of a tape's nodes at one point and one precision. An op is evaluated only when an
 * output, a condition or a variable needs it. MPFR's exponent range must be wide during each call.
 */
#pragma once

#include "core/eval/mpfr/number.h"
#include "core/eval/paths.h"

struct evaluation;

/* Borrows tape, which holds primitive ops only, and scratch. */
struct evaluation *evaluation_create(const struct tape *tape, struct scratch *scratch);
void evaluation_destroy(struct evaluation *evaluation);

/* Moves to a point, at the precision that scratch has now. Borrows input_bits. */
void evaluation_start(struct evaluation *evaluation, const uint64_t *input_bits);

/* Valid until the next start. Of a point that is not known to finish, nothing is known. */
const struct number *evaluation_output(struct evaluation *evaluation, uint32_t output);

enum ending evaluation_ending(struct evaluation *evaluation);

/* How many ops it takes to find that ending. A function such as exp counts as many. */
uint64_t evaluation_op_count(struct evaluation *evaluation);

/* The ops so far over those that came before the precision ran out; 1 if it has not. */
double evaluation_shortfall(const struct evaluation *evaluation);

/* How many binades from 1 the largest or smallest value so far is, of those that are not near 0. */
long evaluation_binades(const struct evaluation *evaluation);

/* A tape with no inputs whose outputs are those at this point, in which each value that is exactly
 * a double or an integer is a constant. Only for a straight tape. Starts the point again. */
struct tape *evaluation_fold(struct evaluation *evaluation);
