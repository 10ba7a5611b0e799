#include "runtime/program/program.h"

#include "runtime/context/deferred_free.h"

#include "base/options.h"
#include "runtime/context/device.h"

#include <stdlib.h>

static void release_on(ferry_program *program, device_state *where)
{
    space *on = &where->space;
    for (ferry_kernel *kernel = program->kernels; kernel; kernel = kernel->next)
        if (kernel->found[where->index].handle && on->ops->kernel_release)
            on->ops->kernel_release(kernel->found[where->index].handle);
    for (int set = 0; set < CODE_SETS; set++)
        if (program->built[where->index][set] && on->ops->program_release)
            on->ops->program_release(on, program->built[where->index][set]);
}

static void destroy(void *object)
{
    ferry_program *program = object;
    for (unsigned i = 0; i < program->context->device_count; i++)
        release_on(program, program->context->devices[i]);
    name_map_free(&program->kernels_by_name);
    sources_free(&program->code);
    free(program);
}

ferry_status ferry_program_create(ferry_context *context, const ferry_source *source,
                                  ferry_program **program)
{
    REQUIRE(context);
    REQUIRE(source);
    REQUIRE(program);
    TRY(context_check(context));
    ferry_source given;
    TRY(options_read(&given, sizeof given, source));
    ferry_program *made = malloc(sizeof *made);
    if (!made)
        return fail_no_memory();
    *made = (ferry_program){.users = 1, .context = context};
    pthread_mutex_init(&made->lock, NULL);
    ferry_status status = sources_read(&made->code, &given);
    if (status != FERRY_OK) {
        destroy(made);
        return status;
    }
    ferry_context_retain(context);
    *program = made;
    return FERRY_OK;
}

ferry_status program_build_on(ferry_program *program, device_state *where, int set)
{
    space *on = &where->space;
    ferry_backend id = on->hardware->info.backend;
    const program_spec *specs = program->code.specs[id];
    void **built = &program->built[where->index][set];
    TRY(space_check(on));
    if (spec_is_empty(&specs[OWN_CODE]) && spec_is_empty(&specs[PORTABLE_CODE]))
        return fail(FERRY_UNSUPPORTED, "the program has no code for the %s backend",
                    ferry_backend_name(id));
    return *built || spec_is_empty(&specs[set]) ? FERRY_OK
                                                : on->ops->program_build(on, &specs[set], built);
}

ferry_status ferry_program_build(ferry_program *program, ferry_device *device)
{
    REQUIRE(program);
    REQUIRE(device);
    TRY(context_check(program->context));
    TRY(check_same_context(program->context, device->device_state->context, "device"));
    LOCK_SCOPE(&program->lock);
    for (size_t i = 0; i < device->count; i++)
        for (int set = 0; set < CODE_SETS; set++)
            TRY(program_build_on(program, device->members[i], set));
    return FERRY_OK;
}

ferry_status ferry_program_binary(ferry_program *program, ferry_device *device, ferry_code *binary)
{
    REQUIRE(program);
    REQUIRE(device);
    REQUIRE(binary);
    TRY(context_check(program->context));
    TRY(check_same_context(program->context, device->device_state->context, "device"));
    device_state *where = device->device_state;
    space *on = &where->space;
    LOCK_SCOPE(&program->lock);
    TRY(program_build_on(program, where, OWN_CODE));
    void *own = program->built[where->index][OWN_CODE];
    if (!own || !on->ops->program_binary)
        return fail(FERRY_UNSUPPORTED,
                    "the program has no code of its own that %s makes a binary of",
                    on->hardware->info.selector);
    ferry_code *kept = &program->binaries[where->index];
    if (!kept->data)
        TRY(on->ops->program_binary(on, own, &program->code.memory, kept));
    *binary = *kept;
    return FERRY_OK;
}

void ferry_program_retain(ferry_program *program)
{
    if (program)
        ref_take(&program->users);
}

void ferry_program_release(ferry_program *program)
{
    if (!program || context_is_inherited(program->context) || !ref_drop(&program->users))
        return;
    ferry_context *context = program->context;
    defer_free(context, NULL, destroy, program);
    ferry_context_release(context);
}
