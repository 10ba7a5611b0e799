/* What memory a program's pointer leads to. */
#ifndef FERRY_RUNTIME_BUFFER_POINTER_H
#define FERRY_RUNTIME_BUFFER_POINTER_H

#include "runtime/context/context.h"

typedef struct pointee {
    region memory;
    pages *pages;  /* if it is Ferry's own host memory */
    bool pageable; /* or another context's: it may be reused as soon as a call returns */
    bool managed;
    bool bounced; /* `memory` is a copy in the queue's bounce, which is locked */
    /* Pointers from `begin` up to `end` are of the same kind, and `origin` is at offset 0. */
    size_t begin, end, origin;
} pointee;

ferry_status pointer_resolve(ferry_context *context, const void *pointer, size_t bytes,
                             pointee *found);

/* Checks a plain view and finds its memory. It updates `last`: zeros, or an earlier result. */
ferry_status pointer_resolve_view(ferry_context *context, const ferry_view *view, pointee *last,
                                  region *memory);

/*
 * Pins Ferry's own host memory for a device that is about to use it. Either may be NULL. Another
 * context's budget could end before its pages do, so those stay as they are.
 */
static inline void pointer_pin_for(pages *own, const region *memory, space *device)
{
    if (own && device && (!own->metered || own->machine == device->machine))
        pages_try_pin(own, device, pool_budget(site_of(device)->host_pool),
                      (size_t)(region_address(memory) - own->base), box_span(&memory->box).width);
}

#endif
