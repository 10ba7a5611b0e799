/* Graphs. Each must be a chain, and its launch queues the work of its nodes in turn. */
#ifndef FERRY_DOUBLE_GRAPH_H
#define FERRY_DOUBLE_GRAPH_H

#include "copy.h"

enum node_kind {
    NODE_OTHER, /* It is captured work of a kind that can only be counted. */
    NODE_KERNEL,
    NODE_COPY,
    NODE_MEMSET,
};

struct CUgraphNode_st {
    enum node_kind kind;
    CUDA_KERNEL_NODE_PARAMS_v1 kernel;
    CUDA_MEMSET_NODE_PARAMS set;
    struct operand to, from;
    struct extent extent;
    CUgraphNode original; /* In an executable graph, this is the node that it was made of. */
    CUgraphNode next;
};

CUgraph graph_create(void);
void graph_destroy(CUgraph graph);

/* Appends a copy of the node, with its kernel's arguments. */
CUgraphNode graph_append(CUgraph graph, const struct CUgraphNode_st *node);

/* Both kinds of graph together. */
size_t graph_count_live(void);

/* These are in launch.c and fill.c. Like submit_copy, they add a node if the stream is captured. */
CUresult submit_kernel(CUstream stream, const CUDA_KERNEL_NODE_PARAMS_v1 *kernel);
CUresult submit_fill(CUstream stream, CUdeviceptr address, const void *element,
                     size_t element_bytes, size_t count);

#endif
