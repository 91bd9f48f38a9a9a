#include "core/base/os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_OPEN_FOLDERS = 8,
    OVERLAP_THREADS = 16,
    OVERLAP_LEAST_ITEMS = 32,
    LOCK_TRIES = 40,
    LOCK_PAUSE_MICROSECONDS = 50000,
};

static struct file_status status_of(int fd, const char *path, int flags)
{
    struct stat info;
    if (fstatat(fd, path, &info, flags) != 0)
        return (struct file_status){0};
    return (struct file_status){true,
                                S_ISREG(info.st_mode),
                                S_ISDIR(info.st_mode),
                                (uint64_t)info.st_size,
                                info.st_mtime,
                                info.st_dev,
                                info.st_ino};
}

struct file_status file_status(const char *path)
{
    return status_of(AT_FDCWD, path, 0);
}

struct file_status file_status_unfollowed(const char *path)
{
    return status_of(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW);
}

struct file_status file_status_at(int fd, const char *path)
{
    return status_of(fd, path, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);
}

bool file_is_same(const char *path, const char *other_path)
{
    struct file_status file = file_status(path), other = file_status(other_path);
    return file.exists && other.exists && file.device == other.device && file.inode == other.inode;
}

bool files_allow_open(size_t count)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return false;
    limit.rlim_cur = CLAMP(count, limit.rlim_cur, limit.rlim_max);
    return setrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur >= count;
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int type G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
    remove(path);
    return 0;
}

void scratch_remove(const char *folder)
{
    if (folder)
        nftw(folder, remove_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

void overlap_each(const GPtrArray *items, GFunc action, void *context)
{
    if (items->len < OVERLAP_LEAST_ITEMS) {
        g_ptr_array_foreach((GPtrArray *)items, action, context);
        return;
    }
    GThreadPool *pool = g_thread_pool_new(action, context, OVERLAP_THREADS, TRUE, NULL);
    for (unsigned i = 0; i < items->len; i++)
        g_thread_pool_push(pool, items->pdata[i], NULL);
    g_thread_pool_free(pool, FALSE, TRUE);
}

struct lock {
    char *path;
    int fd;
};

/* A run that was just killed keeps its lock until the disk lets it die. */
static bool wait_for_lock(int fd)
{
    for (int tries = 1; flock(fd, LOCK_EX | LOCK_NB) != 0; tries++) {
        if (errno != EWOULDBLOCK || tries == LOCK_TRIES)
            return false;
        g_usleep(LOCK_PAUSE_MICROSECONDS);
    }
    return true;
}

enum status lock_take(const char *folder, const char *name, const char *guarded, struct lock **lock,
                      struct error *err)
{
    *lock = NULL;
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return error_set(err, STATUS_FAILED, "cannot make the folder %s: %s", folder,
                         g_strerror(errno));
    g_autofree char *path = g_build_filename(folder, name, NULL);
    for (;;) {
        int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (fd < 0)
            return error_set(err, STATUS_FAILED, "cannot write in %s: %s", folder,
                             g_strerror(errno));
        struct stat held;
        if (!wait_for_lock(fd) || fstat(fd, &held) != 0) {
            int cause = errno;
            close(fd);
            if (cause != EWOULDBLOCK)
                return error_set(err, STATUS_FAILED, "cannot lock %s: %s", path, g_strerror(cause));
            return error_set(err, STATUS_FAILED,
                             "another run is writing %s; wait for it, or choose another -o",
                             guarded);
        }
        /* The run before may have deleted the file between our opening and locking it. */
        struct file_status named = file_status(path);
        if (named.exists && named.inode == held.st_ino) {
            *lock = g_new(struct lock, 1);
            **lock = (struct lock){g_steal_pointer(&path), fd};
            return STATUS_OK;
        }
        close(fd);
    }
}

void lock_release(struct lock *lock)
{
    if (!lock)
        return;
    unlink(lock->path);
    close(lock->fd);
    g_free(lock->path);
    g_free(lock);
}
