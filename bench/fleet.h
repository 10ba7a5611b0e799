/* A run's device together with all others of its backend and type. The host is alone. */
#ifndef BENCH_FLEET_H
#define BENCH_FLEET_H

#include "bench/case.h"

#define FLEET_MAX 64

typedef struct fleet {
    bench_rig *rigs[FLEET_MAX];
    size_t count;
} fleet;

/* The rigs last until the run ends. */
bool fleet_open(bench_run *run, fleet *all);

#endif
