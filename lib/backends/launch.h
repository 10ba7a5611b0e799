/* A kernel launch as a backend sees it. */
#ifndef FERRY_BACKENDS_LAUNCH_H
#define FERRY_BACKENDS_LAUNCH_H

#include "backends/space.h"

#include <ferry/launch.h>

#define SHARED_ALIGNMENT 16

typedef struct launch_arg {
    unsigned mode; /* This is a ferry_mode, or 0 for a value. */
    region memory; /* The range that the kernel may address. It has no handle if it is empty. */
    box accessed;  /* The bytes that it uses, counted from the start of that range. */
    size_t value_at, value_bytes;
    bool shared; /* It is `value_bytes` of shared memory, and has no value. */
} launch_arg;

/*
 * A device leaves each block's results in slots of scratch memory, after a counter of blocks. On
 * CUDA all of it is zero between launches. reduction.inc agrees with these sizes.
 */
#define REDUCTION_SCRATCH_BYTES (64 * KIB)
#define REDUCTION_COUNTER_BYTES 128
#define REDUCTION_SLOT_BYTES 16
#define REDUCTION_BLOCK 512 /* the most items in a block */

/* The parameters of a portable kernel that are sums, minima or maxima. */
typedef struct reductions {
    size_t count;
    struct reduced_arg {
        size_t index, bytes;
        uint64_t start; /* Its first bytes are the result of an empty grid. */
    } * args;
    void (*combine)(void *const *into, void *const *from); /* as in ferry_portable */
} reductions;

typedef struct launch {
    ferry_dims dims;
    size_t block[3], blocks[3]; /* A block's extents, and the blocks along each axis. */
    size_t arg_count;
    size_t shared_bytes; /* The shared memory of all arguments, each aligned. */
    const launch_arg *args;
    const char *values;
    /*
     * Some view is in host pages that the device works on in place. A backend without pointers then
     * needs those pages to be up to date already, and blocks until the kernel has finished.
     */
    bool aliases;
    bool on_one_thread; /* The host runs the items in order, so that every run gives the same. */
    bool on_callers_thread; /* It is a native call from ferry_launch_inline. */
    size_t bounced; /* The backend adds the bytes that it had to copy to bind the arguments. */
    /*
     * This is NULL unless the kernel reduces, in which case its grid may be empty. On a device it
     * then takes `scratch`, which no other stream uses, after its arguments.
     */
    const reductions *reduces;
    void *scratch;
} launch;

typedef struct block_limits {
    size_t items;     /* in a block */
    size_t extent[3]; /* of a block */
    size_t blocks[3]; /* in a grid */
    size_t resident;  /* how many blocks of REDUCTION_BLOCK items run at once */
} block_limits;

/*
 * Chooses a block if the program gave none, and refuses one that the kernel cannot have. A kernel
 * that reduces gets no more blocks than run at once, and loops over the rest of its grid.
 */
ferry_status launch_choose_block(launch *call, const char *kernel, const block_limits *most);

ferry_status launch_check_count(size_t given, const char *kernel, size_t expected);
ferry_status launch_check_shared(const launch *call, const char *kernel, size_t most_bytes);

/* A view argument, on a backend that has pointers. */
static inline void *launch_arg_pointer(const launch_arg *arg)
{
    return arg->memory.handle ? region_address(&arg->memory) : NULL;
}

#endif
