/* Inside a run: how one thread takes a block through a device that judges it. */
#pragma once

#include "core/run/block.h"

/* In place of pending_block_launch: has the device generate the inputs, and starts the programs
 * that share its buffer. A failure shows when the block is judged. */
void device_block_start(struct pending_block *pending);

/* Sends the device the other programs' results, and has it judge them all. *report is then as
 * core/judge/device/report.h describes, from its records on, until the slot is next used. */
enum status device_block_judge(struct pending_block *pending, const uint8_t **report,
                               struct error *err);

/* The most chunks that one fetch can take. */
size_t device_block_fetch_limit(const struct pending_block *pending);

/* Brings back all the results of these chunks of the block, whose numbers ascend. */
enum status device_block_fetch(struct pending_block *pending, const uint32_t *chunks, size_t count,
                               struct error *err);

/* Points the block's runner at the nth of those chunks, which has these points. Fails if a kernel
 * may not have written it. */
enum status device_block_select(struct pending_block *pending, size_t nth, struct span span,
                                struct error *err);

/* In audit.c. Adds to the tally a block that has been started, and checks on the host what the
 * device says of it. If the device fails, or the two disagree, it rejects the block and returns
 * false. */
bool device_block_complete(struct thread_judge *judge, struct pending_block *pending);
