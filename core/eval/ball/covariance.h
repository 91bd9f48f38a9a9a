/* Keeps the radii of a long computation in proportion to its true errors.
 *
 * A ball forgets where its error came from. Errors that cancel are added, and a rotated box is
 * enclosed in a larger one, so the radii of a stable loop grow by a constant factor in each pass.
 * This follows the errors of all registers together, to first order and with a bound on the rest,
 * and narrows each result to what that allows. One object serves one thread. */
#pragma once

#include "core/eval/ball/program.h"

/* Whether the tape has a loop, or so long a chain of ops that a ball may lose its digits. */
bool covariance_may_help(const struct tape *tape);

struct covariance;

/* Borrows loops and the program's registers. */
struct covariance *covariance_create(const struct strip_loops *loops, struct strip *registers,
                                     uint32_t register_count);
void covariance_destroy(struct covariance *covariance);

/* Comes before each run of the program. */
void covariance_start(struct covariance *covariance);

/* Does what the loops' apply does, in the first count slots. */
void covariance_apply(struct covariance *covariance, const struct instruction *step, size_t count);

/* Every other change to a register must be reported with one of the following, except that a slot
 * may become absent. */

/* In the first count slots, to is now a copy of from. With is_chosen, only where that is set, and
 * the others keep their values. */
void covariance_note_copy(struct covariance *covariance, uint32_t to, uint32_t from, size_t count,
                          const bool *is_chosen);

/* Some or all of the register's slots hold something new. */
void covariance_note_change(struct covariance *covariance, uint32_t place);

/* In all registers, the slots of each pair have changed places. */
void covariance_note_swaps(struct covariance *covariance, const uint8_t *from, const uint8_t *to,
                           size_t count);
