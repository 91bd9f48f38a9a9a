#include "backends/vulkan/buffer.h"

#define TRANSFER_USAGE (VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT)
#define HOST_HANDLE VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT

struct request {
    size_t bytes;
    VkBufferUsageFlags usage;
    VkMemoryPropertyFlags required, preferred;
    uint32_t memory_types; /* a set */
    void *imported;
};

static uint32_t types_with(const struct adapter *adapter, VkMemoryPropertyFlags properties)
{
    uint32_t types = 0;
    for (uint32_t i = 0; i < adapter->memory.memoryTypeCount; i++)
        if ((adapter->memory.memoryTypes[i].propertyFlags & properties) == properties)
            types |= 1U << i;
    return types;
}

static enum status create(const struct adapter *adapter, VkDevice device, struct request request,
                          struct buffer *buffer, struct error *err)
{
    const VkExternalMemoryBufferCreateInfo external = {
        .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, .handleTypes = HOST_HANDLE};
    const VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .pNext = request.imported ? &external : NULL,
        .size = request.bytes,
        .usage = request.usage,
    };
    VkBuffer handle;
    VULKAN_TRY(vkCreateBuffer, device, &info, NULL, &handle);
    buffer->handle = handle;

    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, handle, &needs);
    uint32_t usable =
        needs.memoryTypeBits & request.memory_types & types_with(adapter, request.required);
    uint32_t best = usable & types_with(adapter, request.preferred);
    if (!usable || (request.imported && needs.size > request.bytes))
        return error_set(err, STATUS_FAILED, "the device has no suitable memory for a buffer");

    const VkImportMemoryHostPointerInfoEXT import = {
        .sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
        .handleType = HOST_HANDLE,
        .pHostPointer = request.imported,
    };
    const VkMemoryAllocateInfo allocation = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .pNext = request.imported ? &import : NULL,
        .allocationSize = request.imported ? request.bytes : needs.size,
        /* Drivers list the faster of two like types first. */
        .memoryTypeIndex = __builtin_ctz(best ? best : usable),
    };
    VkDeviceMemory memory;
    VULKAN_TRY(vkAllocateMemory, device, &allocation, NULL, &memory);
    buffer->memory = memory;
    VULKAN_TRY(vkBindBufferMemory, device, handle, memory, 0);
    return STATUS_OK;
}

enum status buffer_create_on_device(const struct adapter *adapter, VkDevice device, size_t bytes,
                                    struct buffer *buffer, struct error *err)
{
    struct request request = {
        .bytes = bytes,
        .usage = TRANSFER_USAGE | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                 VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT,
        .preferred = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
        .memory_types = UINT32_MAX,
    };
    return create(adapter, device, request, buffer, err);
}

enum status buffer_create_on_host(const struct adapter *adapter, VkDevice device, size_t bytes,
                                  VkMemoryPropertyFlags required, struct buffer *buffer,
                                  struct error *err)
{
    struct request request = {
        .bytes = bytes,
        .usage = TRANSFER_USAGE,
        .required = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | required,
        .preferred = VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
        .memory_types = UINT32_MAX,
    };
    enum status status = create(adapter, device, request, buffer, err);
    if (status != STATUS_OK)
        return status;
    void *mapped;
    VULKAN_TRY(vkMapMemory, device, buffer->memory, 0, VK_WHOLE_SIZE, 0, &mapped);
    buffer->mapped = mapped;
    return STATUS_OK;
}

static bool can_import(const struct adapter *adapter, const void *memory, size_t bytes)
{
    if (!adapter->import_alignment || ((uintptr_t)memory | bytes) % adapter->import_alignment)
        return false;
    const VkPhysicalDeviceExternalBufferInfo info = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO,
        .usage = TRANSFER_USAGE,
        .handleType = HOST_HANDLE,
    };
    VkExternalBufferProperties properties = {.sType = VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES};
    vkGetPhysicalDeviceExternalBufferProperties(adapter->handle, &info, &properties);
    return properties.externalMemoryProperties.externalMemoryFeatures &
           VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT;
}

bool buffer_import(const struct adapter *adapter, VkDevice device, uint8_t *memory, size_t bytes,
                   struct buffer *buffer)
{
    VkMemoryHostPointerPropertiesEXT properties = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
    if (!can_import(adapter, memory, bytes) ||
        vkGetMemoryHostPointerPropertiesEXT(device, HOST_HANDLE, memory, &properties) != VK_SUCCESS)
        return false;
    struct request request = {
        .bytes = bytes,
        .usage = TRANSFER_USAGE,
        /* Vulkan can flush and invalidate only its own mappings, not the caller's. */
        .required = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
        .preferred = VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
        .memory_types = properties.memoryTypeBits,
        .imported = memory,
    };
    struct error refusal;
    if (create(adapter, device, request, buffer, &refusal) != STATUS_OK) {
        buffer_clear(device, buffer);
        return false;
    }
    buffer->mapped = memory;
    return true;
}

static VkMappedMemoryRange whole_range(const struct buffer *buffer)
{
    return (VkMappedMemoryRange){.sType = VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE,
                                 .memory = buffer->memory,
                                 .size = VK_WHOLE_SIZE};
}

enum status buffer_flush(VkDevice device, const struct buffer *buffer, struct error *err)
{
    VkMappedMemoryRange range = whole_range(buffer);
    VULKAN_TRY(vkFlushMappedMemoryRanges, device, 1, &range);
    return STATUS_OK;
}

enum status buffer_invalidate(VkDevice device, const struct buffer *buffer, struct error *err)
{
    VkMappedMemoryRange range = whole_range(buffer);
    VULKAN_TRY(vkInvalidateMappedMemoryRanges, device, 1, &range);
    return STATUS_OK;
}

void buffer_clear(VkDevice device, struct buffer *buffer)
{
    vkDestroyBuffer(device, buffer->handle, NULL);
    vkFreeMemory(device, buffer->memory, NULL);
    *buffer = (struct buffer){0};
}
