/* A manifest as an operation: its buffers are claimed, and its parcels become transfers. */
#ifndef FERRY_RUNTIME_SHIPMENT_H
#define FERRY_RUNTIME_SHIPMENT_H

#include "runtime/manifest.h"
#include "runtime/operation.h"
#include "runtime/transfer_task.h"

typedef struct shipment {
    operation op;
    transfer_task work; /* routed and bound to the ticket's lane */
    VECTOR(claim) claims;
    claim few_claims[2];
    use_list file_uses;
} shipment;

/*
 * `file` is the tracker of the file that the parcels name, if they do; its transfers always get a
 * plan. After a failure the shipment is over. Otherwise exactly one of the next two must follow.
 */
ferry_status shipment_begin(shipment *load, ticket entry, const manifest *list, tracker *file);

/* Submits `work`, or the shipment's own if that is NULL. ticket_finish is left to the caller. */
ferry_status shipment_submit(shipment *load, task *work);
void shipment_end(shipment *load);

/* All of it: begins, submits and finishes. */
ferry_status shipment_run(ticket entry, const manifest *list);
ferry_status shipment_run_pieces(ticket entry, const ferry_piece *pieces, size_t count);

#endif
