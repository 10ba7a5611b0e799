/* The baselines' conjugate gradients for the five-point Laplacian on a square grid. */
#ifndef BENCH_RAW_SOLVER_H
#define BENCH_RAW_SOLVER_H

#include "bench/raw.h"

/* Four vectors, then three numbers. RR is r . r, and trades places with NEXT_RR after each step. */
typedef enum solver_part {
    SOLVER_X,
    SOLVER_R,
    SOLVER_P,
    SOLVER_Q,
    SOLVER_PQ,
    SOLVER_RR,
    SOLVER_NEXT_RR,
    SOLVER_PART_COUNT,
} solver_part;

#define SOLVER_KERNELS 3

typedef struct raw_solver {
    void *stream; /* what the driver's `stream` gives */
    void *parts[SOLVER_PART_COUNT];
    int edge;

    /* `load` sets these. */
    unsigned blocks;
    void *module, *kernels[SOLVER_KERNELS], *graphs[2]; /* of an even and an odd step */
} raw_solver;

typedef struct raw_solver_calls {
    /* `compiled` is false if no NVRTC suits the GPU. Unload it, even after a failure. */
    bool (*load)(raw_solver *solver, bool *compiled);
    void (*unload)(raw_solver *solver);

    /* These queue one step, which finds PQ zero and leaves it so. Steps count from 0. */
    bool (*launch_kernels)(const raw_solver *solver, size_t step);
    bool (*launch_graph)(const raw_solver *solver, size_t step);
} raw_solver_calls;

/* NULL in a build without CUDA. */
extern const raw_solver_calls *const raw_cuda_solver;

#endif
