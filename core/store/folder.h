/* An output folder, locked for one run. The run's files are staged out of sight and published
 * together. Wherever the process stops, either the earlier results are whole, or the new ones are,
 * and the next folder_open finishes moving them in. While there is a run.json, all the files that
 * it lists are there. */
#pragma once

#include "core/base/error.h"

#include <glib.h>
#include <jansson.h>

#define FOLDER_MANIFEST "run.json"
#define REPORT_PAGE "index.html"
#define FOLDER_PREVIOUS "previous"
/* The newest earlier run that -c did not narrow, once it is older than FOLDER_PREVIOUS. */
#define FOLDER_PREVIOUS_FULL "previous-full"

/* Fields of a manifest: whether -c picked the cases, and which shards were merged. */
#define FOLDER_IS_SELECTION "selected"
#define FOLDER_SHARDS_STAMP "shards_stamp"

struct folder;

/* Makes the folder if need be, and proves that it can be written. It warns of each of the user's
 * files that has to be renamed to make room. */
enum status folder_open(const char *path, struct folder **folder, struct error *err);

/* Drops whatever was staged and not published. */
void folder_close(struct folder *folder);

const char *folder_location(const struct folder *folder);

/* The manifest of the results that are there now, or NULL. The caller frees it. */
json_t *folder_last_manifest(const struct folder *folder);

/* Refuses files that publishing in the folder at path would move or delete: earlier results, and
 * what is in the way of new_files. Either list may be NULL. It needs no lock. */
enum status folder_check_files_read(const char *path, const GPtrArray *files_read,
                                    const GPtrArray *new_files, struct error *err);

/* These are thread-safe, and take paths relative to the folder. */
enum status folder_stage_subfolder(struct folder *folder, const char *path, struct error *err);
enum status folder_stage_file(struct folder *folder, const char *path, const char *bytes,
                              size_t size, struct error *err);
/* Appends to a staged file. */
enum status folder_stage_more(struct folder *folder, const char *path, const char *bytes,
                              size_t size, struct error *err);
/* Frees text, and adds a copy of path to files. */
enum status folder_stage_text(struct folder *folder, const char *path, GString *text,
                              GPtrArray *files, struct error *err);
/* Where path is staged, for code that writes its own files; the caller frees it. */
char *folder_staged_path(const struct folder *folder, const char *path);

/* Moves the last run's files to previous/, and the staged files, which manifest lists, in. If both
 * are of the same shards, the staged files replace the others, and previous/ stays. */
enum status folder_publish(struct folder *folder, const GPtrArray *files, const char *manifest,
                           struct error *err);
