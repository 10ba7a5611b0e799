/* Threads that each keep one CPU busy, as OpenMP's do while they wait for work. */
#ifndef BENCH_SPINNERS_H
#define BENCH_SPINNERS_H

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

#define SPINNERS_MAX 4

typedef struct spinners {
    pthread_t threads[SPINNERS_MAX];
    int count;
    atomic_bool stopping;
} spinners;

/* On the last `count` of the CPUs. Call spinners_stop afterwards, whether this succeeds or not. */
bool spinners_start(spinners *team, const cpu_set_t *cpus, int count);
void spinners_stop(spinners *team);

#endif
