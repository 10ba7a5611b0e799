/* Starting and binding Ferry's own threads, and marking where a thread must not block. */
#ifndef FERRY_BASE_THREAD_H
#define FERRY_BASE_THREAD_H

#include "base/cpu_mask.h"
#include "base/util.h"

#include <pthread.h>

/* Locks the mutex, and unlocks it when the enclosing block is left. */
#define LOCK_SCOPE(mutex)       \
    ON_SCOPE_EXIT(unlock_scope) \
    __attribute__((unused)) pthread_mutex_t *const locked_ = (pthread_mutex_lock(mutex), mutex)

static inline void unlock_scope(pthread_mutex_t *const *mutex)
{
    pthread_mutex_unlock(*mutex);
}

/* The thread takes none of the program's signals. `cpus` may be NULL, to inherit the caller's. */
ferry_status thread_start(pthread_t *thread, const char *name, const cpu_mask *cpus,
                          void *(*run)(void *), void *argument);

/* The stack that a thread gets unless its creator asks for another, as `ulimit -s` sets it. */
size_t thread_stack_bytes(void);

/* Binds the calling thread, which must be one of Ferry's own. */
bool thread_bind(const cpu_mask *cpus);

/* If the calling thread is running on `cpu`, binds it to the rest of `cpus` and returns true. */
bool thread_leave_cpu(const cpu_mask *cpus, int cpu);

/*
 * Called around the program's callbacks and host kernels, where a wait could deadlock on the very
 * work that is running.
 */
void thread_forbid_blocking(bool forbidden);
bool thread_may_block(void);
ferry_status thread_check_may_block(void);

/* The kernel's number for this thread. glibc has gettid only from 2.30 on. */
pid_t thread_id(void);

#endif
