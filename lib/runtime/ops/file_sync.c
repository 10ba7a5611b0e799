/* Making what was written to a file last. */
#include "runtime/file/queued_commits.h"
#include "runtime/file/truncation.h"
#include "runtime/file/write_results.h"

/* A sync or commit that is queued. It holds a reference to the file. */
typedef struct file_sync {
    ferry_file *file;
    bool commits;
    file_generation generation;
} file_sync;

static ferry_status run_sync(command *self, lane *on)
{
    (void)on;
    const file_sync *work = self->data;
    ferry_file *file = work->file;
    TRY(file_generation_start(work->generation));
    self->host_function.fails_with = write_results_find_failure(file->node);
    TRY(timepoint_raise(self->host_function.fails_with));
    TRY(open_file_sync(&file->opened));
    if (!work->commits)
        return FERRY_OK;
    LOCK_SCOPE(&file->opened.lock);
    return draft_place(&file->replacement->draft, file->opened.cached);
}

static void finish_sync(void *data, timepoint at, bool failed)
{
    (void)at;
    (void)failed;
    const file_sync *work = data;
    if (work->commits)
        queued_commits_remove(work->file);
    file_generation_leave(work->generation);
    file_drop_reference(work->file);
}

/* This needs the tracker's lock. */
static ferry_status enqueue_sync(operation *op, ferry_file *file, bool commits)
{
    file_sync work = {.file = file, .commits = commits};
    if (commits)
        TRY(file_check_draft(file));
    TRY(dependencies_add(&op->waits, file->opened_behind, true));
    TRY(file_generation_join(file->node, &op->waits, &work.generation));
    command step = {.kind = COMMAND_HOST_FUNCTION,
                    .blocks = true,
                    .inherits_failures_from = commits ? op->submission.queue->first : 0,
                    .written_path = file->path,
                    .data = &work,
                    .data_bytes = sizeof work,
                    .host_function = {.run = run_sync, .finish = finish_sync}};
    ref_take(&file->references);
    ferry_status status =
        commits ? queued_commits_submit(file, op, &step) : operation_enqueue(op, &step);
    if (status != FERRY_OK)
        finish_sync(&work, (timepoint){0}, true);
    else if (commits)
        file->committed = true;
    return status;
}

static ferry_status sync_file(ferry_queue *queue, ferry_file *file, bool commits,
                              ferry_event **done)
{
    TRY(check_same_context(queue->context, file->context, "file"));
    TRY(queue_enter(queue, commits ? "ferry_file_commit" : "ferry_file_sync"));
    OPERATION(op, (submission){.queue = queue, .done = done}, NULL, 0);
    op.file = &file->node->tracker;
    TRY(VECTOR_PUSH(&op.file_accesses, write_results_order(file->node, true)));
    TRY(operation_begin(&op));
    TRY(enqueue_sync(&op, file, commits));
    operation_unlock(&op);
    return submission_finish(&op.submission);
}

ferry_status ferry_file_sync(ferry_queue *queue, ferry_file *file, ferry_event **done)
{
    REQUIRE(queue);
    REQUIRE(file);
    return sync_file(queue, file, false, done);
}

ferry_status ferry_file_commit(ferry_queue *queue, ferry_file *file, ferry_event **done)
{
    REQUIRE(queue);
    REQUIRE(file);
    return sync_file(queue, file, true, done);
}
