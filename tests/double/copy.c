#include "copy.h"

#include "capture.h"
#include "context.h"
#include "memory.h"
#include "stream.h"

#include <string.h>

/* The driver takes a pageable source up to this size at once, and waits for a larger one. */
enum {
    STAGED_BYTES = 2 << 20,
};

/* The same, found. */
struct end {
    char *storage;
    size_t row_pitch, slice_pitch;
    size_t span;           /* from its first byte to past its last */
    struct region *region; /* NULL for pageable memory */
};

struct copy {
    struct work work;
    struct end to, from;
    struct extent extent;
    char staged[];
};

static size_t pageable_copies;

size_t copy_count_pageable(void)
{
    return pageable_copies;
}

static char *row_of(const struct end *end, size_t y, size_t z)
{
    return end->storage + z * end->slice_pitch + y * end->row_pitch;
}

static CUresult run_copy(struct work *work)
{
    const struct copy *copy = (struct copy *)work;
    for (size_t z = 0; z < copy->extent.depth; z++)
        for (size_t y = 0; y < copy->extent.height; y++)
            memmove(row_of(&copy->to, y, z), row_of(&copy->from, y, z), copy->extent.width);
    return CUDA_SUCCESS;
}

/* A pitch or a height may be left at zero only where nothing depends on it. */
static bool has_valid_layout(const struct operand *operand, struct extent extent)
{
    bool needs_height = operand->height || operand->z || extent.depth > 1;
    bool needs_pitch =
        operand->pitch || operand->y || operand->z || extent.height > 1 || extent.depth > 1;
    if (needs_pitch && operand->pitch < operand->x + extent.width)
        return false;
    if (needs_height && operand->height < operand->y + extent.height)
        return false;
    return operand->pitch <= GPU_MAX_PITCH;
}

static CUresult locate(const struct operand *operand, struct extent extent, bool writes,
                       struct end *end)
{
    bool host = operand->type == CU_MEMORYTYPE_HOST, any = operand->type == CU_MEMORYTYPE_UNIFIED;
    uintptr_t address = host ? (uintptr_t)operand->host : operand->device;
    if (!(host || any || operand->type == CU_MEMORYTYPE_DEVICE) || !address ||
        !has_valid_layout(operand, extent))
        return CUDA_ERROR_INVALID_VALUE;

    end->row_pitch = operand->pitch;
    end->slice_pitch = operand->pitch * operand->height;
    end->span =
        (extent.depth - 1) * end->slice_pitch + (extent.height - 1) * end->row_pitch + extent.width;
    address += operand->z * end->slice_pitch + operand->y * end->row_pitch + operand->x;
    end->region = region_at(address);
    if (!end->region) {
        end->storage = (char *)address;
        return host || any ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    }
    bool on_device = region_is_device(end->region);
    if (!region_takes(end->region, address, end->span, writes) || (host && on_device))
        return CUDA_ERROR_INVALID_VALUE;
    if (on_device && operand->owner && operand->owner != end->region->resource.context)
        return CUDA_ERROR_INVALID_VALUE;
    end->storage = region_storage(end->region, address);
    return on_device ? gpu_status(end->region->resource.context->gpu) : CUDA_SUCCESS;
}

/* The real driver would quietly stage such a copy through the host, and so hide the mistake. */
static bool lacks_peer_access(const struct region *to, const struct region *from)
{
    if (!to || !from || !region_is_device(to) || !region_is_device(from) ||
        to->resource.context->gpu == from->resource.context->gpu)
        return false;
    CUcontext context = context_current();
    return !context_reaches(context, to->resource.context) ||
           !context_reaches(context, from->resource.context);
}

CUresult submit_copy(CUstream stream, struct operand destination, struct operand source,
                     struct extent extent)
{
    TRY(stream_resolve(&stream));
    if (!extent.width || !extent.height || !extent.depth)
        return CUDA_SUCCESS;
    struct end to, from;
    TRY(locate(&destination, extent, true, &to));
    TRY(locate(&source, extent, false, &from));
    /* Ferry names no memory as unified, and a program that does may count on that staging. */
    if (destination.type != CU_MEMORYTYPE_UNIFIED && lacks_peer_access(to.region, from.region))
        return CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;

    if (capture_takes(stream, &(struct CUgraphNode_st){NODE_COPY, .to = destination, .from = source,
                                                       .extent = extent}))
        return CUDA_SUCCESS;
    bool stage = !from.region && from.span <= STAGED_BYTES && from.span == extent.width;
    struct copy *copy = allocate(sizeof *copy + (stage ? from.span : 0));
    *copy = (struct copy){.work.run = run_copy, .to = to, .from = from, .extent = extent};
    if (stage)
        copy->from.storage = memcpy(copy->staged, from.storage, from.span);
    if (to.region)
        work_use(&copy->work, &to.region->resource);
    if (from.region)
        work_use(&copy->work, &from.region->resource);
    if (from.region && region_is_device(from.region))
        from.region->resource.context->gpu->sent_bytes +=
            extent.width * extent.height * extent.depth;
    pageable_copies += !to.region || !from.region;
    stream_submit(stream, &copy->work);
    bool waits = !(to.region && (from.region || stage));
    return waits ? stream_finish(stream) : CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                              CUstream hStream)
{
    ENTER(NEEDS_CONTEXT);
    return submit_copy(hStream, on_device(dstDevice), on_host(srcHost), range(ByteCount));
}

CUresult cuMemcpyDtoHAsync_v2(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount,
                              CUstream hStream)
{
    ENTER(NEEDS_CONTEXT);
    return submit_copy(hStream, on_host(dstHost), on_device(srcDevice), range(ByteCount));
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                              CUstream hStream)
{
    ENTER(NEEDS_CONTEXT);
    return submit_copy(hStream, on_device(dstDevice), on_device(srcDevice), range(ByteCount));
}

CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *pCopy, CUstream hStream)
{
    ENTER(NEEDS_CONTEXT);
    return submit_copy_3d(hStream, pCopy);
}

CUresult read_copy_3d(const CUDA_MEMCPY3D *p, struct operand *to, struct operand *from,
                      struct extent *extent)
{
    if (!p || p->srcLOD || p->dstLOD || p->reserved0 || p->reserved1)
        return CUDA_ERROR_INVALID_VALUE;
    *to = (struct operand){p->dstMemoryType, p->dstHost,   p->dstDevice,
                           p->dstXInBytes,   p->dstY,      p->dstZ,
                           p->dstPitch,      p->dstHeight, NULL};
    *from = (struct operand){p->srcMemoryType, p->srcHost,   p->srcDevice,
                             p->srcXInBytes,   p->srcY,      p->srcZ,
                             p->srcPitch,      p->srcHeight, NULL};
    *extent = (struct extent){p->WidthInBytes, p->Height, p->Depth};
    return CUDA_SUCCESS;
}

CUresult submit_copy_3d(CUstream stream, const CUDA_MEMCPY3D *p)
{
    struct operand to, from;
    struct extent extent;
    TRY(read_copy_3d(p, &to, &from, &extent));
    return submit_copy(stream, to, from, extent);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr dstDevice, CUcontext dstContext, CUdeviceptr srcDevice,
                           CUcontext srcContext, size_t ByteCount, CUstream hStream)
{
    ENTER(NEEDS_CONTEXT);
    if (!context_is_alive(dstContext) || !context_is_alive(srcContext))
        return CUDA_ERROR_INVALID_CONTEXT;
    struct operand to = on_device(dstDevice), from = on_device(srcDevice);
    to.owner = dstContext;
    from.owner = srcContext;
    return submit_copy(hStream, to, from, range(ByteCount));
}

CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER *pCopy, CUstream hStream)
{
    ENTER(NEEDS_CONTEXT);
    const CUDA_MEMCPY3D_PEER *p = pCopy;
    if (!context_is_alive(p->dstContext) || !context_is_alive(p->srcContext))
        return CUDA_ERROR_INVALID_CONTEXT;
    if (p->srcLOD || p->dstLOD)
        return CUDA_ERROR_INVALID_VALUE;
    struct operand to = {p->dstMemoryType, p->dstHost,  p->dstDevice, p->dstXInBytes, p->dstY,
                         p->dstZ,          p->dstPitch, p->dstHeight, p->dstContext};
    struct operand from = {p->srcMemoryType, p->srcHost,  p->srcDevice, p->srcXInBytes, p->srcY,
                           p->srcZ,          p->srcPitch, p->srcHeight, p->srcContext};
    return submit_copy(hStream, to, from, (struct extent){p->WidthInBytes, p->Height, p->Depth});
}
