#include "topology/layout/layout.h"

#define NOBODY SIZE_MAX

/* Whether no core is nearer to any GPU than another is. */
static bool is_uniform(const layout *plan)
{
    for (size_t i = 0; i < plan->class_count; i++)
        for (size_t gpu = 0; gpu < plan->request->gpu_count; gpu++)
            if (plan->classes[i].remoteness[gpu] != plan->classes[0].remoteness[gpu])
                return false;
    return true;
}

static ferry_status pose(layout *plan, transport *problem)
{
    size_t ranks = plan->request->ranks, classes = plan->class_count;
    unsigned *costs;
    *problem = (transport){
        .sources = plan->group_quotas, .source_count = plan->group_count, .sink_count = classes};
    ARENA_NEW(&plan->scratch, problem->sinks, classes);
    ARENA_NEW(&plan->scratch, costs, plan->group_count * classes);
    for (size_t i = 0; i < classes; i++) {
        const core_class *cores = &plan->classes[i];
        problem->sinks[i] =
            (quota){.least = (unsigned)(ranks / plan->core_count * cores->core_count),
                    .most = (unsigned)(divide_up(ranks, plan->core_count) * cores->core_count),
                    .reluctant = cores->full,
                    .spread = true};
    }
    for (size_t i = 0; i < plan->group_count * classes; i++)
        costs[i] = layout_cost(&plan->groups[i / classes], &plan->classes[i % classes]);
    problem->costs = costs;
    return FERRY_OK;
}

/* Ranks are numbered by their GPUs. Where distance decides nothing, they follow the cores too. */
static ferry_status choose_homes(layout *plan)
{
    transport problem;
    TRY(pose(plan, &problem));
    TRY(transport_solve(&problem, plan->request->ranks, &plan->scratch));
    bool by_rank = plan->request->options.gpu_by_rank;
    for (size_t group = 0, rank = 0; group < plan->group_count; group++) {
        rank = by_rank ? group : rank;
        for (size_t home = 0; home < plan->class_count; home++) {
            for (unsigned left = problem.flows[group * plan->class_count + home]; left; left--) {
                plan->seats[rank] = (seat){.group = &plan->groups[group], .home = home};
                rank += by_rank ? plan->group_count : 1;
            }
        }
    }
    seat *next = plan->seats;
    for (size_t i = 0; is_uniform(plan) && i < plan->class_count; i++)
        for (unsigned left = problem.sinks[i].taken; left; left--)
            next++->home = i;
    return FERRY_OK;
}

/* `sharers` ranks divide a core's threads, or share them if they outnumber them. */
static void give_threads(seat *place, const cpu_core *core, size_t turn, size_t sharers)
{
    size_t threads = cpu_mask_count(&core->cpus), index = 0;
    size_t first = turn * threads / sharers,
           end = max_size((turn + 1) * threads / sharers, first + 1);
    CPU_MASK_EACH (cpu, &core->cpus) {
        if (index >= first && index < end)
            cpu_mask_add(&place->cpus, cpu);
        index++;
    }
}

static void share_cores(layout *plan, size_t class_index)
{
    const core_class *cores = &plan->classes[class_index];
    size_t residents = 0;
    for (size_t rank = 0; rank < plan->request->ranks; rank++)
        residents += plan->seats[rank].home == class_index;
    seat *next = plan->seats;
    for (size_t i = 0; i < cores->core_count; i++) {
        size_t sharers = residents / cores->core_count + (i < residents % cores->core_count);
        for (size_t turn = 0; turn < sharers; turn++, next++) {
            while (next->home != class_index)
                next++;
            give_threads(next, cores->cores[i], turn, sharers);
        }
    }
}

static bool is_nearest(const layout *plan, size_t class_index, size_t gpu)
{
    for (size_t i = 0; i < plan->class_count; i++)
        if (plan->classes[i].remoteness[gpu] < plan->classes[class_index].remoteness[gpu])
            return false;
    return true;
}

/* 0 is no claim on the class's spare cores. 1 would spread a rank over nodes for the same GPU. */
static int claim_on(const layout *plan, const seat *place, size_t class_index)
{
    bool same_node = plan->classes[place->home].node == plan->classes[class_index].node;
    int claim = place->group->size ? 0 : 1 + same_node;
    for (size_t i = 0; i < place->group->size && claim < 2; i++) {
        size_t gpu = place->group->members[i];
        if (is_nearest(plan, class_index, gpu))
            claim = same_node || !is_nearest(plan, place->home, gpu) ? 2 : 1;
    }
    return claim;
}

typedef struct tally {
    int claim;
    size_t here, in_all;
} tally;

static size_t neediest(const tally *tallies, size_t ranks)
{
    size_t best = NOBODY;
    for (size_t rank = 0; rank < ranks; rank++) {
        const tally *a = &tallies[rank], *b = &tallies[best == NOBODY ? rank : best];
        bool ahead = a->claim != b->claim ? a->claim > b->claim
                     : a->here != b->here ? a->here < b->here
                                          : a->in_all < b->in_all;
        if (a->claim && (best == NOBODY || ahead))
            best = rank;
    }
    return best;
}

static void divide_cores(layout *plan, size_t class_index, tally *tallies)
{
    const core_class *cores = &plan->classes[class_index];
    size_t ranks = plan->request->ranks, spare = cores->core_count, next = 0;
    for (size_t rank = 0; rank < ranks; rank++) {
        tallies[rank].claim = claim_on(plan, &plan->seats[rank], class_index);
        tallies[rank].here = plan->seats[rank].home == class_index;
        spare -= tallies[rank].here;
    }
    for (size_t rank; spare && (rank = neediest(tallies, ranks)) != NOBODY; spare--) {
        tallies[rank].here++;
        tallies[rank].in_all++;
    }
    for (size_t rank = 0; rank < ranks; rank++)
        for (size_t i = 0; i < tallies[rank].here; i++)
            give_threads(&plan->seats[rank], cores->cores[next++], 0, 1);
}

/* With nothing to be near to, ranks that are fewer than the nodes take equal runs of cores. */
static void deal_in_runs(layout *plan)
{
    for (size_t i = 0, dealt = 0; i < plan->class_count; i++)
        for (size_t j = 0; j < plan->classes[i].core_count; j++, dealt++)
            give_threads(&plan->seats[dealt * plan->request->ranks / plan->core_count],
                         plan->classes[i].cores[j], 0, 1);
}

ferry_status layout_seat_ranks(layout *plan)
{
    size_t ranks = plan->request->ranks;
    tally *tallies;
    ARENA_NEW(&plan->scratch, plan->seats, ranks);
    ARENA_NEW(&plan->scratch, tallies, ranks);
    TRY(choose_homes(plan));
    if (ranks < plan->class_count && is_uniform(plan)) {
        deal_in_runs(plan);
        return FERRY_OK;
    }
    for (size_t i = 0; i < plan->class_count; i++) {
        if (ranks >= plan->core_count)
            share_cores(plan, i);
        else
            divide_cores(plan, i, tallies);
    }
    return FERRY_OK;
}
