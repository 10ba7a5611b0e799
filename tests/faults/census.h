/* What Ferry holds. The wrappers keep the counts. */
#ifndef FERRY_FAULTS_CENSUS_H
#define FERRY_FAULTS_CENSUS_H

#include <stdbool.h>

typedef enum holding {
    HELD_BLOCKS,
    HELD_MAPPED_PAGES,
    HELD_THREADS, /* until they are joined or, if detached, have ended */
    HELD_OPENCL_OBJECTS,
    HELD_CUDA_OBJECTS,
    HELD_DESCRIPTORS,
    HOLDINGS,
} holding;

typedef struct census {
    long held[HOLDINGS];
} census;

void census_add(holding what, long change);
census census_take(void);

/*
 * Complains of whatever is held now that was not `before`. The driver of a lost GPU takes nothing
 * back, and Ferry keeps the addresses of pages that are still registered from being used again.
 */
void census_check(const census *before, bool gpu_lost);

#endif
