/* Ferry's own threads, and the CPUs they may run on. */
#ifndef FERRY_BASE_THREAD_H
#define FERRY_BASE_THREAD_H

#include "base/error.h"
#include "base/text.h"

#include <pthread.h>
#include <sched.h>

#define MAX_CPUS 8192

typedef struct cpu_mask {
    cpu_set_t sets[MAX_CPUS / CPU_SETSIZE];
} cpu_mask;

void cpu_mask_add(cpu_mask *mask, unsigned cpu);
unsigned cpu_mask_count(const cpu_mask *mask);
cpu_mask cpu_mask_and(const cpu_mask *a, const cpu_mask *b);

/* Reads a list such as "0-7,16". */
bool cpu_mask_parse(text list, cpu_mask *mask);

/* The thread takes none of the program's signals. `cpus` may be NULL, to inherit the caller's. */
ferry_status thread_start(pthread_t *thread, const char *name, const cpu_mask *cpus,
                          void *(*run)(void *), void *argument);

/* Brackets the program's callbacks and host kernels: a wait in there could be a wait for itself. */
void thread_forbid_blocking(bool forbidden);
bool thread_may_block(void);
ferry_status thread_check_may_block(void);

#endif
