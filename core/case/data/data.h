/* Axes from the user's own files. A message names the data file, and its line where it has one. */
#pragma once

#include "core/case/domain.h"

/* The files that have been read, kept decoded so that further columns or channels cost only their
 * own values. One thread uses it at a time. */
struct data_files {
    size_t budget_bytes, held_bytes;
    GQueue entries; /* the most recently used first */
    GHashTable *link_by_key;
};

/* Past its budget it drops the least recently used, but never the last. */
#define DATA_FILES_BUDGET_BYTES ((size_t)256 << 20)

struct data_files *data_files_create(size_t budget_bytes);
void data_files_destroy(struct data_files *files);
void data_files_forget(struct data_files *files);

/* The named column of a CSV file, however a spreadsheet saved it. */
enum status data_read_column(struct data_files *files, struct axis *axis, enum type type,
                             const char *path, const char *name, struct error *err);

/* The named channel of a PNG or OpenEXR image. */
enum status data_read_channel(struct data_files *files, struct axis *axis, enum type type,
                              const char *path, const char *name, struct error *err);

/* The rest is what those two readers share. */

/* NULL if nothing is kept under that key. It lasts until the next data_files_keep. */
void *data_files_find(struct data_files *files, const char *key);

/* Takes contents, in place of any that the key had. */
void data_files_keep(struct data_files *files, const char *key, void *contents, size_t size_bytes,
                     GDestroyNotify destroy);

/* Refuses a path that is not a readable, regular file. Otherwise stores its size. */
enum status file_check(const char *path, uint64_t *size, struct error *err);

/* Fills *axis but for its name. The axis then owns values. */
void file_make_axis(struct axis *axis, enum type type, const char *path, uint64_t *values,
                    uint64_t count, uint32_t image_width);

enum {
    NAME_ABSENT = -1,
    NAME_AMBIGUOUS = -2,
};

/* The index of the one name that is spelt the same, or else of the one that differs only in letter
 * case and spaces. */
int name_find(const char *const *names, size_t count, const char *wanted);

/* A short, printable form of text from a file, in quotes. The caller frees it. */
char *name_quote(const char *text);

/* "a", "b", "c", without the empty ones. The caller frees it. */
char *name_list(const char *const *names, size_t count);
