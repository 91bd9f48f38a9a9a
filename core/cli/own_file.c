#include "core/cli/own_file.h"

#include <glib.h>
#include <stdio.h>
#include <sys/stat.h>

bool own_file_has_mark(const char *path, const char *mark)
{
    size_t length = strlen(mark);
    g_autofree char *start = g_malloc(length);
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    bool has_mark =
        file && fread(start, 1, length, file) == length && memcmp(start, mark, length) == 0;
    if (file)
        fclose(file);
    return has_mark;
}

enum status own_file_check(const char *path, const char *mark, const char *kind, struct error *err)
{
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || file.st_size == 0 ||
        own_file_has_mark(path, mark))
        return STATUS_OK;
    return error_set(err, STATUS_BAD_INPUT,
                     "%s is in the way, and is not %s; name another file, or remove it", path,
                     kind);
}
