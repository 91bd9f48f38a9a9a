/* The enclosures that long computations have given, by their inputs, so that a point which is
 * listed after it is judged is not computed again. Thread-safe. */
#pragma once

#include "core/eval/ball/rules/ball.h"
#include "core/eval/paths.h"

struct memo;

struct memo *memo_create(uint32_t input_count, uint32_t output_count);
void memo_destroy(struct memo *memo);

/* Keeps what a point already has. A memo that grows too large forgets all, for good. */
void memo_add(struct memo *memo, const uint64_t *input_bits, enum ending ending,
              const struct ball *outputs);

/* Replaces one output of a point that has been added, and which is now known to finish. */
void memo_narrow(struct memo *memo, const uint64_t *input_bits, uint32_t output, struct ball ball);

bool memo_find(struct memo *memo, const uint64_t *input_bits, enum ending *ending,
               struct ball *outputs);
