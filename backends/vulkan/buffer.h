/* Buffers, each with an allocation of its own. */
#pragma once

#include "backends/vulkan/adapter.h"

struct buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
    uint8_t *mapped; /* NULL for a buffer on the device */
};

/* On failure, the buffer may be half built; buffer_clear accepts that. */
enum status buffer_create_on_device(const struct adapter *adapter, VkDevice device, size_t bytes,
                                    struct buffer *buffer, struct error *err);

/* For transfers. Cached, if possible, and so perhaps not coherent unless that is required. */
enum status buffer_create_on_host(const struct adapter *adapter, VkDevice device, size_t bytes,
                                  VkMemoryPropertyFlags required, struct buffer *buffer,
                                  struct error *err);

/* For transfers, over the caller's own memory. If the driver refuses, the buffer stays empty. */
bool buffer_import(const struct adapter *adapter, VkDevice device, uint8_t *memory, size_t bytes,
                   struct buffer *buffer);

/* For buffer_create_on_host's buffers: after the host writes, and before it reads. */
enum status buffer_flush(VkDevice device, const struct buffer *buffer, struct error *err);
enum status buffer_invalidate(VkDevice device, const struct buffer *buffer, struct error *err);

void buffer_clear(VkDevice device, struct buffer *buffer);
