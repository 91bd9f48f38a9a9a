#include "backends/cuda/memory.h"

#include <unistd.h>

enum status cuda_memory_export(int device, size_t bytes, int *file, struct error *err)
{
    const struct cuda_allocation_properties properties = {CUDA_ALLOCATION_PINNED, CUDA_HANDLE_FILE,
                                                          CUDA_LOCATION_DEVICE, .device = device};
    cuda_allocation allocation = 0;
    CUDA_TRY(MemCreate, &allocation, bytes, &properties, 0);
    int result = cu.MemExportToShareableHandle(file, allocation, CUDA_HANDLE_FILE, 0);
    cu.MemRelease(allocation);
    return cuda_check(result, "cuMemExportToShareableHandle", err);
}

static enum status import_allocation(int device, int file, struct cuda_buffer *buffer,
                                     struct error *err)
{
    cuda_allocation allocation = 0;
    int result =
        cu.MemImportFromShareableHandle(&allocation, GINT_TO_POINTER(file), CUDA_HANDLE_FILE);
    close(file);
    if (cuda_check(result, "cuMemImportFromShareableHandle", err) != STATUS_OK)
        return STATUS_FAILED;
    result = cu.MemAddressReserve(&buffer->address, buffer->bytes, 0, 0, 0);
    if (result == 0)
        result = cu.MemMap(buffer->address, buffer->bytes, 0, allocation, 0);
    cu.MemRelease(allocation); /* the mapping keeps it */
    if (cuda_check(result, "cuMemMap", err) != STATUS_OK)
        return STATUS_FAILED;
    const struct cuda_access access = {CUDA_LOCATION_DEVICE, device, CUDA_ACCESS_READ_WRITE};
    CUDA_TRY(MemSetAccess, buffer->address, buffer->bytes, &access, 1);
    return STATUS_OK;
}

static enum status import_external(int file, struct cuda_buffer *buffer, struct error *err)
{
    const struct cuda_external_handle handle = {CUDA_HANDLE_FILE, .file = file,
                                                .bytes = buffer->bytes};
    CUDA_TRY(ImportExternalMemory, &buffer->external, &handle);
    CUDA_TRY(ExternalMemoryGetMappedBuffer, &buffer->address, buffer->external,
             &(struct cuda_external_range){.bytes = buffer->bytes});
    return STATUS_OK;
}

enum status cuda_buffer_attach(int device, struct device_buffer wanted, struct cuda_buffer *buffer,
                               struct error *err)
{
    cuda_buffer_clear(buffer);
    *buffer = (struct cuda_buffer){wanted.kind, .bytes = wanted.bytes};
    if (wanted.kind == MEMORY_CUDA)
        return import_allocation(device, wanted.file, buffer, err);
    if (wanted.kind == MEMORY_VULKAN)
        return import_external(wanted.file, buffer, err);
    CUDA_TRY(MemAlloc, &buffer->address, wanted.bytes);
    return STATUS_OK;
}

void cuda_buffer_clear(struct cuda_buffer *buffer)
{
    if (buffer->address && buffer->kind == MEMORY_CUDA) {
        cu.MemUnmap(buffer->address, buffer->bytes);
        cu.MemAddressFree(buffer->address, buffer->bytes);
    } else if (buffer->address) {
        cu.MemFree(buffer->address);
    }
    if (buffer->external)
        cu.DestroyExternalMemory(buffer->external);
    *buffer = (struct cuda_buffer){0};
}
