/*
 * What the CUDA backend's files share. The slot NAME of its table is the function cuda_NAME, and
 * backend.h has its contract.
 */
#ifndef FERRY_CUDA_PARTS_H
#define FERRY_CUDA_PARTS_H

#include "backends/cuda/driver.h"

#define CUDA_SLOTS(X)   \
    /* memory.c */      \
    X(free_memory)      \
    X(allocate)         \
    X(deallocate)       \
    X(managed_allocate) \
    X(managed_prefetch) \
    X(pin)              \
    X(unpin)            \
    /* shareable.c */   \
    X(shareable_map)    \
    X(shareable_unmap)  \
    X(shareable_export) \
    /* locate.c */      \
    X(locate)           \
    X(may_access)       \
    /* stream.c */      \
    X(stream_create)    \
    X(stream_adopt)     \
    X(stream_release)   \
    X(stream_captures)  \
    X(stream_finish)    \
    X(stream_poll)      \
    X(stream_await)     \
    X(fence_record)     \
    X(fence_wait)       \
    X(fence_elapsed)    \
    X(fence_release)    \
    /* copy.c */        \
    X(copy)             \
    X(copy_box)         \
    X(fill)             \
    /* peer.c */        \
    X(link)             \
    /* gather.c */      \
    X(gather_build)     \
    X(gather_release)   \
    X(gather)           \
    X(gather_box)       \
    /* program.c */     \
    X(program_build)    \
    X(program_release)  \
    X(program_binary)   \
    /* kernel.c */      \
    X(kernel_find)      \
    X(kernel_describe)  \
    X(launch_check)     \
    X(launch)           \
    X(call_native)      \
    /* graph.c */       \
    X(graph_create)     \
    X(graph_length)     \
    X(graph_finish)     \
    X(graph_update)     \
    X(graph_launch)     \
    X(graph_release)    \
    /* nsight.c */      \
    X(tool_attached)    \
    X(tool_range)       \
    X(profile)

#define CUDA_DECLARE(slot) BACKEND_SLOT(slot) cuda_##slot;
CUDA_SLOTS(CUDA_DECLARE)

/* The fields that CUDA_MEMCPY3D and CUDA_MEMCPY3D_PEER have in common, for two regions. */
#define CUDA_BOX_FIELDS(to, from)                                                              \
    .srcDevice = (CUdeviceptr)region_address(from), .srcPitch = (from)->box.row_pitch,         \
    .srcHeight = (from)->box.slice_pitch / (from)->box.row_pitch,                              \
    .dstDevice = (CUdeviceptr)region_address(to), .dstPitch = (to)->box.row_pitch,             \
    .dstHeight = (to)->box.slice_pitch / (to)->box.row_pitch, .WidthInBytes = (to)->box.width, \
    .Height = (to)->box.height, .Depth = (to)->box.depth

/*
 * A graph's handle is its address plus this. No stream has such a handle, since the driver's own
 * are 0, 1, 2 and aligned addresses.
 */
#define GRAPH_TAG 3

static inline bool cuda_is_graph(const void *stream)
{
    return (uintptr_t)stream % 4 == GRAPH_TAG;
}

/* These add a node at the end of the graph. The space's context must be current. */
ferry_status cuda_graph_add_kernel(space *on, void *graph, const CUDA_KERNEL_NODE_PARAMS_v1 *kernel,
                                   bool may_start_early);
ferry_status cuda_graph_add_copy(space *on, void *graph, const CUDA_MEMCPY3D *copy);
ferry_status cuda_graph_add_memset(space *on, void *graph, const CUDA_MEMSET_NODE_PARAMS *set);

/*
 * Puts a kernel in a stream or a graph. The space's context must be current. Only a kernel that
 * itself waits for the previous one may start early.
 */
static inline ferry_status cuda_queue_kernel(space *on, void *stream,
                                             const CUDA_KERNEL_NODE_PARAMS_v1 *kernel,
                                             bool may_start_early)
{
    if (cuda_is_graph(stream))
        return cuda_graph_add_kernel(on, stream, kernel, may_start_early);
    return CUDA(on, cuLaunchKernel, kernel->func, kernel->gridDimX, kernel->gridDimY,
                kernel->gridDimZ, kernel->blockDimX, kernel->blockDimY, kernel->blockDimZ,
                kernel->sharedMemBytes, stream, kernel->kernelParams, NULL);
}

/* Queues a copy of a range or a box between two GPUs. */
ferry_status cuda_copy_peer(space *on, void *stream, const region *to, const region *from);

/* Loads libNAME of that major version of the toolkit, for good. NULL if it is not installed. */
void *cuda_toolkit_open(const char *name, int major);

/* The number in the GPU's name for compilers, such as 90 in sm_90. */
ferry_status cuda_architecture(CUdevice device, int *architecture);

/* A failure says how to get nvJitLink, or to do without it. */
ferry_status cuda_jit_link_load(void);

/* Links with the loaded nvJitLink, and sets the size and the data of `linked`, in `memory`. */
ferry_status cuda_jit_link(CUdevice device, const ferry_code *images, size_t count,
                           const char *options, arena *memory, ferry_code *linked);

/* Compiles CUDA C to a cubin or PTX, whose data is in `memory`. */
ferry_status cuda_compile(CUdevice device, const ferry_code *source, const char *options,
                          bool relocatable, arena *memory, ferry_code *image);

typedef struct cuda_program {
    CUmodule module;
    ferry_code image; /* what the module was loaded from */
    arena memory;
    bool is_portable;
} cuda_program;

#endif
