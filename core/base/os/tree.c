#include "core/base/os/tree.h"

#include "core/base/os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* A name in an open folder. */
struct entry {
    int folder;
    const char *name;
};

static void entry_close(struct entry *entry)
{
    int saved = errno;
    if (entry->folder >= 0)
        close(entry->folder);
    entry->folder = -1;
    errno = saved;
}
#define AUTO_CLOSED __attribute__((cleanup(entry_close)))

enum status tree_fail(const struct tree *tree, const char *verb, const char *path,
                      struct error *err)
{
    return error_set(err, STATUS_FAILED, "cannot %s %s/%s: %s", verb, tree->path, path,
                     g_strerror(errno));
}

/* Frees the name, which is the last component of path. */
static bool set_aside(const struct tree *tree, int folder, const char *name, const char *path)
{
    if (!file_status_at(folder, name).exists)
        return true;
    for (unsigned number = 1;; number++) {
        g_autofree char *kept = g_strdup_printf("%s.~%u~", name, number);
        if (file_status_at(folder, kept).exists)
            continue;
        if (renameat(folder, name, folder, kept) != 0)
            return false;
        log_warning("%s/%s was in the way and no run had listed it; it is now %s", tree->path, path,
                    kept);
        return true;
    }
}

static bool means_absent(int error)
{
    return error == ENOENT || error == ENOTDIR || error == ELOOP;
}

/* Opens the folder that holds path. On failure, .folder is negative and errno says why. */
static struct entry entry_open(const struct tree *tree, const char *path, bool make_folders)
{
    const int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    struct entry entry = {fcntl(tree->fd, F_DUPFD_CLOEXEC, 0), path};
    const char *slash;
    while (entry.folder >= 0 && (slash = strchr(entry.name, '/'))) {
        g_autofree char *prefix = g_strndup(path, (size_t)(slash - path));
        const char *name = prefix + (entry.name - path);
        int inner = openat(entry.folder, name, flags);
        if (inner < 0 && make_folders && means_absent(errno) &&
            set_aside(tree, entry.folder, name, prefix) && mkdirat(entry.folder, name, 0777) == 0)
            inner = openat(entry.folder, name, flags);
        entry_close(&entry);
        entry = (struct entry){inner, slash + 1};
    }
    return entry;
}

/* If not, errno says why. */
static bool is_plain_file(struct entry entry)
{
    struct stat info;
    if (entry.folder < 0 || fstatat(entry.folder, entry.name, &info, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    errno = ENOENT;
    return S_ISREG(info.st_mode);
}

enum status tree_move(const struct tree *tree, const char *from, const char *to, struct error *err)
{
    AUTO_CLOSED struct entry source = entry_open(tree, from, false);
    if (!is_plain_file(source))
        return means_absent(errno) ? STATUS_OK : tree_fail(tree, "move", from, err);
    AUTO_CLOSED struct entry target = entry_open(tree, to, true);
    if (target.folder < 0 || !set_aside(tree, target.folder, target.name, to))
        return tree_fail(tree, "write", to, err);
    if (renameat(source.folder, source.name, target.folder, target.name) == 0)
        return STATUS_OK;
    /* NFS can report the failure of a rename that it has carried out. */
    if (errno == ENOENT && file_status_at(target.folder, target.name).exists)
        return STATUS_OK;
    return error_set(err, STATUS_FAILED, "cannot move %s/%s to %s/%s: %s", tree->path, from,
                     tree->path, to, g_strerror(errno));
}

enum status tree_delete(const struct tree *tree, const char *path, struct error *err)
{
    AUTO_CLOSED struct entry entry = entry_open(tree, path, false);
    if ((is_plain_file(entry) && unlinkat(entry.folder, entry.name, 0) == 0) || means_absent(errno))
        return STATUS_OK;
    return tree_fail(tree, "delete", path, err);
}

void tree_prune(const struct tree *tree, const char *path)
{
    g_autofree char *folder = g_strdup(path);
    char *slash;
    while ((slash = strrchr(folder, '/'))) {
        *slash = '\0';
        AUTO_CLOSED struct entry entry = entry_open(tree, folder, false);
        if (entry.folder < 0 || unlinkat(entry.folder, entry.name, AT_REMOVEDIR) != 0)
            return;
    }
}

static int delete_visited(const char *path, const struct stat *info G_GNUC_UNUSED,
                          int kind G_GNUC_UNUSED, struct FTW *walk G_GNUC_UNUSED)
{
    return remove(path);
}

enum status tree_delete_all(const struct tree *tree, const char *path, struct error *err)
{
    g_autofree char *full = g_build_filename(tree->path, path, NULL);
    if (nftw(full, delete_visited, 8, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT)
        return STATUS_OK;
    return tree_fail(tree, "delete", path, err);
}

/* Closes fd, and tells whether both that and what came before it succeeded. */
static bool close_after(int fd, bool succeeded)
{
    int saved = errno;
    if (close(fd) != 0 && succeeded)
        return false;
    errno = saved;
    return succeeded;
}

enum status tree_write(const struct tree *tree, const char *path, const char *bytes, size_t size,
                       bool appends, struct error *err)
{
    int fd = openat(tree->fd, path, O_WRONLY | O_CLOEXEC | (appends ? O_APPEND : O_CREAT | O_EXCL),
                    0666);
    if (fd < 0)
        return tree_fail(tree, "write", path, err);
    while (size > 0) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes, size));
        if (written < 0)
            break;
        bytes += written;
        size -= (size_t)written;
    }
    /* Only a hint: the disk starts now, so that publishing has little to wait for. */
    if (size == 0)
        sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    return close_after(fd, size == 0) ? STATUS_OK : tree_fail(tree, "write", path, err);
}

enum status tree_sync(const struct tree *tree, const char *path, struct error *err)
{
    int fd = openat(tree->fd, path, O_RDONLY | O_CLOEXEC);
    /* EINVAL: this file system has no way to sync a folder. */
    if (fd >= 0 && close_after(fd, fsync(fd) == 0 || errno == EINVAL))
        return STATUS_OK;
    return tree_fail(tree, "write", path, err);
}

enum status tree_sync_all(const struct tree *tree, const char *path, struct error *err)
{
    return syncfs(tree->fd) == 0 ? STATUS_OK : tree_fail(tree, "write", path, err);
}

void tree_try_rename(const struct tree *tree, const char *from, const char *to)
{
    renameat2(tree->fd, from, tree->fd, to, RENAME_NOREPLACE);
}
