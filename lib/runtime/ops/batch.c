/*
 * Batches, whether they run once, are prepared for many runs or only have their route described.
 * All are planned by plan_batch and queued by submit_batch.
 */
#include "runtime/ops/batch.h"

#include "base/options.h"
#include "runtime/context/deferred_free.h"
#include "runtime/copy/copy_operation.h"
#include "runtime/copy/copy_plan.h"
#include "runtime/copy/fast_batch.h"

struct ferry_batch {
    refcount users;
    bool prepared; /* It is from ferry_batch_create, and can run many times. */
    ferry_context *context;
    copy_list list; /* This is empty if fast_batch.h planned the batch. */

    pthread_mutex_t lock; /* It guards `planned`, since several threads may run a prepared batch. */
    copy_payload planned;
};

/*
 * A prepared batch always gets a list, which finds strides and can be planned again. The transfers
 * of a list with buffers depend on where their bytes are, so each run plans those.
 */
static ferry_status plan_batch(ferry_batch *batch, const ferry_piece *pieces, size_t count)
{
    copy_list_init(&batch->list);
    if (!batch->prepared && fast_batch_plan(batch->context, pieces, count, &batch->planned))
        return FERRY_OK;
    TRY(copy_list_of_pieces(&batch->list, batch->context, pieces, count));
    return batch->list.buffer_ends ? FERRY_OK : copy_plan(&batch->list, NULL, &batch->planned);
}

/* `last_run` is the zero timepoint if the plan was never submitted. */
static void free_batch(ferry_batch *batch, timepoint last_run)
{
    defer_free_plan(batch->context, last_run, &batch->planned);
    copy_list_free(&batch->list);
}

/* A prepared plan may be in use on any queue, so it waits for all of the context's work. */
static void drop_prepared_plan(ferry_batch *batch)
{
    if (batch->planned.plan)
        defer_free(batch->context, NULL, transfer_plan_release, batch->planned.plan);
    batch->planned = (copy_payload){0};
}

/* A kernel would fault on memory that is no longer pinned, so any unpinning voids the plan. */
static ferry_status replan_if_stale(ferry_batch *batch)
{
    const transfer_plan *plan = batch->planned.plan;
    if (plan && plan->pin_epoch == pin_epoch())
        return FERRY_OK;
    drop_prepared_plan(batch);
    ferry_status status = copy_plan(&batch->list, NULL, &batch->planned);
    if (status != FERRY_OK)
        drop_prepared_plan(batch);
    return status;
}

static ferry_status submit_batch(ferry_batch *batch, submission *request)
{
    if (submission_is_recorded(request))
        return submission_record(request, &(recorded_call){.kind = CALL_BATCH, .batch = batch});
    if (batch->list.buffer_ends)
        return copy_operation_run(*request, &batch->list);
    /* The lock keeps the plan from being dropped before its command counts as pending. */
    pthread_mutex_lock(&batch->lock);
    ferry_status status = batch->prepared ? replan_if_stale(batch) : FERRY_OK;
    if (status == FERRY_OK) {
        command work = {.copy = batch->planned};
        copy_command_bind(&work, &request->queue->device_state->space);
        status = submission_enqueue(request, &work, NULL);
    }
    pthread_mutex_unlock(&batch->lock);
    return status == FERRY_OK ? submission_finish(request) : status;
}

/* A recording keeps its batch, and a graph of the program's could not keep a gather table. */
static ferry_status submit_prepared(submission *request, const ferry_piece *pieces, size_t count)
{
    ferry_batch *batch = NULL;
    TRY(ferry_batch_create(request->queue->context, pieces, count, &batch));
    ferry_status status = submit_batch(batch, request);
    ferry_batch_release(batch);
    return status;
}

ferry_status ferry_copy_batch(ferry_queue *queue, const ferry_piece *pieces, size_t count,
                              ferry_event **done)
{
    REQUIRE(queue);
    REQUIRE_ITEMS(pieces, count);
    submission request = SUBMISSION(queue, done);
    TRY(submission_begin(&request));
    if (submission_is_recorded(&request) || request.captured)
        return submit_prepared(&request, pieces, count);
    ferry_batch once = {.context = queue->context, .lock = PTHREAD_MUTEX_INITIALIZER};
    ferry_status status = plan_batch(&once, pieces, count);
    if (status == FERRY_OK)
        status = submit_batch(&once, &request);
    free_batch(&once, request.at);
    return status;
}

static void for_each_buffer(const copy_list *list, void (*action)(ferry_buffer *buffer))
{
    VECTOR_EACH (each, &list->entries) {
        action(each->to.buffer);
        action(each->from.buffer);
    }
}

static ferry_status new_prepared(ferry_context *context, ferry_batch **made)
{
    if (!(*made = malloc(sizeof **made)))
        return fail_no_memory();
    **made = (ferry_batch){
        .users = 1, .prepared = true, .context = context, .lock = PTHREAD_MUTEX_INITIALIZER};
    return FERRY_OK;
}

/* `status` is that of making its list. */
static ferry_status hand_out(ferry_batch *made, ferry_status status, ferry_batch **batch)
{
    if (status != FERRY_OK) {
        free_batch(made, (timepoint){0});
        free(made);
        return status;
    }
    for_each_buffer(&made->list, ferry_buffer_retain);
    ferry_context_retain(made->context);
    *batch = made;
    return FERRY_OK;
}

ferry_status ferry_batch_create(ferry_context *context, const ferry_piece *pieces, size_t count,
                                ferry_batch **batch)
{
    REQUIRE(context);
    REQUIRE(batch);
    REQUIRE_ITEMS(pieces, count);
    TRY(context_check(context));
    ferry_batch *made = NULL;
    TRY(new_prepared(context, &made));
    return hand_out(made, plan_batch(made, pieces, count), batch);
}

const copy_list *batch_list(const ferry_batch *batch)
{
    return &batch->list;
}

ferry_status batch_with_buffers(ferry_batch *batch, const buffer_map *replaced, ferry_batch **copy)
{
    if (!replaced || !batch->list.buffer_ends) {
        ferry_batch_retain(*copy = batch);
        return FERRY_OK;
    }
    ferry_batch *made = NULL;
    TRY(new_prepared(batch->context, &made));
    return hand_out(made, copy_list_with_buffers(&made->list, &batch->list, replaced), copy);
}

ferry_status ferry_batch_run(ferry_queue *queue, ferry_batch *batch, ferry_event **done)
{
    REQUIRE(queue);
    REQUIRE(batch);
    TRY(check_same_context(queue->context, batch->context, "batch"));
    submission request = SUBMISSION(queue, done);
    TRY(submission_begin(&request));
    return submit_batch(batch, &request);
}

void ferry_batch_retain(ferry_batch *batch)
{
    if (batch)
        ref_take(&batch->users);
}

void ferry_batch_release(ferry_batch *batch)
{
    if (!batch || context_is_inherited(batch->context) || !ref_drop(&batch->users))
        return;
    drop_prepared_plan(batch);
    for_each_buffer(&batch->list, ferry_buffer_release);
    copy_list_free(&batch->list);
    ferry_context_release(batch->context);
    free(batch);
}

ferry_status ferry_batch_route(ferry_queue *queue, const ferry_piece *pieces, size_t count,
                               ferry_route_info *info)
{
    REQUIRE(queue);
    REQUIRE(info);
    REQUIRE_ITEMS(pieces, count);
    TRY(context_check(queue->context));
    ferry_batch once = {.context = queue->context};
    ferry_status status = plan_batch(&once, pieces, count);
    free_batch(&once, (timepoint){0});
    TRY(status);
    if (!once.planned.count)
        return fail(FERRY_INVALID_ARGUMENT, "the batch %s, so it has no route of its own",
                    once.list.buffer_ends ? "has views of buffers" : "is empty");
    ferry_route_info found =
        transfer_manager_describe(&queue->context->transfers, once.planned.route);
    return info_write(info, &found, sizeof found);
}
