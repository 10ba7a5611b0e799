/* The baselines' copies and allocations through the CUDA driver API. */
#include "bench/raw.h"

#include "bench/failure.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdlib.h>

#define SYMBOLS(X)           \
    X(cuGetErrorName)        \
    X(cuStreamGetCtx)        \
    X(cuCtxSetCurrent)       \
    X(cuStreamCreate)        \
    X(cuStreamDestroy)       \
    X(cuStreamSynchronize)   \
    X(cuMemAlloc)            \
    X(cuMemFree)             \
    X(cuMemHostAlloc)        \
    X(cuMemFreeHost)         \
    X(cuCtxEnablePeerAccess) \
    X(cuMemcpy)              \
    X(cuMemcpyAsync)         \
    X(cuMemcpyHtoDAsync)     \
    X(cuMemcpy3DAsync)

_Static_assert(sizeof(CUdeviceptr) == sizeof(uintptr_t), "a raw_list goes to the driver as it is");

static struct {
    SYMBOLS(RAW_DECLARE)
    bool is_double;
#if CUDA_VERSION >= 12080
    /*
     * cuMemcpyBatchAsync changed its signature in CUDA 13. Drivers before 12.8 have neither form.
     */
    CUresult (*batch_12_8)(CUdeviceptr *to, CUdeviceptr *from, size_t *bytes, size_t count,
                           CUmemcpyAttributes *attributes, size_t *firsts, size_t attribute_count,
                           size_t *failed, CUstream stream);
    CUresult (*batch_13_0)(CUdeviceptr *to, CUdeviceptr *from, size_t *bytes, size_t count,
                           CUmemcpyAttributes *attributes, size_t *firsts, size_t attribute_count,
                           CUstream stream);
#endif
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
    if (!(library SYMBOLS(RAW_LOAD)))
        return false;
#if CUDA_VERSION >= 12080
    api.batch_12_8 = dlsym(library, "cuMemcpyBatchAsync");
    api.batch_13_0 = dlsym(library, "cuMemcpyBatchAsync_v2");
#endif
    api.is_double = dlsym(library, "ferry_double_control") != NULL;
    return true;
}

static bool is_double(void)
{
    return api.is_double;
}

/* A program sets its context once, so a timed call must not pay for that. Ferry restores it. */
static bool make_current(CUcontext context)
{
    static CUcontext current;
    if (context != current && !CALL(cuCtxSetCurrent, context))
        return false;
    current = context;
    return true;
}

static bool enter(const raw_device *device)
{
    return make_current(device->context);
}

static raw_device *open_in(CUcontext context)
{
    raw_device *device = malloc(sizeof *device);
    if (!device) {
        bench_fail("out of memory");
        return NULL;
    }
    device->context = context;
    if (enter(device) && CALL(cuStreamCreate, &device->stream, CU_STREAM_NON_BLOCKING))
        return device;
    free(device);
    return NULL;
}

static raw_device *open_device(ferry_queue *probe)
{
    CUstream ferrys = NULL;
    CUcontext context = NULL;
    bool found = load() && bench_ok(ferry_cuda_stream(probe, &ferrys)) &&
                 CALL(cuStreamGetCtx, ferrys, &context);
    return found ? open_in(context) : NULL;
}

static raw_device *open_beside(raw_device *first)
{
    return open_in(first->context);
}

static void close_device(raw_device *device)
{
    enter(device);
    api.cuStreamDestroy(device->stream);
    make_current(NULL);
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
    enter(device);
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

/* cuMemcpy works on the default stream, and may return with its last DMA still under way. */
static bool finish(raw_device *device, raw_call call)
{
    return enter(device) && CALL(cuStreamSynchronize, call == RAW_ASYNC ? device->stream : NULL);
}

static bool write_block(raw_device *device, raw_call call, raw_block to, size_t offset,
                        const void *from, size_t bytes)
{
    return copy(device, call, raw_address_in(to, offset), (CUdeviceptr)from, bytes);
}

static bool read_block(raw_device *device, raw_call call, void *to, raw_block from, size_t offset,
                       size_t bytes)
{
    return copy(device, call, (CUdeviceptr)to, raw_address_in(from, offset), bytes);
}

/* Between GPUs that are not linked, the driver passes the bytes through host memory. */
static bool copy_block(raw_device *device, raw_block to, raw_block from, size_t bytes)
{
    return copy(device, RAW_ASYNC, (CUdeviceptr)to.handle, (CUdeviceptr)from.handle, bytes);
}

static bool link_to(raw_device *device, raw_device *peer)
{
    if (!enter(device))
        return false;
    CUresult result = api.cuCtxEnablePeerAccess(peer->context, 0);
    return result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED ||
           succeeded("cuCtxEnablePeerAccess", result);
}

/* Adds the box to a copy whose ends are set. */
static bool copy_box(raw_device *device, CUDA_MEMCPY3D ends, const raw_box *box)
{
    ends.srcXInBytes = ends.dstXInBytes = box->origin[0];
    ends.srcY = ends.dstY = box->origin[1];
    ends.srcZ = ends.dstZ = box->origin[2];
    ends.srcPitch = ends.dstPitch = box->row_pitch;
    ends.srcHeight = ends.dstHeight = box->slice_pitch / box->row_pitch;
    ends.WidthInBytes = box->extent[0];
    ends.Height = box->extent[1];
    ends.Depth = box->extent[2];
    return enter(device) && CALL(cuMemcpy3DAsync, &ends, device->stream);
}

static bool write_box(raw_device *device, raw_block to, const void *from, const raw_box *box)
{
    const CUDA_MEMCPY3D ends = {
        .srcMemoryType = CU_MEMORYTYPE_HOST,
        .srcHost = from,
        .dstMemoryType = CU_MEMORYTYPE_DEVICE,
        .dstDevice = (CUdeviceptr)to.handle,
    };
    return copy_box(device, ends, box);
}

static bool read_box(raw_device *device, void *to, raw_block from, const raw_box *box)
{
    const CUDA_MEMCPY3D ends = {
        .srcMemoryType = CU_MEMORYTYPE_DEVICE,
        .srcDevice = (CUdeviceptr)from.handle,
        .dstMemoryType = CU_MEMORYTYPE_HOST,
        .dstHost = to,
    };
    return copy_box(device, ends, box);
}

#if CUDA_VERSION >= 12080
static bool has_batches(void)
{
    return api.batch_13_0 || api.batch_12_8;
}

/* The stream must not be the legacy one. */
static CUresult copy_batch(const raw_list *list, CUstream stream)
{
    CUmemcpyAttributes of_all = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    CUdeviceptr *to = (CUdeviceptr *)list->to, *from = (CUdeviceptr *)list->from;
    size_t first = 0, failed = 0;
    if (api.batch_13_0)
        return api.batch_13_0(to, from, list->bytes, list->count, &of_all, &first, 1, stream);
    return api.batch_12_8(to, from, list->bytes, list->count, &of_all, &first, 1, &failed, stream);
}
#endif

static bool write_list(raw_device *device, raw_block to, const raw_list *list)
{
    (void)to;
    if (!enter(device))
        return false;
#if CUDA_VERSION >= 12080
    if (has_batches())
        return succeeded("cuMemcpyBatchAsync", copy_batch(list, device->stream));
#endif
    for (size_t i = 0; i < list->count; i++)
        if (!CALL(cuMemcpyHtoDAsync, list->to[i], (const void *)list->from[i], list->bytes[i],
                  device->stream))
            return false;
    return true;
}

static const char *list_name(void)
{
#if CUDA_VERSION >= 12080
    if (has_batches())
        return "cuMemcpyBatchAsync";
#endif
    return "a loop of cuMemcpyHtoDAsync";
}

static void *stream_of(raw_device *device)
{
    return enter(device) ? device->stream : NULL;
}

const raw_driver *const raw_cuda = &(const raw_driver){
    .pinned_name = "cuMemcpyAsync, pinned",
    .pageable_name = "cuMemcpy",
    .file_name = "pread + cuMemcpy",
    .box_name = "cuMemcpy3DAsync, pinned",
    .alloc_name = "cuMemHostAlloc",
    .alloc_free_name = "cuMemHostAlloc + cuMemFreeHost",
    .copy_name = "cuMemcpyAsync",
    .open = open_device,
    .open_beside = open_beside,
    .close = close_device,
    .is_double = is_double,
    .alloc_device = alloc_device,
    .alloc_pinned = alloc_pinned,
    .free = free_block,
    .write = write_block,
    .read = read_block,
    .link = link_to,
    .copy = copy_block,
    .write_box = write_box,
    .read_box = read_box,
    .write_list = write_list,
    .address_in = raw_address_in,
    .list_name = list_name,
    .stream = stream_of,
    .finish = finish,
};
