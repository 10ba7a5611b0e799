/* The segments on one device that could be evicted, in the order of their last use. */
#ifndef FERRY_RUNTIME_CONTEXT_RESIDENTS_H
#define FERRY_RUNTIME_CONTEXT_RESIDENTS_H

#include "base/range_map.h"
#include "base/util.h"

#include <ferry/types.h>
#include <pthread.h>

/* A use only notes the time, without a lock; the order is put right when a victim is wanted. */
typedef struct resident {
    _Atomic uint64_t last_use;
    pthread_mutex_t *guard; /* its buffer's lock; NULL unless it is listed */
    /* The shortages in which it has been passed over, and chosen. */
    _Atomic uint64_t spared_in, doomed_in;
    bool exempt; /* it is listed, but not filed */
    range filed; /* empty, at the time of a use, which may not be the last */
} resident;

typedef struct residents {
    _Atomic uint64_t clock;
    pthread_mutex_t lock;
    range_map by_age;
    range *passed; /* this and all before it are spared in the shortage `passed_in` */
    uint64_t passed_in;
} residents;

/* These five need the resident's guard, unless nobody else can reach its buffer. */
void residents_add(residents *all, resident *added, pthread_mutex_t *guard);
void residents_remove(residents *all, resident *gone);

/* One thread's uses are in exact order; those of different threads, to within a few hundred. */
void residents_touch(residents *all, resident *used);

/* Keeps one that cannot go for a while out of every shortage's way, and ends that. */
void residents_exempt(residents *all, resident *item);
void residents_end_exemption(residents *all, resident *item);

/* The least recently used that is not spared in this shortage, with its guard locked; or NULL. */
resident *residents_lock_oldest(residents *all, uint64_t shortage);

#endif
