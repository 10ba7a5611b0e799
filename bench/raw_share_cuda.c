/* The baseline's shared memory, through CUDA's calls for virtual memory. */
#include "bench/raw_share.h"

#include "bench/failure.h"

#include <cuda.h>

#define AS_DESCRIPTOR CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR

#define SYMBOLS(X)                   \
    X(cuCtxGetDevice)                \
    X(cuMemGetAllocationGranularity) \
    X(cuMemAddressReserve)           \
    X(cuMemAddressFree)              \
    X(cuMemCreate)                   \
    X(cuMemRelease)                  \
    X(cuMemMap)                      \
    X(cuMemUnmap)                    \
    X(cuMemSetAccess)                \
    X(cuMemExportToShareableHandle)  \
    X(cuMemImportFromShareableHandle)

static struct {
    SYMBOLS(RAW_DECLARE)
} api;

static bool reserve(size_t bytes, CUmemAllocationProp *kind, raw_mapping *mapping)
{
    void *library = raw_library("libcuda.so.1");
    *kind = (CUmemAllocationProp){.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                  .requestedHandleTypes = AS_DESCRIPTOR,
                                  .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    size_t unit = 1;
    CUdeviceptr start = 0;
    if (!(library SYMBOLS(RAW_LOAD)) || !RAW_CALL(cuCtxGetDevice, &kind->location.id) ||
        !RAW_CALL(cuMemGetAllocationGranularity, &unit, kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM))
        return false;
    mapping->bytes = (bytes + unit - 1) / unit * unit;
    bool reserved = RAW_CALL(cuMemAddressReserve, &start, mapping->bytes, unit, 0, 0);
    mapping->block.handle = (void *)start;
    return reserved;
}

/* Releases the handle, since the mapping keeps the memory. */
static bool map(CUmemGenericAllocationHandle physical, CUmemLocation user, raw_mapping *mapping)
{
    const CUmemAccessDesc access = {user, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUdeviceptr start = (CUdeviceptr)mapping->block.handle;
    mapping->is_mapped = RAW_CALL(cuMemMap, start, mapping->bytes, 0, physical, 0);
    api.cuMemRelease(physical);
    return mapping->is_mapped && RAW_CALL(cuMemSetAccess, start, mapping->bytes, &access, 1);
}

static bool create(size_t bytes, raw_mapping *mapping, int *descriptor)
{
    CUmemAllocationProp kind;
    CUmemGenericAllocationHandle physical = 0;
    if (!reserve(bytes, &kind, mapping) ||
        !RAW_CALL(cuMemCreate, &physical, mapping->bytes, &kind, 0))
        return false;
    bool exported = RAW_CALL(cuMemExportToShareableHandle, descriptor, physical, AS_DESCRIPTOR, 0);
    return map(physical, kind.location, mapping) && exported;
}

static bool import(int descriptor, size_t bytes, raw_mapping *mapping)
{
    CUmemAllocationProp kind;
    CUmemGenericAllocationHandle physical = 0;
    return reserve(bytes, &kind, mapping) &&
           RAW_CALL(cuMemImportFromShareableHandle, &physical, (void *)(intptr_t)descriptor,
                    AS_DESCRIPTOR) &&
           map(physical, kind.location, mapping);
}

static void unmap(raw_mapping *mapping)
{
    CUdeviceptr start = (CUdeviceptr)mapping->block.handle;
    if (mapping->is_mapped)
        api.cuMemUnmap(start, mapping->bytes);
    if (start)
        api.cuMemAddressFree(start, mapping->bytes);
}

const raw_sharer *const raw_cuda_sharer =
    &(const raw_sharer){.create = create, .import = import, .unmap = unmap};
