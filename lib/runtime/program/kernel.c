/* Kernels: finding them by name in their program, and on each device. */
#include "base/options.h"
#include "base/thread.h"
#include "runtime/context/device.h"
#include "runtime/program/program.h"

#include <string.h>

/* The caller holds the lock. */
static ferry_status add_kernel(ferry_program *program, const char *name)
{
    size_t name_size = strlen(name) + 1;
    ferry_kernel *added = arena_array(&program->code.memory, 1, sizeof *added + name_size);
    if (!added)
        return fail_no_memory();
    added->program = program;
    added->next = program->kernels;
    program->kernels = added;
    return name_map_add(&program->kernels_by_name, memcpy(added->name, name, name_size), added);
}

/* The program's own code for a device may replace the kernel there, which only a build shows. */
static ferry_status check_portable(const sources *code, const char *name)
{
    const signature *portable = name_map_find(&code->portable.signatures, name);
    for (ferry_backend id = FERRY_BACKEND_HOST; id < BACKEND_LIMIT; id++)
        if (code->specs[id][OWN_CODE].input_count)
            return FERRY_OK;
    return portable && portable->refusal ? fail(FERRY_BUILD_FAILED, "%s", portable->refusal)
                                         : FERRY_OK;
}

ferry_status ferry_kernel_create(ferry_program *program, const char *name, ferry_kernel **kernel)
{
    REQUIRE(program);
    REQUIRE(name);
    REQUIRE(kernel);
    TRY(context_check(program->context));
    TRY(check_portable(&program->code, name));
    LOCK_SCOPE(&program->lock);
    if (!name_map_find(&program->kernels_by_name, name))
        TRY(add_kernel(program, name));
    ferry_program_retain(program);
    *kernel = name_map_find(&program->kernels_by_name, name);
    return FERRY_OK;
}

void ferry_kernel_retain(ferry_kernel *kernel)
{
    ferry_program_retain(kernel ? kernel->program : NULL);
}

void ferry_kernel_release(ferry_kernel *kernel)
{
    ferry_program_release(kernel ? kernel->program : NULL);
}

ferry_status ferry_kernel_create_portable(ferry_context *context, const ferry_portable *code,
                                          ferry_kernel **kernel)
{
    REQUIRE(code);
    REQUIRE(kernel);
    ferry_program *program = NULL;
    const ferry_source source = {.size = sizeof source, .portable = &code, .portable_count = 1};
    TRY(ferry_program_create(context, &source, &program));
    ferry_status status = ferry_kernel_create(program, code->name, kernel);
    ferry_program_release(program);
    return status;
}

/*
 * A CPU has the variables of all of a block's items on one thread's stack. PoCL neither checks that
 * they fit nor tells their size, so the translator's count decides how many items do.
 */
static ferry_status count_items_on_stack(const signature *portable, const space *on, size_t *items)
{
    size_t stack = thread_stack_bytes();
    *items = SIZE_MAX;
    if (on->hardware->info.type == FERRY_HARDWARE_CPU && portable->private_bytes)
        *items = (stack - stack / 8) / portable->private_bytes;
    if (!*items)
        return fail(
            FERRY_BUILD_FAILED,
            "the variables of the kernel `%s` take %zu bytes, too many for a thread's stack "
            "of %zu on %s; keep them in a buffer, or raise `ulimit -s`",
            portable->name, portable->private_bytes, stack, on->hardware->info.selector);
    return FERRY_OK;
}

/*
 * A version in the backend's own language is preferred to a portable one. The caller holds the
 * lock.
 */
static ferry_status look_up(ferry_kernel *kernel, device_state *where, entry_point *found)
{
    ferry_program *program = kernel->program;
    space *on = &where->space;
    TRY(program_build_on(program, where, OWN_CODE));
    void *const *built = program->built[where->index], *handle = NULL;
    const signature *portable = name_map_find(&program->code.portable.signatures, kernel->name);
    ferry_status status =
        built[OWN_CODE]
            ? on->ops->kernel_find(on, built[OWN_CODE], kernel->name, &handle)
            : fail(FERRY_INVALID_ARGUMENT, "the program has no kernel `%s`", kernel->name);
    if (status == FERRY_INVALID_ARGUMENT && portable) {
        if (portable->refusal && on->ops->prelude)
            return fail(FERRY_BUILD_FAILED, "%s", portable->refusal);
        size_t items = 0;
        TRY(count_items_on_stack(portable, on, &items));
        TRY(program_build_on(program, where, PORTABLE_CODE));
        TRY(on->ops->kernel_find(on, built[PORTABLE_CODE], portable->host.name, &handle));
        if (on->ops->kernel_limit_block)
            on->ops->kernel_limit_block(handle, items);
        found->portable = portable;
    } else {
        TRY(status);
    }
    found->handle = handle;
    return FERRY_OK;
}

ferry_status kernel_on(ferry_kernel *kernel, device_state *where, const entry_point **found)
{
    entry_point *entry = &kernel->found[where->index];
    *found = entry;
    if (entry->handle)
        return FERRY_OK;
    LOCK_SCOPE(&kernel->program->lock);
    return entry->handle ? FERRY_OK : look_up(kernel, where, entry);
}

ferry_status ferry_kernel_query(ferry_kernel *kernel, ferry_device *device, ferry_kernel_info *info)
{
    REQUIRE(kernel);
    REQUIRE(device);
    REQUIRE(info);
    TRY(context_check(kernel->program->context));
    TRY(check_same_context(kernel->program->context, device->device_state->context, "device"));
    const entry_point *entry = NULL;
    ferry_kernel_info found = {0};
    TRY(space_check(&device->device_state->space));
    TRY(kernel_on(kernel, device->device_state, &entry));
    device->device_state->space.ops->kernel_describe(entry->handle, &found);
    found.size = sizeof found;
    found.portable = entry->portable != NULL;
    found.arg_count = entry->portable ? entry->portable->arg_count : found.arg_count;
    return info_write(info, &found, sizeof found);
}
