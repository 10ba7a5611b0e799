#include "runtime/ops/tensor_support.h"

#include "runtime/file/file.h"
#include "runtime/queue/event.h"
#include "runtime/queue/queue.h"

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

static ferry_status run_step(command *self, lane *on)
{
    (void)self;
    (void)on;
    return FERRY_OK;
}

static void finish_step(void *data, timepoint at, bool failed)
{
    (void)at;
    (void)failed;
    const host_step *step = data;
    step->finish(step->data);
}

ferry_status host_step_submit(ferry_queue *queue, const host_step *step, ferry_event **done)
{
    TRY(queue_enter(queue, "a load or save"));
    DEPENDENCIES(waits);
    for (size_t i = 0; i < step->after_count; i++)
        TRY(dependencies_add(&waits, step->after[i]->at, true));
    host_step kept = *step;
    command work = {.kind = COMMAND_HOST_FUNCTION,
                    .blocks = true,
                    .data = &kept,
                    .data_bytes = sizeof kept,
                    .host_function = {.run = run_step, .finish = finish_step}};
    submission request = {.queue = queue, .done = done, .only_marks = true};
    TRY(submission_enqueue(&request, &work, &waits));
    return submission_finish(&request);
}
