/*
 * A readers' and writers' lock whose readers write no shared memory. A reader locks only its own
 * shard, once it has been admitted there. A writer turns out the shards admitted since the last
 * writer, so it pays for just the threads that have read meanwhile.
 */
#ifndef FERRY_BASE_READ_MOSTLY_H
#define FERRY_BASE_READ_MOSTLY_H

#include "base/shard.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct reader_shard {
    alignas(SHARD_ALIGNMENT) pthread_mutex_t lock;
    bool admitted;
} reader_shard;

typedef struct read_mostly {
    pthread_mutex_t lock; /* held to write, and to admit */
    uint64_t admitted;    /* a bit for each shard */
    reader_shard shards[SHARDS];
} read_mostly;

#define READ_MOSTLY_INITIALIZER                                      \
    {                                                                \
        .lock = PTHREAD_MUTEX_INITIALIZER, .shards = {               \
            [0 ... SHARDS - 1] = {.lock = PTHREAD_MUTEX_INITIALIZER} \
        }                                                            \
    }

/* Neither kind of section nests. */
reader_shard *read_mostly_begin_read(read_mostly *guard);
void read_mostly_end_read(reader_shard *shard);

void read_mostly_begin_write(read_mostly *guard);
void read_mostly_end_write(read_mostly *guard);

#endif
