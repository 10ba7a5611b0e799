/* Turning a manifest into transfers, once its ends in buffers have memory. */
#ifndef FERRY_RUNTIME_COPY_PLAN_H
#define FERRY_RUNTIME_COPY_PLAN_H

#include "runtime/manifest.h"
#include "runtime/operation.h"
#include "runtime/transfer_task.h"

/* NULL for an end that is not in a buffer. */
typedef struct parcel_claims {
    const claim *target, *source;
} parcel_claims;

/* Claims are listed in the order of the parcels, each one's target first. Advances `*next`. */
static inline parcel_claims parcel_take_claims(const parcel *each, const claim **next)
{
    parcel_claims taken;
    taken.target = each->to.buffer ? (*next)++ : NULL;
    taken.source = each->from.buffer ? (*next)++ : NULL;
    return taken;
}

/*
 * Adds and routes the transfers, and pins the host memory that they use. `claims` may be NULL if
 * the list names no buffer. Release `work` also after a failure.
 */
ferry_status copy_plan(const manifest *list, const claim *claims, transfer_task *work);

#endif
