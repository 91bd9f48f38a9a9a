#include "backends/cuda/driver.h"
#include "core/base/os/library.h"

#include <dlfcn.h>
#include <glib.h>
#include <stdlib.h>

struct cuda_api cu;

enum status cuda_driver_load(struct error *err)
{
    static const struct library_symbol symbols[] = {
#define X(name, suffix, ...) {"cu" #name suffix, &cu.name},
        CUDA_FUNCTIONS(X)
#undef X
    };
    enum status status = library_load("libcuda.so.1", symbols, G_N_ELEMENTS(symbols), err);
    if (status != STATUS_OK)
        return error_set(err, status, "no NVIDIA driver (%s)", err->message);
    return STATUS_OK;
}

void cuda_driver_version(char *text, size_t size)
{
    /* The API does not tell the release, but the library's file is named for it. */
    static const char stem[] = "libcuda.so.";
    Dl_info library;
    g_autofree char *path =
        dladdr((void *)cu.Init, &library) ? realpath(library.dli_fname, NULL) : NULL;
    const char *name = path ? g_strrstr(path, stem) : NULL;
    if (name && strtol(name + strlen(stem), NULL, 10) >= 100) {
        g_strlcpy(text, name + strlen(stem), size);
        return;
    }
    int version = 0;
    cu.DriverGetVersion(&version);
    g_snprintf(text, size, "%d.%d (CUDA)", version / 1000, version % 1000 / 10);
}

enum status cuda_check(int result, const char *call, struct error *err)
{
    if (result == 0)
        return STATUS_OK;
    if (result == CUDA_ERROR_STUB_LIBRARY)
        return error_set(err, STATUS_FAILED, "libcuda.so.1 is the toolkit's stub, not a driver");
    const char *text = NULL;
    cu.GetErrorString(result, &text);
    return error_set(err, STATUS_FAILED, "%s failed with error %d (%s)", call, result,
                     text ? text : "unknown");
}

double nvidia_f64_rate(int capability, int multiprocessors, double hertz, int f32_ratio)
{
    /* A multiprocessor's lanes, from the CUDA guide's table of throughput. */
    bool is_for_data_centres = capability % 10 == 0 && capability >= 60 && capability <= 100;
    int f32_lanes = capability == 60 || (capability >= 70 && capability <= 80) ? 64 : 128;
    if (f32_ratio == 0)
        f32_ratio = is_for_data_centres ? 2 : capability < 86 ? 32 : 64;
    return hertz * multiprocessors * f32_lanes / f32_ratio;
}

bool nvidia_gpu_is_visible(const uint8_t uuid[16])
{
    if (!g_getenv("CUDA_VISIBLE_DEVICES"))
        return true;
    struct error absence;
    int count = 0;
    if (cuda_driver_load(&absence) != STATUS_OK || cu.Init(0) != 0 ||
        cu.DeviceGetCount(&count) != 0)
        return false;
    for (int ordinal = 0; ordinal < count; ordinal++) {
        int id = 0;
        uint8_t visible[16];
        /* Unlike _v2, this gives the whole GPU's UUID for a MIG instance. */
        if (cu.DeviceGet(&id, ordinal) == 0 && cu.DeviceGetUuid(visible, id) == 0 &&
            memcmp(visible, uuid, sizeof visible) == 0)
            return true;
    }
    return false;
}
