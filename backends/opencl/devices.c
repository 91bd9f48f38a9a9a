/* Loads OpenCL, and finds and describes its devices. */
#include "backends/opencl/opencl.h"

#include "backends/cuda/driver.h"
#include "core/base/os/library.h"

struct opencl_api cl;

enum {
    MAX_PLATFORMS = 32,
    MAX_DEVICES = 256,
    ARGUMENT_BYTES = sizeof(struct launch) + 2 * sizeof(cl_mem),
};

static const char *error_name(cl_int result)
{
#define NAME(error)                                                                                \
    case error:                                                                                    \
        return " (" #error ")"
    switch (result) {
        NAME(CL_DEVICE_NOT_AVAILABLE);
        NAME(CL_COMPILER_NOT_AVAILABLE);
        NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
        NAME(CL_OUT_OF_RESOURCES);
        NAME(CL_OUT_OF_HOST_MEMORY);
        NAME(CL_BUILD_PROGRAM_FAILURE);
        NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        NAME(CL_INVALID_VALUE);
        NAME(CL_INVALID_BUILD_OPTIONS);
        NAME(CL_INVALID_KERNEL_NAME);
        NAME(CL_INVALID_WORK_GROUP_SIZE);
        NAME(CL_INVALID_WORK_ITEM_SIZE);
        NAME(CL_INVALID_BUFFER_SIZE);
    default:
        return "";
    }
#undef NAME
}

enum status opencl_check(cl_int result, const char *call, struct error *err)
{
    if (result == CL_SUCCESS)
        return STATUS_OK;
    return error_set(err, STATUS_FAILED, "%s failed with error %d%s", call, result,
                     error_name(result));
}

/* A property's bytes, followed by eight zeros. The caller frees them. */
static void *query(cl_device_id device, cl_device_info property)
{
    size_t size = 0;
    cl.GetDeviceInfo(device, property, 0, NULL, &size);
    void *bytes = g_malloc0(size + sizeof(uint64_t));
    cl.GetDeviceInfo(device, property, size, bytes, NULL);
    return bytes;
}

uint64_t opencl_number(cl_device_id device, cl_device_info property)
{
    _Static_assert(G_BYTE_ORDER == G_LITTLE_ENDIAN, "a shorter answer fills the low bytes");
    g_autofree uint64_t *numbers = query(device, property);
    return numbers[0];
}

/* The caller frees it. */
static char *device_text(cl_device_id device, cl_device_info property)
{
    return g_strchomp(g_strchug(query(device, property)));
}

static bool has_word(const char *list, const char *word)
{
    g_auto(GStrv) words = g_strsplit(list, " ", 0);
    return g_strv_contains((const char *const *)words, word);
}

bool opencl_is_embedded(cl_device_id device)
{
    g_autofree char *profile = device_text(device, CL_DEVICE_PROFILE);
    return strcmp(profile, "FULL_PROFILE") != 0;
}

unsigned opencl_language_from_2(cl_device_id device)
{
    /* OpenCL 3.0's CL_DEVICE_OPENCL_C_ALL_VERSIONS and cl_name_version. */
    const cl_device_info all_versions = 0x1066;
    struct {
        cl_uint version;
        char name[64];
    } languages[32] = {0};
    cl.GetDeviceInfo(device, all_versions, sizeof languages, languages, NULL);
    g_autofree char *stated = device_text(device, CL_DEVICE_OPENCL_C_VERSION);
    bool has_2 = g_str_has_prefix(stated, "OpenCL C 2."), has_3 = false;
    for (size_t i = 0; i < G_N_ELEMENTS(languages); i++) {
        has_2 |= languages[i].version >> 22 == 2;
        has_3 |= languages[i].version >> 22 == 3;
    }
    return has_2 ? 2 : has_3 ? 3 : 0;
}

static unsigned device_types(cl_device_id device, const char *extensions)
{
    unsigned types = ON_F32 | ON_NARROW | ON_32_BIT_INTEGER | ON_BOOL;
    if (has_word(extensions, "cl_khr_fp16"))
        types |= ON_F16;
    if (opencl_number(device, CL_DEVICE_DOUBLE_FP_CONFIG))
        types |= ON_F64;
    if (!opencl_is_embedded(device) || has_word(extensions, "cles_khr_int64"))
        types |= ON_64_BIT_INTEGER;
    return types;
}

static bool is_nvidia(cl_device_id device)
{
    return opencl_number(device, CL_DEVICE_VENDOR_ID) == VENDOR_NVIDIA;
}

/* OpenCL states no rate of f64, so this knows the lanes that a compute unit has for it. */
static double f64_rate(cl_device_id device, const char *name)
{
    int units = (int)opencl_number(device, CL_DEVICE_MAX_COMPUTE_UNITS);
    double hertz = 1e6 * (double)opencl_number(device, CL_DEVICE_MAX_CLOCK_FREQUENCY);
    if (is_nvidia(device))
        return nvidia_f64_rate(
            (int)(10 * opencl_number(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                  opencl_number(device, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV)),
            units, hertz, 0);
    double lanes = g_regex_match_simple("^gfx9(08|0a|4.|50)", name, 0, 0) ? 32
                   : strstr(name, "Data Center GPU Max")                  ? 16
                   : g_str_has_prefix(name, "gfx")                        ? 2
                                                                          : 0.5;
    return hertz * units * lanes;
}

static struct device_info describe(cl_device_id device)
{
    g_autofree char *name = device_text(device, CL_DEVICE_NAME);
    g_autofree char *driver = device_text(device, CL_DRIVER_VERSION);
    g_autofree char *language = device_text(device, CL_DEVICE_OPENCL_C_VERSION);
    g_autofree char *extensions = device_text(device, CL_DEVICE_EXTENSIONS);
    struct device_info info = {
        .types = device_types(device, extensions),
        .memory_bytes = opencl_number(device, CL_DEVICE_GLOBAL_MEM_SIZE),
        .is_software = opencl_number(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU,
        .wants_compile_helpers = is_nvidia(device),
    };
    if (info.types & ON_F64 && !info.is_software)
        info.f64_rate = f64_rate(device, name);
    info.imports = MEMORY_BIT(MEMORY_PRIVATE) | (info.is_software ? MEMORY_BIT(MEMORY_HOST) : 0);
    if (has_word(extensions, "cl_khr_external_memory_opaque_fd"))
        info.imports |= opaque_memory_kinds(is_nvidia(device));
    g_strlcpy(info.name, name, sizeof info.name);
    g_strlcpy(info.driver, driver + (driver[0] == 'v'), sizeof info.driver);
    g_strlcpy(info.compiler, language, sizeof info.compiler);
    if (has_word(extensions, "cl_khr_device_uuid"))
        cl.GetDeviceInfo(device, CL_DEVICE_UUID_KHR, sizeof info.uuid, info.uuid, NULL);
    return info;
}

/* A platform that has no device, or fails, does not hide the others. */
static cl_uint all_devices(cl_device_id devices[MAX_DEVICES], cl_uint *platform_count)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    if (cl.GetPlatformIDs(MAX_PLATFORMS, platforms, platform_count) != CL_SUCCESS)
        *platform_count = 0;
    cl_uint count = 0;
    for (cl_uint i = 0; i < MIN(*platform_count, MAX_PLATFORMS) && count < MAX_DEVICES; i++) {
        cl_uint found = 0;
        if (cl.GetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, MAX_DEVICES - count, devices + count,
                            &found) == CL_SUCCESS)
            count = MIN(count + found, MAX_DEVICES);
    }
    return count;
}

/* Why the device is of no use, or NULL. */
static const char *shortcoming(cl_device_id device)
{
    g_autofree char *version = device_text(device, CL_DEVICE_VERSION);
    if (strcmp(version, "OpenCL 1.2") < 0)
        return "is older than OpenCL 1.2";
    if (!opencl_number(device, CL_DEVICE_AVAILABLE))
        return "is not available";
    if (!opencl_number(device, CL_DEVICE_COMPILER_AVAILABLE))
        return "has no compiler";
    if (!opencl_number(device, CL_DEVICE_ENDIAN_LITTLE))
        return "is big-endian";
    /* The embedded profile promises only 256 bytes. */
    if (opencl_number(device, CL_DEVICE_MAX_PARAMETER_SIZE) < ARGUMENT_BYTES)
        return "has too little room for a kernel's arguments";
    return NULL;
}

enum status opencl_list(GArray *devices, struct error *err)
{
    static const struct library_symbol symbols[] = {
#define X(name) {"cl" #name, &cl.name},
        OPENCL_FUNCTIONS(X)
#undef X
    };
    enum status status = library_load(OPENCL_LOADER, symbols, G_N_ELEMENTS(symbols), err);
    if (status != STATUS_OK)
        return error_set(err, status, "no OpenCL loader (%s)", err->message);

    cl_device_id ids[MAX_DEVICES];
    cl_uint platform_count = 0, count = all_devices(ids, &platform_count);
    error_set(err, STATUS_UNAVAILABLE, "%s",
              platform_count ? "the OpenCL drivers find no device"
                             : "no OpenCL driver is registered with the loader");
    for (cl_uint i = 0; i < count; i++) {
        struct device_info info = describe(ids[i]);
        info.native_index = i;
        const char *reason = shortcoming(ids[i]);
        if (reason)
            error_set(err, STATUS_UNAVAILABLE, "%s %s", info.name, reason);
        else
            g_array_append_val(devices, info);
    }
    return devices->len ? STATUS_OK : STATUS_UNAVAILABLE;
}

cl_device_id opencl_device(const struct device_info *info)
{
    cl_device_id ids[MAX_DEVICES];
    cl_uint platform_count = 0;
    return info->native_index < all_devices(ids, &platform_count) ? ids[info->native_index] : NULL;
}
