/*
 * An allocation map's cell holds no bytes. Its `holders` is a label that keeps it from being merged
 * with another allocation's, and is 0 until the cell has summed up the work that came before it.
 */
#include "coherence/allocation_map.h"

#include <stdlib.h>

/* What stands for the storage in an allocation map's marks. */
enum {
    WHOLE,
    PARTS
};

typedef struct entry {
    const use *use;
    dependencies *waits;
    stamp by;
    uint64_t label;
    cell *summary;
} entry;

static bool only_reads(const use *made)
{
    return made->kind == USE_READ || made->kind == USE_OBSERVE ||
           made->kind == USE_OBSERVE_ALLOCATION;
}

static use_kind place_of(const use *made)
{
    return only_reads(made) ? USE_OBSERVE : USE_CLAIM;
}

static ferry_status sum_up(cell *state, const box *part, void *argument)
{
    (void)part;
    const entry *now = argument;
    for (uint32_t i = 0; i < state->count; i++) {
        const mark *each = &state->marks[i];
        if (each->storage == now->use->storage) {
            TRY(cell_make_room(now->summary));
            cell_note(now->summary, PARTS, each->role == READER, each->by);
        }
    }
    return FERRY_OK;
}

static ferry_status prepare_whole(cell *state, const box *part, void *argument)
{
    entry *now = argument;
    now->summary = state;
    if (!state->holders)
        TRY(cell_map_visit(now->use->map, part, sum_up, now));
    state->holders = now->label;
    TRY(cell_prepare(state, PARTS, place_of(now->use), now->waits));
    return cell_prepare(state, WHOLE, place_of(now->use), now->waits);
}

static ferry_status prepare_part(cell *state, const box *part, void *argument)
{
    (void)part;
    const entry *now = argument;
    return cell_prepare(state, WHOLE, place_of(now->use), now->waits);
}

/* Allocations are ranges, so a strided box is looked up by its span and not row by row. */
static ferry_status visit_span(cell_map *allocations, const box *shape, cell_visitor visit,
                               void *argument)
{
    if (!allocations || !box_bytes(shape))
        return FERRY_OK;
    box span = box_span(shape);
    return cell_map_visit(allocations, &span, visit, argument);
}

static cell_map *add_allocation_map(cell_map *map, unsigned storage)
{
    allocation_map *made = malloc(sizeof *made);
    if (!made)
        return NULL;
    *made = (allocation_map){.next = map->allocation_maps, .storage = storage};
    map->allocation_maps = made;
    return &made->allocations;
}

ferry_status allocation_map_prepare(const use *made, dependencies *waits)
{
    cell_map *allocations = allocation_map_of(made->map, made->storage);
    entry now = {.use = made, .waits = waits};
    if (!use_is_of_allocation(made))
        return visit_span(allocations, &made->box, prepare_part, &now);
    if (!allocations && !(allocations = add_allocation_map(made->map, made->storage)))
        return fail_no_memory();
    TRY(cell_map_carve(allocations, &made->box));
    now.label = ++allocations->walks;
    return cell_map_visit(allocations, &made->box, prepare_whole, &now);
}

static ferry_status commit_entry(cell *state, const box *part, void *argument)
{
    (void)part;
    const entry *now = argument;
    if (use_is_of_allocation(now->use))
        cell_commit(state, WHOLE, place_of(now->use), now->by);
    else
        cell_note(state, PARTS, only_reads(now->use), now->by);
    return FERRY_OK;
}

void allocation_map_commit(const use *made, stamp by)
{
    visit_span(allocation_map_of(made->map, made->storage), &made->box, commit_entry,
               &(entry){.use = made, .by = by});
}

void allocation_map_tidy(const use *made)
{
    cell_map_merge(allocation_map_of(made->map, made->storage), &made->box);
}

static ferry_status list_claims(cell *state, const box *part, void *waits)
{
    (void)part;
    for (uint32_t i = 0; i < state->count; i++)
        if (state->marks[i].storage == WHOLE)
            TRY(dependencies_add(waits, state->marks[i].by, false));
    return FERRY_OK;
}

ferry_status allocation_map_list_claims(cell_map *allocations, const box *shape,
                                        dependencies *waits)
{
    return visit_span(allocations, shape, list_claims, waits);
}

static ferry_status unlabel_if_covered(cell *state, const box *part, void *unused)
{
    (void)unused;
    const range *extent = &CONTAINER_OF(state, band, state)->range;
    if (part->width == extent->end - extent->begin)
        state->holders = 0;
    return FERRY_OK;
}

void allocation_map_forget(cell_map *allocations, const box *shape)
{
    if (!allocations || !box_is_range(shape))
        return;
    cell_map_visit(allocations, shape, unlabel_if_covered, NULL);
    cell_map_prune(allocations, shape);
}
