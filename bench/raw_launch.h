/* The baselines' way to run a kernel that takes some blocks, and perhaps a 32-bit index. */
#ifndef BENCH_RAW_LAUNCH_H
#define BENCH_RAW_LAUNCH_H

#include "bench/raw.h"

#define RAW_KERNEL_BLOCKS 3 /* at most */

typedef struct raw_kernel {
    void *stream;             /* what the driver's `stream` gives */
    void *program, *function; /* the driver's names for them */
    void *blocks[RAW_KERNEL_BLOCKS];
    unsigned block_count;
    bool indexed;
    unsigned groups, group_items;
} raw_kernel;

typedef struct raw_launcher {
    const char *name; /* of the baseline */

    /* From PTX or OpenCL C, once the other fields are set. Unload it, even after a failure. */
    bool (*load)(raw_kernel *kernel, const char *text, const char *name);
    void (*unload)(raw_kernel *kernel);

    /* Launches it `count` times, with each index in turn, and does not wait. */
    bool (*launch)(raw_kernel *kernel, uint32_t count);

    /* Launches it once on a native call's stream and arguments. Only CUDA has this. */
    ferry_native_function launch_native; /* the call's `user` is the raw_kernel */
} raw_launcher;

/* NULL in a build without that backend. */
extern const raw_launcher *const raw_cuda_launcher;
extern const raw_launcher *const raw_opencl_launcher;

#endif
