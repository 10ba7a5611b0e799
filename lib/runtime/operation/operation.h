/*
 * What every public call on buffers goes through. operation_begin locks the buffers, checks the
 * operands, finds memory for them and queues the copies that they need. The caller then builds its
 * command from the operands' regions, and operation_run queues it and unlocks.
 *
 * All of it runs on the calling thread. Buffers' locks are taken in the order of their addresses,
 * and then a file's.
 */
#ifndef FERRY_RUNTIME_OPERATION_OPERATION_H
#define FERRY_RUNTIME_OPERATION_OPERATION_H

#include "runtime/buffer/backing.h"
#include "runtime/buffer/eviction.h"
#include "runtime/queue/queue.h"

typedef enum purpose {
    FOR_WORK, /* A copy, fill or prefetch uses it on the operation's device. */
    FOR_KERNEL,
    FOR_ADDRESS, /* The program gets its address, in a lease or a native call. */
    FOR_SOURCE,  /* A copy reads it, from wherever it is current. */
    FOR_WRAPPED, /* It is used in the wrapped or shared memory, wherever that is. */
    FOR_DETACH,  /* The same, as the buffer is detached from that memory. */
} purpose;

/*
 * A view that an operation uses. A kernel may be given a larger box, `addressed`, than it uses. An
 * operand without a buffer is on plain memory, and the operation passes over it.
 */
typedef struct operand {
    ferry_buffer *buffer;
    box addressed, accessed;
    ferry_mode mode;
    purpose purpose;
    device_state *destination; /* The device to which a source is copied. */

    /* operation_begin sets the rest, unless nothing is addressed. */
    device_state *holder; /* For host pages, this is the context's host. */
    segment *segment;     /* This is NULL for host pages. */
    region memory;        /* What is addressed lies here. */
    /*
     * A source that lies in several places has these instead of `holder`, `segment` and `memory`.
     */
    source_list parts;
    /* What coherence_check found in the accessed bytes. */
    box_state found;
    segment_merge merge;
} operand;

typedef struct operation {
    submission submission; /* Without a queue, the calling thread uses the bytes on the host. */
    operand *operands;
    size_t operand_count;
    /* The tracker of the file that it uses, or NULL, and its accesses to that file. */
    tracker *file;
    access_list file_accesses;
    const char *kernel; /* This names the kernel for a trace, or is NULL. */

    device_state *device_state;
    /*
     * It is accepted once it is sure to happen. If it is not, unlocking undoes its merges of
     * segments.
     */
    bool locked, accepted;
    dependencies waits;
    eviction_round eviction_round;
    const operand *refused_operand; /* If an access was refused, this is whose. */
    size_t missing_bytes;           /* If not 0, it failed for want of this much device memory. */
    VECTOR(operand *) order; /* These are the operands on buffers, by buffer and then by offset. */
    VECTOR(tracker *) locks;
    access_list accesses;
    operand *few_in_order[FERRY_MAX_ARGS];
    tracker *few_locks[FERRY_MAX_ARGS + 1];
    data_access few_accesses[FERRY_MAX_ARGS + 1];
} operation;

static inline operand operand_of_box(ferry_buffer *buffer, const box *shape, ferry_mode mode,
                                     purpose why)
{
    return (operand){
        .buffer = buffer, .addressed = *shape, .accessed = *shape, .mode = mode, .purpose = why};
}

/* Whether it works in the wrapped or shared memory, whichever device the operation is on. */
static inline bool operand_is_at_home(const operand *each)
{
    return each->purpose == FOR_WRAPPED || each->purpose == FOR_DETACH ||
           (each->purpose == FOR_WORK && each->buffer->keeps_no_copies);
}

/* Whether it writes a copy that must go back to the wrapped memory at once. It needs the lock. */
static inline bool operand_needs_write_back(const operand *each)
{
    return each->holder && each->buffer->keeps_no_copies && each->holder != each->buffer->home &&
           (each->mode & FERRY_WRITE);
}

/* Checks a buffer's view, and makes an operand of all of it. */
ferry_status operand_of_view(operand *made, const ferry_view *view, const ferry_context *context,
                             ferry_mode mode, purpose why);

/* An operation is too large to be zeroed for every call, so this sets just what is needed. */
void operation_init(operation *op, submission request, operand *operands, size_t count);

/* Unlocks, if that has not happened yet, and frees. */
void operation_end(operation *op);

/* Declares an operation, which ends with its block. The operands must last as long. */
#define OPERATION(name, ...)                     \
    ON_SCOPE_EXIT(operation_end) operation name; \
    operation_init(&(name), __VA_ARGS__)

/* This blocks if it must evict. If it succeeds, the locks are held. */
ferry_status operation_begin(operation *op);
void operation_unlock(operation *op);

/* Submits the command with the operation's accesses, and keeps the locks. */
ferry_status operation_enqueue(operation *op, command *work);

/*
 * For an operation without a command, whose bytes the calling thread uses by itself. This accepts
 * it, and lists what it must wait for.
 */
ferry_status operation_list_waits(operation *op, dependencies *waits);

/*
 * Enqueues and unlocks, queues the write-backs that the operands need, and finishes the submission.
 */
ferry_status operation_run(operation *op, command *work);

/* The two steps of operation_begin, for a caller that would rather give up than evict. */
ferry_status operation_lock(operation *op);
ferry_status operation_prepare(operation *op);

#endif
