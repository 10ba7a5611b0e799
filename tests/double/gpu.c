#include "gpu.h"

#include "image.h"
#include "peer.h"
#include "shadow.h"
#include "stream.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    FIRST_PCI_BUS = 0xa1, /* has a letter, so that the driver's upper case matters */
};

const unsigned gpu_max_block[3] = {1024, 1024, 64};
const unsigned gpu_max_grid[3] = {0x7fffffff, 65535, 65535};

static struct gpu gpus[MAX_GPUS];
static int present, architecture;

int gpu_count(void)
{
    return present;
}

int gpu_architecture(void)
{
    return architecture;
}

struct gpu *gpu_find(CUdevice ordinal)
{
    return ordinal >= 0 && ordinal < present ? &gpus[ordinal] : NULL;
}

CUresult gpu_init_error(void)
{
    return present ? CUDA_SUCCESS : (CUresult)setting("FERRY_DOUBLE_INIT_ERROR", CUDA_SUCCESS);
}

void gpu_lose(struct gpu *gpu, CUresult code)
{
    if (gpu->loss != CUDA_SUCCESS)
        return;
    gpu->loss = code;
    streams_drop_work(gpu);
    driver_announce_progress();
}

CUresult gpu_status(const struct gpu *gpu)
{
    while (gpu->loss != CUDA_SUCCESS && gpu->running)
        driver_await_progress();
    return gpu->loss;
}

static unsigned pci_bus(int ordinal)
{
    const char *list = getenv("FERRY_DOUBLE_PCI_BUSES");
    if (!list)
        return (unsigned)(FIRST_PCI_BUS + ordinal);
    unsigned long bus = 0;
    for (int i = 0; i <= ordinal; i++) {
        char *end;
        bus = strtoul(list, &end, 16);
        if (end == list || bus > 0xff)
            abort_with("FERRY_DOUBLE_PCI_BUSES has no bus for GPU %d", i);
        list = end + (*end == ',');
    }
    return (unsigned)bus;
}

CUresult cuInit(unsigned Flags)
{
    ENTER(NEEDS_NOTHING);
    if (Flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (present)
        return CUDA_SUCCESS;
    TRY(gpu_init_error());
    unsigned long wanted = setting("FERRY_DOUBLE_GPUS", 2);
    if (wanted == 0)
        return CUDA_ERROR_NO_DEVICE;
    if (wanted > MAX_GPUS)
        abort_with("FERRY_DOUBLE_GPUS is more than %d", MAX_GPUS);
    architecture = (int)setting("FERRY_DOUBLE_SM", 90);
    shadow_init();
    peers_init();
    streams_seed(setting("FERRY_DOUBLE_SEED", 1));
    size_t bytes = setting("FERRY_DOUBLE_MEMORY_MIB", 8192) << 20;
    for (; present < (int)wanted; present++)
        gpus[present] =
            (struct gpu){.ordinal = present, .pci_bus = pci_bus(present), .total_bytes = bytes};
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    ENTER(NEEDS_NOTHING);
    *driverVersion = CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    ENTER(NEEDS_INIT);
    *count = present;
    return CUDA_SUCCESS;
}

static CUresult check_device(CUdevice dev)
{
    return gpu_find(dev) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    ENTER(NEEDS_INIT);
    TRY(check_device(ordinal));
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    ENTER(NEEDS_INIT);
    TRY(check_device(dev));
    if (len <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    snprintf(name, (size_t)len, "Test Double GPU");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *pciBusId, int len, CUdevice dev)
{
    ENTER(NEEDS_INIT);
    TRY(check_device(dev));
    if (len <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    snprintf(pciBusId, (size_t)len, "0000:%02X:00.0", gpus[dev].pci_bus);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice dev)
{
    ENTER(NEEDS_INIT);
    TRY(check_device(dev));
    for (size_t i = 0; i < sizeof uuid->bytes; i++)
        uuid->bytes[i] = (char)(0xd0 + i);
    uuid->bytes[sizeof uuid->bytes - 1] = (char)dev;
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice dev)
{
    ENTER(NEEDS_INIT);
    TRY(check_device(dev));
    *bytes = gpus[dev].total_bytes;
    return CUDA_SUCCESS;
}

static int attribute_value(CUdevice_attribute attribute, CUdevice dev)
{
    switch ((int)attribute) {
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        return 4;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
        return 2048;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR:
        return 65536;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return gpu_architecture() / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        return gpu_architecture() % 10;
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED:
        return 1;
    case CU_DEVICE_ATTRIBUTE_INTEGRATED:
    case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS:
    case CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID:
    case CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID:
        return 0;
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID:
        return (int)gpus[dev].pci_bus;
    case 134: /* CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID, which headers before 12.2 lack */
        return (int)setting("FERRY_DOUBLE_NUMA_NODE", (unsigned long)-1);
    case CU_DEVICE_ATTRIBUTE_MAX_PITCH:
        return GPU_MAX_PITCH;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        return GPU_MAX_THREADS;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:
        return (int)gpu_max_block[attribute - CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X];
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z:
        return (int)gpu_max_grid[attribute - CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X];
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
        return 32;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK:
        return GPU_USUAL_SHARED_BYTES;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        return MAX_SHARED_BYTES;
    default:
        abort_with("device attribute %d is not modelled", (int)attribute);
    }
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    ENTER(NEEDS_INIT);
    TRY(check_device(dev));
    if ((int)attrib < 1 || attrib >= CU_DEVICE_ATTRIBUTE_MAX)
        return CUDA_ERROR_INVALID_VALUE;
    *pi = attrib == CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES
              ? (int)setting("FERRY_DOUBLE_HOST_TABLES", 0)
              : attribute_value(attrib, dev);
    return CUDA_SUCCESS;
}
