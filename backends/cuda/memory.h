/* Buffers on a CUDA device, which other processes and APIs may share. The device's context must be
 * the caller's. */
#pragma once

#include "backends/cuda/driver.h"

struct cuda_buffer {
    enum memory_kind kind;
    cuda_address address;
    size_t bytes;
    cuda_external external; /* for MEMORY_VULKAN */
};

/* As in struct backend. */
enum status cuda_memory_export(int device, size_t bytes, int *file, struct error *err);

/* Allocates or imports it, in place of what *buffer held. Takes over the file. */
enum status cuda_buffer_attach(int device, struct device_buffer wanted, struct cuda_buffer *buffer,
                               struct error *err);
void cuda_buffer_clear(struct cuda_buffer *buffer);
