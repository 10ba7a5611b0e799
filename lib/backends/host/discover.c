#include "backends/host/host.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

static ferry_status add_host(const topology *machine, hardware_list *found, const cpu_mask *cpus,
                             hardware **added)
{
    TRY(hardware_add(found, FERRY_BACKEND_HOST, added));
    hardware *item = *added;
    struct utsname system = {0};
    uname(&system);
    snprintf(item->name, sizeof item->name, "%s", machine->cpu_model);
    snprintf(item->vendor, sizeof item->vendor, "%s", machine->cpu_vendor);
    snprintf(item->version, sizeof item->version, "%s, Linux %s", system.machine, system.release);
    item->info.type = FERRY_HARDWARE_CPU;
    item->info.compute_units = cpu_mask_count(cpus);
    return FERRY_OK;
}

/* The whole host and, where there are several, each node whose memory the process may use. */
ferry_status host_discover(const topology *machine, hardware_list *found)
{
    hardware *whole = NULL;
    TRY(add_host(machine, found, &machine->cpus, &whole));
    snprintf(whole->selector, sizeof whole->selector, "host");

    for (size_t i = 0; i < machine->node_count; i++) {
        const numa_node *node = &machine->nodes[i];
        whole->info.memory_bytes += node->usable ? node->bytes : 0;
        if (!node->usable || machine->node_count == 1)
            continue;
        hardware *part = NULL;
        cpu_mask cpus = topology_cpus_near(machine, (int)node->id, &machine->cpus);
        TRY(add_host(machine, found, &cpus, &part));
        snprintf(part->selector, sizeof part->selector, "host:%u", node->id);
        part->info.memory_bytes = node->bytes;
        part->nodes[part->info.numa_node_count++] = node->id;
    }
    return FERRY_OK;
}

static uint64_t field_bytes(const char *line, const char *field)
{
    const char *at = strstr(line, field);
    return at ? strtoull(at + strlen(field), NULL, 10) * KIB : 0;
}

ferry_status host_free_memory(space *on, uint64_t *bytes)
{
    char path[64] = "/proc/meminfo", line[256];
    if (on->node != NO_NODE)
        snprintf(path, sizeof path, "/sys/devices/system/node/node%d/meminfo", on->node);
    FILE *file = fopen(path, "re");
    if (!file)
        return fail_system(FERRY_UNSUPPORTED, "open", errno, path, "cannot read %s", path);

    /* A node has no MemAvailable; its idle page cache is the bulk of the difference. */
    uint64_t sum = 0;
    while (fgets(line, sizeof line, file))
        sum += on->node == NO_NODE
                   ? field_bytes(line, "MemAvailable:")
                   : field_bytes(line, "MemFree:") + field_bytes(line, "Inactive(file):");
    fclose(file);
    *bytes = min_size(sum, on->hardware->info.memory_bytes);
    return FERRY_OK;
}
