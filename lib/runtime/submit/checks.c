#include "runtime/submit/checks.h"

#include "runtime/check/kernel_check.h"
#include "runtime/check/watch.h"
#include "runtime/submit/tracker.h"

#include <stdlib.h>
#include <string.h>

typedef struct watched_write {
    watch *watch;
    box box;
    uint64_t number;
} watched_write;

static watch *watch_of(const data_access *made)
{
    return made->box.width ? tracker_of(made)->watch : NULL;
}

static bool is_by_program(const data_access *made, const command *work)
{
    return work->tracker_count && made->kind <= ACCESS_READ_WRITE;
}

/* Only host memory is watched, so the host's storage is the wrapped memory. */
static bool changes_wrapped_memory(const data_access *made)
{
    return made->storage == HOST_STORAGE && made->kind != ACCESS_READ && made->kind <= ACCESS_ZERO;
}

static ferry_status compare(const data_access *made, const command *work)
{
    char reader[2 * CHECK_NAME_BYTES];
    if (work->kind == COMMAND_NATIVE_CALL)
        snprintf(reader, sizeof reader, "native call `%s`", work->launch.name);
    else if (work->kind == COMMAND_LAUNCH)
        snprintf(reader, sizeof reader, "kernel `%s`", work->label.kernel);
    else
        snprintf(reader, sizeof reader, "%s", work->label.call ? work->label.call : "an operation");
    return watch_compare(watch_of(made), &made->box, reader);
}

void checks_watch_if_idle(const data_access *used)
{
    KEEP_LAST_ERROR();
    DEPENDENCIES(writers);
    data_access at_home = {used->map, used->box, HOST_STORAGE, ACCESS_ORDER_AS_READ};
    if (!watch_of(used) || coherence_is_leased(used->map, &used->box) ||
        coherence_prepare(&at_home, 1, &writers) != FERRY_OK)
        return;
    for (size_t i = 0; i < writers.count; i++)
        if (!timepoint_done(writers.items[i].on))
            return;
    watch_remember(watch_of(used), &used->box, ALL_WRITES);
}

/* Bytes that the command writes can be watched again as it ends, if its work is over by then. */
void checks_announce_writes(command *work, const lane *on)
{
    bool ends_its_work = (work->blocks || on->space->ops->synchronous) &&
                         work->kind != COMMAND_MARKER && !work->caller_commits;
    size_t count = 0;
    for (const data_access *each = work->accesses; each < work->accesses + work->access_count;
         each++) {
        if (!watch_of(each) || !changes_wrapped_memory(each))
            continue;
        uint64_t number = watch_forget(watch_of(each), &each->box);
        if (ends_its_work && !work->watched_writes)
            work->watched_writes = calloc(work->access_count + 1, sizeof(watched_write));
        if (work->watched_writes)
            work->watched_writes[count++] = (watched_write){watch_of(each), each->box, number};
    }
}

ferry_status checks_before_submit(const command *work)
{
    const data_access *end = work->accesses + work->access_count;
    for (const data_access *each = work->accesses; each < end; each++)
        if (watch_of(each) && is_by_program(each, work) && each->kind != ACCESS_WRITE)
            TRY(compare(each, work));
    for (const data_access *each = work->accesses; each < end; each++) {
        if (!watch_of(each) || !is_by_program(each, work) || changes_wrapped_memory(each))
            continue;
        if (each->kind == ACCESS_WRITE) /* An earlier direct write no longer matters. */
            watch_forget(watch_of(each), &each->box);
        checks_watch_if_idle(each);
    }
    return FERRY_OK;
}

void checks_note_direct_use(const data_access *accesses, size_t count)
{
    for (const data_access *each = accesses; each < accesses + count; each++)
        if (watch_of(each) && changes_wrapped_memory(each))
            watch_forget(watch_of(each), &each->box);
}

typedef struct execution {
    command *work;
    lane *on;
    ferry_status (*execute)(command *, lane *);
} execution;

/* The command's data is its own, and nothing reads the arguments in it afterwards. */
static ferry_status execute_with(const launch_arg *args, void *user)
{
    const execution *self = user;
    memcpy(self->work->data, args, self->work->launch.call.arg_count * sizeof *args);
    return self->execute(self->work, self->on);
}

static ferry_status execute_launch(execution *self)
{
    command *work = self->work;
    const checked_launch *about = (void *)((char *)work->data + work->checked_at);
    launch real = *command_launch(work);
    if (about->is_portable) {
        TRY(check_portable(about, &real, self->on->space, work->launch.kernel));
        return self->execute(work, self->on);
    }
    launch_arg args[FERRY_MAX_ARGS];
    real.args = memcpy(args, real.args, real.arg_count * sizeof *args);
    return check_function(about, &real, execute_with, self);
}

ferry_status checks_execute(command *work, lane *on, ferry_status (*execute)(command *, lane *))
{
    TRY(work->checked_at ? execute_launch(&(execution){work, on, execute}) : execute(work, on));
    for (const watched_write *each = work->watched_writes; each && each->watch; each++)
        watch_remember(each->watch, &each->box, each->number);
    return FERRY_OK;
}
