/* Which NUMA nodes host memory and threads go to. */
#ifndef FERRY_NUMA_H
#define FERRY_NUMA_H

#include <ferry/status.h>

typedef enum ferry_numa_policy {
    FERRY_NUMA_NEAR = 0,   /* the allowed node with ordinary memory that is nearest to the device */
    FERRY_NUMA_ON_NODE,    /* any kind of node; if it is not allowed, the nearest that is */
    FERRY_NUMA_INTERLEAVE, /* huge page by huge page, over the allowed nodes with ordinary memory */
    FERRY_NUMA_FIRST_TOUCH, /* where a page is first written; it is pinned at its first transfer */
} ferry_numa_policy;

/* Memory with other than the default options is mapped afresh, and not pooled. */
typedef struct ferry_numa_options {
    size_t size;
    ferry_numa_policy policy;
    unsigned node; /* only with FERRY_NUMA_ON_NODE, and it must exist */
    /*
     * For FERRY_NUMA_NEAR and FERRY_NUMA_ON_NODE. When the pages are allocated, a full node is then
     * FERRY_OUT_OF_MEMORY rather than a spill, and one that cannot be had is FERRY_UNSUPPORTED.
     */
    bool strict;
} ferry_numa_options;

/*
 * Asks the kernel where any host memory is: bytes_on_node[n] receives the range's bytes on node n.
 * Pages that were never touched are on none.
 *
 * Ownership: none. Blocking: no. Threads: safe.
 * Errors: FERRY_OUT_OF_RANGE for a page on a node from `node_limit` up; FERRY_UNSUPPORTED if the
 * kernel will not tell.
 */
FERRY_API ferry_status ferry_pages_locate(const void *pointer, size_t bytes, size_t *bytes_on_node,
                                          size_t node_limit);

/*
 * Binds the calling thread to those of the context's CPUs that are nearest to the device.
 *
 * Ownership: none. Blocking: no. Threads: safe. Errors: FERRY_UNSUPPORTED if the kernel refuses.
 */
FERRY_API ferry_status ferry_thread_bind(ferry_device *device);

#endif
