/* The baselines' copies and allocations through OpenCL. */
#include "bench/raw.h"

#include "bench/failure.h"

#include <CL/cl.h>
#include <stdlib.h>

#define SYMBOLS(X)              \
    X(clGetCommandQueueInfo)    \
    X(clCreateContext)          \
    X(clRetainContext)          \
    X(clReleaseContext)         \
    X(clCreateCommandQueue)     \
    X(clReleaseCommandQueue)    \
    X(clCreateBuffer)           \
    X(clReleaseMemObject)       \
    X(clEnqueueMapBuffer)       \
    X(clEnqueueUnmapMemObject)  \
    X(clEnqueueWriteBuffer)     \
    X(clEnqueueReadBuffer)      \
    X(clEnqueueWriteBufferRect) \
    X(clEnqueueReadBufferRect)  \
    X(clEnqueueCopyBuffer)      \
    X(clFlush)                  \
    X(clFinish)

static struct {
    SYMBOLS(RAW_DECLARE)
} api;

struct raw_device {
    cl_device_id id;
    cl_context context; /* its own, so that nothing Ferry did to its context counts here */
    cl_command_queue queue;
};

static bool load(void)
{
    void *library = raw_library("libOpenCL.so.1");
    return library SYMBOLS(RAW_LOAD);
}

static void close_device(raw_device *device)
{
    if (device->queue)
        api.clReleaseCommandQueue(device->queue);
    api.clReleaseContext(device->context);
    free(device);
}

/* Takes over a reference to the context. */
static raw_device *open_in(cl_context context, cl_device_id id)
{
    raw_device *device = malloc(sizeof *device);
    if (!device) {
        api.clReleaseContext(context);
        bench_fail("out of memory");
        return NULL;
    }
    cl_int code = CL_SUCCESS;
    *device = (raw_device){id, context, api.clCreateCommandQueue(context, id, 0, &code)};
    if (raw_succeeded("clCreateCommandQueue", code))
        return device;
    close_device(device);
    return NULL;
}

static raw_device *open_device(ferry_queue *probe)
{
    cl_command_queue ferrys = NULL;
    cl_device_id id = NULL;
    if (!load() || !bench_ok(ferry_opencl_queue(probe, &ferrys)) ||
        !RAW_CALL(clGetCommandQueueInfo, ferrys, CL_QUEUE_DEVICE, sizeof id, &id, NULL))
        return NULL;
    cl_int code = CL_SUCCESS;
    cl_context context = api.clCreateContext(NULL, 1, &id, NULL, NULL, &code);
    return raw_succeeded("clCreateContext", code) ? open_in(context, id) : NULL;
}

static raw_device *open_beside(raw_device *first)
{
    return RAW_CALL(clRetainContext, first->context) ? open_in(first->context, first->id) : NULL;
}

static cl_mem create_buffer(raw_device *device, cl_mem_flags flags, size_t bytes)
{
    cl_int code = CL_SUCCESS;
    cl_mem memory = api.clCreateBuffer(device->context, flags, bytes, NULL, &code);
    if (code != CL_INVALID_BUFFER_SIZE)
        return raw_succeeded("clCreateBuffer", code) ? memory : NULL;
    bench_fail("the device cannot allocate %zu bytes at once; try a smaller --size", bytes);
    return NULL;
}

static bool alloc_device(raw_device *device, size_t bytes, raw_block *block)
{
    *block = (raw_block){.handle = create_buffer(device, CL_MEM_READ_WRITE, bytes)};
    return block->handle != NULL;
}

/* OpenCL's idiom for pinned memory: a buffer that the driver allocates on the host, kept mapped. */
static bool alloc_pinned(raw_device *device, size_t bytes, raw_block *block)
{
    cl_mem memory = create_buffer(device, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes);
    if (!memory)
        return false;
    cl_int code = CL_SUCCESS;
    void *host = api.clEnqueueMapBuffer(device->queue, memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                        0, bytes, 0, NULL, NULL, &code);
    if (!raw_succeeded("clEnqueueMapBuffer", code)) {
        api.clReleaseMemObject(memory);
        return false;
    }
    *block = (raw_block){.handle = memory, .host = host};
    return true;
}

static void free_block(raw_device *device, raw_block block)
{
    if (block.host)
        api.clEnqueueUnmapMemObject(device->queue, block.handle, block.host, 0, NULL, NULL);
    api.clFinish(device->queue);
    api.clReleaseMemObject(block.handle);
}

static bool write_block(raw_device *device, raw_call call, raw_block to, size_t offset,
                        const void *from, size_t bytes)
{
    return RAW_CALL(clEnqueueWriteBuffer, device->queue, to.handle, call == RAW_BLOCKING, offset,
                    bytes, from, 0, NULL, NULL);
}

static bool read_block(raw_device *device, raw_call call, void *to, raw_block from, size_t offset,
                       size_t bytes)
{
    return RAW_CALL(clEnqueueReadBuffer, device->queue, from.handle, call == RAW_BLOCKING, offset,
                    bytes, to, 0, NULL, NULL);
}

static bool copy_block(raw_device *device, raw_block to, raw_block from, size_t bytes)
{
    return RAW_CALL(clEnqueueCopyBuffer, device->queue, from.handle, to.handle, 0, 0, bytes, 0,
                    NULL, NULL);
}

static bool write_box(raw_device *device, raw_block to, const void *from, const raw_box *box)
{
    return RAW_CALL(clEnqueueWriteBufferRect, device->queue, to.handle, CL_FALSE, box->origin,
                    box->origin, box->extent, box->row_pitch, box->slice_pitch, box->row_pitch,
                    box->slice_pitch, from, 0, NULL, NULL);
}

static bool read_box(raw_device *device, void *to, raw_block from, const raw_box *box)
{
    return RAW_CALL(clEnqueueReadBufferRect, device->queue, from.handle, CL_FALSE, box->origin,
                    box->origin, box->extent, box->row_pitch, box->slice_pitch, box->row_pitch,
                    box->slice_pitch, to, 0, NULL, NULL);
}

static bool write_list(raw_device *device, raw_block to, const raw_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (!write_block(device, RAW_ASYNC, to, list->to[i], (const void *)list->from[i],
                         list->bytes[i]))
            return false;
    return true;
}

static uintptr_t address_in(raw_block block, size_t offset)
{
    (void)block;
    return offset;
}

static const char *list_name(void)
{
    return "a loop of clEnqueueWriteBuffer";
}

static void *stream_of(raw_device *device)
{
    return device->queue;
}

static bool flush(raw_device *device)
{
    return RAW_CALL(clFlush, device->queue);
}

static bool finish(raw_device *device, raw_call call)
{
    (void)call;
    return RAW_CALL(clFinish, device->queue);
}

const raw_driver *const raw_opencl = &(const raw_driver){
    .pinned_name = "clEnqueue{Write,Read}Buffer, pinned",
    .pageable_name = "clEnqueue{Write,Read}Buffer",
    .file_name = "pread + clEnqueueWriteBuffer",
    .box_name = "clEnqueue{Write,Read}BufferRect, pinned",
    .alloc_name = "clCreateBuffer + map",
    .alloc_free_name = "clCreateBuffer + map + unmap + release",
    .copy_name = "clEnqueueCopyBuffer",
    .open = open_device,
    .open_beside = open_beside,
    .close = close_device,
    .alloc_device = alloc_device,
    .alloc_pinned = alloc_pinned,
    .free = free_block,
    .write = write_block,
    .read = read_block,
    .copy = copy_block,
    .write_box = write_box,
    .read_box = read_box,
    .write_list = write_list,
    .address_in = address_in,
    .list_name = list_name,
    .stream = stream_of,
    .flush = flush,
    .finish = finish,
};
