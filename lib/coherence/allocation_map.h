/*
 * The order between uses that claim a whole allocation and the other uses of its storage. Marking
 * every cell would cost as much as the allocation has ranges, so an allocation map has a cell for
 * each allocation that was claimed, with those claims and a summary of the other work in it.
 */
#ifndef FERRY_COHERENCE_ALLOCATION_MAP_H
#define FERRY_COHERENCE_ALLOCATION_MAP_H

#include "coherence/coherence.h"

/* NULL unless an allocation of the storage was ever claimed. */
static inline cell_map *allocation_map_of(const cell_map *map, unsigned storage)
{
    allocation_map *each = map->allocation_maps;
    while (each && each->storage != storage)
        each = each->next;
    return each ? &each->allocations : NULL;
}

static inline bool use_is_of_allocation(const use *made)
{
    return made->kind >= USE_OBSERVE_ALLOCATION;
}

/* The steps of a use of any kind. Tidying waits until all of an operation's uses are committed. */
ferry_status allocation_map_prepare(const use *made, dependencies *waits);
void allocation_map_commit(const use *made, stamp by);
void allocation_map_tidy(const use *made);

/* The claims on allocations in the box that may be unfinished. */
ferry_status allocation_map_list_claims(cell_map *allocations, const box *shape,
                                        dependencies *waits);

/* Frees the cells of idle allocations that lie within the box. */
void allocation_map_forget(cell_map *allocations, const box *shape);

#endif
