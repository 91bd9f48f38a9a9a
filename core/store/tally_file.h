/* The one file in which tallies are stored, as a shard or as a checkpoint: a header, a part for
 * each case that was worked on, and a checksum. See docs/stored-format.md. */
#pragma once

#include "core/store/setup.h"

/* Borrows all that it points to. */
struct tally_header {
    struct setup setup;
    uint64_t stamp; /* of the cases: parts join only if it is the same */
    uint64_t case_count;
    uint64_t shard, shard_count;  /* shard counts from 1 */
    int64_t started_microseconds; /* since 1970 */
    const char *host;
    char **command; /* NULL ends it */
};

struct tally_part {
    size_t case_index;
    uint64_t point_count;
    /* In a shard, the case or nothing; in a checkpoint, where targets broke. */
    struct reader preface;
    struct reader tally;
};

struct tally_file {
    struct tally_header header;
    GArray *parts; /* struct tally_part */
    GMappedFile *bytes;
};

/* The message is what follows the file's name, as in "is damaged". STATUS_UNAVAILABLE if there is
 * no such file. */
enum status tally_file_open(const char *path, struct tally_file **file, struct error *err);
void tally_file_close(struct tally_file *file);

struct tally_writer;

/* Until the file is whole, its name is path and ".partial". The caller keeps other writers of that
 * path away. */
enum status tally_writer_create(const char *path, const struct tally_header *header,
                                struct tally_writer **writer, struct error *err);

/* Thread-safe. */
enum status tally_writer_add(struct tally_writer *writer, size_t case_index, const GString *preface,
                             const struct case_tally *tally, struct error *err);

/* Puts the file in place; if must_last, only once it is on the disk. */
enum status tally_writer_finish(struct tally_writer *writer, bool must_last, struct error *err);

/* Deletes a file that was not finished. */
void tally_writer_destroy(struct tally_writer *writer);
