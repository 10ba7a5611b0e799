/* What the program that started this rank says of it. */
#include "base/cpu_mask.h"
#include "base/options.h"
#include "base/util.h"
#include "topology/sysfs.h"

#include <ferry/plan.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct launcher_kind {
    const char *name, *rank_variable, *size_variable;
    ferry_status (*read_size)(ferry_launcher *found); /* where no one variable holds it */
} launcher_kind;

/* Empty if it is not set. */
static text variable(const char *name)
{
    const char *value = getenv(name);
    return text_trim(text_of(value ? value : ""));
}

static ferry_status read_number(const char *name, unsigned *number)
{
    text value = variable(name);
    uint64_t read = 0;
    if (!value.length)
        return fail(FERRY_INVALID_ARGUMENT,
                    "the launcher has not set %s; give the rank and the number of ranks yourself",
                    name);
    if (!text_number(value, 10, INT32_MAX, &read))
        return fail(FERRY_INVALID_ARGUMENT, "%s is \"%.*s\"; expected a number", name,
                    TEXT_ARGS(value));
    *number = (unsigned)read;
    return FERRY_OK;
}

/* Flux deals tasks out evenly, and the first nodes take what is left over. */
static ferry_status read_flux_size(ferry_launcher *found)
{
    unsigned tasks = 0, nodes = 0, task = 0;
    TRY(read_number("FLUX_JOB_SIZE", &tasks));
    TRY(read_number("FLUX_JOB_NNODES", &nodes));
    if (!nodes)
        return fail(FERRY_INVALID_ARGUMENT, "FLUX_JOB_NNODES is 0");
    if (variable("FLUX_TASK_RANK").length)
        TRY(read_number("FLUX_TASK_RANK", &task));
    unsigned each = tasks / nodes;
    bool has_extra = task < tasks % nodes * (each + 1) || (tasks % nodes && found->rank == each);
    found->ranks = each + has_extra;
    return FERRY_OK;
}

/* From a list such as "2(x3),1", which has a count for each node. */
static ferry_status read_slurm_size(ferry_launcher *found)
{
    const char *name = "SLURM_STEP_TASKS_PER_NODE";
    name = variable(name).length ? name : "SLURM_TASKS_PER_NODE";
    if (!variable(name).length)
        return read_number(variable("SLURM_NTASKS_PER_NODE").length ? "SLURM_NTASKS_PER_NODE"
                                                                    : "SLURM_STEP_TASKS_PER_NODE",
                           &found->ranks);
    unsigned node = 0;
    text list = variable(name);
    if (variable("SLURM_NODEID").length || memchr(list.start, ',', list.length))
        TRY(read_number("SLURM_NODEID", &node));
    for (uint64_t passed = 0; list.start;) {
        text repeat = text_field(&list, ',');
        uint64_t tasks = 0, nodes = 1;
        if (!text_number(text_field(&repeat, '('), 10, INT32_MAX, &tasks) ||
            (repeat.start && !(text_skip(&repeat, "x") &&
                               text_number(text_field(&repeat, ')'), 10, INT32_MAX, &nodes) &&
                               repeat.start && !repeat.length)))
            return fail(FERRY_INVALID_ARGUMENT, "%s is \"%.*s\"; expected a list such as 2(x3),1",
                        name, TEXT_ARGS(variable(name)));
        found->ranks = (unsigned)tasks;
        if (node < (passed += nodes))
            return FERRY_OK;
    }
    return fail(FERRY_INVALID_ARGUMENT, "SLURM_NODEID is %u, which is past the end of %s", node,
                name);
}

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

static bool mentions(const char *name, const char *word)
{
    const char *value = getenv(name);
    return value && strcasestr(value, word);
}

static void read_slurm_binding(ferry_launcher *found)
{
    const char *cpus =
        variable("SLURM_CPU_BIND_TYPE").length ? "SLURM_CPU_BIND_TYPE" : "SLURM_CPU_BIND";
    if (variable(cpus).length && !text_is(variable(cpus), "quiet") &&
        !text_is(variable(cpus), "verbose"))
        found->owns_cpus = !mentions(cpus, "none");
    bool per_task = variable("SLURM_GPUS_PER_TASK").length || variable("SLURM_GPU_BIND").length ||
                    mentions("SLURM_TRES_BIND", "gpu") || mentions("SLURM_TRES_PER_TASK", "gpu");
    found->owns_gpus =
        per_task && !mentions("SLURM_GPU_BIND", "none") && !mentions("SLURM_TRES_BIND", "gpu:none");
}

/* It has the variables of task 0 of the whole job, though it is alone. */
static bool is_slurm_batch_shell(void)
{
    return text_is(variable("ENVIRONMENT"), "BATCH") &&
           !variable("SLURM_STEP_TASKS_PER_NODE").length;
}

static ferry_status read_launcher(const launcher_kind *kind, ferry_launcher *found)
{
    found->name = kind->name;
    TRY(read_number(kind->rank_variable, &found->rank));
    TRY(kind->read_size ? kind->read_size(found) : read_number(kind->size_variable, &found->ranks));
    if (found->rank >= found->ranks)
        return fail(FERRY_INVALID_ARGUMENT, "%s is %u, but %s gives this machine %u ranks",
                    kind->rank_variable, found->rank, kind->size_variable, found->ranks);
    long process = find_launcher_process(kind->rank_variable);
    found->owns_cpus = is_bound_tighter_than(process);
    found->owns_gpus = has_gpu_list_of_its_own(process);
    found->indexes_gpus = !strcmp(kind->name, "torchrun");
    if (kind->read_size == read_slurm_size)
        read_slurm_binding(found);
    return FERRY_OK;
}

ferry_status ferry_launcher_query(ferry_launcher *launcher)
{
    /* One that runs inside another's job comes first, since the outer variables are inherited. */
    static const launcher_kind kinds[] = {
        {"torchrun", "LOCAL_RANK", "LOCAL_WORLD_SIZE", NULL},
        {"Open MPI", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE", NULL},
        {"MPICH", "MPI_LOCALRANKID", "MPI_LOCALNRANKS", NULL},
        {"Flux", "FLUX_TASK_LOCAL_ID", "FLUX_JOB_SIZE", read_flux_size},
        {"Slurm", "SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE", read_slurm_size},
    };
    REQUIRE(launcher);
    const launcher_kind *chosen = NULL;
    for (const launcher_kind *kind = kinds + COUNT_OF(kinds); kind-- > kinds;) {
        /* Wrapper scripts often set LOCAL_RANK alone, for a launcher further down this list. */
        bool whole = kind->read_size || variable(kind->size_variable).length;
        if (variable(kind->rank_variable).length && (whole || !chosen))
            chosen = kind;
    }
    ferry_launcher found = {.size = sizeof found, .ranks = 1};
    if (chosen && !(chosen->read_size == read_slurm_size && is_slurm_batch_shell()))
        TRY(read_launcher(chosen, &found));
    return info_write(launcher, &found, sizeof found);
}
