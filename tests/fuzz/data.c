/* The user's own data. */
#include "tests/fuzz/readers.h"

#include "core/case/data/data.h"

static const enum type types[] = {TYPE_F32, TYPE_F16, TYPE_F64, TYPE_I8, TYPE_U64};

void fuzz_column(const uint8_t *data, size_t size)
{
    struct axis axis = {0};
    struct error err;
    struct data_files *files = data_files_create(DATA_FILES_BUDGET_BYTES);
    data_read_column(files, &axis, types[size % G_N_ELEMENTS(types)],
                     fuzz_write("fuzz.csv", data, size), size % 3 > 0 ? "x" : "x bits", &err);
    data_files_destroy(files);
    axis_clear(&axis);
}

void fuzz_channel(const uint8_t *data, size_t size)
{
    struct axis axis = {0};
    struct error err;
    struct data_files *files = data_files_create(DATA_FILES_BUDGET_BYTES);
    data_read_channel(files, &axis, types[size % G_N_ELEMENTS(types)],
                      fuzz_write("fuzz.image", data, size), size % 3 > 0 ? "r" : "a", &err);
    data_files_destroy(files);
    axis_clear(&axis);
}
