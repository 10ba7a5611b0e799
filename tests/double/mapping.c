#include "mapping.h"

#include "context.h"
#include "memory.h"
#include "peer.h"
#include "shadow.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LOCATION_HOST_NUMA = 3, /* older headers lack it */
};

#define SHAREABLE_MAGIC 0x6572616873ull

struct reservation {
    struct span span;
    char *shadow;
    size_t skipped; /* from the start of what shadow_map gave */
    LIST_ENTRY(reservation) link;
};

/* What a handle stands for. A file lets the GPU's and the CPU's view of it differ in access. */
struct physical {
    int file;
    size_t bytes;
    struct gpu *holder; /* NULL if it is on the host */
    bool is_exportable, is_imported;
};

/* It follows the bytes in the file of shareable memory, whose descriptor is what is exported. */
struct trailer {
    uint64_t magic, gpu;
};

static LIST_HEAD(, reservation) reservations;
static size_t live_count;

size_t mapping_count_live(void)
{
    return live_count;
}

static struct reservation *find_reservation(uintptr_t address)
{
    struct reservation *each = LIST_FIRST(&reservations);
    while (each && address - each->span.start >= each->span.bytes)
        each = LIST_NEXT(each, link);
    return each;
}

struct span reservation_around(uintptr_t address)
{
    const struct reservation *found = find_reservation(address);
    return found ? found->span : (struct span){0};
}

static bool is_granular(size_t bytes)
{
    return bytes && bytes % MAPPING_GRANULARITY == 0;
}

static bool has_a_mapping(uintptr_t start, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += MAPPING_GRANULARITY)
        if (region_at(start + at))
            return true;
    return false;
}

CUresult cuMemAddressReserve(CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr,
                             unsigned long long flags)
{
    ENTER(NEEDS_INIT);
    (void)addr; /* it is only a hint */
    if (!is_granular(size) || alignment > MAPPING_GRANULARITY || flags)
        return CUDA_ERROR_INVALID_VALUE;
    char *shadow;
    uintptr_t start = (uintptr_t)shadow_map(size + MAPPING_GRANULARITY, &shadow);
    if (!start)
        return CUDA_ERROR_OUT_OF_MEMORY;
    size_t skipped = -start % MAPPING_GRANULARITY; /* the extra granule allows for this */
    struct reservation *made = allocate(sizeof *made);
    *made = (struct reservation){{start + skipped, size}, shadow + skipped, skipped, {0}};
    LIST_INSERT_HEAD(&reservations, made, link);
    live_count++;
    *ptr = made->span.start;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr ptr, size_t size)
{
    ENTER(NEEDS_INIT);
    struct reservation *gone = find_reservation(ptr);
    if (!gone || gone->span.start != ptr || gone->span.bytes != size || has_a_mapping(ptr, size))
        return CUDA_ERROR_INVALID_VALUE;
    shadow_unmap(gone->shadow - gone->skipped, size + MAPPING_GRANULARITY);
    LIST_REMOVE(gone, link);
    live_count--;
    free(gone);
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *prop,
                                       CUmemAllocationGranularity_flags option)
{
    ENTER(NEEDS_INIT);
    (void)option;
    if (prop->type != CU_MEM_ALLOCATION_TYPE_PINNED)
        return CUDA_ERROR_INVALID_VALUE;
    *granularity = MAPPING_GRANULARITY;
    return CUDA_SUCCESS;
}

static CUmemGenericAllocationHandle new_handle(struct physical fields)
{
    struct physical *made = allocate(sizeof *made);
    *made = fields;
    live_count++;
    return (uintptr_t)made;
}

/* Each granule starts and ends with junk, since the driver does not promise zeros. */
static void prepare_for_export(const struct physical *memory)
{
    const char junk[] = "an earlier owner's bytes";
    struct trailer last = {SHAREABLE_MAGIC, (uint64_t)memory->holder->ordinal};
    bool written = pwrite(memory->file, &last, sizeof last, (off_t)memory->bytes) > 0;
    for (size_t at = 0; written && at < memory->bytes; at += MAPPING_GRANULARITY)
        written = pwrite(memory->file, junk, sizeof junk, (off_t)at) > 0 &&
                  pwrite(memory->file, junk, sizeof junk,
                         (off_t)(at + MAPPING_GRANULARITY - sizeof junk)) > 0;
    if (!written)
        abort_with("cannot write a memory file");
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *prop, unsigned long long flags)
{
    ENTER(NEEDS_CONTEXT);
    bool on_host = (int)prop->location.type == LOCATION_HOST_NUMA;
    if (!is_granular(size) || flags || prop->type != CU_MEM_ALLOCATION_TYPE_PINNED)
        return CUDA_ERROR_INVALID_VALUE;
    if (!on_host && prop->location.id != context_current()->gpu->ordinal)
        abort_with("cuMemCreate is modelled only for the current context's GPU");
    struct gpu *holder = on_host ? NULL : context_current()->gpu;
    if (holder && size > holder->total_bytes - holder->used_bytes)
        return CUDA_ERROR_OUT_OF_MEMORY;
    bool shareable = prop->requestedHandleTypes == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    struct physical made = {memfd_create("physical", MFD_CLOEXEC), size, holder,
                            holder && shareable, false};
    if (made.file < 0 || ftruncate(made.file, (off_t)size))
        abort_with("cannot create a memory file");
    if (made.is_exportable)
        prepare_for_export(&made);
    if (holder)
        holder->used_bytes += size;
    *handle = new_handle(made);
    return CUDA_SUCCESS;
}

CUresult cuMemExportToShareableHandle(void *shareableHandle, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType handleType,
                                      unsigned long long flags)
{
    ENTER(NEEDS_INIT);
    const struct physical *memory = (struct physical *)(uintptr_t)handle;
    if (!memory->is_exportable || handleType != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR || flags)
        return CUDA_ERROR_INVALID_VALUE;
    int descriptor = dup(memory->file);
    if (descriptor < 0)
        return CUDA_ERROR_OPERATING_SYSTEM;
    *(int *)shareableHandle = descriptor;
    return CUDA_SUCCESS;
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *osHandle,
                                        CUmemAllocationHandleType shHandleType)
{
    ENTER(NEEDS_INIT);
    int descriptor = (int)(intptr_t)osHandle;
    struct stat facts;
    struct trailer last = {0};
    if (shHandleType != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR || fstat(descriptor, &facts))
        return CUDA_ERROR_INVALID_VALUE;
    off_t bytes = facts.st_size - (off_t)sizeof last;
    if (pread(descriptor, &last, sizeof last, bytes) < 0 || last.magic != SHAREABLE_MAGIC)
        return CUDA_ERROR_INVALID_VALUE;
    struct gpu *holder = gpu_find((CUdevice)last.gpu);
    if (!holder)
        return CUDA_ERROR_INVALID_DEVICE;
    int file = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (file < 0)
        return CUDA_ERROR_OPERATING_SYSTEM;
    *handle = new_handle((struct physical){file, (size_t)bytes, holder, false, true});
    return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    ENTER(NEEDS_INIT);
    struct physical *gone = (struct physical *)(uintptr_t)handle;
    if (gone->holder && !gone->is_imported)
        gone->holder->used_bytes -= gone->bytes;
    live_count--;
    close(gone->file);
    free(gone);
    return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags)
{
    ENTER(NEEDS_CONTEXT);
    const struct physical *memory = (struct physical *)(uintptr_t)handle;
    const struct reservation *within = find_reservation(ptr);
    if (!within || !is_granular(ptr) || size != memory->bytes || offset || flags ||
        size > within->span.start + within->span.bytes - ptr || has_a_mapping(ptr, size))
        return CUDA_ERROR_INVALID_VALUE;
    char *storage = within->shadow + (ptr - within->span.start);
    const int sharing = MAP_SHARED | MAP_FIXED;
    if (mmap(storage, size, PROT_READ | PROT_WRITE, sharing, memory->file, 0) == MAP_FAILED ||
        mmap((void *)ptr, size, PROT_NONE, sharing, memory->file, 0) == MAP_FAILED)
        abort_with("cannot map a memory file");
    enum region_origin origin = memory->holder ? REGION_MAPPED_DEVICE : REGION_MAPPED_HOST;
    region_add(origin, (void *)ptr, size, storage)->holder = memory->holder;
    return CUDA_SUCCESS;
}

static CUresult check_whole_mappings(uintptr_t start, size_t bytes)
{
    uintptr_t at = start;
    while (at < start + bytes) {
        const struct region *region = region_at(at);
        if (!region || !region_is_mapping(region) || region->start != at)
            return CUDA_ERROR_INVALID_VALUE;
        at += region->resource.bytes;
    }
    return bytes && at == start + bytes ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size)
{
    ENTER(NEEDS_INIT);
    TRY(check_whole_mappings(ptr, size));
    mprotect((void *)ptr, size, PROT_NONE);
    for (uintptr_t at = ptr; at < ptr + size;) {
        struct region *region = region_at(at);
        at += region->resource.bytes;
        resource_destroy(&region->resource);
    }
    return CUDA_SUCCESS;
}

/* NULL if there is no such location. */
static CUmemAccess_flags *access_of(struct region *region, const CUmemLocation *who)
{
    if (who->type == CU_MEM_LOCATION_TYPE_DEVICE)
        return gpu_find(who->id) ? &region->gpu_access[who->id] : NULL;
    return (int)who->type == LOCATION_HOST_NUMA ? &region->cpu_access : NULL;
}

static CUresult set_access(struct region *region, const CUmemAccessDesc *wanted)
{
    CUmemAccess_flags *flags = access_of(region, &wanted->location);
    if (!flags || (flags == &region->cpu_access && region_is_device(region)))
        return CUDA_ERROR_INVALID_VALUE;
    if (region->holder && !peers_reach(wanted->location.id, region->holder->ordinal))
        return CUDA_ERROR_INVALID_DEVICE;
    *flags = wanted->flags;
    /* The driver's flags have the values of PROT_READ and PROT_WRITE. */
    mprotect((void *)region->start, region->resource.bytes, (int)region->cpu_access);
    return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr ptr, size_t size, const CUmemAccessDesc *desc, size_t count)
{
    ENTER(NEEDS_INIT);
    TRY(check_whole_mappings(ptr, size));
    for (uintptr_t at = ptr; at < ptr + size; at += region_at(at)->resource.bytes)
        for (size_t i = 0; i < count; i++)
            TRY(set_access(region_at(at), &desc[i]));
    return CUDA_SUCCESS;
}

CUresult cuMemGetAccess(unsigned long long *flags, const CUmemLocation *location, CUdeviceptr ptr)
{
    ENTER(NEEDS_INIT);
    struct region *region = region_at(ptr);
    const CUmemAccess_flags *known = region ? access_of(region, location) : NULL;
    if (!known)
        return CUDA_ERROR_INVALID_VALUE;
    *flags = region_is_mapping(region) ? *known : 0;
    return CUDA_SUCCESS;
}
