/*
 * Leases, which let the program use a view's memory by itself, on the host or in a queue's order.
 *
 * Nothing else can use a lease's bytes in a conflicting way while it lasts, so its access is
 * committed only when it ends. One that never became ready has then changed nothing.
 */
#include "runtime/ops/lease.h"

#include "memory/addresses.h"
#include "runtime/buffer/refresh.h"
#include "runtime/context/deferred_free.h"
#include "runtime/operation/operation.h"
#include "runtime/queue/event.h"
#include "runtime/submit/copy_command.h"
#include "runtime/submit/dma_buf.h"
#include "runtime/submit/fence.h"
#include "runtime/submit/submit.h"

#include <math.h>
#include <stdlib.h>

struct ferry_lease {
    operand operand;
    ferry_queue *queue; /* This is NULL for a lease on the host. */
    timepoint ready;    /* A lease on a queue is ready after this. */
    dependencies waits; /* A lease on the host is ready after these. It also holds `ready`. */
    atomic_bool failed; /* The program has been told that it never became ready. */
    bool syncs;         /* The kernel has been told that the CPU uses the dma-buf. */
    void *pointer;
    /*
     * The pointer's entry in the registry, if the backend has no pointers. Otherwise it has no
     * space.
     */
    address opaque;
    /*
     * The backend's record of the program's own use of the memory object, or NULL. The buffer's
     * lock guards it.
     */
    void *external_use;
};

static ferry_status make_pointer(ferry_lease *lease)
{
    const region *memory = &lease->operand.memory;
    if (!memory->handle)
        return FERRY_OK;
    if (!memory->space || memory->space->ops->has_pointers) {
        lease->pointer = region_address(memory);
        return FERRY_OK;
    }
    lease->opaque.memory = (region){memory->space, memory->handle, box_span(&memory->box)};
    lease->opaque.lease = lease;
    ferry_status status = address_publish(&lease->opaque, &lease->pointer);
    if (status != FERRY_OK)
        lease->opaque.memory.space = NULL;
    return status;
}

static void free_lease(ferry_lease *lease)
{
    if (lease->opaque.memory.space)
        address_withdraw(&lease->opaque);
    dependencies_free(&lease->waits);
    free(lease);
}

static ferry_status begin_lease(ferry_lease *lease)
{
    operand *held = &lease->operand;
    const char *call = lease->queue ? "ferry_map_on" : "ferry_map";
    OPERATION(op, (submission){.queue = lease->queue, .call = call}, held, 1);
    TRY(operation_begin(&op));
    TRY(make_pointer(lease));
    if (lease->queue) {
        TRY(operation_enqueue(
            &op,
            &(command){.fenced = true, .caller_commits = true, .held_in = &lease->waits.held}));
        lease->ready = op.submission.at;
    } else {
        TRY(operation_list_waits(&op, &lease->waits));
    }
    /* Without the lease nobody overwrites the view, so the segments that held it must come back. */
    op.accepted = false;
    TRY(coherence_begin_lease(&held->buffer->tracker.map, &held->accessed, held->mode));
    op.accepted = true;
    held->buffer->lease_count++;
    lease->syncs = held->buffer->tracker.is_dma_buf && held->holder && device_is_host(held->holder);
    if (held->segment)
        segment_add_lease(held->segment);
    return FERRY_OK;
}

static ferry_status return_lease(ferry_status status, ferry_lease *acquired, ferry_lease **lease)
{
    if (status == FERRY_OK)
        *lease = acquired;
    else
        ferry_lease_release(acquired);
    return status;
}

static ferry_status acquire(ferry_queue *queue, ferry_view view, ferry_mode mode,
                            ferry_lease **acquired)
{
    operand wanted;
    TRY(mode_check(mode));
    ferry_context *context = queue ? queue->context : ferry_buffer_context(view.buffer);
    TRY(operand_of_view(&wanted, &view, context, mode, FOR_ADDRESS));
    ferry_lease *lease = malloc(sizeof *lease);
    if (!lease)
        return fail_no_memory();
    *lease = (ferry_lease){.operand = wanted, .queue = queue};
    dependencies_init(&lease->waits);

    ferry_status status = begin_lease(lease);
    if (status != FERRY_OK) {
        free_lease(lease);
        return status;
    }
    ferry_buffer_retain(view.buffer);
    ferry_queue_retain(queue);
    if (lease->syncs && (status = dma_buf_begin(
                             (dma_buf_access){view.buffer->tracker.dma_buf, mode})) != FERRY_OK) {
        lease->syncs = false;
        lease->failed = true;
    }
    return return_lease(status, lease, acquired);
}

ferry_status ferry_map_async(ferry_view view, ferry_mode mode, ferry_lease **lease)
{
    REQUIRE(lease);
    TRY(context_check(ferry_buffer_context(view.buffer)));
    TRY(check_not_recording(__func__));
    TRY(acquire(NULL, view, mode, lease));
    /* Polling records their fences now, before later work is queued behind them. */
    dependencies_wait(&(*lease)->waits, AT_ONCE);
    return FERRY_OK;
}

ferry_status ferry_map(ferry_view view, ferry_mode mode, ferry_lease **lease)
{
    REQUIRE(lease);
    TRY(context_check(ferry_buffer_context(view.buffer)));
    TRY(check_not_recording(__func__));
    TRY(thread_check_may_block());
    ferry_lease *acquired = NULL;
    TRY(acquire(NULL, view, mode, &acquired));
    return return_lease(ferry_lease_wait(acquired), acquired, lease);
}

ferry_status ferry_map_on(ferry_queue *queue, ferry_view view, ferry_mode mode, ferry_lease **lease)
{
    REQUIRE(queue);
    REQUIRE(lease);
    TRY(queue_enter(queue, __func__));
    ferry_lease *acquired = NULL;
    TRY(acquire(queue, view, mode, &acquired));
    ferry_status status = submission_finish(&(submission){.queue = queue, .at = acquired->ready});
    acquired->failed = status != FERRY_OK;
    return return_lease(status, acquired, lease);
}

ferry_status ferry_lease_wait_for(ferry_lease *lease, double seconds)
{
    REQUIRE(lease);
    uint64_t deadline = NEVER;
    TRY(deadline_in(lease->operand.buffer->context, seconds, &deadline));
    ferry_status status = lease->queue ? timepoint_report(lease->ready, deadline)
                                       : dependencies_wait(&lease->waits, deadline);
    if (status != FERRY_OK && status != FERRY_NOT_READY)
        lease->failed = true;
    return status;
}

ferry_status ferry_lease_wait(ferry_lease *lease)
{
    return ferry_lease_wait_for(lease, INFINITY);
}

void *ferry_lease_pointer(const ferry_lease *lease)
{
    return lease ? lease->pointer : NULL;
}

ferry_status lease_begin_external_use(ferry_lease *lease)
{
    const operand *held = &lease->operand;
    const lane *on = lease->queue->lane;
    LOCK_SCOPE(&held->buffer->tracker.lock);
    return lease->external_use
               ? FERRY_OK
               : on->space->ops->external_use_begin(on->space, on->stream, held->memory.handle,
                                                    held->mode & FERRY_WRITE, &lease->external_use);
}

/*
 * Queues the command that ends a lease on a queue. If the leased segment has been merged into
 * another meanwhile, the command copies what was written over to that.
 */
static ferry_status submit_end(ferry_lease *lease, const data_access *made, timepoint *ended)
{
    const operand *held = &lease->operand;
    command work = {.kind = COMMAND_MARKER};
    bool writes = (held->mode & FERRY_WRITE) && !lease->failed;
    if (writes && held->segment && held->segment->merged) {
        const segment *successor =
            replica_segment_over(held->buffer, held->holder, &held->accessed);
        transfer move = transfer_between(segment_region(successor, &held->accessed), held->memory);
        work.copy = (copy_payload){.count = 1, .only = move};
        copy_payload_route(&work.copy);
        copy_command_bind(&work, &held->holder->space);
    }
    work.label = (trace_label){.call = "ferry_lease_release", .buffer = held->buffer->name_stats};
    work.runs_if_lost = work.fenced = work.caller_commits = true;
    work.held_in = writes ? &held->buffer->tracker.failures : NULL;
    work.accesses = made;
    work.access_count = 1;

    DEPENDENCIES(waits);
    TRY(dependencies_add(&waits, writes ? lease->ready : (timepoint){0}, true));
    return command_submit(lease->queue->lane, &work, &waits, ended);
}

/*
 * This needs the buffer's lock. False if the end could not be queued, so the caller must wait for
 * the lease's work.
 */
static bool commit(ferry_lease *lease)
{
    const operand *held = &lease->operand;
    ferry_buffer *buffer = held->buffer;
    bool writes = held->mode & FERRY_WRITE;
    data_access made = {&buffer->tracker.map, held->accessed, held->holder->storage,
                        writes ? ACCESS_WRITE : ACCESS_READ};
    timepoint ended = {0};
    if (!lease->queue) {
        if (!lease->failed && dependencies_wait(&lease->waits, AT_ONCE) == FERRY_OK)
            coherence_commit(&made, 1, ended);
        return true;
    }
    bool ordered = submit_end(lease, &made, &ended) == FERRY_OK;
    if (writes &&
        /* The program's work on the stream may have spoilt this copy, but no other. */
        lease->failed) {
        made.kind = ACCESS_MOVE;
        coherence_commit(&made, 1, lease->ready);
        failure_holds_add(&buffer->tracker.failures, lease->ready);
        made.kind = ACCESS_ORDER_AS_WRITE;
    }
    if (ordered || writes)
        coherence_commit(&made, 1, ordered ? ended : context_failed_timepoint(buffer->context));
    tracker_renew_holds(&buffer->tracker);
    return ordered;
}

/*
 * This needs the buffer's lock. `waits` receives the copy. If that fails, ferry_publish can try
 * again.
 */
static void write_back(const operand *held, dependencies *waits)
{
    ferry_buffer *buffer = held->buffer;
    trace_label why = {.call = "ferry_lease_release"};
    if (refresh(buffer, buffer->home, &held->accessed, NULL, why) == FERRY_OK)
        coherence_list_busy(&buffer->tracker.map, &held->accessed, buffer->home->storage, waits);
}

void ferry_lease_release(ferry_lease *lease)
{
    if (!lease || context_is_inherited(lease->operand.buffer->context))
        return;
    KEEP_LAST_ERROR();
    ferry_buffer *buffer = lease->operand.buffer;
    ferry_queue *queue = lease->queue;
    segment *part = lease->operand.segment;
    DEPENDENCIES(write_backs);

    if (lease->external_use)
        queue->lane->space->ops->external_use_end(queue->lane->space, lease->external_use);
    if (lease->syncs)
        dma_buf_end((dma_buf_access){buffer->tracker.dma_buf, lease->operand.mode});
    pthread_mutex_lock(&buffer->tracker.lock);
    bool ordered = !lease->pointer || commit(lease);
    coherence_end_lease(&buffer->tracker.map, &lease->operand.accessed, lease->operand.mode);
    buffer->lease_count--;
    bool orphaned = part && segment_end_lease(part);
    if (operand_needs_write_back(&lease->operand))
        write_back(&lease->operand, &write_backs);
    pthread_mutex_unlock(&buffer->tracker.lock);

    if (thread_may_block())
        dependencies_wait(&write_backs, NEVER);
    if (!ordered && thread_may_block())
        context_drain(buffer->context);
    if (orphaned) {
        segment_retire(part);
        defer_free(buffer->context, NULL, segment_destroy, part);
    }
    free_lease(lease);
    ferry_queue_release(queue);
    ferry_buffer_release(buffer);
}
