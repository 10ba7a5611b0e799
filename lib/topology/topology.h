/* An immutable snapshot of the machine, and of the part of it that this process may use. */
#ifndef FERRY_TOPOLOGY_TOPOLOGY_H
#define FERRY_TOPOLOGY_TOPOLOGY_H

#include "base/thread.h"
#include "topology/pci.h"

#define NO_NODE (-1)
#define MAX_LOCAL_NODES 64

typedef struct numa_node {
    unsigned id; /* the OS index, as everywhere in Ferry */
    uint64_t bytes;
    cpu_mask cpus; /* physically local, allowed or not */
    bool usable;   /* ordinary memory that this process may allocate */
} numa_node;

typedef struct topology {
    struct hwloc_topology *hwloc;
    numa_node *nodes;
    size_t node_count;
    cpu_mask allowed_cpus; /* by the cpuset */
    cpu_mask cpus;         /* those of them that the process is bound to */
    char cpu_model[128], cpu_vendor[64];
} topology;

ferry_status topology_load(topology **loaded);
void topology_destroy(topology *machine);

const numa_node *topology_node(const topology *machine, int id);

/* The nodes that a PCI device is physically local to. None means unknown. */
size_t topology_nodes_at(const topology *machine, pci_address address,
                         unsigned nodes[MAX_LOCAL_NODES]);

/* Between two nodes, in the firmware's units: 10 is local. */
unsigned topology_distance(const topology *machine, int from, int to);

/* The usable node nearest to `node`; NO_NODE stays NO_NODE. */
int topology_memory_near(const topology *machine, int node);

/* Those of `cpus` on the nearest node that has any; all of them for NO_NODE. */
cpu_mask topology_cpus_near(const topology *machine, int node, const cpu_mask *cpus);

/* The node that the calling thread is running on. */
int topology_current_node(const topology *machine);

/* Prefers `node` for pages not yet touched. False if the kernel refuses, as containers may. */
bool topology_bind_pages(const topology *machine, void *pages, size_t bytes, int node);

#endif
