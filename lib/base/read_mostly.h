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

typedef struct reading_room {
    alignas(SHARD_ALIGNMENT) pthread_mutex_t lock;
    bool admitted;
} reading_room;

typedef struct read_mostly {
    pthread_mutex_t lock; /* held to write, and to admit */
    uint64_t admitted;    /* a bit for each room */
    reading_room rooms[SHARDS];
} read_mostly;

#define READ_MOSTLY_INITIALIZER                                      \
    {                                                                \
        .lock = PTHREAD_MUTEX_INITIALIZER, .rooms = {                \
            [0 ... SHARDS - 1] = {.lock = PTHREAD_MUTEX_INITIALIZER} \
        }                                                            \
    }

/* Neither kind of section nests. */
reading_room *read_mostly_begin_read(read_mostly *guard);
void read_mostly_end_read(reading_room *room);

void read_mostly_begin_write(read_mostly *guard);
void read_mostly_end_write(read_mostly *guard);

#endif
