#include "bench/spinners.h"

#include "bench/cpus.h"
#include "bench/failure.h"

static void *spin(void *argument)
{
    spinners *team = argument;
    while (!atomic_load_explicit(&team->stopping, memory_order_relaxed))
        continue;
    return NULL;
}

bool spinners_start(spinners *team, const cpu_set_t *cpus, int count)
{
    *team = (spinners){0};
    for (int cpu = CPU_SETSIZE - 1; cpu >= 0 && team->count < count && team->count < SPINNERS_MAX;
         cpu--) {
        if (!CPU_ISSET(cpu, cpus))
            continue;
        cpu_set_t own;
        CPU_ZERO(&own);
        CPU_SET(cpu, &own);
        if (!cpus_start_thread(&team->threads[team->count], &own, spin, team))
            break;
        team->count++;
    }
    return team->count == count || bench_fail("cannot start %d busy threads", count);
}

void spinners_stop(spinners *team)
{
    team->stopping = true;
    while (team->count)
        pthread_join(team->threads[--team->count], NULL);
}
