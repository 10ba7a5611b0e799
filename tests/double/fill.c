/* Memsets of 1, 2 and 4 bytes an element. */
#include "capture.h"
#include "context.h"
#include "memory.h"
#include "stream.h"

#include <string.h>

struct fill {
    struct work work;
    char *storage;
    size_t bytes;
    char element[4];
    size_t element_bytes;
};

/* Doubles what is filled each time, so that a gibibyte takes few calls. */
static CUresult run_fill(struct work *work)
{
    const struct fill *fill = (struct fill *)work;
    memcpy(fill->storage, fill->element, fill->element_bytes);
    for (size_t done = fill->element_bytes; done < fill->bytes; done *= 2) {
        size_t left = fill->bytes - done;
        memcpy(fill->storage + done, fill->storage, left < done ? left : done);
    }
    return CUDA_SUCCESS;
}

CUresult submit_fill(CUstream stream, CUdeviceptr address, const void *element,
                     size_t element_bytes, size_t count)
{
    TRY(stream_resolve(&stream));
    if (count == 0)
        return CUDA_SUCCESS;
    struct region *region = region_at(address);
    if (!region || !region_is_reachable(region, context_current()) ||
        address % element_bytes != 0 || count > SIZE_MAX / element_bytes ||
        !region_takes(region, address, count * element_bytes, true))
        return CUDA_ERROR_INVALID_VALUE;

    struct CUgraphNode_st node = {NODE_MEMSET,
                                  .set = {address, 0, 0, (unsigned)element_bytes, count, 1}};
    memcpy(&node.set.value, element, element_bytes);
    if (capture_takes(stream, &node))
        return CUDA_SUCCESS;
    struct fill *fill = allocate(sizeof *fill);
    fill->work.run = run_fill;
    fill->storage = region_storage(region, address);
    fill->bytes = count * element_bytes;
    fill->element_bytes = element_bytes;
    memcpy(fill->element, element, element_bytes);
    work_use(&fill->work, &region->resource);
    stream_submit(stream, &fill->work);
    return CUDA_SUCCESS;
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
    ENTER(NEEDS_CONTEXT);
    return submit_fill(hStream, dstDevice, &uc, sizeof uc, N);
}

CUresult cuMemsetD16Async(CUdeviceptr dstDevice, unsigned short us, size_t N, CUstream hStream)
{
    ENTER(NEEDS_CONTEXT);
    return submit_fill(hStream, dstDevice, &us, sizeof us, N);
}

CUresult cuMemsetD32Async(CUdeviceptr dstDevice, unsigned ui, size_t N, CUstream hStream)
{
    ENTER(NEEDS_CONTEXT);
    return submit_fill(hStream, dstDevice, &ui, sizeof ui, N);
}
