#include "transfer/plan.h"

#include "backends/gather.h"

#include <assert.h>

/* This many ranges occupy the whole device, so longer entries and a shorter table will do. */
#define MANY_RANGES 2048

ferry_status transfer_plan_create(transfer_plan **created)
{
    if (!(*created = calloc(1, sizeof **created)))
        return fail_no_memory();
    (*created)->users = 1;
    (*created)->pin_epoch = pin_epoch();
    return FERRY_OK;
}

void transfer_plan_release(void *object)
{
    transfer_plan *plan = object;
    if (!plan || !ref_drop(&plan->users))
        return;
    VECTOR_EACH (group, &plan->groups) {
        VECTOR_FREE(&group->transfers);
        pool_give(group->table);
    }
    VECTOR_FREE(&plan->groups);
    free(plan);
}

ferry_status transfer_plan_add(transfer_plan *plan, transfer copy)
{
    if (!box_is_range(&copy.to.memory.box))
        box_simplify_pair(&copy.to.memory.box, &copy.from.memory.box);
    route chosen = route_in_list(&copy, &plan->last_pin);
    space *to = copy.to.memory.space, *from = copy.from.memory.space;
    bool small = chosen.executor && gather_suits_piece(&copy.to.memory.box);

    transfer_group *group = NULL;
    VECTOR_EACH (each, &plan->groups)
        if (each->to == to && each->from == from && each->route.kind == chosen.kind &&
            each->small_pieces == small)
            group = each;
    if (!group) {
        TRY(VECTOR_PUSH(&plan->groups, (transfer_group){to, from, chosen, .small_pieces = small}));
        group = &plan->groups.items[plan->groups.count - 1];
    }
    group->bytes += transfer_bytes(&copy);
    group->entry_count += gather_entry_count(&copy.to.memory.box);
    return VECTOR_PUSH(&group->transfers, copy);
}

/* Routes the group through a kernel, unless that needs a pinned table and none can be had. */
static bool route_by_kernel(transfer_group *group, space *on)
{
    KEEP_LAST_ERROR();
    size_t bytes = group->entry_count * sizeof(gather_entry);
    block *table = NULL;
    if (on->ops->has_pointers && (pool_take(on->pinned_pool, bytes, &table) != FERRY_OK ||
                                  !pin_covers(on, table->handle, bytes))) {
        pool_give(table);
        return false;
    }
    group->table = table;
    group->route =
        route_on_stream(FERRY_ROUTE_GATHER, on, "many small pieces: one kernel copies them all");
    return true;
}

bool transfer_plan_add_ranges(transfer_plan *plan, space *to, space *from,
                              const gather_entry *ranges, size_t count)
{
    space *on = to ? to : from;
    const size_t entry_bytes = count >= MANY_RANGES ? 4 * GATHER_ENTRY_BYTES : GATHER_ENTRY_BYTES;
    const int shift = __builtin_ctzll(entry_bytes); /* a division would dominate this loop */
    transfer_group group = {.to = to, .from = from, .small_pieces = true};
    for (size_t i = 0; i < count; i++) {
        group.bytes += ranges[i].bytes;
        group.entry_count += (ranges[i].bytes + entry_bytes - 1) >> shift;
    }
    if (!gather_is_worthwhile(on, count) ||
        VECTOR_RESERVE(&plan->groups, plan->groups.count + 1) != FERRY_OK ||
        !route_by_kernel(&group, on) || !group.table)
        return false;
    gather_entry *next = group.table->handle;
    for (size_t i = 0; i < count; i++)
        next = gather_write_range(next, ranges[i], entry_bytes);
    plan->groups.items[plan->groups.count++] = group;
    return true;
}

/* A kernel cannot count on reaching a peer's memory, or without pointers the host's. */
static void consider_gathering(transfer_group *group)
{
    space *on = group->route.executor;
    if (!group->small_pieces || !gather_is_worthwhile(on, group->transfers.count))
        return;
    if (group->route.kind == FERRY_ROUTE_PEER) {
        group->route = route_through_engine(
            FERRY_ROUTE_RELAY, "many small pieces: kernels pack them into slots and unpack them");
    } else if (group->to != group->from && !(on->ops->has_pointers && on->can_alias)) {
        group->route = route_through_engine(
            FERRY_ROUTE_GATHER, "many small pieces: they cross in slots, and a kernel places them");
    } else if (route_by_kernel(group, on) && group->table) {
        gather_entry *next = group->table->handle;
        VECTOR_EACH (each, &group->transfers)
            next = gather_write_box(next, on, &each->to.memory, &each->from.memory);
    }
}

route transfer_plan_seal(transfer_plan *plan)
{
    assert(plan->groups.count);
    const transfer_group *largest = plan->groups.items;
    VECTOR_EACH (group, &plan->groups) {
        consider_gathering(group);
        largest = group->bytes > largest->bytes ? group : largest;
    }
    route overall = largest->route;
    VECTOR_EACH (group, &plan->groups) {
        overall.blocks |= group->route.blocks;
        overall.executor = group->route.executor == overall.executor ? overall.executor : NULL;
    }
    return overall;
}
