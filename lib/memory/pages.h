/* Host addresses that are reserved at once, and then backed and pinned a granule at a time. */
#ifndef FERRY_MEMORY_PAGES_H
#define FERRY_MEMORY_PAGES_H

#include "memory/pins.h"
#include "topology/binding.h"
#include "topology/workforce.h"

#define GRANULE (2 * MIB) /* a huge page */

typedef struct pages {
    char *base;
    size_t bytes;
    const topology *machine;
    page_policy policy;
    team *workers;
    bool bound; /* to the node; if not, the workers' first touch places the pages */

    pthread_mutex_t lock;
    pin *pins;
    bool committed[]; /* by granule */
} pages;

ferry_status pages_reserve(workforce *force, page_policy policy, size_t bytes, pages **reserved);
void pages_destroy(pages *memory);

/* Backs the range with memory, in parallel. Contents stay as they are. */
ferry_status pages_commit(pages *memory, size_t offset, size_t bytes);

/* The same, unless the policy leaves that to whoever touches the pages first. */
ferry_status pages_prepare(pages *memory, size_t offset, size_t bytes);

/* Commits and pins the range, until the pages are destroyed. */
ferry_status pages_pin(pages *memory, space *on, size_t offset, size_t bytes);

/* The same for pages that are in use, where the space allows it. Tells whether they are pinned. */
bool pages_try_pin(pages *memory, space *on, size_t offset, size_t bytes);

#endif
