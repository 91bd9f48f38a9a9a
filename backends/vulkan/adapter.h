/* The process's Vulkan instance, and what its physical devices offer. */
#pragma once

#include "backends/backend.h"

#include <volk.h>

struct adapter {
    VkPhysicalDevice handle;
    struct device_info info;
    VkPhysicalDeviceLimits limits;
    VkPhysicalDeviceMemoryProperties memory;
    /* These grant nothing without the extension. */
    VkPhysicalDeviceFloatControlsProperties float_controls;
    VkDeviceSize import_alignment; /* 0 if it cannot import host memory */
    bool is_nvidia;
    uint32_t queue_family;
    const char *extensions[3]; /* those that we use, of those that it has */
    uint32_t extension_count;
};

/* struct backend's list. */
enum status adapter_list(GArray *devices, struct error *err);

enum status adapter_find(const struct device_info *info, struct adapter *adapter,
                         struct error *err);

/* With one queue, and all the adapter's types and extensions enabled. */
enum status adapter_create_device(const struct adapter *adapter, VkDevice *device,
                                  struct error *err);

/* STATUS_OK for VK_SUCCESS. Otherwise the message names the function and the result. */
enum status vulkan_check(VkResult result, const char *function, struct error *err);

/* Calls a Vulkan function, and returns from the caller, which has an err, if that fails. */
#define VULKAN_TRY(function, ...)                                                                  \
    do {                                                                                           \
        if (vulkan_check(function(__VA_ARGS__), #function, err) != STATUS_OK)                      \
            return STATUS_FAILED;                                                                  \
    } while (0)
