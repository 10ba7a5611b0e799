/* Notes on hwloc's objects what libdrm, the kernel and the compute drivers know of this machine. */
#include "topology/build.h"
#include "topology/drm.h"
#include "topology/sysfs.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEVICES "/sys/bus/pci/devices"

static void note(hwloc_obj_t object, const char *name, text value)
{
    char copy[256];
    snprintf(copy, sizeof copy, "%.*s", TEXT_ARGS(value));
    if (object && value.length)
        hwloc_obj_add_info(object, name, copy);
}

static text text_or_none(const char *string)
{
    return text_of(string ? string : "");
}

static const char *last_component(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static unsigned read_id(const char *pci, const char *name)
{
    sysfs_file file;
    const char *id = sysfs_read(&file, DEVICES "/%s/%s", pci, name);
    return id ? (unsigned)strtoul(id, NULL, 16) : 0;
}

static hwloc_obj_t add_stand_in(hwloc_topology_t hwloc, const char *pci)
{
    sysfs_file file;
    uint64_t id = 0;
    bool placed = text_number(text_or_none(sysfs_read(&file, DEVICES "/%s/numa_node", pci)), 10,
                              INT_MAX, &id);
    hwloc_obj_t parent = placed ? hwloc_get_numanode_obj_by_os_index(hwloc, (unsigned)id) : NULL;
    hwloc_obj_t object =
        hwloc_topology_insert_misc_object(hwloc, parent ? parent : hwloc_get_root_obj(hwloc), pci);
    char ids[32];
    snprintf(ids, sizeof ids, "%04x:%04x:%04x", read_id(pci, "class") >> 8, read_id(pci, "vendor"),
             read_id(pci, "device"));
    note(object, NOTE_ADDRESS, text_of(pci));
    note(object, NOTE_IDS, text_of(ids));
    return object;
}

static hwloc_obj_t find_or_add(hwloc_topology_t hwloc, pci_address wanted)
{
    pci_address address;
    for (hwloc_obj_t object = NULL; (object = device_object_after(hwloc, object, &address));)
        if (!pci_compare(address, wanted))
            return object;
    char pci[PCI_TEXT_SIZE];
    pci_format(wanted, pci);
    return add_stand_in(hwloc, pci);
}

/* Most builds of hwloc drop the PCI domains above 0xffff. */
static void add_dropped_devices(hwloc_topology_t hwloc)
{
    sysfs_file file;
    DIR *folder = opendir(sysfs_path(&file, DEVICES));
    if (!folder)
        return;
    pci_address address;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (pci_parse(text_of(entry->d_name), &address) && address.domain > 0xffff)
            find_or_add(hwloc, address);
    closedir(folder);
}

/* libdrm cuts the domain to 16 bits, whereas the node's place in sysfs has all of it. */
static bool find_drm_address(const char *node, pci_address *address)
{
    sysfs_file file;
    bool found = false;
    if (realpath(sysfs_path(&file, "/sys/class/drm/%s", last_component(node)), file.contents))
        for (text rest = text_of(file.contents); rest.start;)
            found |= pci_parse(text_field(&rest, '/'), address);
    return found;
}

static void note_drm_driver(hwloc_obj_t object, const char *node, const drm_gpu *gpu)
{
    sysfs_file file;
    if (gpu->driver) {
        note(object, NOTE_DRM_DRIVER, text_of(gpu->driver));
        note(object, NOTE_DRM_VERSION, text_of(gpu->version));
    } else if (realpath(sysfs_path(&file, "/sys/class/drm/%s/device/driver", last_component(node)),
                        file.contents)) {
        note(object, NOTE_DRM_DRIVER, text_of(last_component(file.contents)));
    }
}

static void note_drm(const drm_gpu *gpu, void *hwloc)
{
    const char *node = gpu->render_node ? gpu->render_node : gpu->card;
    pci_address address = gpu->address;
    find_drm_address(node, &address);
    hwloc_obj_t object = find_or_add(hwloc, address);
    if (gpu->render_node && gpu->card)
        note(object, NOTE_NAME, text_of(last_component(gpu->card)));
    note(object, NOTE_NAME, text_of(last_component(node)));
    note_drm_driver(object, node, gpu);
}

/* libdrm sees only what is in /dev/dri, and a container may have none of it. */
static void note_absent_render_nodes(hwloc_topology_t hwloc)
{
    sysfs_file file;
    DIR *folder = opendir(sysfs_path(&file, "/sys/class/drm"));
    if (!folder)
        return;
    pci_address address;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (name_is_like(entry->d_name, "renderD") &&
            access(sysfs_path(&file, "/dev/dri/%s", entry->d_name), F_OK) &&
            find_drm_address(entry->d_name, &address))
            note(find_or_add(hwloc, address), NOTE_RENDERS, text_of("1"));
    closedir(folder);
}

/* ROCm counts the GPUs and partitions whose render node it may open, in the kernel's order. */
static void note_rocm_ordinals(hwloc_topology_t hwloc)
{
    sysfs_file file;
    for (unsigned node = 0, ordinal = 0;; node++) {
        if (access(sysfs_path(&file, "/sys/class/kfd/kfd/topology/nodes/%u", node), F_OK))
            return;
        const char *facts =
            sysfs_read(&file, "/sys/class/kfd/kfd/topology/nodes/%u/properties", node);
        uint64_t place =
            sysfs_number(facts, "location_id"); /* a partition's number is its function */
        pci_address address = {(uint32_t)sysfs_number(facts, "domain"), (uint8_t)(place >> 8),
                               (place >> 3) & 0x1f, 0};
        unsigned minor = (unsigned)sysfs_number(facts, "drm_render_minor");
        if (!sysfs_number(facts, "simd_count") ||
            access(sysfs_path(&file, "/dev/dri/renderD%u", minor), R_OK | W_OK))
            continue;
        snprintf(file.contents, sizeof file.contents, "rocm:%u", ordinal++);
        note(find_or_add(hwloc, address), NOTE_NAME, text_of(file.contents));
    }
}

/* All of the system's list of PCI ids, which the caller frees; or NULL. */
static char *read_pci_ids(void)
{
    FILE *stream = fopen("/usr/share/misc/pci.ids", "re");
    if (!stream && !(stream = fopen("/usr/share/hwdata/pci.ids", "re")))
        return NULL;
    char *list = NULL;
    if (getdelim(&list, &(size_t){0}, 0, stream) < 0) {
        free(list);
        list = NULL;
    }
    fclose(stream);
    return list;
}

/* A vendor's line is followed by its devices', which are indented. */
static void note_listed_names(hwloc_obj_t object, const char *pci, const char *list)
{
    char key[16];
    snprintf(key, sizeof key, "\n%04x  ", read_id(pci, "vendor") & 0xffff);
    const char *line = list ? strstr(list, key) : NULL;
    if (!line)
        return;
    line += strlen(key);
    note(object, "PCIVendor", (text){line, strcspn(line, "\n")});
    size_t length =
        (size_t)snprintf(key, sizeof key, "\n\t%04x  ", read_id(pci, "device") & 0xffff);
    for (; (line = strchr(line, '\n')) && (line[1] == '\t' || line[1] == '#'); line++)
        if (!strncmp(line, key, length))
            note(object, "PCIDevice", (text){line + length, strcspn(line + length, "\n")});
}

static void note_details(hwloc_obj_t object, pci_address address, const char *pci_ids)
{
    static const char *const links[][2] = {{"current_link_speed", NOTE_LINK_SPEED},
                                           {"max_link_speed", NOTE_LINK_MAX_SPEED},
                                           {"current_link_width", NOTE_LINK_WIDTH},
                                           {"max_link_width", NOTE_LINK_MAX_WIDTH}};
    char pci[PCI_TEXT_SIZE];
    pci_format(address, pci);
    sysfs_file file;
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        text value = text_or_none(sysfs_read(&file, DEVICES "/%s/%s", pci, links[i][0]));
        note(object, links[i][1], text_field(&value, ' '));
    }
    note_listed_names(object, pci, pci_ids);
    const char *facts = sysfs_read(&file, "/proc/driver/nvidia/gpus/%s/information", pci);
    note(object, NOTE_MODEL, sysfs_field(facts, "Model:"));
    note(object, NOTE_UUID, sysfs_field(facts, "UUID:"));
}

/* hwloc gives a node without CPUs those that are nearest to it. */
static void note_cpuless_nodes(hwloc_topology_t hwloc)
{
    sysfs_file file;
    for (hwloc_obj_t node = NULL;
         (node = hwloc_get_next_obj_by_type(hwloc, HWLOC_OBJ_NUMANODE, node));) {
        const char *cpus =
            sysfs_read(&file, "/sys/devices/system/node/node%u/cpulist", node->os_index);
        if (cpus && !*cpus)
            note(node, NOTE_CPULESS, text_of("1"));
    }
}

static void note_node(hwloc_obj_t object, int node)
{
    char id[16];
    snprintf(id, sizeof id, "%d", node);
    if (node != NO_NODE)
        note(object, NOTE_NODE, text_of(id));
}

void live_annotate(hwloc_topology_t hwloc, bool detailed, const sighting *seen, size_t seen_count)
{
    note_cpuless_nodes(hwloc);
    add_dropped_devices(hwloc);
    drm_visit_gpus(detailed, note_drm, hwloc);
    note_absent_render_nodes(hwloc);
    note_rocm_ordinals(hwloc);
    for (size_t i = 0; i < seen_count; i++)
        note(find_or_add(hwloc, seen[i].address), NOTE_NAME, text_of(seen[i].name));

    pci_address address;
    char *pci_ids = detailed ? read_pci_ids() : NULL;
    for (hwloc_obj_t object = NULL;
         detailed && (object = device_object_after(hwloc, object, &address));)
        if (object->type == HWLOC_OBJ_MISC || recognize_class(object->attr->pcidev.class_id))
            note_details(object, address, pci_ids);
    free(pci_ids);

    /* The first note counts, and a driver may speak of one instance where the kernel has the GPU.
     */
    for (size_t i = 0; i < seen_count; i++) {
        hwloc_obj_t object = find_or_add(hwloc, seen[i].address);
        note(object, NOTE_MODEL, text_or_none(seen[i].model));
        note(object, NOTE_UUID, text_or_none(seen[i].uuid));
        note_node(object, seen[i].node);
    }
}
