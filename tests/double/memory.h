/* The address ranges that the driver knows: device allocations and pinned host memory. */
#ifndef FERRY_DOUBLE_MEMORY_H
#define FERRY_DOUBLE_MEMORY_H

#include "resource.h"

#include <stdint.h>

struct region {
    struct resource resource;
    uintptr_t start;
    char *storage;        /* where its bytes really are */
    bool from_host_alloc; /* rather than from cuMemHostRegister */
};

/* The region that holds `address`, or NULL. */
struct region *region_at(uintptr_t address);

static inline bool region_is_device(const struct region *region)
{
    return region->resource.kind == RESOURCE_ALLOCATION;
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

/* Whether the current context's kernels can touch it. No GPU is another's peer. */
bool region_is_reachable(const struct region *region);

#endif
