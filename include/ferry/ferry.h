/*
 * Ferry gets data to and between CPUs and GPUs. This header includes the whole API.
 *
 * Conventions, which the other headers do not repeat:
 *  - A call that can fail returns a ferry_status and writes its outputs only on success. A call
 *    that refuses an operation changes nothing.
 *  - Every call is thread-safe, and returns without waiting for queued work unless it says that
 *    it blocks.
 *  - Handles are counted. Release them in any order, from any thread, with work in flight or not.
 *    Releasing NULL does nothing.
 *  - Option and info structs start with their own size. In options, zero means the default, and a
 *    NULL pointer means all defaults.
 *  - In a child forked after a context was made, calls fail with FERRY_UNSUPPORTED.
 *  - A last parameter `ferry_event **done` may be NULL. Otherwise the caller owns the event.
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
#include <ferry/lease.h>
#include <ferry/memory.h>
#include <ferry/numa.h>
#include <ferry/plan.h>
#include <ferry/pool.h>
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
