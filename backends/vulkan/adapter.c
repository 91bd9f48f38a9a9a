/* Finds and describes Vulkan's devices. */
#include "backends/cuda/driver.h"
#include "backends/vulkan/vulkan.h"

enum {
    MAX_DEVICES = 256,
    MAX_QUEUE_FAMILIES = 32,
};

/* Kept for the life of the process: creating it starts every driver, which is slow. */
static VkInstance instance;

static const char *result_name(VkResult result)
{
#define NAME(value)                                                                                \
    case value:                                                                                    \
        return #value
    switch (result) {
        NAME(VK_ERROR_OUT_OF_HOST_MEMORY);
        NAME(VK_ERROR_OUT_OF_DEVICE_MEMORY);
        NAME(VK_ERROR_INITIALIZATION_FAILED);
        NAME(VK_ERROR_DEVICE_LOST);
        NAME(VK_ERROR_MEMORY_MAP_FAILED);
        NAME(VK_ERROR_LAYER_NOT_PRESENT);
        NAME(VK_ERROR_EXTENSION_NOT_PRESENT);
        NAME(VK_ERROR_FEATURE_NOT_PRESENT);
        NAME(VK_ERROR_INCOMPATIBLE_DRIVER);
        NAME(VK_ERROR_TOO_MANY_OBJECTS);
        NAME(VK_ERROR_UNKNOWN);
    default:
        return "result";
    }
#undef NAME
}

enum status vulkan_check(VkResult result, const char *function, struct error *err)
{
    if (result == VK_SUCCESS)
        return STATUS_OK;
    return error_set(err, STATUS_FAILED, "%s gave %s (%d)", function, result_name(result), result);
}

static enum status start_instance(struct error *err)
{
    if (instance)
        return STATUS_OK;
    if (volkInitialize() != VK_SUCCESS)
        return error_set(err, STATUS_UNAVAILABLE,
                         "the Vulkan loader, libvulkan.so.1, is not installed");
    const VkInstanceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
        .pApplicationInfo = &(VkApplicationInfo){.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                                 .pApplicationName = "ulpscope",
                                                 .apiVersion = VK_API_VERSION_1_1},
    };
    VkInstance created;
    if (vulkan_check(vkCreateInstance(&info, NULL, &created), "vkCreateInstance", err) != STATUS_OK)
        return error_set(err, STATUS_UNAVAILABLE, "no Vulkan 1.1 driver was found: %s",
                         err->message);
    instance = created;
    volkLoadInstance(instance);
    return STATUS_OK;
}

static enum status enumerate(VkPhysicalDevice handles[MAX_DEVICES], uint32_t *count,
                             struct error *err)
{
    enum status status = start_instance(err);
    if (status != STATUS_OK)
        return status;
    *count = MAX_DEVICES;
    VkResult result = vkEnumeratePhysicalDevices(instance, count, handles);
    if (result != VK_INCOMPLETE &&
        vulkan_check(result, "vkEnumeratePhysicalDevices", err) != STATUS_OK)
        return error_set(err, STATUS_UNAVAILABLE, "no Vulkan driver found a device: %s",
                         err->message);
    return STATUS_OK;
}

static bool find_queue(struct adapter *adapter, VkQueueFlags wanted)
{
    VkQueueFamilyProperties families[MAX_QUEUE_FAMILIES];
    uint32_t count = MAX_QUEUE_FAMILIES;
    vkGetPhysicalDeviceQueueFamilyProperties(adapter->handle, &count, families);
    for (adapter->queue_family = 0; adapter->queue_family < count; adapter->queue_family++)
        if ((families[adapter->queue_family].queueFlags & wanted) == wanted)
            return true;
    return false;
}

static GArray *list_extensions(VkPhysicalDevice handle)
{
    GArray *extensions = g_array_new(false, true, sizeof(VkExtensionProperties));
    uint32_t count = 0;
    vkEnumerateDeviceExtensionProperties(handle, NULL, &count, NULL);
    g_array_set_size(extensions, count);
    vkEnumerateDeviceExtensionProperties(handle, NULL, &count, (void *)extensions->data);
    return extensions;
}

static bool offers(const GArray *extensions, const char *name)
{
    for (unsigned i = 0; i < extensions->len; i++)
        if (g_str_equal(g_array_index(extensions, VkExtensionProperties, i).extensionName, name))
            return true;
    return false;
}

static bool enable_extension(struct adapter *adapter, const GArray *extensions, const char *name)
{
    if (!offers(extensions, name))
        return false;
    g_assert(adapter->extension_count < G_N_ELEMENTS(adapter->extensions));
    adapter->extensions[adapter->extension_count++] = name;
    return true;
}

static void chain(void *head, void *link)
{
    ((VkBaseOutStructure *)link)->pNext = ((VkBaseOutStructure *)head)->pNext;
    ((VkBaseOutStructure *)head)->pNext = link;
}

static void query_types(struct adapter *adapter, const GArray *extensions)
{
    VkPhysicalDeviceFeatures2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
    VkPhysicalDeviceShaderFloat16Int8Features narrow = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES};
    if (enable_extension(adapter, extensions, VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME))
        chain(&all, &narrow);
    vkGetPhysicalDeviceFeatures2(adapter->handle, &all);
    adapter->info.types = GLSL_CORE_TYPES | (narrow.shaderFloat16 ? ON_F16 : 0) |
                          (all.features.shaderFloat64 ? ON_F64 : 0) |
                          (narrow.shaderInt8 ? ON_8_BIT : 0) |
                          (all.features.shaderInt16 ? ON_16_BIT_INTEGER : 0) |
                          (all.features.shaderInt64 ? ON_64_BIT_INTEGER : 0);
}

static void query_properties(struct adapter *adapter, const GArray *extensions)
{
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    VkPhysicalDeviceIDProperties ids = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
    VkPhysicalDeviceDriverProperties driver = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
    VkPhysicalDeviceExternalMemoryHostPropertiesEXT import = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT};
    adapter->float_controls.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES;
    chain(&all, &ids);
    if (offers(extensions, VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME))
        chain(&all, &driver);
    if (enable_extension(adapter, extensions, VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME))
        chain(&all, &import);
    if (enable_extension(adapter, extensions, VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME))
        chain(&all, &adapter->float_controls);
    vkGetPhysicalDeviceProperties2(adapter->handle, &all);
    adapter->float_controls.pNext = NULL;
    adapter->is_nvidia = all.properties.vendorID == VENDOR_NVIDIA;
    adapter->limits = all.properties.limits;
    adapter->import_alignment = import.minImportedHostPointerAlignment;

    struct device_info *info = &adapter->info;
    g_strlcpy(info->name, all.properties.deviceName, sizeof info->name);
    g_strlcpy(info->compiler, spirv_compiler, sizeof info->compiler);
    memcpy(info->uuid, ids.deviceUUID, sizeof info->uuid);
    info->is_software = all.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    info->most_lanes = glsl_most_lanes(adapter->limits.maxComputeWorkGroupCount[0]);
    if (info->is_software && adapter->import_alignment)
        info->imports = MEMORY_BIT(MEMORY_HOST);
    if (!info->is_software &&
        enable_extension(adapter, extensions, VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME)) {
        info->exports = MEMORY_VULKAN;
        info->imports = opaque_memory_kinds(adapter->is_nvidia);
    }

    /* Mesa adds the version of LLVM, which the device's name has already. */
    char *llvm = strstr(driver.driverInfo, " (LLVM ");
    if (llvm)
        *llvm = '\0';
    uint32_t version = all.properties.driverVersion;
    if (driver.driverInfo[0])
        g_strlcpy(info->driver, driver.driverInfo, sizeof info->driver);
    else
        g_snprintf(info->driver, sizeof info->driver, "%u.%u.%u", VK_VERSION_MAJOR(version),
                   VK_VERSION_MINOR(version), VK_VERSION_PATCH(version));
}

/* False if the device is of no use to us. */
static bool describe(VkPhysicalDevice handle, unsigned index, struct adapter *adapter)
{
    *adapter = (struct adapter){.handle = handle, .info.native_index = index};
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(handle, &properties);
    if (properties.apiVersion < VK_API_VERSION_1_1)
        return false;
    VkPhysicalDeviceFeatures features;
    vkGetPhysicalDeviceFeatures(handle, &features);
    adapter->can_draw = features.fragmentStoresAndAtomics &&
                        find_queue(adapter, VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT);
    if (!adapter->can_draw && !find_queue(adapter, VK_QUEUE_COMPUTE_BIT))
        return false;
    g_autoptr(GArray) extensions = list_extensions(handle);
    query_types(adapter, extensions);
    query_properties(adapter, extensions);
    vkGetPhysicalDeviceMemoryProperties(handle, &adapter->memory);
    return true;
}

enum status adapter_list(GArray *devices, struct error *err)
{
    VkPhysicalDevice handles[MAX_DEVICES];
    uint32_t count;
    enum status status = enumerate(handles, &count, err);
    if (status != STATUS_OK)
        return status;
    error_set(err, STATUS_UNAVAILABLE, "no device has Vulkan 1.1 and a compute queue");
    for (unsigned i = 0; i < count; i++) {
        struct adapter adapter;
        if (!describe(handles[i], i, &adapter))
            continue;
        if (adapter.is_nvidia && !nvidia_gpu_is_visible(adapter.info.uuid))
            error_set(err, STATUS_UNAVAILABLE, NO_VISIBLE_GPU);
        else
            g_array_append_val(devices, adapter.info);
    }
    return devices->len ? STATUS_OK : STATUS_UNAVAILABLE;
}

enum status adapter_find(const struct device_info *info, struct adapter *adapter, struct error *err)
{
    VkPhysicalDevice handles[MAX_DEVICES];
    uint32_t count;
    enum status status = enumerate(handles, &count, err);
    if (status != STATUS_OK)
        return status;
    unsigned index = info->native_index;
    if (index >= count || !describe(handles[index], index, adapter) ||
        memcmp(adapter->info.uuid, info->uuid, sizeof info->uuid) != 0)
        return error_set(err, STATUS_UNAVAILABLE, "the Vulkan device %s is gone", info->name);
    return STATUS_OK;
}

enum status adapter_create_device(const struct adapter *adapter, VkDevice *device,
                                  struct error *err)
{
    unsigned types = adapter->info.types;
    const VkPhysicalDeviceShaderFloat16Int8Features narrow = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES,
        .shaderFloat16 = (types & ON_F16) != 0,
        .shaderInt8 = (types & ON_8_BIT) != 0,
    };
    const VkPhysicalDeviceFeatures features = {
        .fragmentStoresAndAtomics = adapter->can_draw,
        .shaderFloat64 = (types & ON_F64) != 0,
        .shaderInt16 = (types & ON_16_BIT_INTEGER) != 0,
        .shaderInt64 = (types & ON_64_BIT_INTEGER) != 0,
    };
    const VkDeviceQueueCreateInfo queue = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
        .queueFamilyIndex = adapter->queue_family,
        .queueCount = 1,
        .pQueuePriorities = &(float){1},
    };
    const VkDeviceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .pNext = types & (ON_F16 | ON_8_BIT) ? &narrow : NULL,
        .queueCreateInfoCount = 1,
        .pQueueCreateInfos = &queue,
        .enabledExtensionCount = adapter->extension_count,
        .ppEnabledExtensionNames = adapter->extensions,
        .pEnabledFeatures = &features,
    };
    VkDevice created;
    VULKAN_TRY(vkCreateDevice, adapter->handle, &info, NULL, &created);
    *device = created;
    return STATUS_OK;
}
