/* What a program's pointer is, and transfers that have such a pointer at one end or both. */
#ifndef FERRY_RUNTIME_POINTER_H
#define FERRY_RUNTIME_POINTER_H

#include "runtime/queue.h"
#include "runtime/transfer_task.h"

typedef struct pointee {
    region memory;
    pages *pages;  /* if it is Ferry's own host memory */
    bool pageable; /* or another context's: it may be reused as soon as a call returns */
    bool bounced;  /* `memory` is a copy in the queue's bounce, which is locked */
} pointee;

ferry_status pointer_resolve(ferry_context *context, const void *pointer, size_t bytes,
                             pointee *found);

/* Pins Ferry's own host memory for the device that it is about to meet, if that is possible. */
void pointer_meet(const pointee *end, space *device);

/* Swaps a small pageable source for a copy in the queue's bounce, where that saves a wait. */
void pointer_bounce(ferry_queue *queue, pointee *from);

/* The task for a transfer from `from`. */
transfer_task pointer_task(ferry_queue *queue, const transfer *move, const pointee *from);

/* Unlocks the bounce, if `from` is in it. `reader` is the zero stamp if nothing was queued. */
void pointer_unbounce(ferry_queue *queue, const pointee *from, stamp reader);

#endif
