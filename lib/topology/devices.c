#include "topology/build.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

hwloc_obj_t device_object_after(hwloc_topology_t hwloc, hwloc_obj_t previous, pci_address *address)
{
    hwloc_obj_t object = previous ? previous->next_cousin : hwloc_get_next_pcidev(hwloc, NULL);
    if (!object && (!previous || previous->type == HWLOC_OBJ_PCI_DEVICE))
        object = hwloc_get_next_obj_by_type(hwloc, HWLOC_OBJ_MISC, NULL);
    for (; object; object = object->next_cousin) {
        const char *noted = hwloc_obj_get_info_by_name(object, NOTE_ADDRESS);
        if (noted && pci_parse(text_of(noted), address))
            break;
        if (object->type == HWLOC_OBJ_PCI_DEVICE) {
            const struct hwloc_pcidev_attr_s *pci = &object->attr->pcidev;
            *address = (pci_address){pci->domain, pci->bus, pci->dev, pci->func};
            break;
        }
    }
    return object;
}

static void read_ids(hwloc_obj_t object, ferry_pci_device *info)
{
    if (object->type == HWLOC_OBJ_PCI_DEVICE) {
        const struct hwloc_pcidev_attr_s *pci = &object->attr->pcidev;
        info->class_id = pci->class_id;
        info->vendor_id = pci->vendor_id;
        info->device_id = pci->device_id;
        return;
    }
    const char *noted = hwloc_obj_get_info_by_name(object, NOTE_IDS);
    text rest = text_of(noted ? noted : "");
    unsigned *ids[] = {&info->class_id, &info->vendor_id, &info->device_id};
    for (uint64_t i = 0, id = 0;
         i < COUNT_OF(ids) && text_number(text_field(&rest, ':'), 16, 0xffff, &id); i++)
        *ids[i] = (unsigned)id;
}

static size_t count_below(hwloc_obj_t object)
{
    size_t count = 0;
    for (hwloc_obj_t child = object->io_first_child; child; child = child->next_sibling)
        count += 1 + count_below(child);
    return count;
}

static void add_name(const char **names, size_t *count, const char *name)
{
    for (size_t i = 0; name && i < *count; i++)
        if (!strcmp(names[i], name))
            return;
    if (name && *name && !name_is_like(name, "controlD"))
        names[(*count)++] = name;
}

static void add_names_below(hwloc_obj_t object, const char **names, size_t *count)
{
    for (hwloc_obj_t child = object->io_first_child; child; child = child->next_sibling) {
        add_name(names, count, child->name);
        add_names_below(child, names, count);
    }
}

static ferry_status read_names(arena *memory, hwloc_obj_t object, ferry_pci_device *info)
{
    const char **names;
    ARENA_NEW(memory, names, count_below(object) + object->infos_count);
    add_names_below(object, names, &info->name_count);
    for (unsigned i = 0; i < object->infos_count; i++)
        if (!strcmp(object->infos[i].name, NOTE_NAME))
            add_name(names, &info->name_count, object->infos[i].value);
    info->names = names;
    return FERRY_OK;
}

/* On the device itself, or else on one of its OS devices. */
static const char *fact(hwloc_obj_t object, const char *name)
{
    const char *value = hwloc_obj_get_info_by_name(object, name);
    for (hwloc_obj_t child = object->io_first_child; child && !(value && *value);
         child = child->next_sibling)
        value = hwloc_obj_get_info_by_name(child, name);
    return value && *value ? value : NULL;
}

static const char *first_fact(hwloc_obj_t object, const char *const *names)
{
    const char *value = NULL;
    while (*names && !value)
        value = fact(object, *names++);
    return value;
}

/* Such as "2.5", whatever the program's locale. 0 if it is absent or no number. */
static double number_fact(hwloc_obj_t object, const char *name)
{
    const char *value = fact(object, name);
    text rest = text_of(value ? value : "");
    uint64_t whole = 0, tenths = 0;
    text_number(text_field(&rest, '.'), 10, 254, &whole);
    text_number((text){rest.start, min_size(rest.length, 1)}, 10, 9, &tenths);
    return (double)whole + (double)tenths / 10;
}

static void read_link(hwloc_obj_t object, ferry_pci_device *info)
{
    info->link_speed = number_fact(object, NOTE_LINK_SPEED);
    info->link_max_speed = number_fact(object, NOTE_LINK_MAX_SPEED);
    info->link_width = (unsigned)number_fact(object, NOTE_LINK_WIDTH);
    info->link_max_width = (unsigned)number_fact(object, NOTE_LINK_MAX_WIDTH);
    double payload = info->link_speed < 8 ? 8.0 / 10 : 128.0 / 130;
    info->link_bandwidth = info->link_speed * payload * info->link_width / 8;
    float reported = object->type == HWLOC_OBJ_PCI_DEVICE ? object->attr->pcidev.linkspeed : 0;
    if (info->link_bandwidth <= 0 && reported > 0 && reported < 1e6)
        info->link_bandwidth = reported;
}

static void read_identity(arena *memory, hwloc_obj_t object, ferry_pci_device *info)
{
    static const char *const models[] = {NOTE_MODEL,  "GPUModel", "LevelZeroModel",
                                         "PCIDevice", "Model",    NULL};
    static const char *const kinds[] = {
        [FERRY_PCI_GPU] = "GPU", [FERRY_PCI_NIC] = "NIC", [FERRY_PCI_DISK] = "NVMe"};
    const char *vendor = recognize_vendor(info->vendor_id);
    vendor = vendor ? vendor : fact(object, "PCIVendor");
    info->vendor = vendor ? vendor : arena_text(memory, "%04x", info->vendor_id);
    const char *model = first_fact(object, models);
    info->name = model ? model
                       : arena_text(memory, "%s [%04x:%04x]", kinds[info->kind], info->vendor_id,
                                    info->device_id);
}

/* Several names from one runtime are partitions. Not so from OpenCL, which has several platforms.
 */
static ferry_status read_partitions(arena *memory, ferry_pci_device *info)
{
    static const char *const runtimes[] = {"cuda:", "rocm:", "rsmi", "cuda", "nvml", "ze"};
    const char **partitions;
    ARENA_NEW(memory, partitions, info->name_count);
    size_t count = 0;
    for (size_t r = 0; r < COUNT_OF(runtimes) && count < 2; r++) {
        bool by_tile = !strcmp(runtimes[r], "ze"); /* "ze0" has the tiles "ze0.0" and "ze0.1" */
        count = 0;
        for (size_t i = 0; i < info->name_count; i++)
            if (name_is_like(info->names[i], runtimes[r]) &&
                (!by_tile || strchr(info->names[i], '.')))
                partitions[count++] = info->names[i];
    }
    info->partitions = partitions;
    info->partition_count = count < 2 ? 0 : count;
    return FERRY_OK;
}

static ferry_status read_gpu(arena *memory, pci_device *device)
{
    ferry_pci_device *info = &device->info;
    const char *noted =
        first_fact(device->object, (const char *const[]){NOTE_UUID, "NVIDIAUUID", NULL});
    text uuid = text_of(noted ? noted : "");
    if (uuid_parse(&uuid))
        info->uuid = uuid.start;

    const char *card = device_name_like(info, "card"), *render = device_name_like(info, "renderD");
    device->drm = (ferry_drm){sizeof device->drm, fact(device->object, NOTE_DRM_DRIVER),
                              fact(device->object, NOTE_DRM_VERSION),
                              card ? arena_text(memory, "/dev/dri/%s", card) : NULL,
                              render ? arena_text(memory, "/dev/dri/%s", render) : NULL};
    info->drm = card || render ? &device->drm : NULL;
    return read_partitions(memory, info);
}

/* Cutting a file down to one socket leaves that one's devices in place, and the rest on the root.
 */
static bool is_orphan(const topology *machine, hwloc_obj_t parent)
{
    hwloc_topology_t hwloc = machine->hwloc;
    for (hwloc_obj_t other = NULL;
         !machine->info.live && !parent->parent && (other = hwloc_get_next_pcidev(hwloc, other));)
        if (hwloc_get_non_io_ancestor_obj(hwloc, other) != parent)
            return true;
    return false;
}

/* hwloc puts a node without CPUs beside the nearest with some; the kernel gives the device just
 * that. */
static bool is_only_nearby(const topology *machine, hwloc_obj_t parent, const ferry_numa_node *node)
{
    hwloc_obj_t object = hwloc_get_numanode_obj_by_os_index(machine->hwloc, node->id);
    return object && parent->parent && hwloc_bitmap_weight(parent->nodeset) > 1 &&
           hwloc_obj_get_info_by_name(object, NOTE_CPULESS);
}

/* NULL unless a driver has named a node that this machine has. */
static const numa_node *node_from_driver(const topology *machine, hwloc_obj_t object)
{
    const char *noted = fact(object, NOTE_NODE);
    uint64_t id = 0;
    return noted && text_number(text_of(noted), 10, INT_MAX, &id) ? topology_node(machine, (int)id)
                                                                  : NULL;
}

static ferry_status read_locality(topology *machine, pci_device *device)
{
    hwloc_obj_t parent = device->object;
    while (!parent->cpuset)
        parent = parent->parent;
    /* A file made inside a cpuset keeps the other sockets' devices, under objects without CPUs. */
    device->cpus =
        mask_of(hwloc_bitmap_iszero(parent->cpuset) ? parent->complete_cpuset : parent->cpuset);

    unsigned *nodes;
    size_t count = 0, ordinary = 0;
    ARENA_NEW(&machine->memory, nodes, machine->node_count);
    for (size_t i = 0; i < machine->node_count; i++) {
        const ferry_numa_node *node = &machine->nodes[i].info;
        ordinary += node->kind == FERRY_NODE_ORDINARY;
        if (hwloc_bitmap_isset(parent->nodeset, node->id) && !is_only_nearby(machine, parent, node))
            nodes[count++] = node->id;
    }
    ferry_pci_device *info = &device->info;
    bool everywhere =
        hwloc_bitmap_isequal(parent->cpuset, hwloc_get_root_obj(machine->hwloc)->cpuset);
    info->locality_known = !everywhere || (ordinary <= 1 && !is_orphan(machine, parent));
    const numa_node *told = info->locality_known ? NULL : node_from_driver(machine, device->object);
    if (told) {
        info->locality_known = true;
        device->cpus = told->local;
        nodes[0] = told->info.id;
        count = 1;
    }
    info->cpus = cpu_mask_text(&device->cpus, &machine->memory);
    info->numa_nodes = nodes;
    info->numa_node_count = count;
    return FERRY_OK;
}

/* `*read` is NULL for a device of no interest. */
static ferry_status read_device(topology *machine, hwloc_obj_t object, pci_address address,
                                pci_device **read)
{
    arena *memory = &machine->memory;
    pci_device found = {.info = {.size = sizeof found.info}, .address = address, .object = object},
               *device;
    read_ids(object, &found.info);
    TRY(read_names(memory, object, &found.info));
    *read = NULL;
    if (!(found.info.kind = recognize(&found)))
        return FERRY_OK;

    char pci[PCI_TEXT_SIZE];
    pci_format(address, pci);
    ARENA_NEW(memory, device, 1);
    *device = found;
    *read = device;
    device->info.pci = arena_text(memory, "%s", pci);
    device->info.fabric = found.info.kind == FERRY_PCI_NIC && recognize_fabric(device);
    read_identity(memory, object, &device->info);
    read_link(object, &device->info);
    TRY(read_locality(machine, device));
    return found.info.kind == FERRY_PCI_GPU ? read_gpu(memory, device) : FERRY_OK;
}

static int by_kind_and_address(const void *a, const void *b)
{
    const pci_device *left = *(pci_device *const *)a, *right = *(pci_device *const *)b;
    int kinds = (int)left->info.kind - (int)right->info.kind;
    return kinds ? kinds : pci_compare(left->address, right->address);
}

static const ferry_pci_device *const *take_kind(pci_device ***next, ferry_pci_kind kind,
                                                size_t *count)
{
    pci_device **first = *next;
    for (; **next && (**next)->info.kind == kind; ++*next)
        (**next)->info.index = (*count)++;
    return (const ferry_pci_device *const *)first;
}

ferry_status devices_read(topology *machine)
{
    size_t count = 0;
    pci_address address;
    for (hwloc_obj_t object = NULL;
         (object = device_object_after(machine->hwloc, object, &address));)
        count++;
    pci_device **devices;
    ARENA_NEW(&machine->memory, devices, count + 1);
    count = 0;
    for (hwloc_obj_t object = NULL;
         (object = device_object_after(machine->hwloc, object, &address));) {
        TRY(read_device(machine, object, address, &devices[count]));
        count += devices[count] != NULL;
    }
    qsort(devices, count, sizeof *devices, by_kind_and_address);

    ferry_machine *info = &machine->info;
    info->gpus = take_kind(&devices, FERRY_PCI_GPU, &info->gpu_count);
    info->nics = take_kind(&devices, FERRY_PCI_NIC, &info->nic_count);
    info->disks = take_kind(&devices, FERRY_PCI_DISK, &info->disk_count);
    return FERRY_OK;
}
