/*
 * Graphs, each a chain of nodes. They are built node by node and not by capturing a stream, since a
 * capture would make another thread's cudaDeviceSynchronize fail.
 */
#include "backends/cuda/parts.h"

#include "base/vector.h"

typedef struct cuda_graph {
    CUgraph nodes; /* The driver needs it for as long as `executable` may be updated. */
    CUgraphExec executable;
    VECTOR(CUgraphNode) chain;
    bool ends_with_kernel;
    CUgraphNode updated; /* During cuda_graph_update, the next kernel replaces this one. */
} cuda_graph;

static cuda_graph *graph_of(void *handle)
{
    return (cuda_graph *)(void *)((char *)handle - GRAPH_TAG);
}

ferry_status cuda_graph_create(space *on, void **graph)
{
    if (!cuda.cuGraphInstantiateWithFlags)
        return fail(FERRY_UNSUPPORTED, "graphs need a driver for CUDA 11.4 or later");
    CUDA_ENTER(on);
    cuda_graph *made = calloc(1, sizeof *made);
    if (!made)
        return fail_no_memory();
    ferry_status status = CUDA(on, cuGraphCreate, &made->nodes, 0);
    if (status == FERRY_OK)
        *graph = (char *)made + GRAPH_TAG;
    else
        free(made);
    return status;
}

size_t cuda_graph_length(void *graph)
{
    return graph_of(graph)->chain.count;
}

/* Makes a driver call that adds a node, which depends on the last one if there is any. */
#define ADD_NODE(on, self, is_kernel, call, ...)                                                 \
    ({                                                                                           \
        size_t count = (self)->chain.count;                                                      \
        CUgraphNode node = NULL;                                                                 \
        TRY(CUDA(on, call, &node, (self)->nodes, count ? &(self)->chain.items[count - 1] : NULL, \
                 count > 0, __VA_ARGS__));                                                       \
        (self)->ends_with_kernel = is_kernel;                                                    \
        VECTOR_PUSH(&(self)->chain, node);                                                       \
    })

/* CUDA calls this a programmatic dependent launch. */
static ferry_status add_overlapping_kernel(space *on, cuda_graph *self,
                                           const CUDA_KERNEL_NODE_PARAMS_v1 *kernel)
{
    static const CUgraphEdgeData edge = {.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                         .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    CUgraphNode previous = self->chain.items[self->chain.count - 1], node = NULL;
    TRY(CUDA(on, cuGraphAddKernelNode, &node, self->nodes, NULL, 0, kernel));
    TRY(CUDA(on, cuGraphAddDependencies, self->nodes, &previous, &node, &edge, 1));
    return VECTOR_PUSH(&self->chain, node);
}

ferry_status cuda_graph_add_kernel(space *on, void *graph, const CUDA_KERNEL_NODE_PARAMS_v1 *kernel,
                                   bool may_start_early)
{
    cuda_graph *self = graph_of(graph);
    if (self->updated)
        return CUDA(on, cuGraphExecKernelNodeSetParams, self->executable, self->updated, kernel);
    if (may_start_early && self->ends_with_kernel && cuda.cuGraphAddDependencies)
        return add_overlapping_kernel(on, self, kernel);
    return ADD_NODE(on, self, true, cuGraphAddKernelNode, kernel);
}

ferry_status cuda_graph_add_copy(space *on, void *graph, const CUDA_MEMCPY3D *copy)
{
    return ADD_NODE(on, graph_of(graph), false, cuGraphAddMemcpyNode, copy, on->driver);
}

ferry_status cuda_graph_add_memset(space *on, void *graph, const CUDA_MEMSET_NODE_PARAMS *set)
{
    return ADD_NODE(on, graph_of(graph), false, cuGraphAddMemsetNode, set, on->driver);
}

ferry_status cuda_graph_finish(space *on, void *graph)
{
    cuda_graph *self = graph_of(graph);
    CUDA_ENTER(on);
    return CUDA(on, cuGraphInstantiateWithFlags, &self->executable, self->nodes, 0);
}

ferry_status cuda_graph_update(space *on, void *graph, size_t node, void *kernel, launch *call)
{
    cuda_graph *self = graph_of(graph);
    self->updated = self->chain.items[node];
    ferry_status status = on->ops->launch(on, graph, kernel, call);
    self->updated = NULL;
    return status;
}

ferry_status cuda_graph_launch(space *on, void *stream, void *graph)
{
    CUDA_ENTER(on); /* A graph's first launch may allocate. */
    return CUDA(on, cuGraphLaunch, graph_of(graph)->executable, stream);
}

void cuda_graph_release(space *on, void *graph)
{
    cuda_graph *self = graph_of(graph);
    CUDA_SCOPE(on->driver);
    if (self->executable)
        cuda.cuGraphExecDestroy(self->executable);
    cuda.cuGraphDestroy(self->nodes);
    VECTOR_FREE(&self->chain);
    free(self);
}
