/* File operations beneath one folder that never follow a symbolic link, so that no path leads out
 * of it. Paths are relative, and have no "." or ".." in them. */
#pragma once

#include "core/base/error.h"

#include <stdbool.h>
#include <stddef.h>

struct tree {
    int fd;
    char *path; /* for messages */
};

/* Fails with "cannot VERB FOLDER/PATH: " and errno's meaning. */
enum status tree_fail(const struct tree *tree, const char *verb, const char *path,
                      struct error *err);

/* Moves a plain file, and does nothing if there is none. Makes the folders that to needs; whatever
 * is in the way is renamed with a warning, and never replaced. */
enum status tree_move(const struct tree *tree, const char *from, const char *to, struct error *err);

/* Deletes a plain file, if there is one. */
enum status tree_delete(const struct tree *tree, const char *path, struct error *err);

/* Deletes the folders above path, as far as they are empty. */
void tree_prune(const struct tree *tree, const char *path);

/* Deletes a folder with all that is in it, if there is one. */
enum status tree_delete_all(const struct tree *tree, const char *path, struct error *err);

/* The caller made the folders of the paths below, so these do not look for links in them. */

/* Writes a file that does not exist yet, or appends to one that does. */
enum status tree_write(const struct tree *tree, const char *path, const char *bytes, size_t size,
                       bool appends, struct error *err);

/* These wait for the disk: for one file or folder, or for the whole file system that path is on. */
enum status tree_sync(const struct tree *tree, const char *path, struct error *err);
enum status tree_sync_all(const struct tree *tree, const char *path, struct error *err);

/* Does nothing if to exists, or if the file system cannot rule that out. */
void tree_try_rename(const struct tree *tree, const char *from, const char *to);
