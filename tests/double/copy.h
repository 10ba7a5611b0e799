/* Copies. Each is a box, of which a plain range is the simplest. */
#ifndef FERRY_DOUBLE_COPY_H
#define FERRY_DOUBLE_COPY_H

#include <cuda.h>

struct extent {
    size_t width, height, depth;
};

/* One end of a copy, as the caller describes it. */
struct operand {
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    size_t x, y, z;
    size_t pitch, height;
    CUcontext owner; /* named only by a peer copy */
};

static inline struct operand on_host(const void *pointer)
{
    return (struct operand){.type = CU_MEMORYTYPE_HOST, .host = pointer};
}

static inline struct operand on_device(CUdeviceptr pointer)
{
    return (struct operand){.type = CU_MEMORYTYPE_DEVICE, .device = pointer};
}

static inline struct extent range(size_t bytes)
{
    return (struct extent){bytes, 1, 1};
}

/* These wait for the copy if it has a pageable end, unless that is a short source. */
CUresult submit_copy(CUstream stream, struct operand destination, struct operand source,
                     struct extent extent);
CUresult submit_copy_3d(CUstream stream, const CUDA_MEMCPY3D *p);

CUresult read_copy_3d(const CUDA_MEMCPY3D *p, struct operand *to, struct operand *from,
                      struct extent *extent);

/* The copies queued so far that have pageable memory at one end. */
size_t copy_count_pageable(void);

#endif
