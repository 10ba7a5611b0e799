/* The baselines' dot products of doubles. */
#ifndef BENCH_RAW_DOT_H
#define BENCH_RAW_DOT_H

#include "bench/target.h"

typedef struct raw_dot {
    const char *name;  /* of the baseline */
    const char *needs; /* why it is skipped, if it does not open */
    bool (*open)(const bench_target *target);
    void (*close)(void);

    /* Puts the pages of a new array where they will be read. NULL if they cannot move. */
    void (*first_touch)(raw_block array, size_t count);

    /* Leaves the result in the device's memory. It is RAW_ASYNC. */
    bool (*run)(raw_block result, raw_block a, raw_block b, size_t count);
} raw_dot;

/* A process has one of each open at most. */
extern const raw_dot raw_cublas_dot, raw_openmp_dot;

#endif
