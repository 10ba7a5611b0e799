/* A transfer between two plain addresses, and the way it goes. */
#ifndef FERRY_TRANSFER_TRANSFER_H
#define FERRY_TRANSFER_TRANSFER_H

#include "backends/backend.h"

#include <ferry/route.h>

#define ROUTE_LIMIT (FERRY_ROUTE_FILE + 1)

/* Up to this, waking the engine costs more than it saves. */
#define SMALL_TRANSFER (512 * KIB)

typedef struct open_file {
    int descriptor;
    const char *path;
} open_file;

/* In a file, `memory` has only a box, which is packed. */
typedef struct endpoint {
    region memory;
    const open_file *file;
} endpoint;

/* Both boxes have the same extents, and are not empty. */
typedef struct transfer {
    endpoint to, from;
} transfer;

typedef struct route {
    ferry_route kind;
    bool by_engine;
    space *carrier; /* whose stream makes the copy; NULL for the CPUs or the engine */
    bool blocks;    /* it cannot simply be left in that stream */
    const char *reason;
} route;

typedef enum pinning {
    PAGEABLE,
    PARTLY_PINNED,
    PINNED
} pinning;

/* The route, given the state of the host end if there is one; `route_of` looks that up. */
route route_choose(const transfer *move, pinning host_end);
route route_of(const transfer *move);

/* Queues a transfer that needs no engine on a stream of `carrier`. */
ferry_status transfer_enqueue(const transfer *move, space *carrier, void *stream);

#endif
