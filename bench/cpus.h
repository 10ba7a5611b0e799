/* Which CPUs the process and its threads run on. */
#ifndef BENCH_CPUS_H
#define BENCH_CPUS_H

#include <ferry/device.h>
#include <pthread.h>
#include <sched.h>

/* As a launcher would give them: one to a core, and near the hardware, as far as there are such. */
bool cpus_choose(const ferry_hardware *near, const cpu_set_t *allowed, int count,
                 cpu_set_t *chosen);

/* With NULL it runs where the caller does. */
bool cpus_start_thread(pthread_t *thread, const cpu_set_t *cpus, void *(*work)(void *),
                       void *argument);

typedef struct cpus_confinement {
    cpu_set_t callers;          /* before it */
    struct cpus_binding *saved; /* of the threads that there were */
    bool incomplete; /* the kernel refused to move one, as some do for io_uring's workers */
} cpus_confinement;

/* Binds every thread, the drivers' too. Call cpus_release afterwards, even after a failure. */
bool cpus_confine(cpus_confinement *confinement, const cpu_set_t *cpus);
void cpus_release(cpus_confinement *confinement);

/* Fails if any thread may run elsewhere. */
bool cpus_check_confined(const cpu_set_t *cpus);

#endif
