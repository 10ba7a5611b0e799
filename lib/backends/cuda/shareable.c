/*
 * Device memory that other processes can map. It is a physical allocation of its own, since the
 * driver keeps that alive for as long as any process has a mapping or a descriptor of it.
 */
#include "backends/cuda/parts.h"

#include <fcntl.h>
#include <stdlib.h>

#define AS_DESCRIPTOR CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR

typedef struct mapping {
    CUmemGenericAllocationHandle physical;
    CUdeviceptr start; /* This is 0 until the addresses are reserved. */
    size_t bytes;
    bool has_physical, is_mapped;
} mapping;

static ferry_status check_support(const space *on)
{
    if (!cuda.cuMemGetAllocationGranularity || !cuda.cuMemCreate || !cuda.cuMemRelease ||
        !cuda.cuMemAddressReserve || !cuda.cuMemAddressFree || !cuda.cuMemMap || !cuda.cuMemUnmap ||
        !cuda.cuMemSetAccess || !cuda.cuMemExportToShareableHandle ||
        !cuda.cuMemImportFromShareableHandle ||
        !cuda_attribute(cuda_device(on), CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) ||
        !cuda_attribute(cuda_device(on),
                        CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED))
        return fail(FERRY_UNSUPPORTED, "the driver cannot share the memory of %s as a descriptor",
                    on->hardware->info.selector);
    return FERRY_OK;
}

/* Says what the driver's error means here, unless memory ran out or the GPU was lost. */
static ferry_status explain(ferry_status status, ferry_status meant, const char *meaning)
{
    if (status != FERRY_DRIVER_ERROR)
        return status;
    ferry_error facts = *ferry_last_error();
    facts.status = meant;
    error_describe(facts, "%s: %s", meaning, facts.message);
    return meant;
}

static ferry_status reserve_addresses(space *on, const CUmemAllocationProp *kind, size_t bytes,
                                      mapping *made)
{
    size_t unit = 0;
    TRY(CUDA(on, cuMemGetAllocationGranularity, &unit, kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    made->bytes = round_up(bytes, unit);
    return CUDA(on, cuMemAddressReserve, &made->start, made->bytes, unit, 0, 0);
}

/* The driver may hand out memory as it was last used, which another process must not see. */
static ferry_status zero(space *on, const mapping *made)
{
    void *stream = NULL;
    TRY(cuda_stream_create(on, false, &stream));
    ferry_status status = CUDA(on, cuMemsetD32Async, made->start, 0, made->bytes / 4, stream);
    if (status == FERRY_OK)
        status = cuda_stream_finish(on, stream);
    cuda_stream_release(on, stream, false);
    return status;
}

static ferry_status map_new(space *on, const CUmemAllocationProp *kind, mapping *made)
{
    TRY(CUDA(on, cuMemCreate, &made->physical, made->bytes, kind, 0));
    made->has_physical = true;
    TRY(CUDA(on, cuMemMap, made->start, made->bytes, 0, made->physical, 0));
    made->is_mapped = true;
    CUmemAccessDesc access = {kind->location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    TRY(CUDA(on, cuMemSetAccess, made->start, made->bytes, &access, 1));
    return zero(on, made);
}

/* The driver has no call that gives an imported allocation's size, but maps only the whole. */
static ferry_status map_imported(space *on, CUmemLocation user, int descriptor, mapping *made)
{
    CUresult result = cuda.cuMemImportFromShareableHandle(
        &made->physical, (void *)(intptr_t)descriptor, AS_DESCRIPTOR);
    TRY(explain(cuda_check(on, "cuMemImportFromShareableHandle", result), FERRY_INVALID_ARGUMENT,
                "the descriptor is not exported memory of a GPU that this process can use"));
    made->has_physical = true;
    TRY(explain(CUDA(on, cuMemMap, made->start, made->bytes, 0, made->physical, 0),
                FERRY_OUT_OF_RANGE, "the exporter allocated another number of bytes"));
    made->is_mapped = true;
    CUmemAccessDesc access = {user, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    return explain(CUDA(on, cuMemSetAccess, made->start, made->bytes, &access, 1), FERRY_NO_ROUTE,
                   "the memory is on another GPU, to which this one has no peer access");
}

static ferry_status map(space *on, int descriptor, size_t bytes, mapping *made)
{
    CUDA_ENTER(on);
    CUmemAllocationProp kind = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                .requestedHandleTypes = AS_DESCRIPTOR,
                                .location = {CU_MEM_LOCATION_TYPE_DEVICE, cuda_device(on)}};
    TRY(reserve_addresses(on, &kind, bytes, made));
    return descriptor == NEW_MEMORY ? map_new(on, &kind, made)
                                    : map_imported(on, kind.location, descriptor, made);
}

ferry_status cuda_shareable_map(space *on, int descriptor, size_t bytes, void **handle,
                                void **shareable)
{
    TRY(check_support(on));
    mapping *made = calloc(1, sizeof *made);
    if (!made)
        return fail_no_memory();
    ferry_status status = map(on, descriptor, bytes, made);
    if (status != FERRY_OK) {
        cuda_shareable_unmap(on, made);
        return status;
    }
    *handle = (void *)(uintptr_t)made->start;
    *shareable = made;
    return FERRY_OK;
}

void cuda_shareable_unmap(space *on, void *shareable)
{
    mapping *gone = shareable;
    CUDA_SCOPE(on->driver);
    if (gone->is_mapped)
        cuda.cuMemUnmap(gone->start, gone->bytes);
    if (gone->has_physical)
        cuda.cuMemRelease(gone->physical);
    if (gone->start)
        cuda.cuMemAddressFree(gone->start, gone->bytes);
    free(gone);
}

ferry_status cuda_shareable_export(space *on, void *shareable, int *descriptor)
{
    CUDA_ENTER(on);
    int made = -1;
    TRY(CUDA(on, cuMemExportToShareableHandle, &made, ((mapping *)shareable)->physical,
             AS_DESCRIPTOR, 0));
    fcntl(made, F_SETFD, FD_CLOEXEC);
    *descriptor = made;
    return FERRY_OK;
}
