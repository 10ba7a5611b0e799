/* What a rank was given for itself, by comparing it with the launcher's process. */
#include "topology/launcher.h"

#include "base/cpu_mask.h"
#include "base/util.h"
#include "topology/sysfs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The first entry of a process's "environ" or "cmdline" that `matches`; the caller frees it. */
static char *find_entry(long process, const char *list, bool (*matches)(const char *, const char *),
                        const char *name)
{
    char path[64], *entry = NULL;
    snprintf(path, sizeof path, "/proc/%ld/%s", process, list);
    FILE *stream = fopen(path, "re");
    bool found = false;
    for (size_t capacity = 0; stream && !found && getdelim(&entry, &capacity, 0, stream) > 0;)
        found = matches(entry, name);
    if (stream)
        fclose(stream);
    if (found)
        return entry;
    free(entry);
    return NULL;
}

static bool sets(const char *entry, const char *name)
{
    return !strncmp(entry, name, strlen(name)) && entry[strlen(name)] == '=';
}

static bool passes_on(const char *entry, const char *name)
{
    return !strcmp(entry, name) || sets(entry, name);
}

/* The nearest ancestor without the rank's variable; wrapper scripts have it. */
static long find_launcher_process(const char *rank_variable)
{
    sysfs_file file;
    long ancestor = getppid();
    for (char *entry;
         ancestor > 1 && (entry = find_entry(ancestor, "environ", sets, rank_variable));
         free(entry))
        ancestor = (long)sysfs_number(sysfs_read(&file, "/proc/%ld/status", ancestor), "PPid:");
    return ancestor;
}

static bool is_bound_tighter_than(long process)
{
    cpu_mask ours = {0}, its = {0};
    if (process < 1 || sched_getaffinity(getpid(), sizeof ours, ours.sets) ||
        sched_getaffinity((pid_t)process, sizeof its, its.sets))
        return false;
    return cpu_mask_count(&ours) < cpu_mask_count(&its);
}

static bool hands_its_environment_to_ranks(long process)
{
    static const char *const programs[] = {"mpirun", "mpiexec",   "orte",
                                           "prte",   "hydra_pmi", "flux-shell"};
    sysfs_file file;
    const char *name = sysfs_read(&file, "/proc/%ld/comm", process);
    for (size_t i = 0; name && i < COUNT_OF(programs); i++)
        if (!strncmp(name, programs[i], strlen(programs[i])))
            return true;
    return false;
}

/* A list that the launcher neither had nor was told to pass on was made for this rank. */
static bool has_gpu_list_of_its_own(long launcher)
{
    static const char *const lists[] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                        "HIP_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"};
    bool own = false;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        const char *ours = getenv(lists[i]);
        if (!ours || !hands_its_environment_to_ranks(launcher))
            continue;
        char *its = find_entry(launcher, "environ", sets, lists[i]),
             *told = find_entry(launcher, "cmdline", passes_on, lists[i]);
        own |= !told && (!its || strcmp(its + strlen(lists[i]) + 1, ours) != 0);
        free(its);
        free(told);
    }
    return own;
}

void launcher_read_ownership(const char *rank_variable, ferry_launcher *found)
{
    long process = find_launcher_process(rank_variable);
    found->owns_cpus = is_bound_tighter_than(process);
    found->owns_gpus = has_gpu_list_of_its_own(process);
}
