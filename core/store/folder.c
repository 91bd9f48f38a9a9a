/* Publishing is a series of renames that can be resumed at any point, because the place of each
 * manifest tells how far it has come:
 *
 *   1. STAGED_MANIFEST appears, after all that it lists is on disk. From here there is no way back.
 *   2. The files in previous/ are deleted or move to previous-full/, their manifest last.
 *   3. run.json becomes RETIRING_MANIFEST, its files move to previous/, and it follows them.
 *   4. The staged files move in, and STAGED_MANIFEST becomes run.json.
 *
 * A repeated merge skips step 2, and deletes in step 3. */
#include "core/store/folder.h"

#include "core/base/os/files.h"
#include "core/base/os/tree.h"
#include "core/store/manifest.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define LOCK ".ulpscope.lock"
#define WORK ".ulpscope.staging"
#define UNSYNCED_MANIFEST WORK "/.unsynced.json"
#define STAGED_MANIFEST WORK "/" FOLDER_MANIFEST
#define RETIRING_MANIFEST WORK "/.retiring.json"
#define PREVIOUS_MANIFEST FOLDER_PREVIOUS "/" FOLDER_MANIFEST
#define PREVIOUS_FULL_MANIFEST FOLDER_PREVIOUS_FULL "/" FOLDER_MANIFEST

/* Where results are kept. */
static const char *const generations[] = {"", FOLDER_PREVIOUS, FOLDER_PREVIOUS_FULL};

/* One syncfs beats many fsyncs, but it also waits for every other program's writes. */
enum {
    MAX_FILES_SYNCED_SINGLY = 64
};

struct folder {
    struct tree tree;
    struct lock *lock;
    bool is_new;
    bool holds_scratch; /* nothing in WORK is needed to finish publishing */
};

static enum status sync_staged(const struct tree *tree, const GPtrArray *files, struct error *err)
{
    if (files->len > MAX_FILES_SYNCED_SINGLY)
        return tree_sync_all(tree, WORK, err);
    enum status status = tree_sync(tree, UNSYNCED_MANIFEST, err);
    for (unsigned i = 0; i < files->len && status == STATUS_OK; i++) {
        g_autofree char *path = g_build_filename(WORK, files->pdata[i], NULL);
        status = tree_sync(tree, path, err);
    }
    return status;
}

/* *files is NULL if there is no such manifest. */
static enum status read_manifest(const struct tree *tree, const char *path, GPtrArray **files,
                                 struct error *err)
{
    bool is_unreadable;
    *files = manifest_read_files(tree->fd, path, &is_unreadable);
    return is_unreadable ? tree_fail(tree, "read", path, err) : STATUS_OK;
}

/* NULL if there is no such manifest or field. The caller frees it. */
static json_t *read_field(const struct tree *tree, const char *path, const char *name)
{
    bool is_unreadable;
    json_auto_t *manifest = manifest_load(tree->fd, path, &is_unreadable);
    return json_incref(json_object_get(manifest, name));
}

static bool is_selection(const struct tree *tree, const char *manifest)
{
    json_auto_t *field = read_field(tree, manifest, FOLDER_IS_SELECTION);
    return json_is_true(field);
}

static bool is_of_the_staged_shards(const struct tree *tree, const char *manifest)
{
    json_auto_t *staged = read_field(tree, STAGED_MANIFEST, FOLDER_SHARDS_STAMP);
    json_auto_t *stamp = staged ? read_field(tree, manifest, FOLDER_SHARDS_STAMP) : NULL;
    return json_equal(staged, stamp);
}

static enum status move_files(const struct tree *tree, const GPtrArray *files,
                              const char *from_folder, const char *to_folder, struct error *err)
{
    enum status status = STATUS_OK;
    for (unsigned i = 0; i < files->len && status == STATUS_OK; i++) {
        g_autofree char *from = g_build_filename(from_folder, files->pdata[i], NULL);
        g_autofree char *to = g_build_filename(to_folder, files->pdata[i], NULL);
        status = tree_move(tree, from, to, err);
    }
    return status;
}

/* A shortcut for a scenario that is new here: one rename instead of one for each file, and no empty
 * folders left to delete. Where it fails, as it does if the name is taken, the files move singly.
 */
static void move_new_folders(const struct tree *tree, const GPtrArray *files)
{
    g_autofree char *last = NULL;
    for (unsigned i = 0; i < files->len; i++) {
        const char *file = files->pdata[i], *slash = strchr(file, '/');
        g_autofree char *name = slash ? g_strndup(file, (size_t)(slash - file)) : NULL;
        if (!name || g_strcmp0(name, last) == 0)
            continue;
        g_autofree char *staged = g_build_filename(WORK, name, NULL);
        tree_try_rename(tree, staged, name);
        g_free(last);
        last = g_steal_pointer(&name);
    }
}

/* A folder whose files are deleted, or pruned above, from several threads. */
struct cleanup {
    const struct tree *tree;
    const char *folder;
    struct error *err; /* the first failure's */
    gint has_failed;
};

static void prune_above(void *file, void *context)
{
    const struct cleanup *cleanup = context;
    g_autofree char *path = g_build_filename(cleanup->folder, file, NULL);
    tree_prune(cleanup->tree, path);
}

static void prune_folders(const struct tree *tree, const char *folder, const GPtrArray *files)
{
    if (files)
        overlap_each(files, prune_above, &(struct cleanup){.tree = tree, .folder = folder});
}

static void delete_file(void *file, void *context)
{
    struct cleanup *cleanup = context;
    g_autofree char *path = g_build_filename(cleanup->folder, file, NULL);
    struct error err;
    if (tree_delete(cleanup->tree, path, &err) != STATUS_OK &&
        g_atomic_int_compare_and_exchange(&cleanup->has_failed, false, true))
        *cleanup->err = err;
}

/* Moves the files that a manifest lists, and then the manifest; deletes them if to_folder is NULL.
 * *files is that list, or NULL if there is no such manifest. */
static enum status vacate(const struct tree *tree, const char *manifest, const char *folder,
                          const char *to_folder, GPtrArray **files, struct error *err)
{
    enum status status = read_manifest(tree, manifest, files, err);
    if (status != STATUS_OK || !*files)
        return status;
    if (!to_folder) {
        struct cleanup cleanup = {tree, folder, err, false};
        overlap_each(*files, delete_file, &cleanup);
        return cleanup.has_failed ? STATUS_FAILED : tree_delete(tree, manifest, err);
    }
    g_autofree char *moved_manifest = g_build_filename(to_folder, FOLDER_MANIFEST, NULL);
    status = move_files(tree, *files, folder, to_folder, err);
    return status == STATUS_OK ? tree_move(tree, manifest, moved_manifest, err) : status;
}

/* Step 2. It gives the files that left each folder. */
static enum status make_room(const struct tree *tree, GPtrArray **left_previous,
                             GPtrArray **left_full, struct error *err)
{
    g_autoptr(GPtrArray) previous = NULL;
    enum status status = read_manifest(tree, PREVIOUS_MANIFEST, &previous, err);
    bool is_last_full = !is_selection(tree, FOLDER_MANIFEST);
    bool keeps_previous = !is_last_full && previous && !is_selection(tree, PREVIOUS_MANIFEST);
    if (status == STATUS_OK && (is_last_full || keeps_previous))
        status = vacate(tree, PREVIOUS_FULL_MANIFEST, FOLDER_PREVIOUS_FULL, NULL, left_full, err);
    if (status != STATUS_OK)
        return status;
    return vacate(tree, PREVIOUS_MANIFEST, FOLDER_PREVIOUS,
                  keeps_previous ? FOLDER_PREVIOUS_FULL : NULL, left_previous, err);
}

/* Steps 2 and 3. left has, for each generation, the files that left it. */
static enum status retire(const struct tree *tree, GPtrArray **left, struct error *err)
{
    g_autoptr(GPtrArray) current = NULL;
    enum status status = read_manifest(tree, FOLDER_MANIFEST, &current, err);
    bool is_repeat = is_of_the_staged_shards(tree, current ? FOLDER_MANIFEST : RETIRING_MANIFEST);
    if (status == STATUS_OK && current && !is_repeat)
        status = make_room(tree, &left[1], &left[2], err);
    if (status == STATUS_OK && current)
        status = tree_move(tree, FOLDER_MANIFEST, RETIRING_MANIFEST, err);
    if (status != STATUS_OK)
        return status;
    return vacate(tree, RETIRING_MANIFEST, "", is_repeat ? NULL : FOLDER_PREVIOUS, &left[0], err);
}

/* Steps 2 to 4, or what is left of them. */
static enum status finish_publishing(const struct tree *tree, struct error *err)
{
    g_autoptr(GPtrArray) staged = NULL;
    enum status status = read_manifest(tree, STAGED_MANIFEST, &staged, err);
    if (status != STATUS_OK || !staged)
        return status;
    GPtrArray *left[G_N_ELEMENTS(generations)] = {NULL};
    status = retire(tree, left, err);
    if (status == STATUS_OK) {
        move_new_folders(tree, staged);
        status = move_files(tree, staged, WORK, "", err);
    }
    if (status == STATUS_OK)
        status = tree_move(tree, STAGED_MANIFEST, FOLDER_MANIFEST, err);
    /* Prune last, so that a folder that both runs use is not deleted under a viewer that has it
     * open. */
    for (size_t i = 0; i < G_N_ELEMENTS(generations); i++) {
        prune_folders(tree, generations[i], status == STATUS_OK ? left[i] : NULL);
        g_clear_pointer(&left[i], g_ptr_array_unref);
    }
    if (status != STATUS_OK)
        return status;
    prune_folders(tree, WORK, staged);
    return tree_sync(tree, ".", err);
}

/* Finds now, rather than after the work, a subfolder that publishing could not empty. */
static enum status check_movable(const struct tree *tree, const char *folder, struct error *err)
{
    g_autofree char *manifest = g_build_filename(folder, FOLDER_MANIFEST, NULL);
    g_autoptr(GPtrArray) files = NULL;
    enum status status = read_manifest(tree, manifest, &files, err);
    for (unsigned i = 0; files && i < files->len && status == STATUS_OK; i++) {
        g_autofree char *path = g_build_filename(folder, files->pdata[i], NULL);
        g_autofree char *parent = g_path_get_dirname(path);
        if (faccessat(tree->fd, parent, W_OK, 0) != 0 && errno == EACCES)
            status = tree_fail(tree, "write in", parent, err);
    }
    return status;
}

static enum status prepare(struct folder *folder, struct error *err)
{
    struct tree *tree = &folder->tree;
    folder->is_new = !g_file_test(tree->path, G_FILE_TEST_EXISTS);
    g_autofree char *guarded = g_strconcat("in ", tree->path, NULL);
    enum status status = lock_take(tree->path, LOCK, guarded, &folder->lock, err);
    if (status != STATUS_OK)
        return status;
    tree->fd = open(tree->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (tree->fd < 0)
        return tree_fail(tree, "open", ".", err);
    status = finish_publishing(tree, err);
    if (status == STATUS_OK)
        status = tree_delete_all(tree, WORK, err);
    for (size_t i = 0; i < G_N_ELEMENTS(generations) && status == STATUS_OK; i++)
        status = check_movable(tree, generations[i], err);
    if (status != STATUS_OK)
        return status;
    folder->holds_scratch = true;
    return folder_stage_subfolder(folder, "", err);
}

enum status folder_open(const char *path, struct folder **folder, struct error *err)
{
    *folder = g_new(struct folder, 1);
    **folder = (struct folder){.tree = {.fd = -1, .path = g_strdup(path)}};
    enum status status = prepare(*folder, err);
    if (status != STATUS_OK)
        g_clear_pointer(folder, folder_close);
    return status;
}

void folder_close(struct folder *folder)
{
    if (!folder)
        return;
    /* The next run clears away whatever this leaves. */
    struct error ignored;
    if (folder->holds_scratch)
        tree_delete_all(&folder->tree, WORK, &ignored);
    if (folder->lock) {
        lock_release(folder->lock);
        if (folder->is_new)
            rmdir(folder->tree.path);
    }
    if (folder->tree.fd >= 0)
        close(folder->tree.fd);
    g_free(folder->tree.path);
    g_free(folder);
}

const char *folder_location(const struct folder *folder)
{
    return folder->tree.path;
}

json_t *folder_last_manifest(const struct folder *folder)
{
    bool is_unreadable;
    return manifest_load(folder->tree.fd, FOLDER_MANIFEST, &is_unreadable);
}

/* The start of the path from root to file, up to its first name that is not a real folder: what
 * publishing would find in its way. NULL if file is elsewhere. Both paths are absolute. */
static char *entry_beneath(const char *root, const char *file)
{
    size_t length = g_str_equal(root, "/") ? 0 : strlen(root);
    if (strncmp(file, root, length) != 0 || file[length] != '/')
        return NULL;
    for (const char *end = file + length;;) {
        end = strchrnul(end + 1, '/');
        g_autofree char *start = g_strndup(file, (size_t)(end - file));
        if (!*end || !file_status_unfollowed(start).is_folder)
            return g_strdup(start + length + 1);
    }
}

static bool is_at_or_above(const char *entry, const char *file)
{
    return g_str_has_prefix(file, entry) && strchr("/", file[strlen(entry)]);
}

/* Whether publishing would move or replace entry. A file can move between generations, so the files
 * of each count for all. */
static bool is_touched(const char *folder, const char *entry, const GPtrArray *new_files)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(files, g_strdup(FOLDER_MANIFEST));
    for (unsigned i = 0; new_files && i < new_files->len; i++)
        g_ptr_array_add(files, g_strdup(new_files->pdata[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(generations); i++) {
        g_autofree char *manifest = g_build_filename(folder, generations[i], FOLDER_MANIFEST, NULL);
        bool is_unreadable;
        GPtrArray *listed = manifest_read_files(AT_FDCWD, manifest, &is_unreadable);
        if (listed)
            g_ptr_array_extend_and_steal(files, listed);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(generations); i++) {
        for (unsigned k = 0; k < files->len; k++) {
            g_autofree char *file = g_build_filename(generations[i], files->pdata[k], NULL);
            if (is_at_or_above(entry, file))
                return true;
        }
    }
    return false;
}

static char *absolute_path(const char *path, bool follows_links)
{
    return follows_links ? realpath(path, NULL) : g_canonicalize_filename(path, NULL);
}

enum status folder_check_files_read(const char *path, const GPtrArray *files_read,
                                    const GPtrArray *new_files, struct error *err)
{
    /* A file is lost whether it moves itself, or the link by which it is read does. */
    for (int follows_links = 1; follows_links >= 0; follows_links--) {
        g_autofree char *root = absolute_path(path, follows_links);
        for (unsigned i = 0; root && files_read && i < files_read->len; i++) {
            g_autofree char *file = absolute_path(files_read->pdata[i], follows_links);
            g_autofree char *entry = file ? entry_beneath(root, file) : NULL;
            if (entry && is_touched(path, entry, new_files))
                return error_set(err, STATUS_BAD_INPUT,
                                 "this run reads %s, which its results in %s would move or "
                                 "replace; copy it elsewhere, or choose another -o",
                                 (char *)files_read->pdata[i], path);
        }
    }
    return STATUS_OK;
}

enum status folder_stage_subfolder(struct folder *folder, const char *path, struct error *err)
{
    g_autofree char *staged = g_build_filename(WORK, path, NULL);
    g_autofree char *full = folder_staged_path(folder, path);
    return g_mkdir_with_parents(full, 0777) == 0 ? STATUS_OK
                                                 : tree_fail(&folder->tree, "make", staged, err);
}

enum status folder_stage_file(struct folder *folder, const char *path, const char *bytes,
                              size_t size, struct error *err)
{
    g_autofree char *staged = g_build_filename(WORK, path, NULL);
    return tree_write(&folder->tree, staged, bytes, size, false, err);
}

enum status folder_stage_more(struct folder *folder, const char *path, const char *bytes,
                              size_t size, struct error *err)
{
    g_autofree char *staged = g_build_filename(WORK, path, NULL);
    return tree_write(&folder->tree, staged, bytes, size, true, err);
}

enum status folder_stage_text(struct folder *folder, const char *path, GString *text,
                              GPtrArray *files, struct error *err)
{
    g_ptr_array_add(files, g_strdup(path));
    enum status status = folder_stage_file(folder, path, text->str, text->len, err);
    g_string_free(text, true);
    return status;
}

char *folder_staged_path(const struct folder *folder, const char *path)
{
    return g_build_filename(folder->tree.path, WORK, path, NULL);
}

enum status folder_publish(struct folder *folder, const GPtrArray *files, const char *manifest,
                           struct error *err)
{
    const struct tree *tree = &folder->tree;
    enum status status =
        tree_write(tree, UNSYNCED_MANIFEST, manifest, strlen(manifest), false, err);
    if (status == STATUS_OK)
        status = sync_staged(tree, files, err);
    if (status == STATUS_OK)
        status = tree_move(tree, UNSYNCED_MANIFEST, STAGED_MANIFEST, err);
    if (status != STATUS_OK)
        return status;
    status = finish_publishing(tree, err);
    folder->holds_scratch = status == STATUS_OK;
    if (status != STATUS_OK)
        error_set(err, status, "%s\nNothing is lost: the next run in %s finishes the move.",
                  err->message, tree->path);
    return status;
}
