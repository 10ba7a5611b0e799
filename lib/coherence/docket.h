/*
 * The order between uses that claim a whole allocation and the other uses of its storage. Marking
 * every cell would cost as much as the allocation has ranges, so a docket has a cell for each
 * allocation that was claimed, with those claims and a summary of the other work in it.
 */
#ifndef FERRY_COHERENCE_DOCKET_H
#define FERRY_COHERENCE_DOCKET_H

#include "coherence/coherence.h"

/* NULL unless an allocation of the storage was ever claimed. */
static inline atlas *docket_of(const atlas *map, unsigned storage)
{
    docket *each = map->dockets;
    while (each && each->storage != storage)
        each = each->next;
    return each ? &each->allocations : NULL;
}

static inline bool use_is_of_allocation(const use *made)
{
    return made->kind >= USE_OBSERVE_ALLOCATION;
}

/* The steps of a use of any kind. Tidying waits until all of an operation's uses are committed. */
ferry_status docket_prepare(const use *made, dependencies *waits);
void docket_commit(const use *made, stamp by);
void docket_tidy(const use *made);

/* The claims on allocations in the box that may be unfinished. */
ferry_status docket_list_claims(atlas *allocations, const box *shape, dependencies *waits);

/* Frees the cells of idle allocations that lie within the box. */
void docket_forget(atlas *allocations, const box *shape);

#endif
