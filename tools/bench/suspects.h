/* Which part of a machine would explain its slow results. */
#ifndef TOOLS_BENCH_SUSPECTS_H
#define TOOLS_BENCH_SUSPECTS_H

#include "tools/bench/comparison.h"

/*
 * An array of {machine, kind, devices, speedup}. `kind` is "node", "gpu" or "link", and `speedup`
 * is that of the worst result. The runs of one machine must be adjacent. NULL without memory.
 */
json_t *find_suspects(const comparison *runs, size_t count);

#endif
