#include "runtime/ops/checked_launch.h"

#include "runtime/check/kernel_check.h"

#include <string.h>

static void describe(checked_launch *about, const command *work, const ferry_arg *args,
                     const signature *portable)
{
    about->is_native = work->kind == COMMAND_NATIVE_CALL;
    about->is_portable = portable;
    snprintf(about->name, sizeof about->name, "%s",
             about->is_native ? work->launch.name : work->label.kernel);
    for (size_t i = 0; i < about->arg_count; i++) {
        checked_arg *each = &about->args[i];
        /* The views are not checked yet, but a buffer's label never changes. */
        if (args[i].mode && args[i].view.buffer && args[i].view.buffer->check_label)
            snprintf(each->buffer, sizeof each->buffer, "%s", args[i].view.buffer->check_label);
        if (!portable)
            continue;
        const parameter *declared = &portable->parameters[i];
        snprintf(each->parameter, sizeof each->parameter, "%s", declared->declared.name);
        each->element = declared->element;
    }
}

static void say_what_is_left_out(const space *device)
{
    static atomic_bool said;
    if (!atomic_exchange(&said, true))
        fprintf(stderr,
                "ferry: FERRY_CHECK looks into kernels only on the host, and not on %s; "
                "FERRY_BACKENDS=host keeps a program there\n",
                device->hardware->info.selector);
}

ferry_status checked_launch_run(submission request, const command *work, const ferry_arg *args,
                                size_t count, const signature *portable)
{
    command checked = *work;
    device_state *where = request.queue->device_state;
    if (!device_is_host(where))
        say_what_is_left_out(&where->space);
    if (!device_is_host(where) || work->kind == COMMAND_MARKER || !count)
        return arguments_run(request, &checked, args, count);

    ON_SCOPE_EXIT(arena_free) arena scratch = {0};
    char *data = NULL;
    checked.checked_at = (uint32_t)round_up(work->data_bytes, VALUE_ALIGNMENT);
    checked.data_bytes = checked.checked_at + sizeof(checked_launch) + count * sizeof(checked_arg);
    ARENA_NEW(&scratch, data, checked.data_bytes);
    checked.data = memcpy(data, work->data, work->data_bytes);
    checked_launch *about = (void *)(data + checked.checked_at);
    about->arg_count = count;
    describe(about, work, args, portable);
    return arguments_run(request, &checked, args, count);
}
