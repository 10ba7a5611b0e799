/* The baseline's device memory that two processes map. */
#ifndef BENCH_RAW_SHARE_H
#define BENCH_RAW_SHARE_H

#include "bench/raw.h"

/* A zeroed one is unmapped. */
typedef struct raw_mapping {
    raw_block block;
    size_t bytes;
    bool is_mapped;
} raw_mapping;

/* The device's stream must be ready for use on this thread. Unmap even after a failure. */
typedef struct raw_sharer {
    bool (*create)(size_t bytes, raw_mapping *mapping, int *descriptor);
    bool (*import)(int descriptor, size_t bytes, raw_mapping *mapping);
    void (*unmap)(raw_mapping *mapping);
} raw_sharer;

/* NULL in a build without CUDA. */
extern const raw_sharer *const raw_cuda_sharer;

#endif
