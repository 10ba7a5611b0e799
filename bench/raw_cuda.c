#include "bench/raw.h"

#if FERRY_HAVE_CUDA

#include "bench/failure.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdlib.h>

#define SYMBOLS(X)         \
    X(cuGetErrorName)      \
    X(cuStreamGetCtx)      \
    X(cuCtxSetCurrent)     \
    X(cuStreamCreate)      \
    X(cuStreamDestroy)     \
    X(cuStreamSynchronize) \
    X(cuMemAlloc)          \
    X(cuMemFree)           \
    X(cuMemHostAlloc)      \
    X(cuMemFreeHost)       \
    X(cuMemcpy)            \
    X(cuMemcpyAsync)

static struct {
    SYMBOLS(RAW_DECLARE)
} api;

struct raw_device {
    CUcontext context; /* the primary one, which the Ferry device keeps alive */
    CUstream stream;
};

static bool succeeded(const char *call, CUresult result)
{
    if (result == CUDA_SUCCESS)
        return true;
    const char *name = NULL;
    api.cuGetErrorName(result, &name);
    return bench_fail("the baseline's %s failed with %s", call, name ? name : "an unknown error");
}

#define CALL(name, ...) succeeded(#name, api.name(__VA_ARGS__))

static bool load(void)
{
    void *library = raw_library("libcuda.so.1");
    if (library && dlsym(library, "ferry_double_control"))
        return bench_fail("libcuda.so.1 is Ferry's test double, whose speed means nothing; take "
                          "its folder off LD_LIBRARY_PATH");
    return library SYMBOLS(RAW_LOAD);
}

static bool enter(const raw_device *device)
{
    return CALL(cuCtxSetCurrent, device->context);
}

static raw_device *open_device(ferry_queue *probe)
{
    raw_device *device = calloc(1, sizeof *device);
    if (!device) {
        bench_fail("out of memory");
        return NULL;
    }
    CUstream ferrys = NULL;
    if (load() && bench_ok(ferry_cuda_stream(probe, &ferrys)) &&
        CALL(cuStreamGetCtx, ferrys, &device->context) && enter(device) &&
        CALL(cuStreamCreate, &device->stream, CU_STREAM_NON_BLOCKING))
        return device;
    free(device);
    return NULL;
}

static void close_device(raw_device *device)
{
    api.cuCtxSetCurrent(device->context);
    api.cuStreamDestroy(device->stream);
    api.cuCtxSetCurrent(NULL);
    free(device);
}

static bool alloc_device(raw_device *device, size_t bytes, raw_block *block)
{
    CUdeviceptr address = 0;
    if (!enter(device) || !CALL(cuMemAlloc, &address, bytes))
        return false;
    *block = (raw_block){.handle = (void *)address};
    return true;
}

static bool alloc_pinned(raw_device *device, size_t bytes, raw_block *block)
{
    void *host = NULL;
    if (!enter(device) || !CALL(cuMemHostAlloc, &host, bytes, 0))
        return false;
    *block = (raw_block){.handle = host, .host = host};
    return true;
}

static void free_block(raw_device *device, raw_block block)
{
    api.cuCtxSetCurrent(device->context);
    if (block.host)
        api.cuMemFreeHost(block.host);
    else
        api.cuMemFree((CUdeviceptr)block.handle);
}

static bool copy(raw_device *device, raw_call call, CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    if (!enter(device))
        return false;
    if (call == RAW_ASYNC)
        return CALL(cuMemcpyAsync, to, from, bytes, device->stream);
    return CALL(cuMemcpy, to, from, bytes);
}

static bool write_block(raw_device *device, raw_call call, raw_block to, size_t offset,
                        const void *from, size_t bytes)
{
    return copy(device, call, (CUdeviceptr)to.handle + offset, (CUdeviceptr)from, bytes);
}

static bool read_block(raw_device *device, raw_call call, void *to, raw_block from, size_t offset,
                       size_t bytes)
{
    return copy(device, call, (CUdeviceptr)to, (CUdeviceptr)from.handle + offset, bytes);
}

/* cuMemcpy works on the default stream, and may return with its last DMA still under way. */
static bool finish(raw_device *device, raw_call call)
{
    return enter(device) && CALL(cuStreamSynchronize, call == RAW_ASYNC ? device->stream : NULL);
}

const raw_driver *const raw_cuda = &(const raw_driver){
    .pinned_name = "cuMemcpyAsync, pinned",
    .pageable_name = "cuMemcpy",
    .file_name = "pread + cuMemcpy",
    .open = open_device,
    .close = close_device,
    .alloc_device = alloc_device,
    .alloc_pinned = alloc_pinned,
    .free = free_block,
    .write = write_block,
    .read = read_block,
    .finish = finish,
};

#else

const raw_driver *const raw_cuda = NULL;

#endif
