#include "runtime/ops/tensor_support.h"

#include "runtime/file/queued_commits.h"
#include "runtime/queue/event.h"

ferry_status tensor_context_check(const ferry_context *context)
{
    return context_check(context);
}

ferry_status tensor_call_enter(const ferry_queue *queue, const char *call)
{
    TRY(context_check(queue ? queue->context : NULL));
    return check_not_recording(call);
}

void file_require_unchanged(ferry_file *file, const struct stat *facts)
{
    file->required_facts = *facts;
}

void file_reserve_on_write(ferry_file *file, uint64_t bytes)
{
    file->reserved_on_write = bytes;
}

void file_report_through_step(ferry_file *file)
{
    file->reported_by_step = true;
}

static ferry_status run_step(command *self, lane *on)
{
    (void)on;
    const host_step *step = self->data;
    return step->run ? step->run(step->data) : FERRY_OK;
}

static void forget_commit(ferry_file *file)
{
    if (!file)
        return;
    queued_commits_remove(file);
    file_drop_reference(file);
}

static void finish_step(void *data, timepoint at, bool failed)
{
    (void)at;
    (void)failed;
    const host_step *step = data;
    step->finish(step->data);
    forget_commit(step->commits);
}

static ferry_status enqueue_commit(ferry_file *file, operation *op, command *work)
{
    file->replacement->placed_by_step = true;
    work->written_path = file->path;
    ref_take(&file->references);
    ferry_status status = queued_commits_submit(file, op, work);
    if (status != FERRY_OK)
        forget_commit(file);
    return status;
}

ferry_status host_step_submit(ferry_queue *queue, const host_step *step, ferry_event **done)
{
    TRY(queue_enter(queue, "a load or save"));
    OPERATION(op, (submission){.queue = queue, .done = done, .only_marks = true}, NULL, 0);
    TRY(operation_begin(&op));
    for (size_t i = 0; i < step->after_count; i++)
        TRY(dependencies_add(&op.waits, step->after[i]->at, true));
    host_step kept = *step;
    command work = {.kind = COMMAND_HOST_FUNCTION,
                    .blocks = true,
                    .data = &kept,
                    .data_bytes = sizeof kept,
                    .host_function = {.run = run_step, .finish = finish_step}};
    TRY(step->commits ? enqueue_commit(step->commits, &op, &work) : operation_enqueue(&op, &work));
    operation_unlock(&op);
    return submission_finish(&op.submission);
}
