#include "tests/unit/case/data/fixture.h"

#include "core/ir/type.h"

#include <unistd.h>

char *fixture_path;
struct data_files *fixture_files;

int fixture_create(void **state)
{
    (void)state;
    fixture_files = data_files_create(DATA_FILES_BUDGET_BYTES);
    return close(g_file_open_tmp("ulpscope-XXXXXX", &fixture_path, NULL));
}

int fixture_remove(void **state)
{
    (void)state;
    data_files_destroy(fixture_files);
    g_autofree char *path = fixture_path;
    return unlink(path);
}

void fixture_write(const void *bytes, gssize size)
{
    data_files_forget(fixture_files);
    assert_int_equal(unlink(fixture_path), 0);
    assert_true(g_file_set_contents(fixture_path, bytes, size, NULL));
}

void fixture_truncate(long size)
{
    data_files_forget(fixture_files);
    assert_int_equal(truncate(fixture_path, size), 0);
}

/* For tests/fuzz/run.sh. */
static void keep_as_seed(const char *folder)
{
    g_autofree char *bytes = NULL;
    gsize size = 0;
    assert_true(g_file_get_contents(fixture_path, &bytes, &size, NULL));
    g_autofree char *name = g_compute_checksum_for_data(G_CHECKSUM_SHA1, (guchar *)bytes, size);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    assert_true(g_file_set_contents(path, bytes, (gssize)size, NULL));
}

struct axis fixture_read(reader_fn *reader, enum type type, const char *name)
{
    if (g_getenv("ULPSCOPE_SEEDS"))
        keep_as_seed(g_getenv("ULPSCOPE_SEEDS"));
    struct axis axis = {0};
    struct error err;
    if (reader(fixture_files, &axis, type, fixture_path, name, &err) != STATUS_OK)
        fail_msg("%s", err.message);
    return axis;
}

void assert_reads(reader_fn *reader, enum type type, const char *name, const char *want)
{
    struct axis axis = fixture_read(reader, type, name);
    g_autoptr(GString) got = g_string_new(NULL);
    char text[VALUE_TEXT_SIZE];
    for (uint64_t i = 0; i < axis.count; i++)
        g_string_append_printf(got, "%s ", value_text(type, axis.values[i], text));
    assert_string_equal(g_strchomp(got->str), want);
    axis_clear(&axis);
}

void assert_refuses(reader_fn *reader, enum type type, const char *name, const char *message)
{
    struct axis axis = {0};
    struct error err;
    if (reader(fixture_files, &axis, type, fixture_path, name, &err) != STATUS_BAD_INPUT)
        fail_msg("expected a refusal with %s", message);
    if (!strstr(err.message, message) || !strstr(err.message, fixture_path))
        fail_msg("%s lacks the path or %s", err.message, message);
}
