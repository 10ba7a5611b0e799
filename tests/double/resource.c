#include "resource.h"

#include "context.h"
#include "graph.h"
#include "mapping.h"

#include <search.h>
#include <stdint.h>

static const char *const misuses[RESOURCE_KINDS] = {
    [RESOURCE_ALLOCATION] = "device memory was freed",
    [RESOURCE_REGISTRATION] = "host memory was unpinned",
    [RESOURCE_MODULE] = "a module was unloaded",
};

static void *handles;
static size_t counts[RESOURCE_KINDS], bytes[RESOURCE_KINDS];
static size_t abandoned;

static int compare_addresses(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

void resource_add(struct resource *resource, enum resource_kind kind,
                  void (*dispose)(struct resource *resource))
{
    resource->kind = kind;
    resource->context = context_current();
    resource->dispose = dispose;
    if (!tsearch(resource, &handles, compare_addresses))
        abort_with("out of host memory");
    LIST_INSERT_HEAD(&resource->context->resources, resource, link);
    counts[kind]++;
    bytes[kind] += resource->bytes;
}

void resource_destroy(struct resource *resource)
{
    if (resource->users)
        abort_with("%s while queued work still uses it", misuses[resource->kind]);
    tdelete(resource, &handles, compare_addresses);
    LIST_REMOVE(resource, link);
    counts[resource->kind]--;
    bytes[resource->kind] -= resource->bytes;
    resource->dispose(resource);
}

void resources_abandon(struct resource_list *resources)
{
    while (!LIST_EMPTY(resources)) {
        abandoned += LIST_FIRST(resources)->kind != RESOURCE_FUNCTION;
        resource_destroy(LIST_FIRST(resources));
    }
}

CUresult resource_check_alive(const void *handle, enum resource_kind kind)
{
    const struct resource *resource = handle;
    bool alive = tfind(handle, &handles, compare_addresses) && resource->kind == kind;
    return alive ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult resource_check_own(const void *handle, enum resource_kind kind)
{
    const struct resource *resource = handle;
    TRY(resource_check_alive(handle, kind));
    return resource->context == context_current() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

struct double_object_counts resource_count_live(void)
{
    return (struct double_object_counts){
        .allocations = counts[RESOURCE_ALLOCATION],
        .allocated_bytes = bytes[RESOURCE_ALLOCATION],
        .registrations = counts[RESOURCE_REGISTRATION],
        .registered_bytes = bytes[RESOURCE_REGISTRATION],
        .streams = counts[RESOURCE_STREAM],
        .events = counts[RESOURCE_EVENT],
        .modules = counts[RESOURCE_MODULE],
        .mapping_objects = mapping_count_live(),
        .graphs = graph_count_live(),
        .context_retains = context_retains(),
        .abandoned = abandoned,
    };
}
