/*
 * Ferry gets data to and between CPUs and GPUs. This header includes the whole API.
 *
 * Conventions, which the other headers do not repeat:
 *  - A call that can fail returns a ferry_status and writes its outputs only on success. A call
 *    that refuses an operation changes nothing.
 *  - Handles are counted, except leases and plans. Release them in any order, from any thread, with
 *    work in flight or not. Releasing NULL does nothing.
 *  - Option and info structs start with their own size, which the caller sets so that they can
 *    grow: `ferry_queue_options options = {.size = sizeof options, .timed = true}`. In options,
 *    zero means the default, and a NULL pointer means all defaults.
 *  - A last parameter `ferry_event **done` may be NULL.
 *
 * Each call states its ownership, blocking, thread safety and errors, in these terms:
 *  - Arguments are read during the call and not kept, unless its ownership says otherwise. What is
 *    "borrowed" from a handle is valid while that is, and is not released.
 *  - A call that does not block may take a lock or allocate, but waits for no queued work.
 *  - An "operation" returns once it is queued. It blocks only while its queue is full, while device
 *    memory is evicted for it, or as interop.h says for a stream that the program holds.
 *  - "Safe" means from any threads at once, on the same handles too.
 *  - The "common" errors can come from any call that returns a status: FERRY_INVALID_ARGUMENT for
 *    NULL, a value that is none of its enum, or handles of two contexts; FERRY_OUT_OF_MEMORY;
 *    FERRY_WOULD_BLOCK for blocking in a callback; FERRY_DRIVER_ERROR and FERRY_DEVICE_LOST where a
 *    driver takes part; and FERRY_UNSUPPORTED in a child forked after a context was made.
 *  - "An operation's" errors are FERRY_OUT_OF_RANGE for a view that leaves its buffer or
 * allocation, FERRY_BUSY for one that conflicts with a lease, FERRY_UNINITIALIZED for a read of one
 * of which nothing was written, FERRY_NO_ROUTE for memory that Ferry cannot reach, and the failure
 * of whatever should have written the bytes that it reads. What is not known yet at the call comes
 *    from its event, or from a wait on its queue.
 */
#ifndef FERRY_FERRY_H
#define FERRY_FERRY_H

#include <ferry/archive.h>
#include <ferry/batch.h>
#include <ferry/buffer.h>
#include <ferry/context.h>
#include <ferry/copy.h>
#include <ferry/device.h>
#include <ferry/event.h>
#include <ferry/file.h>
#include <ferry/interop.h>
#include <ferry/kernel.h>
#include <ferry/launch.h>
#include <ferry/lease.h>
#include <ferry/memory.h>
#include <ferry/numa.h>
#include <ferry/plan.h>
#include <ferry/pool.h>
#include <ferry/portable.h>
#include <ferry/program.h>
#include <ferry/queue.h>
#include <ferry/route.h>
#include <ferry/share.h>
#include <ferry/status.h>
#include <ferry/tensor.h>
#include <ferry/topology.h>
#include <ferry/trace.h>
#include <ferry/version.h>
#include <ferry/view.h>

#endif
