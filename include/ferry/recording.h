/*
 * A recording is a list of calls on one queue that one call makes again. A replay has the results,
 * the errors and the blocking of those calls. On CUDA, neighbouring launches, fills and copies
 * become one graph, which costs far less.
 *
 * These can be recorded, without an event: ferry_launch, ferry_launch_native, ferry_launch_inline,
 * ferry_fill, ferry_copy, ferry_copy_in, ferry_copy_out, ferry_memcpy, ferry_memcpy_3d,
 * ferry_copy_batch and ferry_batch_run.
 */
#ifndef FERRY_RECORDING_H
#define FERRY_RECORDING_H

#include <ferry/status.h>

/*
 * From now until ferry_recording_end, this thread's calls on the queue are checked and recorded,
 * and not run. Its other operations, leases, discards and waits for a queue or device would be
 * missing from a replay, so they are FERRY_UNSUPPORTED. Other threads go on as before, on this
 * queue too.
 *
 * Ownership: the thread must call ferry_recording_end. Blocking: no. Threads: safe.
 * Errors: FERRY_UNSUPPORTED if the thread is recording already.
 */
FERRY_API ferry_status ferry_recording_begin(ferry_queue *queue);

/*
 * Ends this thread's recording on the queue, also if it fails for lack of memory. A call that was
 * refused is not in it. With a NULL `recording`, the calls are dropped.
 *
 * Ownership: the caller releases `*recording`, which retains its queue, kernels, batches and
 * buffers. Values were copied. Plain memory, variables and a native call's `user` must last while
 * it is replayed, and memory that the program registered itself must stay so. Blocking: no.
 * Threads: safe. Errors: FERRY_INVALID_ARGUMENT if the thread is not recording on this queue.
 */
FERRY_API ferry_status ferry_recording_end(ferry_queue *queue, ferry_recording **recording);

/*
 * Whether this thread is between ferry_recording_begin and ferry_recording_end. A wrapper asks this
 * before it passes on memory that lasts only for its own call.
 *
 * Ownership: none. Blocking: no. Threads: each has its own answer. Errors: none.
 */
FERRY_API bool ferry_is_recording(void);

/*
 * Makes the recorded calls again, on their queue. Each ferry_variable is read now. If a call is
 * refused, the earlier ones stay queued, the later ones are not made, and the error gives its
 * index. `done` is as from ferry_queue_record.
 *
 * Ownership: the caller releases `*done`. Blocking: as the calls, and while a graph is built.
 * Threads: safe; replays of one recording take turns.
 * Errors: those of the calls; FERRY_UNSUPPORTED while the queue's stream is captured into a graph.
 */
FERRY_API ferry_status ferry_replay(ferry_recording *recording, ferry_event **done);

/*
 * Has later replays use `b` wherever they used `a`, and `a` wherever they used `b`. The buffers
 * have one size, and one of them may be new to the recording. It keeps the graphs of the last 8
 * arrangements that it replayed, so swapping at every step costs nothing.
 *
 * Ownership: the recording retains the buffers of those arrangements. Blocking: no. Threads: safe.
 * Errors: FERRY_INVALID_ARGUMENT if the sizes differ, or the recording has calls and they use
 * neither buffer.
 */
FERRY_API ferry_status ferry_recording_swap(ferry_recording *recording, ferry_buffer *a,
                                            ferry_buffer *b);

/*
 * Adds a reference to the recording.
 *
 * Ownership: the caller releases it once more. Blocking: no. Threads: safe. Errors: none.
 */
FERRY_API void ferry_recording_retain(ferry_recording *recording);

/*
 * Drops a reference to the recording. Queued replays go on.
 *
 * Ownership: ends the caller's. Blocking: as ferry_buffer_release and ferry_queue_release, for its
 * buffers and its queue.
 * Threads: safe. Errors: none.
 */
FERRY_API void ferry_recording_release(ferry_recording *recording);

#endif
