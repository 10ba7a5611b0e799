/* A plan sorts a list of transfers into groups, and decides which of those a kernel gathers. */
#ifndef FERRY_TRANSFER_PLAN_H
#define FERRY_TRANSFER_PLAN_H

#include "transfer/group.h"

/*
 * Once sealed, a plan is only read, by any number of threads. The exception is one that writes a
 * file: it runs once, and its groups may be reordered then.
 */
typedef struct transfer_plan {
    refcount users;
    VECTOR(transfer_group) groups;
    /* The pin_epoch() when planning began. Once that changes, its memory may be unpinned. */
    uint64_t pin_epoch;
    last_pin last_pin;
} transfer_plan;

ferry_status transfer_plan_create(transfer_plan **created);
ferry_status transfer_plan_add(transfer_plan *plan, transfer copy);

/*
 * Call this after the last transfer is added. It chooses the groups to gather, and returns the
 * route of most bytes. That blocks if any group does, and has an executor only if all groups share
 * it.
 */
route transfer_plan_seal(transfer_plan *plan);

/*
 * Adds a group in which a kernel copies these small ranges, at addresses that it can reach.
 * Returns false if they are too few to repay a launch, or the kernel or its table cannot be had.
 */
bool transfer_plan_add_ranges(transfer_plan *plan, space *to, space *from,
                              const gather_entry *ranges, size_t count);

/* Drops a reference. No device may be using the plan after the last. It may be NULL. */
void transfer_plan_release(void *object);

#endif
