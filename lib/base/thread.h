/* Ferry's own threads. */
#ifndef FERRY_BASE_THREAD_H
#define FERRY_BASE_THREAD_H

#include "base/cpu_mask.h"

#include <pthread.h>

/* The thread takes none of the program's signals. `cpus` may be NULL, to inherit the caller's. */
ferry_status thread_start(pthread_t *thread, const char *name, const cpu_mask *cpus,
                          void *(*run)(void *), void *argument);

/* For Ferry's own threads. The second moves to the other CPUs if it is on that one. */
bool thread_bind(const cpu_mask *cpus);
bool thread_leave_cpu(const cpu_mask *cpus, int cpu);

/* Brackets the program's callbacks and host kernels: a wait in there could be a wait for itself. */
void thread_forbid_blocking(bool forbidden);
bool thread_may_block(void);
ferry_status thread_check_may_block(void);

#endif
