/* The simulated GPUs: what they say of themselves, and whether they still work. */
#ifndef FERRY_DOUBLE_GPU_H
#define FERRY_DOUBLE_GPU_H

#include "entry.h"

enum {
    MAX_GPUS = 8,
    GPU_MAX_PITCH = 0x7fffffff,
    GPU_MAX_THREADS = 1024,            /* in a block */
    GPU_USUAL_SHARED_BYTES = 48 << 10, /* a kernel has to ask for more */
};

extern const unsigned gpu_max_block[3], gpu_max_grid[3];

struct gpu {
    size_t total_bytes, used_bytes, sent_bytes;
    int ordinal;
    unsigned pci_bus;
    bool held;
    CUresult loss;    /* why it was lost; read it through gpu_status before telling a caller */
    unsigned running; /* copies and kernels that are touching memory now */
};

/* 0 until cuInit has succeeded. */
int gpu_count(void);
int gpu_architecture(void); /* of all of them, such as 90 */

/* NULL if there is no such GPU. */
struct gpu *gpu_find(CUdevice ordinal);

/* What the environment wants cuInit to return. */
CUresult gpu_init_error(void);

void gpu_lose(struct gpu *gpu, CUresult code);

/* Reports a loss only once the GPU has stopped touching memory, which the caller may then free. */
CUresult gpu_status(const struct gpu *gpu);

#endif
