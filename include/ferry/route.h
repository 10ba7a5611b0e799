/*
 * How transfers go, why, and how much has gone each way. A later release may choose other routes,
 * and word its reasons otherwise.
 */
#ifndef FERRY_ROUTE_H
#define FERRY_ROUTE_H

#include <ferry/batch.h>
#include <ferry/buffer.h>
#include <ferry/context.h>
#include <ferry/file.h>

/* Routes are numbered without gaps from FERRY_ROUTE_ALIAS. */
typedef enum ferry_route {
    FERRY_ROUTE_ANY = 0, /* for ferry_context_traffic: every route that moves bytes */
    FERRY_ROUTE_ALIAS,   /* nothing moves: a device works on host pages in place */
    FERRY_ROUTE_DIRECT,  /* one copy: pinned memory to or from a device, or within one memory */
    FERRY_ROUTE_PEER,    /* one GPU to another, directly */
    FERRY_ROUTE_STAGED,  /* pageable memory to or from a device, through pinned slots */
    FERRY_ROUTE_RELAY,   /* one device to another, through pinned slots */
    FERRY_ROUTE_GATHER,  /* many small pieces or narrow rows that would go direct, by a kernel */
    FERRY_ROUTE_FILE,    /* to or from a file */
} ferry_route;

/*
 * The name of a route: "any", "alias", "direct" and so on; NULL past the last, which ends a loop
 * over them.
 *
 * Ownership: static text. Blocking: no. Threads: safe. Errors: none.
 */
FERRY_API const char *ferry_route_name(ferry_route kind);

typedef struct ferry_route_info {
    size_t size; /* set by the caller */
    ferry_route route;
    ferry_engine engine; /* FERRY_ENGINE_NONE if the transfer needs none */
    const char *reason;  /* owned by the context */
    bool bypasses_cache; /* for a file: O_DIRECT */
} ferry_route_info;

/*
 * The way that ferry_memcpy would take.
 *
 * Ownership: `reason` is borrowed from the context. Blocking: no. Threads: safe.
 * Errors: those that ferry_memcpy gives for its pointers.
 */
FERRY_API ferry_status ferry_memcpy_route(ferry_queue *queue, const void *to, const void *from,
                                          size_t bytes, ferry_route_info *info);

/*
 * The way that most bytes of a batch would take.
 *
 * Ownership: `reason` is borrowed from the context. Blocking: no. Threads: safe.
 * Errors: as ferry_batch_create; FERRY_INVALID_ARGUMENT unless its views are plain, and not all
 * empty.
 */
FERRY_API ferry_status ferry_batch_route(ferry_queue *queue, const ferry_piece *pieces,
                                         size_t count, ferry_route_info *info);

/*
 * The way that a FERRY_READ or FERRY_WRITE of this part of a file would take now.
 *
 * Ownership: `reason` is borrowed from the context. Blocking: on the file system. Threads: safe.
 * Errors: FERRY_INVALID_ARGUMENT for any other mode, or one that the file is not open for;
 * FERRY_OUT_OF_RANGE past any file's end.
 */
FERRY_API ferry_status ferry_file_route(ferry_file *file, ferry_mode mode, uint64_t offset,
                                        size_t bytes, const ferry_io_options *options,
                                        ferry_route_info *info);

/*
 * The way that a new buffer, written on the device `from`, would take to the device `to`. It has
 * `bytes` and these options. NULL stands for a file. The answer assumes that pinning host pages
 * succeeds.
 *
 * Ownership: `reason` is borrowed from the context. Blocking: no. Threads: safe.
 * Errors: FERRY_NO_ROUTE for two files.
 */
FERRY_API ferry_status ferry_buffer_route(ferry_device *to, ferry_device *from, size_t bytes,
                                          const ferry_buffer_options *options,
                                          ferry_route_info *info);

typedef struct ferry_traffic {
    size_t size; /* set by the caller */
    uint64_t bytes;
    uint64_t transfers; /* for FERRY_ROUTE_ALIAS, the views that were used in place */
} ferry_traffic;

/*
 * What the context has moved by one route so far. A transfer counts by the time it has finished. A
 * device that shares host memory moves nothing, unless a buffer is FERRY_RESIDENT.
 *
 * Ownership: none. Blocking: no. Threads: safe. Errors: the common ones.
 */
FERRY_API ferry_status ferry_context_traffic(ferry_context *context, ferry_route kind,
                                             ferry_traffic *traffic);

#endif
