/* What files are, and the chores on them that need the operating system. */
#pragma once

#include "core/base/error.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct file_status {
    bool exists; /* if not, or if it cannot be reached, errno says why and all else is zero */
    bool is_plain, is_folder;
    uint64_t size_bytes;
    int64_t modified_seconds;
    uint64_t device, inode;
};

/* The first follows a symbolic link. The others describe the link itself. */
struct file_status file_status(const char *path);
struct file_status file_status_unfollowed(const char *path);
/* path is relative to an open folder. With the path "", fd is the open file itself. */
struct file_status file_status_at(int fd, const char *path);

/* Whether both paths lead to one file. */
bool file_is_same(const char *path, const char *other_path);

/* Raises the process's limit on open files towards count. False if it stays below that. */
bool files_allow_open(size_t count);

/* Removes a temporary folder with all that is in it, as far as it can, and follows no link or
 * mount. Accepts NULL. */
void scratch_remove(const char *folder);

/* Calls action on each item, in any order and from several threads. Deleting a file can wait
 * milliseconds, for a server or for a disk that discards its blocks, and many such waits take a
 * tenth of the time side by side. */
void overlap_each(const GPtrArray *items, GFunc action, void *context);

/* Keeps two runs from writing the same files. It is a file, since NFS cannot lock a folder, and it
 * goes with its process, however that ends. */
struct lock;

/* Makes the folder if need be. guarded names what the lock is for, as in "in out/noise". */
enum status lock_take(const char *folder, const char *name, const char *guarded, struct lock **lock,
                      struct error *err);
void lock_release(struct lock *lock);
