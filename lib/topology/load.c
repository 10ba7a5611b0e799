/*
 * Making, exporting and releasing snapshots. Any thread may discover the live machine, but only one
 * at a time.
 */
#include "topology/build.h"

#include "base/process.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/*
 * OpenMP binds the main thread to one place before main() runs, so the binding no longer shows the
 * CPUs that the process was given. Its places together still do.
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

static ferry_status read_model(topology *machine)
{
    hwloc_topology_t hwloc = machine->hwloc;
    ferry_machine *info = &machine->info;
    machine->all_cpus = mask_of(hwloc_topology_get_topology_cpuset(hwloc));
    machine->allowed_cpus = mask_of(hwloc_topology_get_allowed_cpuset(hwloc));
    machine->allowed_cpus = cpu_mask_and(&machine->allowed_cpus, &machine->all_cpus);
    machine->cpus = info->live ? process_cpus(hwloc, machine->allowed_cpus) : machine->allowed_cpus;

    const char *name = hwloc_obj_get_info_by_name(hwloc_get_root_obj(hwloc), "HostName");
    info->size = sizeof *info;
    info->name = name ? name : "";
    info->cpus = cpu_mask_text(&machine->all_cpus, &machine->memory);
    info->allowed_cpus = cpu_mask_text(&machine->allowed_cpus, &machine->memory);
    info->bound_cpus = cpu_mask_text(&machine->cpus, &machine->memory);
    TRY(processors_read(machine));
    TRY(devices_read(machine));
    TRY(gpu_links_read(machine));
    return arena_check(&machine->memory);
}

static ferry_status load_file(topology *machine, const char *path)
{
    TRY(setup_hwloc(&machine->hwloc));
    TRY(xml_load(machine->hwloc, path));
    return read_model(machine);
}

static ferry_status load_live(topology *machine, bool detailed, const reported_gpu *reported,
                              size_t reported_count)
{
    TRY(setup_hwloc(&machine->hwloc));
    TRY(cgroups_find(&machine->memory, &machine->cgroups));
    const char *substitute = getenv("HWLOC_XMLFILE");
    bool failed = hwloc_topology_load(machine->hwloc);
    if (failed && substitute)
        return fail_system(FERRY_FILE_ERROR, NULL, 0, substitute,
                           "hwloc cannot load %s, which HWLOC_XMLFILE names", substitute);
    if (failed)
        return fail_system(FERRY_DRIVER_ERROR, "hwloc_topology_load", errno, NULL,
                           "cannot discover the machine's topology");
    /* hwloc's own variables, such as HWLOC_XMLFILE, can put another machine in this one's place. */
    machine->info.live = hwloc_topology_is_thissystem(machine->hwloc);
    if (machine->info.live)
        live_annotate(machine->hwloc, detailed, reported, reported_count);
    return read_model(machine);
}

/*
 * During discovery hwloc binds its thread to each CPU in turn. A second discovery at the same time
 * would take that for the process's binding.
 */
static pthread_mutex_t discovering = PTHREAD_MUTEX_INITIALIZER;

static void forget_parent(void)
{
    pthread_mutex_init(&discovering, NULL);
}
RUN_IN_FORKED_CHILD(forget_parent)

/* Takes over the machine, and releases it unless `status` is FERRY_OK. */
static ferry_status finish(ferry_status status, topology *machine, topology **made)
{
    atomic_init(&machine->users, 1);
    if (status == FERRY_OK)
        *made = machine;
    else
        ferry_topology_release(machine);
    return status;
}

ferry_status topology_discover(bool detailed, const reported_gpu *reported, size_t reported_count,
                               topology **found)
{
    topology *machine = calloc(1, sizeof *machine);
    if (!machine)
        return fail_no_memory();
    LOCK_SCOPE(&discovering);
    return finish(load_live(machine, detailed, reported, reported_count), machine, found);
}

ferry_status ferry_topology_load(const char *path, ferry_topology **snapshot)
{
    REQUIRE(snapshot);
    if (!path)
        return topology_discover(true, NULL, 0, snapshot);
    topology *machine = calloc(1, sizeof *machine);
    return machine ? finish(load_file(machine, path), machine, snapshot) : fail_no_memory();
}

ferry_status ferry_topology_export(const ferry_topology *snapshot, char **xml)
{
    REQUIRE(snapshot);
    REQUIRE(xml);
    char *exported = NULL;
    int length = 0;
    if (hwloc_topology_export_xmlbuffer(snapshot->hwloc, &exported, &length, 0))
        return fail_system(FERRY_DRIVER_ERROR, "hwloc_topology_export_xmlbuffer", errno, NULL,
                           "cannot export the topology");
    char *copy = strndup(exported, (size_t)length);
    hwloc_free_xmlbuffer(snapshot->hwloc, exported);
    if (!copy)
        return fail_no_memory();
    *xml = copy;
    return FERRY_OK;
}

void ferry_topology_retain(ferry_topology *snapshot)
{
    if (snapshot)
        ref_take(&snapshot->users);
}

void ferry_topology_release(ferry_topology *snapshot)
{
    if (!snapshot || !ref_drop(&snapshot->users))
        return;
    if (snapshot->hwloc)
        hwloc_topology_destroy(snapshot->hwloc);
    arena_free(&snapshot->memory);
    free(snapshot);
}

const ferry_machine *ferry_topology_machine(const ferry_topology *snapshot)
{
    return snapshot ? &snapshot->info : NULL;
}
