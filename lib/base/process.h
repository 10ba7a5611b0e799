/*
 * A forked child has Ferry's memory, but none of its threads and no working driver. So it can use
 * no handle of its parent's, and its own contexts have only the host.
 */
#ifndef FERRY_BASE_PROCESS_H
#define FERRY_BASE_PROCESS_H

#include "base/error.h"

#include <pthread.h>

void process_watch_for_fork(void);

/* How many forks lie between this process and the first that made a context. */
unsigned process_generation(void);

static inline bool process_is_forked(void)
{
    return process_generation();
}

/* Refuses a forked child. This is for what needs a driver, or may be the parent's. */
ferry_status process_check(void);

/*
 * Has a function run in every forked child. A file with state for the whole process forgets that
 * there, and resets its lock, which a thread of the parent may have held.
 */
#define RUN_IN_FORKED_CHILD(function)                               \
    __attribute__((constructor)) static void watch_##function(void) \
    {                                                               \
        pthread_atfork(NULL, NULL, function);                       \
    }

#endif
