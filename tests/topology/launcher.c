/* What launchers' variables say. */
#include "machine_spec.h"

#include <sched.h>

static ferry_status query_with(const char *settings, ferry_launcher *launcher)
{
    note_step("%s", settings);
    char *rest = own(strdup(settings), free);
    clearenv();
    while (rest) {
        char *value = strsep(&rest, " "), *name = strsep(&value, "=");
        setenv(name, value, 1);
    }
    *launcher = (ferry_launcher){.size = sizeof *launcher};
    return ferry_launcher_query(launcher);
}

#define OPEN_MPI(rank, ranks) \
    "OMPI_COMM_WORLD_LOCAL_RANK=" rank " OMPI_COMM_WORLD_LOCAL_SIZE=" ranks
#define SLURM(node, tasks) \
    "SLURM_STEP_ID=0 SLURM_LOCALID=1 SLURM_NODEID=" node " SLURM_STEP_TASKS_PER_NODE=" tasks

TEST(launcher, each_gives_the_local_rank_and_size)
{
    const char *cases[][2] = {
        {"LANG=C", "none 0/1"},
        {OPEN_MPI("2", "4"), "Open MPI 2/4"},
        {"MPI_LOCALRANKID=1 MPI_LOCALNRANKS=3", "MPICH 1/3"},
        {"LOCAL_RANK=7 LOCAL_WORLD_SIZE=8", "torchrun 7/8"},
        {"LOCAL_RANK=1 LOCAL_SIZE=2", "DeepSpeed 1/2"},
        {"HOROVOD_LOCAL_RANK=1 HOROVOD_LOCAL_SIZE=2", "Horovod 1/2"},
        {"MV2_COMM_WORLD_LOCAL_RANK=1 MV2_COMM_WORLD_LOCAL_SIZE=2", "MVAPICH 1/2"},
        {"MVP_COMM_WORLD_LOCAL_RANK=2 MVP_COMM_WORLD_LOCAL_SIZE=3", "MVAPICH 2/3"},
        {"JSM_NAMESPACE_LOCAL_RANK=1 JSM_NAMESPACE_LOCAL_SIZE=6", "jsrun 1/6"},
        {"PALS_LOCAL_RANKID=1 PALS_LOCAL_SIZE=2", "PALS 1/2"},
        {"PALS_LOCAL_RANKID=1 PMI_LOCAL_RANK=1 PMI_LOCAL_SIZE=2", "Cray PMI 1/2"},
        {"ENVIRONMENT=BATCH SLURM_LOCALID=0 PMI_LOCAL_RANK=1 PMI_LOCAL_SIZE=2", "Cray PMI 1/2"},
        {"FLUX_TASK_LOCAL_ID=2 FLUX_JOB_SIZE=3 FLUX_JOB_NNODES=1", "Flux 2/3"},
        {"FLUX_TASK_LOCAL_ID=0 FLUX_JOB_SIZE=3 FLUX_JOB_NNODES=3", "Flux 0/1"},
        {"PMIX_RANK=0", "none 0/1"}, /* as MPI_Init sets it in a program that runs alone */
        {"LOCAL_RANK=-1", "none 0/1"},
        {SLURM("1", "4(x2),3"), "Slurm 1/4"},
        {SLURM("2", "4(x2),3"), "Slurm 1/3"},
        {SLURM("0", "2") " " OPEN_MPI("2", "4"), "Open MPI 2/4"},
        {SLURM("0", "2") " MVP_COMM_WORLD_LOCAL_RANK=2 MVP_COMM_WORLD_LOCAL_SIZE=3", "MVAPICH 2/3"},
        {SLURM("0", "2") " LOCAL_RANK=7 LOCAL_WORLD_SIZE=8", "torchrun 7/8"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        ferry_launcher got;
        MUST(query_with(cases[i][0], &got));
        CHECK_TEXT(text("%s %u/%u", got.name ? got.name : "none", got.local_rank, got.local_ranks),
                   cases[i][1]);
        CHECK_EQ(got.indexes_gpus, got.name && strstr("torchrun DeepSpeed Horovod", got.name));
    }
}

TEST(launcher, a_malformed_variable_is_named)
{
    const char *cases[][2] = {
        {OPEN_MPI("one", "4"), "OMPI_COMM_WORLD_LOCAL_RANK"},
        {OPEN_MPI("-1", "4"), "OMPI_COMM_WORLD_LOCAL_RANK"},
        {OPEN_MPI("4", "4"), "OMPI_COMM_WORLD_LOCAL_RANK"},
        {OPEN_MPI("0", "4x"), "OMPI_COMM_WORLD_LOCAL_SIZE"},
        {OPEN_MPI("0", "4294967297"), "OMPI_COMM_WORLD_LOCAL_SIZE"},
        {"MPI_LOCALRANKID=0 MPI_LOCALNRANKS=0", "MPI_LOCALNRANKS"},
        {SLURM("3", "4(x2),3"), "SLURM_STEP_TASKS_PER_NODE"},
        {SLURM("1", "4(x"), "SLURM_STEP_TASKS_PER_NODE"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        ferry_launcher got;
        INVALID(query_with(cases[i][0], &got));
        CHECK_MENTIONS(ferry_last_error()->message, cases[i][1]);
    }
}

TEST(launcher, slurm_says_whether_a_task_has_gpus_of_its_own)
{
    const char *cases[][2] = {
        {"LANG=C", "shared"},
        {"SLURMD_TRES_BIND=gpu:per_task:1", "own"},
        {"SLURMD_TRES_BIND=gres/gpu:verbose,closest", "own"},
        {"SLURMD_TRES_BIND=gres/gpu:verbose,none SLURM_GPUS_PER_TASK=1", "shared"},
        {"SLURM_TRES_BIND=gres/gpu:closest+gres/nic:verbose,none", "own"},
        {"SLURM_GPU_BIND=verbose,none SLURM_GPUS_PER_TASK=1", "shared"},
        {"SLURM_TRES_PER_TASK=cpu=2,gres/gpu=1", "own"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        ferry_launcher got;
        MUST(query_with(text(SLURM("0", "2") " %s", cases[i][0]), &got));
        CHECK_TEXT(got.owns_gpus ? "own" : "shared", cases[i][1]);
    }
}

/* Stands for an allgather of two ranks, which call one after the other. */
typedef struct rank_pair {
    char sent[2][4096];
    unsigned position, calls;
    bool fails;
} rank_pair;

static int gather_pair(const void *mine, void *all, size_t bytes, void *user)
{
    rank_pair *pair = user;
    CHECK(bytes <= sizeof pair->sent[0]);
    memcpy(pair->sent[pair->position], mine, bytes);
    for (size_t i = 0; i < 2; i++)
        memcpy((char *)all + i * bytes, pair->sent[i], bytes);
    pair->calls++;
    return pair->fails;
}

/* The result lasts until the next call. The first call of the pair fails, but has sent its bytes.
 */
static const ferry_rank *plan_at(rank_pair *pair, unsigned position, unsigned rank, bool all_cores)
{
    ferry_context *context = NULL;
    static ferry_plan *plan;
    ferry_plan_options options = {
        .size = sizeof options, .allgather = gather_pair, .user = pair, .all_cores = all_cores};
    pair->position = position;
    pair->calls = 0;
    ferry_plan_release(plan);
    plan = NULL;
    MUST(ferry_context_create(NULL, &context));
    ferry_status status = ferry_plan_self(context, rank, 2, &options, &plan);
    CHECK_EQ(pair->calls, 1);
    ferry_context_release(context);
    return status == FERRY_OK ? ferry_plan_rank(plan, rank) : NULL;
}

TEST(launcher, the_programs_allgather_decides_what_is_shared)
{
    cpu_set_t bound;
    CHECK(!sched_getaffinity(0, sizeof bound, &bound));
    unsigned all = (unsigned)CPU_COUNT(&bound);
    if (all < 2)
        cr_skip_test("there is only one CPU");
    clearenv();
    setenv("FERRY_BACKENDS", "host", 1);
    rank_pair pair = {0};
    plan_at(&pair, 0, 0, false);
    const ferry_rank *second = plan_at(&pair, 1, 1, false);
    CHECK(ferry_cpus_count(second->cpus) < all && !second->warning);
    CHECK_MENTIONS(plan_at(&pair, 1, 1, true)->warning, "different options");

    pair.sent[0][0] ^= 1; /* A rank's bytes start with the mask of its CPUs. */
    second = plan_at(&pair, 1, 1, true);
    CHECK_EQ(ferry_cpus_count(second->cpus), all);
    CHECK_EQ(second->warning != NULL, second->gpu_count > 0); /* They still share any GPU. */
}

TEST(launcher, ranks_with_an_allgather_fail_together)
{
    clearenv();
    setenv("FERRY_BACKENDS", "host", 1);
    rank_pair pair = {0};
    plan_at(&pair, 0, 0, false);
    CHECK(!plan_at(&pair, 1, 0, false));
    CHECK_MENTIONS(ferry_last_error()->message, "position 1");

    CHECK(!plan_at(&pair, 0, 7, false));
    CHECK_MENTIONS(ferry_last_error()->message, "no rank 7");
    CHECK(!plan_at(&pair, 1, 1, false));
    CHECK_MENTIONS(ferry_last_error()->message, "rank 0 could not be placed");

    pair.fails = true;
    CHECK(!plan_at(&pair, 1, 1, false));
    CHECK_MENTIONS(ferry_last_error()->message, "allgather failed");

    ferry_plan *plan = NULL;
    ferry_plan_options options = {.size = sizeof options, .allgather = gather_pair, .user = &pair};
    setenv("FERRY_WORKERS", "some", 1);
    INVALID(ferry_place(1, 2, &options, &plan));
    CHECK_MENTIONS(ferry_last_error()->message, "FERRY_WORKERS");
    CHECK_EQ(pair.calls, 2);
}
