/* Buffers on an OpenCL device that other processes and APIs may share. */
#include "backends/opencl/opencl.h"

#include "core/base/os/library.h"

static enum status import_external(cl_context context, cl_device_id device,
                                   struct device_buffer wanted, struct opencl_buffer *buffer,
                                   struct error *err)
{
    /* It is of OpenCL 3.0, which nothing else needs of the loader. */
    cl_mem (*create)(cl_context, const cl_ulong *, cl_mem_flags, size_t, void *, cl_int *) = NULL;
    const struct library_symbol symbol = {"clCreateBufferWithProperties", &create};
    if (library_load(OPENCL_LOADER, &symbol, 1, err) != STATUS_OK)
        return STATUS_FAILED;
    cl_platform_id platform = NULL;
    OPENCL_TRY(GetDeviceInfo, device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL);
    buffer->acquire = cl.GetExtensionFunctionAddressForPlatform(
        platform, "clEnqueueAcquireExternalMemObjectsKHR");
    buffer->release = cl.GetExtensionFunctionAddressForPlatform(
        platform, "clEnqueueReleaseExternalMemObjectsKHR");
    const cl_ulong properties[] = {CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR, wanted.file, 0};
    cl_int result = CL_SUCCESS;
    buffer->memory = create(context, properties, CL_MEM_READ_WRITE, wanted.bytes, NULL, &result);
    return opencl_check(result, symbol.name, err);
}

enum status opencl_buffer_attach(cl_context context, cl_device_id device,
                                 struct device_buffer wanted, struct opencl_buffer *buffer,
                                 struct error *err)
{
    opencl_buffer_clear(buffer);
    if (wanted.kind != MEMORY_PRIVATE && wanted.kind != MEMORY_HOST)
        return import_external(context, device, wanted, buffer, err);
    void *host = NULL;
    if (wanted.kind == MEMORY_HOST && !(host = device_buffer_map(wanted, &buffer->pages, err)))
        return STATUS_FAILED;
    cl_int result = CL_SUCCESS;
    buffer->memory = cl.CreateBuffer(context, CL_MEM_READ_WRITE | (host ? CL_MEM_USE_HOST_PTR : 0),
                                     wanted.bytes, host, &result);
    return opencl_check(result, "clCreateBuffer", err);
}

void opencl_buffer_clear(struct opencl_buffer *buffer)
{
    if (buffer->memory)
        cl.ReleaseMemObject(buffer->memory);
    pages_unmap(&buffer->pages);
    *buffer = (struct opencl_buffer){0};
}

enum status opencl_buffer_acquire(cl_command_queue commands, const struct opencl_buffer *buffer,
                                  struct error *err)
{
    return opencl_check(
        buffer->acquire ? buffer->acquire(commands, 1, &buffer->memory, 0, NULL, NULL) : CL_SUCCESS,
        "clEnqueueAcquireExternalMemObjectsKHR", err);
}

enum status opencl_buffer_release(cl_command_queue commands, const struct opencl_buffer *buffer,
                                  struct error *err)
{
    return opencl_check(
        buffer->release ? buffer->release(commands, 1, &buffer->memory, 0, NULL, NULL) : CL_SUCCESS,
        "clEnqueueReleaseExternalMemObjectsKHR", err);
}
