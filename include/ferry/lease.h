/*
 * A lease is a pointer to a view, fixed until it is released. Meanwhile, an operation or lease that
 * writes bytes it covers, or reads bytes it may write, is refused with FERRY_BUSY.
 */
#ifndef FERRY_LEASE_H
#define FERRY_LEASE_H

#include <ferry/status.h>
#include <ferry/view.h>

/* Leases the view in host memory, and blocks until it may be used. */
FERRY_API ferry_status ferry_map(ferry_view view, ferry_mode mode, ferry_lease **lease);

/* Starts the same without blocking. Use the bytes after ferry_lease_wait. */
FERRY_API ferry_status ferry_map_async(ferry_view view, ferry_mode mode, ferry_lease **lease);

/*
 * Leases the view on the queue's device, in the queue's order at both ends: work queued between
 * this call and the release may use the pointer, the program's own work on an adopted stream
 * included. Anyone else, such as MPI, calls ferry_lease_wait first. On OpenCL the pointer is a
 * stand-in, as from ferry_device_alloc, and each lease has its own.
 */
FERRY_API ferry_status ferry_map_on(ferry_queue *queue, ferry_view view, ferry_mode mode,
                                    ferry_lease **lease);

/* Blocks until the bytes may be used. After a failure, release it: it then publishes nothing. */
FERRY_API ferry_status ferry_lease_wait(ferry_lease *lease);

/* Like ferry_lease_wait, but gives FERRY_NOT_READY rather than block. */
FERRY_API ferry_status ferry_lease_query(ferry_lease *lease);

/*
 * The view's first byte, or NULL if it is empty. Rows and slices lie at the view's own pitches.
 * It counts as pinned, so ferry_memcpy does not wait: a host lease must outlast such a copy.
 */
FERRY_API void *ferry_lease_pointer(const ferry_lease *lease);

/* Ends the lease, which publishes what was written through it. A lease has one owner. */
FERRY_API void ferry_lease_release(ferry_lease *lease);

#endif
