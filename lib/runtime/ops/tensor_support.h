/* All that the tensor layer needs of the runtime beyond the public API. */
#ifndef FERRY_RUNTIME_OPS_TENSOR_SUPPORT_H
#define FERRY_RUNTIME_OPS_TENSOR_SUPPORT_H

#include <ferry/file.h>
#include <sys/stat.h>

/* Refuses a context that a forked child has inherited. */
ferry_status tensor_context_check(const ferry_context *context);

/*
 * A tensor call that queues work starts with this. It is made of other calls, so a recording would
 * otherwise take some of those and refuse the rest. `call` is its name. `queue` may be NULL.
 */
ferry_status tensor_call_enter(const ferry_queue *queue, const char *call);

/* Call these before the handle's first operation. */

/* A read fails, and so do the readers of its bytes, if the file has changed by its end. */
void file_require_unchanged(ferry_file *file, const struct stat *facts);
/* A write first does as ferry_file_reserve. That can take long, which the caller is then spared. */
void file_reserve_on_write(ferry_file *file, uint64_t bytes);
/* A step that commits follows its writes, and answers for them: they never count as uncollected. */
void file_report_through_step(ferry_file *file);

/*
 * Work on the host that follows other operations. It runs on a thread of Ferry's, and must hold no
 * handle, since the last release of a context would then not wait for it.
 */
typedef struct host_step {
    ferry_event *const *after; /* If one of these fails, the step is skipped and fails with it. */
    size_t after_count;
    void *data;
    ferry_status (*run)(void *data); /* This may be NULL. It may block on the file system. */
    void (*finish)(void *data);      /* This is called last, also if the step was skipped. */
    /*
     * NULL, or an empty draft of a file that `run` may put in place by itself. The step then counts
     * as the commit of that file, for whoever waits for the file, and for the exit.
     */
    ferry_file *commits;
} host_step;

/* After a failure nothing is queued, and `finish` is not called. */
ferry_status host_step_submit(ferry_queue *queue, const host_step *step, ferry_event **done);

#endif
