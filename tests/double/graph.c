#include "graph.h"

#include "context.h"
#include "module.h"
#include "stream.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

/* Ferry uses the first signatures of these, which every driver has. */
#undef cuGraphAddKernelNode
#undef cuGraphExecKernelNodeSetParams

struct CUgraph_st {
    CUgraphNode first, last;
    CUgraphNode awaits_edge; /* The last node was added with no dependency on this one. */
    size_t count;
};

struct CUgraphExec_st {
    struct CUgraph_st nodes;
};

static size_t live_graphs;

size_t graph_count_live(void)
{
    return live_graphs;
}

CUgraph graph_create(void)
{
    live_graphs++;
    return allocate(sizeof(struct CUgraph_st));
}

void graph_destroy(CUgraph graph)
{
    for (CUgraphNode node; (node = graph->first); free(node)) {
        graph->first = node->next;
        free((void *)node->kernel.kernelParams);
    }
    live_graphs--;
    free(graph);
}

static void set_kernel(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1 *given)
{
    const struct kernel_entry *entry = given->func->entry;
    size_t count = entry->parameter_count;
    void **arguments = allocate((count + 1) * sizeof(void *) + parameter_offset(entry, count));
    for (size_t i = 0; i < count; i++)
        arguments[i] = memcpy((char *)&arguments[count] + parameter_offset(entry, i),
                              given->kernelParams[i], entry->parameters[i].size);
    node->kernel = *given;
    node->kernel.kernelParams = arguments;
}

CUgraphNode graph_append(CUgraph graph, const struct CUgraphNode_st *node)
{
    CUgraphNode added = allocate(sizeof *added);
    *added = *node;
    added->next = NULL;
    if (node->kind == NODE_KERNEL)
        set_kernel(added, &node->kernel);
    *(graph->last ? &graph->last->next : &graph->first) = added;
    graph->count++;
    return graph->last = added;
}

static CUresult add(CUgraphNode *added, CUgraph graph, const CUgraphNode *dependencies,
                    size_t count, const struct CUgraphNode_st *node)
{
    if (graph->awaits_edge || count > 1 || (count && *dependencies != graph->last))
        abort_with("a graph's node must depend on the last one, and on no other");
    graph->awaits_edge = count ? NULL : graph->last;
    *added = graph_append(graph, node);
    return CUDA_SUCCESS;
}

CUresult cuGraphCreate(CUgraph *phGraph, unsigned flags)
{
    ENTER(NEEDS_INIT);
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    *phGraph = graph_create();
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
    ENTER(NEEDS_INIT);
    graph_destroy(hGraph);
    return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph hGraph, CUgraphNode *nodes, size_t *numNodes)
{
    ENTER(NEEDS_INIT);
    if (nodes)
        abort_with("a graph's nodes can only be counted");
    *numNodes = hGraph->count;
    return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                              const CUgraphNode *dependencies, size_t numDependencies,
                              const CUDA_KERNEL_NODE_PARAMS_v1 *nodeParams)
{
    ENTER(NEEDS_CONTEXT);
    TRY(resource_check_own(nodeParams->func, RESOURCE_FUNCTION));
    return add(phGraphNode, hGraph, dependencies, numDependencies,
               &(struct CUgraphNode_st){.kind = NODE_KERNEL, .kernel = *nodeParams});
}

CUresult cuGraphAddDependencies_v2(CUgraph hGraph, const CUgraphNode *from, const CUgraphNode *to,
                                   const CUgraphEdgeData *edgeData, size_t numDependencies)
{
    ENTER(NEEDS_INIT);
    if (numDependencies != 1 || *from != hGraph->awaits_edge || *to != hGraph->last ||
        edgeData->type != CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC)
        abort_with("only a programmatic edge to a graph's last node can be added");
    if ((*from)->kind != NODE_KERNEL || (*to)->kind != NODE_KERNEL)
        return CUDA_ERROR_INVALID_VALUE;
    CUmodule module = (*to)->kernel.func->module;
    if (module->architecture < 90 || !dlsym(module->library, WAITS_SYMBOL))
        abort_with("a kernel that may start early must wait for the previous one");
    hGraph->awaits_edge = NULL;
    return CUDA_SUCCESS;
}

CUresult cuGraphAddMemcpyNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                              const CUgraphNode *dependencies, size_t numDependencies,
                              const CUDA_MEMCPY3D *copyParams, CUcontext ctx)
{
    ENTER(NEEDS_CONTEXT);
    struct CUgraphNode_st node = {.kind = NODE_COPY};
    if (ctx != context_current())
        return CUDA_ERROR_INVALID_VALUE;
    TRY(read_copy_3d(copyParams, &node.to, &node.from, &node.extent));
    return add(phGraphNode, hGraph, dependencies, numDependencies, &node);
}

CUresult cuGraphAddMemsetNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                              const CUgraphNode *dependencies, size_t numDependencies,
                              const CUDA_MEMSET_NODE_PARAMS *memsetParams, CUcontext ctx)
{
    ENTER(NEEDS_CONTEXT);
    unsigned size = memsetParams->elementSize;
    if (ctx != context_current() || (size != 1 && size != 2 && size != 4) ||
        memsetParams->height != 1)
        return CUDA_ERROR_INVALID_VALUE;
    return add(phGraphNode, hGraph, dependencies, numDependencies,
               &(struct CUgraphNode_st){.kind = NODE_MEMSET, .set = *memsetParams});
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags)
{
    ENTER(NEEDS_CONTEXT);
    if (flags)
        abort_with("the flags of a graph's instantiation are not modelled");
    if (hGraph->awaits_edge)
        abort_with("a graph's last node depends on nothing");
    CUgraph copy = graph_create();
    for (CUgraphNode node = hGraph->first; node; node = node->next)
        graph_append(copy, node)->original = node;
    *phGraphExec = (CUgraphExec)copy;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                        const CUDA_KERNEL_NODE_PARAMS_v1 *nodeParams)
{
    ENTER(NEEDS_CONTEXT);
    TRY(resource_check_own(nodeParams->func, RESOURCE_FUNCTION));
    CUgraphNode node = hGraphExec->nodes.first;
    while (node && node->original != hNode)
        node = node->next;
    if (!node || hNode->kind != NODE_KERNEL)
        return CUDA_ERROR_INVALID_VALUE;
    free((void *)node->kernel.kernelParams);
    set_kernel(node, nodeParams);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec)
{
    ENTER(NEEDS_INIT);
    graph_destroy(&hGraphExec->nodes);
    return CUDA_SUCCESS;
}

static CUresult submit_node(CUstream stream, CUgraphNode node)
{
    if (node->kind == NODE_KERNEL)
        return submit_kernel(stream, &node->kernel);
    if (node->kind == NODE_COPY)
        return submit_copy(stream, node->to, node->from, node->extent);
    if (node->kind == NODE_MEMSET)
        return submit_fill(stream, node->set.dst, &node->set.value, node->set.elementSize,
                           node->set.width);
    abort_with("only kernels, copies and memsets can be launched from a graph");
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
    ENTER(NEEDS_CONTEXT);
    TRY(stream_resolve(&hStream));
    for (CUgraphNode node = hGraphExec->nodes.first; node; node = node->next) {
        if (submit_node(hStream, node) == CUDA_SUCCESS)
            continue;
        TRY(gpu_status(context_current()->gpu));
        abort_with("a graph's node is invalid, or its memory or kernel is gone");
    }
    return CUDA_SUCCESS;
}
