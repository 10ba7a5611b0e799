/*
 * The threads that carry one pageable transfer. Each hand takes chunks through a pinned block of
 * its own, two at a time. The caller leads: it makes all driver calls, since threads that share a
 * driver put each other to sleep. While there are few hands it is one too, so it depends on no
 * worker.
 */
#ifndef FERRY_TRANSFER_CREW_H
#define FERRY_TRANSFER_CREW_H

#include "base/team.h"
#include "transfer/transfer.h"

#define MOST_HANDS 32

typedef struct crew {
    const transfer *move;
    space *device;
    void *stream;
    team *workers; /* if there are several hands */
    size_t bytes, chunk_bytes;
    bool uploads;
    bool streams; /* the CPUs' copies go past their caches */
    bool mapped;  /* the device's kernels can reach the blocks */
    size_t hand_count, block_bytes;
    char *memory[MOST_HANDS]; /* the caller's first */
} crew;

ferry_status crew_run(const crew *job);

#endif
