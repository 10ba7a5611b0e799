/*
 * Ferry gets data to and between CPUs and GPUs. This header includes the whole API.
 *
 * Conventions, which the other headers do not repeat:
 *  - A call that can fail returns a ferry_status and writes its outputs only on success. A call
 *    that refuses an operation changes nothing.
 *  - Handles are counted, except leases, plans and streams of tensors. Release them in any order,
 *    from any thread, with work in flight or not. Releasing NULL does nothing.
 *  - Option and info structs start with their own size, which the caller sets so that they can
 *    grow: `ferry_queue_options options = {.size = sizeof options, .timed = true}`. In options,
 *    zero means the default, and a NULL pointer means all defaults.
 *  - A struct that Ferry hands out by pointer, such as a ferry_hardware, has Ferry's size. Give
 *    that pointer back to Ferry, never a copy.
 *  - A last parameter `ferry_event **done` may be NULL.
 *
 * Each call states its ownership, blocking, thread safety and errors, in these terms:
 *  - Arguments are read during the call and not kept, unless its ownership says otherwise. What is
 *    "borrowed" from a handle is valid while the handle is, and is not released.
 *  - A call that does not block waits for no queued work. It may take a lock, allocate, or build a
 *    kernel of Ferry's own, and a driver may wait for its device to free or unpin memory. Any
 *    release or free blocks if it ends the context, or if no memory is left to defer it.
 *  - An "operation" returns once it is queued. It blocks only while its queue is full, while device
 *    memory is evicted for it, or as interop.h says for a stream that the program holds.
 *  - "Safe" means from any threads at once, on the same handles too, while none changes the
 *    environment.
 *  - The "common" errors can come from any call that returns a status: FERRY_INVALID_ARGUMENT for
 *    NULL, a value that is none of its enum, a bad `size`, or handles of two contexts;
 *    FERRY_OUT_OF_MEMORY; FERRY_WOULD_BLOCK in a callback or host kernel, for a call that could
 *    wait for queued work; FERRY_DRIVER_ERROR, FERRY_DEVICE_LOST and FERRY_DEVICE_ASSERT where a
 *    driver takes part; and FERRY_UNSUPPORTED for an option of a later release, for a handle that
 *    a forked child has inherited, or for a call that a CUDA graph capture keeps from finishing.
 *  - "An operation's" errors are FERRY_OUT_OF_RANGE for a view that leaves its buffer or
 *    allocation; FERRY_INVALID_ARGUMENT for one whose rows overlap, or whose buffer is detached, or
 *    is read-only and would be written; FERRY_BUSY for one that conflicts with a lease;
 *    FERRY_UNINITIALIZED for a read of one of which nothing was written; FERRY_NO_ROUTE for memory
 *    that Ferry cannot reach; and the failure of whatever should have written the bytes that it
 *    reads. What is not known yet at the call comes from its event, or from a wait on its queue.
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
#include <ferry/recording.h>
#include <ferry/route.h>
#include <ferry/share.h>
#include <ferry/status.h>
#include <ferry/tensor.h>
#include <ferry/topology.h>
#include <ferry/trace.h>
#include <ferry/version.h>
#include <ferry/view.h>

#endif
