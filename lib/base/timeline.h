/* Operations that finish in order are numbered on a timeline; a stamp names one of them. */
#ifndef FERRY_BASE_TIMELINE_H
#define FERRY_BASE_TIMELINE_H

#include "base/error.h"
#include "base/util.h"

#include <pthread.h>

typedef struct timeline {
    _Atomic uint64_t done; /* every operation up to this number has finished, well or not */
    _Atomic uint64_t last_failed;

    pthread_mutex_t lock;
    struct failed_run *runs; /* in ascending order */
    size_t run_count, run_capacity;
    size_t first_untold;
} timeline;

/* The zero stamp stands for nothing to wait for. */
typedef struct stamp {
    timeline *line;
    uint64_t number;
} stamp;

ferry_status timeline_init(timeline *line);
void timeline_destroy(timeline *line);

/* Records that the operations `first` to `last` failed, unless they already had. Cannot fail. */
void timeline_fail(timeline *line, uint64_t first, uint64_t last, failure *cause);

/* The oldest failure from `first` to `last` that nobody was told of, which `tell` then changes. */
failure *timeline_untold(timeline *line, uint64_t first, uint64_t last, bool tell);

/* For stamp_failure. `number` is at most `last_failed`. */
failure *timeline_failure(timeline *line, uint64_t number);

static inline bool stamp_done(stamp at)
{
    return !at.line || atomic_load_explicit(&at.line->done, memory_order_acquire) >= at.number;
}

/* Why the operation failed, if that is known by now. The timeline owns the result. */
static inline failure *stamp_failure(stamp at)
{
    bool may_have_failed = at.line && at.number && at.line->last_failed >= at.number;
    return may_have_failed ? timeline_failure(at.line, at.number) : NULL;
}

/* What an operation waits for. With `supplies`, it also reads what that one writes. */
typedef struct dependency {
    stamp on;
    bool supplies;
} dependency;

typedef struct dependencies {
    dependency *items;
    size_t count, capacity;
    dependency few[16];
} dependencies;

void dependencies_init(dependencies *list);
void dependencies_free(dependencies *list);
ferry_status dependencies_add(dependencies *list, stamp on, bool supplies);

#endif
