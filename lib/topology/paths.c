/* The ways between devices, and what is nearest to what. */
#include "topology/build.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define NO_GPU SIZE_MAX

static size_t gpu_above(const topology *machine, hwloc_obj_t object)
{
    while (object && object->type == HWLOC_OBJ_OS_DEVICE)
        object = object->parent;
    for (size_t i = 0; i < machine->info.gpu_count; i++)
        if (pci_device_of(machine->info.gpus[i])->object == object)
            return i;
    return NO_GPU;
}

/* hwloc lists each GPU's links to the switches, and those form one fabric. */
static void read_matrix(topology *machine, const struct hwloc_distances_s *matrix, ferry_path kind,
                        bool *switched)
{
    size_t gpus = machine->info.gpu_count, count = matrix->nbobjs;
    for (size_t i = 0; i < count; i++) {
        size_t from = gpu_above(machine, matrix->objs[i]);
        for (size_t j = 0; from != NO_GPU && j < count; j++) {
            if (!matrix->values[i * count + j] && !matrix->values[j * count + i])
                continue;
            size_t to = gpu_above(machine, matrix->objs[j]);
            if (to != NO_GPU)
                machine->gpu_links[from * gpus + to] = kind;
            else
                switched[from] |= matrix->objs[j]->type == HWLOC_OBJ_PCI_DEVICE;
        }
    }
    for (size_t i = 0; i < gpus * gpus; i++)
        if (switched[i / gpus] && switched[i % gpus])
            machine->gpu_links[i] = kind;
}

ferry_status gpu_links_read(topology *machine)
{
    static const char *const names[] = {[FERRY_PATH_NVLINK] = "NVLinkBandwidth",
                                        [FERRY_PATH_XGMI] = "XGMIBandwidth",
                                        [FERRY_PATH_XELINK] = "XeLinkBandwidth"};
    size_t gpus = machine->info.gpu_count;
    ARENA_NEW(&machine->memory, machine->gpu_links, gpus * gpus);
    for (ferry_path kind = FERRY_PATH_NVLINK; kind <= FERRY_PATH_XELINK; kind++) {
        bool *switched;
        ARENA_NEW(&machine->memory, switched, gpus);
        struct hwloc_distances_s *matrix = NULL;
        unsigned count = 1;
        if (hwloc_distances_get_by_name(machine->hwloc, names[kind], &count, &matrix, 0) || !count)
            continue;
        read_matrix(machine, matrix, kind, switched);
        hwloc_distances_release(machine->hwloc, matrix);
    }
    return FERRY_OK;
}

/* The lowest bridge above both, or NULL; and how many bridges lie between it and them. */
static hwloc_obj_t common_bridge(const ferry_pci_device *a, const ferry_pci_device *b,
                                 unsigned *hops)
{
    unsigned from_a = 0;
    for (hwloc_obj_t x = pci_device_of(a)->object->parent; x->type == HWLOC_OBJ_BRIDGE;
         x = x->parent, from_a++) {
        *hops = from_a;
        for (hwloc_obj_t y = pci_device_of(b)->object->parent; y->type == HWLOC_OBJ_BRIDGE;
             y = y->parent, ++*hops)
            if (x == y)
                return x;
    }
    *hops = 0;
    return NULL;
}

static bool share_node(const ferry_pci_device *a, const ferry_pci_device *b)
{
    for (size_t i = 0; i < a->numa_node_count * b->numa_node_count; i++)
        if (a->numa_nodes[i / b->numa_node_count] == b->numa_nodes[i % b->numa_node_count])
            return true;
    return cpu_mask_meets(&pci_device_of(a)->cpus, &pci_device_of(b)->cpus);
}

ferry_path ferry_topology_path(const ferry_topology *snapshot, const ferry_pci_device *a,
                               const ferry_pci_device *b)
{
    if (!snapshot || !a || !b)
        return FERRY_PATH_UNKNOWN;
    if (a == b)
        return FERRY_PATH_SELF;
    size_t gpus = snapshot->info.gpu_count;
    if (a->kind == FERRY_PCI_GPU && b->kind == FERRY_PCI_GPU && a->index < gpus &&
        b->index < gpus && snapshot->gpu_links[a->index * gpus + b->index])
        return snapshot->gpu_links[a->index * gpus + b->index];
    unsigned hops = 0;
    hwloc_obj_t bridge = common_bridge(a, b, &hops);
    if (bridge)
        return bridge->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_HOST ? FERRY_PATH_HOST_BRIDGE
                                                                           : FERRY_PATH_SWITCH;
    if (!a->locality_known || !b->locality_known)
        return FERRY_PATH_UNKNOWN;
    return share_node(a, b) ? FERRY_PATH_NODE : FERRY_PATH_ACROSS_NODES;
}

const char *ferry_path_name(ferry_path path)
{
    static const char *const names[] = {
        [FERRY_PATH_SELF] = "self",     [FERRY_PATH_NVLINK] = "nvlink",
        [FERRY_PATH_XGMI] = "xgmi",     [FERRY_PATH_XELINK] = "xelink",
        [FERRY_PATH_SWITCH] = "switch", [FERRY_PATH_HOST_BRIDGE] = "host_bridge",
        [FERRY_PATH_NODE] = "node",     [FERRY_PATH_ACROSS_NODES] = "across_nodes"};
    return path >= FERRY_PATH_SELF && path < FERRY_PATH_UNKNOWN ? names[path] : "unknown";
}

typedef struct device_list {
    const ferry_pci_device *const *items;
    size_t count;
    bool fabric_only;
} device_list;

static device_list devices_of(const topology *machine, ferry_pci_kind kind)
{
    const ferry_machine *info = &machine->info;
    if (kind != FERRY_PCI_NIC)
        return kind == FERRY_PCI_GPU
                   ? (device_list){info->gpus, info->gpu_count, false}
                   : (device_list){info->disks, kind == FERRY_PCI_DISK ? info->disk_count : 0,
                                   false};
    device_list nics = {info->nics, info->nic_count, false};
    for (size_t i = 0; i < nics.count; i++)
        nics.fabric_only |= nics.items[i]->fabric;
    return nics;
}

/* A device or a core, to measure from. */
typedef struct origin {
    const ferry_pci_device *device;
    const cpu_core *core;
} origin;

/* Orders by the path, then by the nodes' distance, the CPUs in common, and the bridges between. */
static uint64_t farness(const topology *machine, origin from, const ferry_pci_device *to)
{
    if (from.core) /* known to be near comes before not known to be far */
        return 2 * (uint64_t)topology_remoteness(machine, from.core, to) + !to->locality_known;
    unsigned hops = 0;
    common_bridge(from.device, to, &hops);
    uint64_t distance = topology_distance(machine, topology_device_node(machine, from.device),
                                          topology_device_node(machine, to));
    uint64_t apart = !cpu_mask_meets(&pci_device_of(from.device)->cpus, &pci_device_of(to)->cpus);
    return (uint64_t)ferry_topology_path(machine, from.device, to) << 48 | distance << 24 |
           apart << 16 | hops;
}

/* Of those that are equally near, the one whose turn it is. */
static const ferry_pci_device *nearest_of(const topology *machine, origin from, device_list list,
                                          size_t turn)
{
    uint64_t least = UINT64_MAX;
    size_t equals = 0;
    for (int choosing = 0; choosing < 2; choosing++) {
        for (size_t i = 0, seen = 0; i < list.count; i++) {
            const ferry_pci_device *each = list.items[i];
            if (each == from.device || (list.fabric_only && !each->fabric))
                continue;
            uint64_t far = farness(machine, from, each);
            if (choosing && equals && far == least && seen++ == turn % equals)
                return each;
            if (!choosing && far <= least) {
                equals = far < least ? 1 : equals + 1;
                least = far;
            }
        }
    }
    return NULL;
}

const ferry_pci_device *topology_nearest_to_core(const topology *machine, const cpu_core *core,
                                                 ferry_pci_kind kind, size_t turn)
{
    return nearest_of(machine, (origin){.core = core}, devices_of(machine, kind), turn);
}

const ferry_pci_device *ferry_nearest_gpu(const ferry_topology *snapshot, unsigned cpu)
{
    for (size_t i = 0; snapshot && i < snapshot->info.core_count; i++)
        if (cpu_mask_has(&snapshot->cores[i].cpus, cpu))
            return topology_nearest_to_core(snapshot, &snapshot->cores[i], FERRY_PCI_GPU, 0);
    return NULL;
}

const ferry_numa_node *ferry_nearest_node(const ferry_topology *snapshot,
                                          const ferry_pci_device *device)
{
    if (!snapshot || !device || !device->locality_known)
        return NULL;
    int id = topology_memory_near(snapshot, topology_device_node(snapshot, device));
    for (size_t i = 0; id == NO_NODE && i < snapshot->info.core_count;
         i++) /* it is beside no memory */
        if (cpu_mask_meets(&snapshot->cores[i].cpus, &pci_device_of(device)->cpus))
            id = topology_memory_for(snapshot, &snapshot->cores[i]);
    const numa_node *node = topology_node(snapshot, id);
    return node ? &node->info : NULL;
}

const ferry_pci_device *ferry_nearest_device(const ferry_topology *snapshot,
                                             const ferry_pci_device *device, ferry_pci_kind kind)
{
    if (!snapshot || !device)
        return NULL;
    /* Its turn is its place among the neighbours that have the same first choice. */
    device_list candidates = devices_of(snapshot, kind), peers = devices_of(snapshot, device->kind);
    const ferry_pci_device *first = nearest_of(snapshot, (origin){.device = device}, candidates, 0);
    size_t turn = 0;
    for (size_t i = 0; i < min_size(device->index, peers.count); i++)
        turn += nearest_of(snapshot, (origin){.device = peers.items[i]}, candidates, 0) == first;
    return nearest_of(snapshot, (origin){.device = device}, candidates, turn);
}
