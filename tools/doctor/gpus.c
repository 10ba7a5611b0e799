/*
 * Checks each GPU's PCIe link, whether this process is near its GPUs, and whether they are peers.
 */
#include "tools/cpu_lists.h"
#include "tools/doctor/checks.h"

#include <ferry/ferry.h>
#include <stdlib.h>
#include <string.h>

#define PEER_ADVICE                                                                              \
    "give ranks that exchange much data GPUs on one PCIe switch or NVLink; many consumer cards " \
    "have no peer access"

#define PEER_BYTES ((size_t)16 << 20)
#define MAX_GPUS 32

static bool is_narrow(const ferry_pci_device *gpu)
{
    return gpu->link_width && gpu->link_width < gpu->link_max_width;
}

static bool is_slow(const ferry_pci_device *gpu)
{
    return gpu->link_speed > 0 && gpu->link_speed < gpu->link_max_speed;
}

static void check_link(finding_list *self, const ferry_pci_device *gpu)
{
    if (is_narrow(gpu))
        add_finding(self,
                    (finding){"pcie_link", VERDICT_WARNING,
                              "reseat the card or move it to a full-width slot, and check risers "
                              "and the firmware's bifurcation setting"},
                    "%s has %u of its %u lanes; an idle GPU lowers its speed, but not its width",
                    gpu->pci, gpu->link_width, gpu->link_max_width);
    else if (is_slow(gpu))
        add_finding(self,
                    (finding){"pcie_link", VERDICT_INFO,
                              "look again under load; if it stays, check the slot's PCIe "
                              "generation and the firmware's setting for it"},
                    "%s runs at %g of %g GT/s, as a GPU also does when it is idle", gpu->pci,
                    gpu->link_speed, gpu->link_max_speed);
}

void check_links(finding_list *self, const ferry_machine *machine)
{
    size_t full = 0, unknown = 0;
    for (size_t i = 0; i < machine->gpu_count; i++) {
        const ferry_pci_device *gpu = machine->gpus[i];
        if (is_narrow(gpu) || is_slow(gpu))
            check_link(self, gpu);
        else if (gpu->link_width && gpu->link_max_width && gpu->link_speed > 0 &&
                 gpu->link_max_speed > 0)
            full++;
        else
            unknown++;
    }
    if (full)
        add_finding(self, (finding){"pcie_link", VERDICT_OK, NULL},
                    "at full speed and width for %zu of %zu GPUs", full, machine->gpu_count);
    if (unknown)
        add_finding(self,
                    (finding){"pcie_link", VERDICT_INFO,
                              "a virtual machine or an integrated GPU has none to show; "
                              "'ferry bench pinned' measures the link"},
                    "not known for %zu of %zu GPUs", unknown, machine->gpu_count);
}

void check_locality(finding_list *self, const ferry_machine *machine)
{
    size_t unknown = 0;
    const char *example = NULL;
    for (size_t i = 0; i < machine->gpu_count; i++)
        if (!machine->gpus[i]->locality_known && !unknown++)
            example = machine->gpus[i]->pci;
    if (unknown)
        add_finding(
            self,
            (finding){"gpu_locality", VERDICT_WARNING,
                      "update the firmware, give a virtual machine the host's NUMA layout, "
                      "or as root write the node to /sys/bus/pci/devices/ADDRESS/numa_node"},
            "the NUMA node is unknown for %zu of %zu GPUs, such as %s, so memory and ranks "
            "may be placed far from them",
            unknown, machine->gpu_count, example);
    else if (machine->gpu_count)
        add_finding(self, (finding){"gpu_locality", VERDICT_OK, NULL},
                    "every GPU's NUMA node is known");
}

/* One way to tell whether a GPU belongs to this process. */
typedef bool gpu_filter(const ferry_pci_device *gpu);

static bool is_assigned(const ferry_pci_device *gpu)
{
    const char *assigned = getenv("FERRY_GPUS");
    const char *match = assigned ? strstr(assigned, gpu->pci) : NULL;
    return match && (match == assigned || match[-1] == ',');
}

static bool is_shown_by_cuda(const ferry_pci_device *gpu)
{
    for (size_t i = 0; i < gpu->name_count; i++)
        if (strncmp(gpu->names[i], "cuda:", strlen("cuda:")) == 0)
            return true;
    return false;
}

static bool is_any(const ferry_pci_device *gpu)
{
    return gpu != NULL;
}

static bool finds_a_gpu(const ferry_machine *machine, gpu_filter *filter)
{
    for (size_t i = 0; i < machine->gpu_count; i++)
        if (filter(machine->gpus[i]))
            return true;
    return false;
}

/* A node without memory is never allowed, which is no fault of the cpuset. */
static bool memory_is_excluded(const ferry_machine *machine, const ferry_pci_device *gpu)
{
    bool has_memory = false;
    for (size_t i = 0; i < machine->numa_node_count; i++) {
        const ferry_numa_node *node = machine->numa_nodes[i];
        for (size_t k = 0; k < gpu->numa_node_count; k++) {
            if (gpu->numa_nodes[k] != node->id || !node->bytes)
                continue;
            if (node->allowed)
                return false;
            has_memory = true;
        }
    }
    return has_memory;
}

typedef struct near_counts {
    size_t gpus, near, allowed;
    /* an example of a far GPU, preferably one that the cpuset allows */
    const ferry_pci_device *far;
} near_counts;

static near_counts count_near_gpus(const ferry_machine *machine)
{
    gpu_filter *is_ours = finds_a_gpu(machine, is_assigned)        ? is_assigned
                          : finds_a_gpu(machine, is_shown_by_cuda) ? is_shown_by_cuda
                                                                   : is_any;
    near_counts counts = {0};
    for (size_t i = 0; i < machine->gpu_count; i++) {
        const ferry_pci_device *gpu = machine->gpus[i];
        if (!is_ours(gpu) || !gpu->locality_known || !*gpu->cpus)
            continue;
        bool allowed =
            cpus_in_common(gpu->cpus, machine->allowed_cpus) && !memory_is_excluded(machine, gpu);
        bool near = allowed && cpus_in_common(gpu->cpus, machine->bound_cpus);
        counts.gpus++;
        counts.allowed += allowed;
        counts.near += near;
        if (!near && (allowed || !counts.far))
            counts.far = gpu;
    }
    return counts;
}

static void check_assigned_gpus(finding_list *self, const ferry_machine *machine)
{
    const char *assigned = getenv("FERRY_GPUS");
    if (assigned && *assigned && !finds_a_gpu(machine, is_assigned))
        add_finding(self, (finding){"ferry_gpus", VERDICT_INFO, "leave FERRY_GPUS to 'ferry run'"},
                    "FERRY_GPUS is \"%s\", which has no PCI address of a GPU here; it is ignored",
                    assigned);
}

void check_binding(finding_list *self, const ferry_machine *machine)
{
    check_assigned_gpus(self, machine);
    near_counts counts = count_near_gpus(machine);
    const ferry_pci_device *far = counts.far;
    /* With a GPU nearby, a process may well leave the far ones alone. */
    verdict status = counts.near ? VERDICT_INFO : VERDICT_WARNING;
    if (!far)
        add_finding(self, (finding){"binding", VERDICT_OK, NULL}, "this process runs on CPUs %s%s",
                    machine->bound_cpus, counts.gpus ? ", with some beside each of its GPUs" : "");
    else if (counts.allowed > counts.near)
        add_finding(self,
                    (finding){"binding", status,
                              "start it with 'ferry run' and without the launcher's binding, as "
                              "with mpirun --bind-to none or srun --cpu-bind=none"},
                    "this process is bound to CPUs %s, far from %zu of its %zu GPUs; %s is beside "
                    "CPUs %s",
                    machine->bound_cpus, counts.gpus - counts.near, counts.gpus, far->pci,
                    far->cpus);
    else
        add_finding(self,
                    (finding){"binding", status,
                              "ask for CPUs and memory on the GPU's node, as with srun "
                              "--gres-flags=enforce-binding or docker's --cpuset-cpus and -mems"},
                    "the cpuset (CPUs %s) excludes the CPUs or memory beside %zu of this process's "
                    "%zu GPUs; %s is beside CPUs %s",
                    machine->allowed_cpus, counts.gpus - counts.near, counts.gpus, far->pci,
                    far->cpus);
}

typedef struct gpu_list {
    const char *selectors[MAX_GPUS];
    ferry_device *devices[MAX_GPUS];
    size_t count;
} gpu_list;

/* Lists the GPUs of the first backend that has several. A later one may list the same cards. */
static gpu_list list_gpus(ferry_context *context)
{
    gpu_list gpus = {0};
    ferry_backend backend = FERRY_BACKEND_NONE;
    const ferry_hardware *each;
    for (size_t i = 0; (each = ferry_hardware_at(context, i)) && gpus.count < MAX_GPUS; i++) {
        if (each->type != FERRY_HARDWARE_GPU)
            continue;
        if (each->backend != backend && gpus.count > 1)
            break;
        if (each->backend != backend)
            gpus.count = 0;
        backend = each->backend;
        gpus.selectors[gpus.count++] = each->selector;
    }
    return gpus;
}

static bool open_gpus(gpu_list *gpus, ferry_context *context)
{
    for (size_t i = 0; i < gpus->count; i++)
        if (ferry_device_open(context, gpus->selectors[i], &gpus->devices[i]) != FERRY_OK)
            return false;
    return true;
}

typedef struct peer_counts {
    size_t pairs, relayed;
    const char *from, *to, *reason; /* of the first that is relayed */
} peer_counts;

static bool count_peers(const gpu_list *gpus, peer_counts *counts)
{
    const ferry_buffer_options options = {.size = sizeof options, .placement = FERRY_RESIDENT};
    for (size_t from = 0; from < gpus->count; from++) {
        for (size_t to = from + 1; to < gpus->count; to++, counts->pairs++) {
            ferry_route_info route = {.size = sizeof route};
            if (ferry_buffer_route(gpus->devices[to], gpus->devices[from], PEER_BYTES, &options,
                                   &route) != FERRY_OK)
                return false;
            if (route.route == FERRY_ROUTE_PEER || counts->relayed++)
                continue;
            counts->from = gpus->selectors[from];
            counts->to = gpus->selectors[to];
            counts->reason = route.reason;
        }
    }
    return true;
}

void check_peers(finding_list *self, ferry_context *context)
{
    gpu_list gpus = list_gpus(context);
    peer_counts counts = {0};
    const char *peers = getenv("FERRY_PEERS");
    if (gpus.count < 2)
        return;
    if (!open_gpus(&gpus, context) || !count_peers(&gpus, &counts))
        add_finding(self,
                    (finding){"peers", VERDICT_INFO,
                              "look again when no other process holds a GPU for itself"},
                    "not known: %s", ferry_last_error()->message);
    else if (counts.relayed)
        add_finding(
            self,
            (finding){"peers", VERDICT_INFO,
                      peers && *peers ? "unset FERRY_PEERS, and " PEER_ADVICE : PEER_ADVICE},
            "%zu of %zu pairs of GPUs relay through host memory; from %s to %s, %s", counts.relayed,
            counts.pairs, counts.from, counts.to, counts.reason);
    else
        add_finding(self, (finding){"peers", VERDICT_OK, NULL},
                    "all %zu GPUs copy to each other directly", gpus.count);
    for (size_t i = 0; i < gpus.count; i++)
        ferry_device_release(gpus.devices[i]);
}
