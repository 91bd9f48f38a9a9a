/* Inside a run: how one thread gets a block's results from the targets, and judges them. */
#pragma once

#include "core/judge/host/judge.h"
#include "core/run/schedule.h"

/* A block that the targets are working on. A thread has one for each of its slots. */
struct pending_block {
    struct schedule *schedule;
    unsigned slot;
    struct block block;
    struct launch launch;
    struct case_runner *runner; /* of the block's job */
    bool has_target;            /* whether any is left to run it */
    bool is_asynchronous;       /* whether any device works on it */
    /* NULL for an input that is a ramp, or that no device needed. The judge reads this copy, which
     * no driver can touch. */
    const void *inputs[TAPE_MAX_INPUTS];
    uint8_t *input_room; /* SLOT_AREA_BYTES */

    /* Where a device judges: see device_block.h. */
    struct judge_order *order;
    size_t fetched_lanes;
    enum status status; /* of its start */
    struct error error;
};

struct pending_block pending_block_create(struct schedule *schedule, unsigned slot);
void pending_block_clear(struct pending_block *pending);

void pending_block_take(struct pending_block *pending, struct block block);

/* Starts it on the targets, for the host to judge. */
void pending_block_launch(struct pending_block *pending);

/* Waits for the results, and records which programs fail. False if all targets have failed, or the
 * run has. */
bool pending_block_await(struct pending_block *pending);

/* All that one thread needs to judge the chunks of one job. */
struct thread_judge {
    struct job *job;
    struct judge *judge;
    struct block_sums sums;
    struct block_sums audited; /* its pairs are those of the last audited chunk */

    /* The current chunk. */
    struct chunk_inputs chunk;
    struct judge_output output;

    uint64_t *input_room, *expected_room;
};

struct thread_judge *thread_judge_create(struct job *job);
void thread_judge_destroy(struct thread_judge *judge);

/* Judges a chunk of a block that has arrived, and adds it to the judge's sums and the tally's other
 * parts. False, with nothing added, if the run stopped meanwhile. */
bool thread_judge_chunk(struct thread_judge *judge, const struct pending_block *pending,
                        struct span span);

/* The same for a chunk that a device has judged already. It leaves the chunk's records in
 * judge->output, and adds neither them nor its pairs to the sums, nor its errors to the plot. */
bool thread_judge_audit(struct thread_judge *judge, const struct pending_block *pending,
                        struct span span);
