/* The environment variables by which each vendor's runtime chooses and orders its GPUs. */
#ifndef FERRY_TOPOLOGY_GPU_RUNTIME_H
#define FERRY_TOPOLOGY_GPU_RUNTIME_H

#include "topology/topology.h"

typedef struct gpu_runtime {
    unsigned vendor;
    const char *variable;
    const char *inner_variables[4]; /* the first that is set chooses among what `variable` leaves */
    const char *families[2];        /* of names that hold its ordinals; else PCI order serves */
    const char *order[2][2]; /* settings that make it count as Ferry does, unless they are set */
} gpu_runtime;

/* NULL for a vendor that has no variable. */
const gpu_runtime *gpu_runtime_of(unsigned vendor);

/* Whose GPUs go to ranks: a workstation's integrated GPU must not, beside its real ones. */
unsigned gpu_leading_vendor(const ferry_machine *machine);

/* A family of names, such as "rsmi3", that this machine has the runtime's ordinals in; or NULL. */
const char *gpu_runtime_family(const ferry_machine *machine, const gpu_runtime *runtime);

#endif
