#include "runtime/program.h"

#include "base/options.h"
#include "runtime/device.h"
#include "runtime/reaper.h"

#include <stdlib.h>
#include <string.h>

static void destroy(void *object)
{
    ferry_program *program = object;
    for (unsigned i = 0; i < MAX_SITES; i++) {
        if (!program->built[i])
            continue;
        space *on = &program->context->sites[i]->space;
        for (ferry_kernel *kernel = program->kernels; kernel; kernel = kernel->next)
            if (kernel->found[i] && on->ops->kernel_release)
                on->ops->kernel_release(kernel->found[i]);
        if (on->ops->program_release)
            on->ops->program_release(on, program->built[i]);
    }
    for (ferry_kernel *kernel; (kernel = program->kernels); free(kernel))
        program->kernels = kernel->next;

    const ferry_source *source = &program->source;
    for (size_t i = 0; i < source->host_count; i++)
        free((void *)source->host[i].name);
    free((void *)source->host);
    free((void *)source->cuda);
    free((void *)source->opencl);
    free(program);
}

/* Editors put a byte order mark before code, and not every compiler skips it. */
static ferry_status copy_code(const char *code, const char **copy)
{
    static const char bom[] = "\xef\xbb\xbf";
    if (code && !(*copy = strdup(strncmp(code, bom, strlen(bom)) ? code : code + strlen(bom))))
        return fail_no_memory();
    return FERRY_OK;
}

static ferry_status copy_source(const ferry_source *given, ferry_source *copy)
{
    if (!given->host_count && !given->cuda && !given->opencl)
        return fail(FERRY_INVALID_ARGUMENT, "the source has no code for any backend");
    TRY(copy_code(given->cuda, &copy->cuda));
    TRY(copy_code(given->opencl, &copy->opencl));
    if (!given->host_count)
        return FERRY_OK;
    if (!given->host)
        return fail(FERRY_INVALID_ARGUMENT,
                    "the source counts %zu host kernels, but `host` is NULL", given->host_count);

    ferry_host_kernel *kernels = calloc(given->host_count, sizeof *kernels);
    if (!(copy->host = kernels))
        return fail_no_memory();
    for (size_t i = 0; i < given->host_count; copy->host_count = ++i) {
        if (!given->host[i].name || !given->host[i].function)
            return fail(FERRY_INVALID_ARGUMENT, "host kernel %zu lacks its name or its function",
                        i);
        kernels[i].function = given->host[i].function;
        TRY(copy_code(given->host[i].name, &kernels[i].name));
    }
    return FERRY_OK;
}

ferry_status ferry_program_create(ferry_context *context, const ferry_source *source,
                                  ferry_program **program)
{
    REQUIRE(context);
    REQUIRE(source);
    REQUIRE(program);
    TRY(process_check());
    ferry_source given;
    TRY(options_read(&given, sizeof given, source));
    ferry_program *made = malloc(sizeof *made);
    if (!made)
        return fail_no_memory();
    *made = (ferry_program){.users = 1, .context = context};
    pthread_mutex_init(&made->lock, NULL);
    ferry_status status = copy_source(&given, &made->source);
    if (status != FERRY_OK) {
        destroy(made);
        return status;
    }
    ferry_context_retain(context);
    *program = made;
    return FERRY_OK;
}

/* Under the lock. */
static ferry_status build(ferry_program *program, site *where)
{
    space *on = &where->space;
    TRY(space_check(on));
    return program->built[where->index]
               ? FERRY_OK
               : on->ops->program_build(on, &program->source, &program->built[where->index]);
}

ferry_status ferry_program_build(ferry_program *program, ferry_device *device)
{
    REQUIRE(program);
    REQUIRE(device);
    TRY(process_check());
    TRY(check_same_context(program->context, device->site->context, "device"));
    pthread_mutex_lock(&program->lock);
    ferry_status status = build(program, device->site);
    pthread_mutex_unlock(&program->lock);
    return status;
}

void ferry_program_retain(ferry_program *program)
{
    if (program)
        ref_take(&program->users);
}

void ferry_program_release(ferry_program *program)
{
    if (!program || process_is_forked() || !ref_drop(&program->users))
        return;
    ferry_context *context = program->context;
    reap(context, NULL, destroy, program);
    ferry_context_release(context);
}

/* Under the lock. */
static ferry_kernel *find_or_add_kernel(ferry_program *program, const char *name)
{
    ferry_kernel *kernel = program->kernels;
    while (kernel && strcmp(kernel->name, name) != 0)
        kernel = kernel->next;
    size_t name_size = strlen(name) + 1;
    if (!kernel && (kernel = calloc(1, sizeof *kernel + name_size))) {
        memcpy(kernel->name, name, name_size);
        kernel->program = program;
        kernel->next = program->kernels;
        program->kernels = kernel;
    }
    return kernel;
}

ferry_status ferry_kernel_create(ferry_program *program, const char *name, ferry_kernel **kernel)
{
    REQUIRE(program);
    REQUIRE(name);
    REQUIRE(kernel);
    TRY(process_check());
    pthread_mutex_lock(&program->lock);
    ferry_kernel *found = find_or_add_kernel(program, name);
    pthread_mutex_unlock(&program->lock);
    if (!found)
        return fail_no_memory();
    ferry_program_retain(program);
    *kernel = found;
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

/* Under the lock. */
static ferry_status look_up(ferry_kernel *kernel, site *where, void **handle)
{
    if ((*handle = kernel->found[where->index]))
        return FERRY_OK;
    TRY(build(kernel->program, where));
    TRY(where->space.ops->kernel_find(&where->space, kernel->program->built[where->index],
                                      kernel->name, handle));
    kernel->found[where->index] = *handle;
    return FERRY_OK;
}

ferry_status kernel_on(ferry_kernel *kernel, site *where, void **handle)
{
    if ((*handle = kernel->found[where->index]))
        return FERRY_OK;
    pthread_mutex_lock(&kernel->program->lock);
    ferry_status status = look_up(kernel, where, handle);
    pthread_mutex_unlock(&kernel->program->lock);
    return status;
}
