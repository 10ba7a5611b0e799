#include "topology/gpu_runtime.h"

#include "topology/build.h"

/* Among vendors with equally many GPUs, the first wins. */
static const gpu_runtime runtimes[] = {
    {VENDOR_NVIDIA, "CUDA_VISIBLE_DEVICES", {NULL}, {NULL}, {{"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}}},
    {VENDOR_AMD,
     "ROCR_VISIBLE_DEVICES",
     {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"},
     {"rocm:", "rsmi"},
     {{NULL}}},
    {VENDOR_INTEL,
     "ZE_AFFINITY_MASK",
     {NULL},
     {NULL},
     {{"ZE_ENABLE_PCI_ID_DEVICE_ORDER", "1"}, {"ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE"}}},
};

const gpu_runtime *gpu_runtime_of(unsigned vendor)
{
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        if (runtimes[i].vendor == vendor)
            return &runtimes[i];
    return NULL;
}

unsigned gpu_leading_vendor(const ferry_machine *machine)
{
    unsigned leader = 0;
    size_t best = 0;
    for (size_t i = 0; i < machine->gpu_count; i++) {
        unsigned vendor = machine->gpus[i]->vendor_id;
        const gpu_runtime *runtime = gpu_runtime_of(vendor);
        size_t score = runtime ? COUNT_OF(runtimes) - (size_t)(runtime - runtimes) : 0;
        for (size_t j = 0; j < machine->gpu_count; j++)
            score += machine->gpus[j]->vendor_id == vendor ? COUNT_OF(runtimes) + 1 : 0;
        leader = score > best ? vendor : leader;
        best = max_size(best, score);
    }
    return leader;
}

const char *gpu_runtime_family(const ferry_machine *machine, const gpu_runtime *runtime)
{
    for (size_t i = 0; runtime && i < COUNT_OF(runtime->families) && runtime->families[i]; i++)
        for (size_t j = 0; j < machine->gpu_count; j++)
            if (device_name_like(machine->gpus[j], runtime->families[i]))
                return runtime->families[i];
    return NULL;
}
