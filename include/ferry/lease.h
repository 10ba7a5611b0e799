/*
 * A lease is a pointer to a view, fixed until it is released. Meanwhile, an operation or lease that
 * writes bytes it covers, or reads bytes it may write, is refused with FERRY_BUSY.
 */
#ifndef FERRY_LEASE_H
#define FERRY_LEASE_H

#include <ferry/status.h>
#include <ferry/view.h>

/*
 * Leases a buffer's view in host memory.
 *
 * Ownership: the caller releases `*lease`, which keeps the buffer alive.
 * Blocking: until earlier operations that conflict on these bytes have finished, and the stale ones
 * have arrived.
 * Threads: safe. Errors: an operation's.
 */
FERRY_API ferry_status ferry_map(ferry_view view, ferry_mode mode, ferry_lease **lease);

/*
 * Starts what ferry_map does. Use the bytes after ferry_lease_wait.
 *
 * Ownership: the caller releases `*lease`, which keeps the buffer alive. Blocking: as an operation.
 * Threads: safe. Errors: an operation's.
 */
FERRY_API ferry_status ferry_map_async(ferry_view view, ferry_mode mode, ferry_lease **lease);

/*
 * Leases the view on the queue's device, in the queue's order at both ends: work queued between
 * this call and the release may use the pointer, the program's own work on an adopted stream
 * included. Anyone else, such as MPI, calls ferry_lease_wait first. On OpenCL the pointer is a
 * stand-in, as from ferry_device_alloc, and each lease has its own.
 *
 * Ownership: the caller releases `*lease`, which keeps the buffer alive. Blocking: as an operation.
 * Threads: safe. Errors: an operation's.
 */
FERRY_API ferry_status ferry_map_on(ferry_queue *queue, ferry_view view, ferry_mode mode,
                                    ferry_lease **lease);

/*
 * Waits for a lease to be ready. After a failure, release it: it then publishes nothing.
 *
 * Ownership: none. Blocking: until the bytes may be used. Threads: safe.
 * Errors: the failure of what should have written or brought them.
 */
FERRY_API ferry_status ferry_lease_wait(ferry_lease *lease);

/*
 * Like ferry_lease_wait, with a time limit. With 0 seconds it only asks.
 *
 * Ownership: none. Blocking: for `seconds` at most. Threads: safe.
 * Errors: FERRY_NOT_READY when the time is up; else as ferry_lease_wait.
 */
FERRY_API ferry_status ferry_lease_wait_for(ferry_lease *lease, double seconds);

/*
 * The view's first byte, or NULL if it is empty. Rows and slices lie at the view's own pitches. It
 * counts as pinned, so ferry_memcpy does not wait: a host lease must outlast such a copy.
 *
 * Ownership: borrowed from the lease. Blocking: no. Threads: safe. Errors: none.
 */
FERRY_API void *ferry_lease_pointer(const ferry_lease *lease);

/*
 * Ends the lease, which publishes what was written through it.
 *
 * Ownership: ends the caller's; a lease has one owner. Blocking: no.
 * Threads: any, but not during another call on this lease.
 * Errors: none; a failure to publish fails later readers.
 */
FERRY_API void ferry_lease_release(ferry_lease *lease);

#endif
