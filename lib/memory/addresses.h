/*
 * The pointers that Ferry has handed out in this process, so that a pointer alone finds its memory.
 * Any thread may call these; one read-mostly lock guards the entries.
 */
#ifndef FERRY_MEMORY_ADDRESSES_H
#define FERRY_MEMORY_ADDRESSES_H

#include "base/range_map.h"
#include "memory/pages.h"

typedef struct address {
    range range;
    region memory;      /* This is one range, without rows. */
    pages *pages;       /* The pages that it lies in, if it is host memory. */
    void *owner;        /* The context that allocated it, or NULL if ferry_free cannot free it. */
    ferry_lease *lease; /* The lease whose opaque address it is, or NULL. */
    void *shareable; /* The backend's own record of memory that other processes map too, or NULL. */
    bool managed;
    bool adopted; /* The memory is the program's own, or imported. */
} address;

/* Gives the memory's own pointer or, if its space has none, an unreadable opaque address. */
ferry_status address_publish(address *entry, void **pointer);
void address_withdraw(address *entry);

/* Withdraws the owned entry that starts at `pointer`, if there is one. */
address *address_take(const void *pointer);

/* Copies the entry that contains `pointer`, with its memory narrowed to start there. */
bool address_find(const void *pointer, address *found);

#endif
