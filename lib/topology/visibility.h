/* Which GPUs a process sees, in their runtime's order, and how to narrow that. */
#ifndef FERRY_TOPOLOGY_VISIBILITY_H
#define FERRY_TOPOLOGY_VISIBILITY_H

#include "topology/gpu_runtime.h"
#include "topology/layout/layout.h"

/* What a runtime counts as one device: a GPU, or a partition of one. */
typedef struct gpu_unit {
    const ferry_pci_device *gpu;
    const char *partition; /* or NULL */
    const char *token;     /* names it in the runtime's variable */
    const char *uuid;
} gpu_unit;

typedef struct visible_gpus {
    const gpu_runtime *runtime; /* NULL for a vendor that has no variable */
    bool from_driver;
    gpu_unit *units;
    size_t count;
} visible_gpus;

/* `by_cuda` are CUDA's devices in its order, if its driver could be asked. */
ferry_status visible_gpus_find(const topology *machine, const sighting *by_cuda, size_t cuda_count,
                               arena *memory, visible_gpus *visible);

/* With `one_by_one`, each partition is an offer of its own. */
ferry_status visible_gpus_offer(const visible_gpus *visible, bool one_by_one, arena *memory,
                                const gpu_offer **offers, size_t *count);

/* Fills in the rank's ordinals and, with `narrow`, its settings. */
ferry_status visible_gpus_apply(const visible_gpus *visible, bool narrow, arena *memory,
                                ferry_rank *rank);

#endif
