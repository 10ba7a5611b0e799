/*
 * The engine cuts a transfer into chunks. Each takes a slot, is filled from the source by one leg
 * and drained to the destination by another. A leg is the work of the ring, a port or a worker.
 */
#ifndef FERRY_TRANSFER_CHUNK_H
#define FERRY_TRANSFER_CHUNK_H

#include "base/team.h"
#include "transfer/inbox.h"
#include "transfer/transfer.h"

typedef struct chunk {
    letter letter; /* its link in whichever list it is in */
    chore chore;
    inbox *home; /* where it is posted when a leg is over */
    char *slot;

    struct job *job;
    size_t begin, end; /* ranks in the transfer's boxes */
    char *data;        /* the slot or, between a file and plain host memory, that memory */

    const endpoint *far; /* the other end of the current leg */
    bool draining;
    size_t moved;         /* of a file leg, which may take several requests */
    void *stream, *fence; /* of a device leg */
    failure *error;
} chunk;

static inline chunk *chunk_of(letter *link)
{
    return link ? CONTAINER_OF(link, chunk, letter) : NULL;
}

/* Ends the leg, with this thread's error unless `status` is FERRY_OK, and posts the chunk home. */
void chunk_return(chunk *part, ferry_status status);

/* The pieces of the leg, on its far side and in the slot. Returns how many there are. */
size_t chunk_pieces(const chunk *part, region far[BOX_MAX_PIECES], region near[BOX_MAX_PIECES]);

typedef struct file_request {
    int descriptor;
    char *data;
    size_t bytes;
    uint64_t offset;
} file_request;

/* What remains of a file leg. */
file_request chunk_file_request(const chunk *part);

/* Takes in a request's result, a count or a negative errno. FERRY_NOT_READY asks for another. */
ferry_status chunk_file_result(chunk *part, long result);

/* Chores that do a leg on a worker. */
void chunk_copy_on_worker(chore *work);
void chunk_file_on_worker(chore *work);

#endif
