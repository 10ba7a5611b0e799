/* Copies and fills, which go to the copy engines. */
#include "backends/cuda/parts.h"

#include <string.h>

static CUdeviceptr on_device(const region *at)
{
    return (CUdeviceptr)region_address(at);
}

static bool are_peers(const region *to, const region *from)
{
    return to->space && from->space && to->space != from->space;
}

/* This is the one form of copy that a graph takes, and that the host can be both ends of. */
static ferry_status queue_3d(space *on, void *stream, CUDA_MEMCPY3D copy, const region *to,
                             const region *from)
{
    copy.srcMemoryType = from->space ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    copy.srcHost = region_address(from);
    copy.dstMemoryType = to->space ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    copy.dstHost = region_address(to);
    return cuda_is_graph(stream) ? cuda_graph_add_copy(on, stream, &copy)
                                 : CUDA(on, cuMemcpy3DAsync, &copy, stream);
}

ferry_status cuda_copy(space *on, void *stream, const region *to, const region *from)
{
    if (are_peers(to, from))
        return cuda_copy_peer(on, stream, to, from);
    CUDA_ENTER_TO_QUEUE(on);
    size_t bytes = to->box.width;
    if (cuda_is_graph(stream) || (!to->space && !from->space))
        return queue_3d(on, stream,
                        (CUDA_MEMCPY3D){.srcDevice = on_device(from),
                                        .dstDevice = on_device(to),
                                        .WidthInBytes = bytes,
                                        .Height = 1,
                                        .Depth = 1},
                        to, from);
    if (!from->space)
        return CUDA(on, cuMemcpyHtoDAsync, on_device(to), region_address(from), bytes, stream);
    if (!to->space)
        return CUDA(on, cuMemcpyDtoHAsync, region_address(to), on_device(from), bytes, stream);
    return CUDA(on, cuMemcpyDtoDAsync, on_device(to), on_device(from), bytes, stream);
}

/* The driver counts a slice in rows, and takes pitches that fit an int. */
static bool driver_takes(const box *shape)
{
    return shape->row_pitch <= INT32_MAX && shape->slice_pitch % shape->row_pitch == 0;
}

ferry_status cuda_copy_box(space *on, void *stream, const region *to, const region *from)
{
    if (!driver_takes(&to->box) || !driver_takes(&from->box))
        return space_copy_in_parts(on, stream, *to, *from);
    if (are_peers(to, from))
        return cuda_copy_peer(on, stream, to, from);
    CUDA_ENTER_TO_QUEUE(on);
    return queue_3d(on, stream, (CUDA_MEMCPY3D){CUDA_BOX_FIELDS(to, from)}, to, from);
}

/* The shortest prefix of the pattern that repeats to give all of it. */
static size_t period_of(const fill_pattern *pattern)
{
    size_t period = pattern->size;
    while (period > 1 && !memcmp(pattern->bytes, pattern->bytes + period / 2, period / 2))
        period /= 2;
    return period;
}

/* The value has 1, 2 or 4 bytes, which divide `start` and `bytes`. */
static ferry_status queue_memset(space *on, void *stream, CUdeviceptr start, size_t bytes,
                                 const unsigned char *value, size_t size)
{
    unsigned word = 0;
    memcpy(&word, value, size); /* Every host that CUDA runs on is little-endian. */
    if (cuda_is_graph(stream))
        return cuda_graph_add_memset(
            on, stream,
            /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a pattern is never empty */
            &(CUDA_MEMSET_NODE_PARAMS){start, 0, word, (unsigned)size, bytes / size, 1});
    if (size == 4)
        return CUDA(on, cuMemsetD32Async, start, word, bytes / 4, stream);
    if (size == 2)
        return CUDA(on, cuMemsetD16Async, start, (uint16_t)word, bytes / 2, stream);
    return CUDA(on, cuMemsetD8Async, start, (uint8_t)word, bytes, stream);
}

ferry_status cuda_fill(space *on, void *stream, const region *to, const fill_pattern *pattern)
{
    CUDA_ENTER_TO_QUEUE(on);
    CUdeviceptr start = on_device(to);
    size_t period = period_of(pattern);
    if (period <= 4 && (start & (period - 1)) == 0)
        return queue_memset(on, stream, start, to->box.width, pattern->bytes, period);

    /* The driver has no wider or unaligned memset: write the pattern once, and repeat it. */
    for (size_t i = 0; i < period; i++)
        TRY(space_queued(queue_memset(on, stream, start + i, 1, pattern->bytes + i, 1)));
    return space_repeat(on, stream, *to, period);
}
