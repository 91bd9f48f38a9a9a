#include "core/case/data/data.h"

#include "core/base/os/files.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

struct entry {
    char *key;
    void *contents;
    size_t size_bytes;
    GDestroyNotify destroy;
};

struct data_files *data_files_create(size_t budget_bytes)
{
    struct data_files *files = g_new(struct data_files, 1);
    *files = (struct data_files){.budget_bytes = budget_bytes,
                                 .link_by_key = g_hash_table_new(g_str_hash, g_str_equal)};
    return files;
}

static void drop(struct data_files *files, GList *link)
{
    struct entry *entry = link->data;
    g_hash_table_remove(files->link_by_key, entry->key);
    g_queue_delete_link(&files->entries, link);
    files->held_bytes -= entry->size_bytes;
    entry->destroy(entry->contents);
    g_free(entry->key);
    g_free(entry);
}

void data_files_forget(struct data_files *files)
{
    while (files->entries.tail)
        drop(files, files->entries.tail);
}

void data_files_destroy(struct data_files *files)
{
    if (!files)
        return;
    data_files_forget(files);
    g_hash_table_unref(files->link_by_key);
    g_free(files);
}

void *data_files_find(struct data_files *files, const char *key)
{
    GList *link = g_hash_table_lookup(files->link_by_key, key);
    if (!link)
        return NULL;
    g_queue_unlink(&files->entries, link);
    g_queue_push_head_link(&files->entries, link);
    return ((struct entry *)link->data)->contents;
}

void data_files_keep(struct data_files *files, const char *key, void *contents, size_t size_bytes,
                     GDestroyNotify destroy)
{
    if (data_files_find(files, key))
        drop(files, files->entries.head);
    while (files->entries.tail && files->held_bytes + size_bytes > files->budget_bytes)
        drop(files, files->entries.tail);
    struct entry *entry = g_new(struct entry, 1);
    *entry = (struct entry){g_strdup(key), contents, size_bytes, destroy};
    g_queue_push_head(&files->entries, entry);
    g_hash_table_insert(files->link_by_key, entry->key, files->entries.head);
    files->held_bytes += size_bytes;
}

enum status file_check(const char *path, uint64_t *size, struct error *err)
{
    struct file_status file = file_status(path);
    if (!file.exists || access(path, R_OK) != 0)
        return error_set(err, STATUS_BAD_INPUT, "cannot read %s: %s", path, g_strerror(errno));
    if (!file.is_plain)
        return error_set(err, STATUS_BAD_INPUT, "cannot read %s: it is not a regular file", path);
    *size = file.size_bytes;
    return STATUS_OK;
}

void file_make_axis(struct axis *axis, enum type type, const char *path, uint64_t *values,
                    uint64_t count, uint32_t image_width)
{
    g_autofree char *canonical = realpath(path, NULL);
    *axis = (struct axis){
        .kind = AXIS_FILE,
        .type = type,
        .name = axis->name,
        .count = count,
        .values = values,
        .file = g_intern_string(canonical ? canonical : path),
        .image_width = image_width,
    };
}

enum {
    QUOTE_MAX_CHARACTERS = 60,
    LIST_MAX_BYTES = 1000,
};

static char *folded_unicode(const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    g_autofree char *folded = g_utf8_casefold(valid, -1);
    return g_utf8_normalize(folded, -1, G_NORMALIZE_ALL);
}

static char *loosened(const char *name)
{
    char *loose = g_str_is_ascii(name) ? g_ascii_strdown(name, -1) : folded_unicode(name);
    char *end = loose;
    for (const char *c = loose; *c; c++)
        if (!g_ascii_isspace(*c))
            *end++ = *c;
    *end = '\0';
    return loose;
}

int name_find(const char *const *names, size_t count, const char *wanted)
{
    int found = NAME_ABSENT;
    for (size_t i = 0; i < count; i++)
        if (strcmp(names[i], wanted) == 0)
            found = found == NAME_ABSENT ? (int)i : NAME_AMBIGUOUS;
    if (found != NAME_ABSENT)
        return found;
    g_autofree char *loose_wanted = loosened(wanted);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *loose_name = loosened(names[i]);
        if (strcmp(loose_name, loose_wanted) == 0)
            found = found == NAME_ABSENT ? (int)i : NAME_AMBIGUOUS;
    }
    return found;
}

char *name_quote(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *quoted = g_string_new("\"");
    const char *c = valid;
    for (int n = 0; *c && n < QUOTE_MAX_CHARACTERS; n++, c = g_utf8_next_char(c)) {
        gunichar character = g_utf8_get_char(c);
        g_string_append_unichar(quoted, g_unichar_iscntrl(character) ? ' ' : character);
    }
    return g_string_free(g_string_append(quoted, *c ? "...\"" : "\""), FALSE);
}

char *name_list(const char *const *names, size_t count)
{
    GString *list = g_string_new(NULL);
    size_t i = 0;
    for (; i < count && list->len < LIST_MAX_BYTES; i++) {
        g_autofree char *quoted = name_quote(names[i]);
        if (*names[i])
            g_string_append_printf(list, "%s%s", list->len > 0 ? ", " : "", quoted);
    }
    if (i < count)
        g_string_append_printf(list, " and %zu more", count - i);
    return g_string_free(list, FALSE);
}
