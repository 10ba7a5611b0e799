/* The address ranges that the driver knows: device, managed and pinned host memory. */
#ifndef FERRY_DOUBLE_MEMORY_H
#define FERRY_DOUBLE_MEMORY_H

#include "gpu.h"
#include "resource.h"

#include <stdint.h>

enum region_origin {
    REGION_DEVICE,
    REGION_MANAGED,
    REGION_HOST_ALLOC,
    REGION_REGISTERED,
    REGION_MAPPED_DEVICE, /* these two are one mapping each, from cuMemMap */
    REGION_MAPPED_HOST,
};

struct region {
    struct resource resource;
    uintptr_t start;
    char *storage; /* where its bytes really are */
    enum region_origin origin;
    bool pooled;                            /* it is from cuMemAllocAsync */
    CUmemAccess_flags gpu_access[MAX_GPUS]; /* apart from what needs peer access */
    CUmemAccess_flags cpu_access;           /* of a mapping */
    const struct gpu *holder;               /* of a mapping's device memory */
    CUdevice *prefetched_to;                /* for each page of managed memory */
};

/* Gives it to the current context. */
struct region *region_add(enum region_origin origin, void *start, size_t bytes, char *storage);

/* The region that holds `address`, or NULL. */
struct region *region_at(uintptr_t address);

static inline bool region_is_device(const struct region *region)
{
    return region->origin == REGION_DEVICE || region->origin == REGION_MAPPED_DEVICE;
}

static inline bool region_is_mapping(const struct region *region)
{
    return region->origin == REGION_MAPPED_DEVICE || region->origin == REGION_MAPPED_HOST;
}

static inline bool region_permits(const struct region *region, const struct gpu *gpu, bool writes)
{
    CUmemAccess_flags flags = region->gpu_access[gpu->ordinal];
    return writes ? flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE : flags != 0;
}

/* Whether `bytes` from an address within the region all lie in it. */
static inline bool region_holds(const struct region *region, uintptr_t address, size_t bytes)
{
    return bytes <= region->resource.bytes - (address - region->start);
}

static inline char *region_storage(const struct region *region, uintptr_t address)
{
    return region->storage + (address - region->start);
}

/* Whether a copy or a memset may use such a range, which may go on through adjacent mappings. */
bool region_takes(const struct region *region, uintptr_t address, size_t bytes, bool writes);

/* Whether the context's kernels can touch it. */
bool region_is_reachable(const struct region *region, CUcontext context);

/* Makes cuPointerGetAttributes refuse the later ones. */
void memory_forget_attributes_after(unsigned last);

#endif
