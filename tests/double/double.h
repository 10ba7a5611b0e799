/*
 * Controls the test double of the CUDA driver. Put the build's double/ directory on
 * LD_LIBRARY_PATH, dlopen "libcuda.so.1" and dlsym DOUBLE_CONTROL_SYMBOL, which a real driver
 * lacks.
 *
 * cuInit reads these variables:
 *   FERRY_DOUBLE_GPUS        how many GPUs, from 0 to 8; 2 by default
 *   FERRY_DOUBLE_MEMORY_MIB  the memory of each; 8192 by default
 *   FERRY_DOUBLE_SM          their architecture; 90 by default
 *   FERRY_DOUBLE_PCI_BUSES   the bus of each, as in "81,41" for 0000:81:00.0; a1,a2,... by default
 *   FERRY_DOUBLE_NUMA_NODE   the host's node that all call their nearest; none by default
 *   FERRY_DOUBLE_PEERS       pairs with peer access, as in "0-1,0=2": - is PCIe and = is NVLink,
 *                            which has native atomics; none by default
 *   FERRY_DOUBLE_HOST_TABLES 1 if the GPUs say that they use the host's page tables
 *   FERRY_DOUBLE_SEED        seeds the streams' delays; 1 by default, and 0 for no delays
 *   FERRY_DOUBLE_INIT_ERROR  what cuInit returns; 34 comes from every call, as from the stub
 *
 * Unlike a real driver, it refuses a copy between two GPUs unless the current context has enabled
 * access to the other one, or the copy is by unified addresses, as cuMemcpyAsync's is.
 * Modules come from the NVRTC double, or are PTX text; see ptx/ptx.h.
 * Only the former can be linked, and have dynamic shared memory and barriers.
 * cuMemCreate needs a current context of the GPU that the memory is on, and cuMemMap one of the GPU
 * that is to use it. Such memory counts as used until its creator releases the handle. Exported
 * memory is really shared, between processes that number their GPUs alike.
 * A graph must be a chain, and only its kernels, copies and memsets can be launched.
 *
 * Calls go by their names without a suffix, as in "cuMemAlloc". An unknown name or GPU aborts.
 */
#ifndef FERRY_DOUBLE_H
#define FERRY_DOUBLE_H

#include <stdbool.h>
#include <stddef.h>

#define DOUBLE_CONTROL_SYMBOL "ferry_double_control"

enum double_failure {
    DOUBLE_ONCE,
    DOUBLE_FOR_GOOD,    /* that call and every later one of its name */
    DOUBLE_LOSE_DEVICE, /* that call loses the GPU of the caller's current context */
};

/* What is alive now, on all GPUs together. */
struct double_object_counts {
    size_t allocations, allocated_bytes;    /* device and managed memory */
    size_t registrations, registered_bytes; /* pinned host memory, of either origin */
    size_t streams, events, modules, graphs;
    size_t mapping_objects; /* address reservations, and handles of physical memory */
    size_t context_retains; /* a context from cuCtxCreate counts as one */
    size_t abandoned;       /* so far: what was still alive when its context ended */
};

struct double_control {
    /* Makes the `nth` call from now, counted from 1, do nothing and return `code`. */
    void (*fail)(const char *call, unsigned nth, int code, enum double_failure how);
    /* Cancels what `fail` arranged, for all calls. A lost GPU stays lost. */
    void (*stop_failing)(void);
    /* Drops the GPU's queued work; from now on, calls that need it return `code`. */
    void (*lose)(int gpu, int code);
    /* No work starts in the GPU's streams until `resume`, or until it is lost. */
    void (*hold)(int gpu);
    void (*resume)(int gpu);
    /* The copies, memsets or kernels that `call` queues hold up their streams while it stalls. */
    void (*stall)(const char *call, bool stalled);
    /* How many of those have run to their end. */
    size_t (*finished)(const char *call);
    /* The bytes of all copies queued so far that read the GPU's own memory. */
    size_t (*bytes_sent)(int gpu);
    /* The copies queued so far that have pageable memory at one end. */
    size_t (*pageable_copies)(void);
    /* Calls so far, failed ones included. NULL counts those of every name. */
    size_t (*calls)(const char *call);
    struct double_object_counts (*live_objects)(void);
    /* Like an older driver, it now refuses the pointer attributes whose numbers come after this. */
    void (*forget_attributes_after)(unsigned last);
};

#endif
