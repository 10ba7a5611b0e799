/* The topology as the backends see it, and this process's place in it. */
#include "runtime/context/selector.h"
#include "topology/launcher.h"
#include "topology/plan.h"
#include "topology/visibility.h"

#include <stdlib.h>

typedef struct sightings {
    sighting *items;
    size_t count;
} sightings;

static ferry_status add_sightings(ferry_context *context, ferry_backend id, sightings *seen)
{
    const ferry_backend_info *listed = context_catalog(context, id);
    sighting *items =
        reallocarray(seen->items, seen->count + listed->hardware_count + 1, sizeof *items);
    if (!items)
        return fail_no_memory();
    seen->items = items;
    for (size_t i = 0; i < listed->hardware_count; i++) {
        const ferry_hardware *item = listed->hardware[i];
        if (item->type == FERRY_HARDWARE_GPU && item->pci)
            items[seen->count++] =
                (sighting){hardware_of(item)->address, item->selector, item->name, item->uuid,
                           hardware_of(item)->driver_node};
    }
    return FERRY_OK;
}

ferry_status ferry_topology_survey(ferry_context *context, ferry_topology **snapshot)
{
    REQUIRE(context);
    REQUIRE(snapshot);
    TRY(process_check());
    sightings seen = {0};
    ferry_status status = FERRY_OK;
    for (ferry_backend id = FERRY_BACKEND_HOST; id < BACKEND_LIMIT && status == FERRY_OK; id++)
        status = add_sightings(context, id, &seen);
    if (status == FERRY_OK)
        status = topology_discover(true, seen.items, seen.count, snapshot);
    free(seen.items);
    return status;
}

/* What a `ferry run` before us has left in FERRY_PLACED: "RANK/RANKS", perhaps with ",gpus". */
typedef struct earlier_placing {
    uint64_t rank, ranks; /* 0 ranks if there was none */
    bool gpus;
} earlier_placing;

static ferry_status read_earlier_placing(earlier_placing *earlier)
{
    const text whole = text_of_variable("FERRY_PLACED");
    text rest = whole, ranks = text_field(&rest, ','), rank = text_field(&ranks, '/');
    *earlier = (earlier_placing){.gpus = text_is(rest, "gpus")};
    if (!whole.length || (text_number(rank, 10, FERRY_MAX_RANKS, &earlier->rank) &&
                          text_number(ranks, 10, FERRY_MAX_RANKS, &earlier->ranks) &&
                          earlier->rank < earlier->ranks && (earlier->gpus || !rest.start)))
        return FERRY_OK;
    return fail(FERRY_INVALID_ARGUMENT,
                "FERRY_PLACED is \"%.*s\"; expected what `ferry run` sets, such as 0/4,gpus",
                TEXT_ARGS(whole));
}

/* What the launcher, or a `ferry run` before us, says holds only if it speaks of the same rank. */
static ferry_launcher ownership_of(unsigned rank, unsigned ranks, const earlier_placing *earlier)
{
    ferry_launcher launcher = {.size = sizeof launcher};
    if (ferry_launcher_query(&launcher) != FERRY_OK || launcher.local_rank != rank ||
        launcher.local_ranks != ranks)
        launcher = (ferry_launcher){0};
    if (earlier->rank == rank && earlier->ranks == ranks) {
        launcher.owns_cpus = true;
        launcher.owns_gpus |= earlier->gpus;
    }
    return launcher;
}

/*
 * Each rank makes the whole plan and keeps its own part, so all must plan with the same sets. One
 * that is a rank's own differs from rank to rank, and is therefore left out of the planning.
 */
static ferry_status place(plan_request *request, unsigned rank, const sightings *by_cuda,
                          arena *memory, ferry_plan **plan)
{
    const topology *machine = request->machine;
    earlier_placing earlier;
    TRY(read_earlier_placing(&earlier));
    ferry_launcher launcher = ownership_of(rank, request->ranks, &earlier);
    bool owns_cpus = launcher.owns_cpus && machine->info.live;
    rank_view view = {.rank = rank, .own_cpus = owns_cpus ? &machine->cpus : NULL};
    request->cpus = owns_cpus ? machine->all_cpus : machine->cpus;

    visible_gpus visible;
    TRY(visible_gpus_find(machine, by_cuda->items, by_cuda->count, memory, &visible));
    TRY(visible_gpus_offer(&visible, request->options.gpu_by_rank, memory, &request->gpus,
                           &request->gpu_count));
    bool passed_on = launcher_may_have_passed_on_gpus(&launcher) && !earlier.ranks &&
                     request->gpu_count == machine->info.gpu_count; /* all are no rank's own */
    if (launcher.owns_gpus && !passed_on) {
        view.own_gpus = request->gpus;
        view.own_gpu_count = request->gpu_count;
        request->gpu_count = request->options.gpus_per_rank = 0;
    }
    TRY(plan_make(request, &view, plan));
    return visible_gpus_apply(&visible, !view.own_gpus, memory, &(*plan)->ranks[rank].info);
}

/* The caller releases the plan, also after a failure. */
static ferry_status place_on(topology *machine, unsigned rank, unsigned ranks,
                             const ferry_plan_options *options, const sightings *by_cuda,
                             ferry_plan **plan)
{
    plan_request request;
    TRY(plan_request_init(&request, machine, ranks, options));
    if (rank >= ranks)
        return fail(FERRY_INVALID_ARGUMENT, "there is no rank %u among %u, which count from 0",
                    rank, ranks);
    /* The snapshot is this plan's alone, so its memory can hold what the plan points to. */
    return place(&request, rank, by_cuda, &machine->memory, plan);
}

/* NULL if no backend drives the GPU. The others are loaded only if CUDA does not. */
static const ferry_hardware *hardware_for(ferry_context *context, const ferry_rank_gpu *gpu)
{
    if (gpu->cuda_ordinal >= 0)
        return context_catalog(context, FERRY_BACKEND_CUDA)->hardware[gpu->cuda_ordinal];
    const ferry_hardware *found = NULL;
    selector_resolve(context, text_of(gpu->device->pci), &found);
    return found;
}

static ferry_status name_devices(ferry_context *context, ferry_plan *plan, ferry_rank *own)
{
    const ferry_hardware *first = NULL;
    own->selector = "host";
    for (size_t i = 0; i < own->gpu_count; i++) {
        const ferry_hardware *item = hardware_for(context, own->gpus[i]);
        if (!item || (first && item->backend != first->backend))
            continue;
        own->selector = arena_text(&plan->memory, "%s%s%s", first ? own->selector : "",
                                   first ? "," : "", item->selector);
        first = first ? first : item;
    }
    return arena_check(&plan->memory);
}

static ferry_status hand_out(ferry_status status, ferry_plan *made, ferry_plan **plan)
{
    if (status == FERRY_OK)
        *plan = made;
    else
        ferry_plan_release(made);
    return status;
}

ferry_status ferry_plan_self(ferry_context *context, unsigned local_rank, unsigned local_ranks,
                             const ferry_plan_options *options, ferry_plan **plan)
{
    REQUIRE(context);
    REQUIRE(plan);
    TRY(process_check());
    sightings by_cuda = {0};
    topology *machine = NULL;
    ferry_plan *made = NULL;
    ferry_status status = add_sightings(context, FERRY_BACKEND_CUDA, &by_cuda);
    if (status == FERRY_OK)
        status = topology_discover(true, by_cuda.items, by_cuda.count, &machine);
    if (status == FERRY_OK)
        status = place_on(machine, local_rank, local_ranks, options, &by_cuda, &made);
    if (status == FERRY_OK)
        status = name_devices(context, made, &made->ranks[local_rank].info);
    ferry_topology_release(machine);
    free(by_cuda.items);
    return hand_out(status, made, plan);
}

ferry_status ferry_place(unsigned local_rank, unsigned local_ranks,
                         const ferry_plan_options *options, ferry_plan **plan)
{
    REQUIRE(plan);
    ferry_context *scout = NULL;
    ferry_plan *made = NULL;
    TRY(context_create(NULL, false, &scout));
    ferry_status status = ferry_plan_self(scout, local_rank, local_ranks, options, &made);
    ferry_context_release(scout);
    if (status == FERRY_OK)
        status = ferry_rank_bind(ferry_plan_rank(made, local_rank));
    return hand_out(status, made, plan);
}
