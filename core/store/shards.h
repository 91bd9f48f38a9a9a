/* The shards in a results folder, and their cases put together again. */
#pragma once

#include "core/store/tally_file.h"

#define SHARDS_FOLDER "shards"

/* What a shard's files in SHARDS_FOLDER end in. */
#define SHARD_SUFFIX ".tally"
#define SHARD_LOCK_SUFFIX ".lock"
#define SHARD_CHECKPOINT_SUFFIX ".checkpoint"
/* Left by an attempt until it finishes: when it began, in microseconds, and then SHARD_SAME_WORK if
 * the earlier result may stand for it. */
#define SHARD_SAME_WORK " same"
#define SHARD_BEGUN_SUFFIX ".begun"

/* Such as "3-of-8.tally"; the caller frees it. */
char *shard_file_name(uint64_t shard, uint64_t shard_count, const char *suffix);

/* Whether the file at path is whole, and has the cases and the setup that header has. */
bool shard_is_of_same_work(const char *path, const struct tally_header *header);

/* Read-only outside shards.c. */
struct shards {
    GPtrArray *files; /* struct tally_file, in order; all have the same setup and cases */
    size_t case_count;
    struct tally_plan *plans;
    const struct case_spec **cases;
    GPtrArray **parts; /* for each case, its struct tally_part */
    char *hosts;       /* separated by spaces */
};

/* Fails unless all are there, whole and of one run; the message then has a line for each fault.
 * Clear shards even after a failure. */
enum status shards_open(struct shards *shards, const char *folder,
                        void (*warn)(const char *message), struct error *err);
void shards_clear(struct shards *shards);

/* The header that stands for all. */
const struct tally_header *shards_header(const struct shards *shards);

/* One case's whole tally, which the caller destroys. Thread-safe. */
enum status shards_merge_case(const struct shards *shards, size_t index, struct case_tally **tally,
                              struct error *err);
