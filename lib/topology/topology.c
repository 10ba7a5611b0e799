#include "topology/topology.h"

#include "base/util.h"

#include <dlfcn.h>
#include <errno.h>
#include <hwloc.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static cpu_mask mask_of(hwloc_const_bitmap_t set)
{
    cpu_mask mask = {0};
    for (int cpu = hwloc_bitmap_first(set); cpu >= 0 && cpu < MAX_CPUS;
         cpu = hwloc_bitmap_next(set, cpu))
        cpu_mask_add(&mask, (unsigned)cpu);
    return mask;
}

static ferry_status load_hwloc(hwloc_topology_t *hwloc)
{
    if (hwloc_topology_init(hwloc))
        return fail_no_memory();
    /* These load drivers, look for X displays, or read a database of names that Ferry does not use.
     */
    static const char *const unwanted[] = {"opencl",    "cuda", "nvml", "rsmi",
                                           "levelzero", "gl",   "pci"};
    for (size_t i = 0; i < COUNT_OF(unwanted); i++)
        hwloc_topology_set_components(*hwloc, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
                                      unwanted[i]);
    hwloc_topology_set_flags(*hwloc, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    hwloc_topology_set_type_filter(*hwloc, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    if (hwloc_topology_load(*hwloc))
        return fail_system(FERRY_DRIVER_ERROR, "hwloc_topology_load", errno, NULL,
                           "cannot discover the machine's topology");
    return FERRY_OK;
}

/* OpenMP binds the main thread to one place before main(), so its places tell what we were given.
 */
static void add_openmp_places(cpu_mask *cpus)
{
    int (*count_places)(void) = dlsym(RTLD_DEFAULT, "omp_get_num_places");
    int (*count_cpus)(int) = dlsym(RTLD_DEFAULT, "omp_get_place_num_procs");
    void (*list_cpus)(int, int *) = dlsym(RTLD_DEFAULT, "omp_get_place_proc_ids");
    bool binds = getenv("OMP_PROC_BIND") || getenv("OMP_PLACES") || getenv("GOMP_CPU_AFFINITY");
    if (!binds || !count_places || !count_cpus || !list_cpus)
        return;
    for (int place = count_places() - 1; place >= 0; place--) {
        int ids[MAX_CPUS], count = count_cpus(place);
        if (count > MAX_CPUS)
            continue;
        list_cpus(place, ids);
        for (int i = 0; i < count; i++)
            cpu_mask_add(cpus, (unsigned)ids[i]);
    }
}

/* The union of all threads' bindings, within the cpuset. */
static cpu_mask process_cpus(hwloc_topology_t hwloc, cpu_mask allowed)
{
    cpu_mask bound = allowed;
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    if (set && hwloc_get_cpubind(hwloc, set, HWLOC_CPUBIND_PROCESS) == 0)
        bound = mask_of(set);
    hwloc_bitmap_free(set);
    add_openmp_places(&bound);
    bound = cpu_mask_and(&bound, &allowed);
    return cpu_mask_count(&bound) ? bound : allowed;
}

static ferry_status list_nodes(topology *machine)
{
    hwloc_topology_t hwloc = machine->hwloc;
    machine->node_count = hwloc_get_nbobjs_by_depth(hwloc, HWLOC_TYPE_DEPTH_NUMANODE);
    machine->nodes = calloc(machine->node_count, sizeof *machine->nodes);
    if (!machine->nodes)
        return fail_no_memory();
    for (unsigned i = 0; i < machine->node_count; i++) {
        hwloc_obj_t node = hwloc_get_obj_by_type(hwloc, HWLOC_OBJ_NUMANODE, i);
        uint64_t bytes = node->attr->numanode.local_memory;
        bool on_gpu = node->subtype && text_is(text_of(node->subtype), "GPUMemory");
        bool allowed =
            hwloc_bitmap_isset(hwloc_topology_get_allowed_nodeset(hwloc), node->os_index);
        machine->nodes[i] =
            (numa_node){node->os_index, bytes, mask_of(node->cpuset), allowed && bytes && !on_gpu};
    }
    return FERRY_OK;
}

static void copy_cpu_fact(hwloc_topology_t hwloc, const char *name, char *fact, size_t capacity)
{
    const char *value = NULL;
    for (hwloc_obj_t at = hwloc_get_obj_by_type(hwloc, HWLOC_OBJ_PU, 0); at && !value;
         at = at->parent)
        value = hwloc_obj_get_info_by_name(at, name);
    text trimmed = text_trim(text_of(value ? value : "unknown"));
    snprintf(fact, capacity, "%.*s", TEXT_ARGS(trimmed));
}

ferry_status topology_load(topology **loaded)
{
    topology *machine = calloc(1, sizeof *machine);
    if (!machine)
        return fail_no_memory();
    ferry_status status = load_hwloc(&machine->hwloc);
    if (status == FERRY_OK)
        status = list_nodes(machine);
    if (status != FERRY_OK) {
        topology_destroy(machine);
        return status;
    }
    machine->allowed_cpus = mask_of(hwloc_topology_get_allowed_cpuset(machine->hwloc));
    machine->cpus = process_cpus(machine->hwloc, machine->allowed_cpus);
    copy_cpu_fact(machine->hwloc, "CPUModel", machine->cpu_model, sizeof machine->cpu_model);
    copy_cpu_fact(machine->hwloc, "CPUVendor", machine->cpu_vendor, sizeof machine->cpu_vendor);
    *loaded = machine;
    return FERRY_OK;
}

void topology_destroy(topology *machine)
{
    if (!machine)
        return;
    if (machine->hwloc)
        hwloc_topology_destroy(machine->hwloc);
    free(machine->nodes);
    free(machine);
}

const numa_node *topology_node(const topology *machine, int id)
{
    for (size_t i = 0; i < machine->node_count; i++)
        if ((int)machine->nodes[i].id == id)
            return &machine->nodes[i];
    return NULL;
}

/* For devices that hwloc drops, as some builds do in PCI domains above 0xffff. */
static int node_from_sysfs(pci_address address)
{
    char name[PCI_TEXT_SIZE], path[64], line[32];
    pci_format(address, name);
    snprintf(path, sizeof path, "/sys/bus/pci/devices/%s/numa_node", name);
    FILE *file = fopen(path, "re");
    if (!file)
        return NO_NODE;
    uint64_t node = 0;
    bool known =
        fgets(line, sizeof line, file) && text_number(text_trim(text_of(line)), 10, INT_MAX, &node);
    fclose(file);
    return known ? (int)node : NO_NODE;
}

size_t topology_nodes_at(const topology *machine, pci_address address,
                         unsigned nodes[MAX_LOCAL_NODES])
{
    if (machine->node_count == 1) {
        nodes[0] = machine->nodes[0].id;
        return 1;
    }
    hwloc_obj_t device = hwloc_get_pcidev_by_busid(machine->hwloc, address.domain, address.bus,
                                                   address.device, address.function);
    hwloc_obj_t parent = device ? hwloc_get_non_io_ancestor_obj(machine->hwloc, device) : NULL;
    if (!parent || !parent->parent) { /* hanging off the root says nothing of locality */
        int node = node_from_sysfs(address);
        nodes[0] = (unsigned)node;
        return topology_node(machine, node) != NULL;
    }
    size_t count = 0;
    for (size_t i = 0; i < machine->node_count && count < MAX_LOCAL_NODES; i++)
        if (hwloc_bitmap_isset(parent->nodeset, machine->nodes[i].id))
            nodes[count++] = machine->nodes[i].id;
    return count;
}

unsigned topology_distance(const topology *machine, int from, int to)
{
    hwloc_uint64_t there = from == to ? 10 : 20, back = 0;
    hwloc_obj_t a = hwloc_get_numanode_obj_by_os_index(machine->hwloc, (unsigned)from);
    hwloc_obj_t b = hwloc_get_numanode_obj_by_os_index(machine->hwloc, (unsigned)to);
    struct hwloc_distances_s *matrix = NULL;
    unsigned count = 1;
    if (a && b &&
        !hwloc_distances_get_by_type(machine->hwloc, HWLOC_OBJ_NUMANODE, &count, &matrix,
                                     HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0) &&
        count) {
        hwloc_distances_obj_pair_values(matrix, a, b, &there, &back);
        hwloc_distances_release(machine->hwloc, matrix);
    }
    return (unsigned)there;
}

/* The nearest node that has some of `cpus` or, without `cpus`, usable memory. */
static const numa_node *nearest(const topology *machine, int from, const cpu_mask *cpus)
{
    const numa_node *best = NULL;
    unsigned least = UINT_MAX;
    for (size_t i = 0; from != NO_NODE && i < machine->node_count; i++) {
        const numa_node *node = &machine->nodes[i];
        cpu_mask shared = cpu_mask_and(&node->cpus, cpus ? cpus : &node->cpus);
        if (cpus ? !cpu_mask_count(&shared) : !node->usable)
            continue;
        unsigned distance = topology_distance(machine, from, (int)node->id);
        if (distance < least) {
            best = node;
            least = distance;
        }
    }
    return best;
}

int topology_memory_near(const topology *machine, int node)
{
    const numa_node *found = nearest(machine, node, NULL);
    return found ? (int)found->id : NO_NODE;
}

cpu_mask topology_cpus_near(const topology *machine, int node, const cpu_mask *cpus)
{
    const numa_node *found = nearest(machine, node, cpus);
    return found ? cpu_mask_and(&found->cpus, cpus) : *cpus;
}

int topology_current_node(const topology *machine)
{
    unsigned cpu = 0, node = 0;
    return getcpu(&cpu, &node) == 0 && topology_node(machine, (int)node) ? (int)node : NO_NODE;
}

bool topology_bind_pages(const topology *machine, void *pages, size_t bytes, int node)
{
    if (node == NO_NODE || machine->node_count == 1)
        return true;
    hwloc_obj_t target = hwloc_get_numanode_obj_by_os_index(machine->hwloc, (unsigned)node);
    /* Without STRICT this is a preference: a full node spills, where a strict bind would kill. */
    return target && hwloc_set_area_membind(machine->hwloc, pages, bytes, target->nodeset,
                                            HWLOC_MEMBIND_BIND, HWLOC_MEMBIND_BYNODESET) == 0;
}
