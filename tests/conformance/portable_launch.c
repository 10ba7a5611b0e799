#include "portable_launch.h"

#include "support/support.h"

/* CL_DEVICE_DOUBLE_FP_CONFIG, for builds without OpenCL's headers. */
#define DOUBLE_FP_CONFIG 0x1032

bool lacks_doubles(const target *on)
{
    uint64_t support = 1;
    if (on->backend == FERRY_BACKEND_OPENCL)
        MUST(ferry_opencl_info(ferry_device_hardware(on->device), DOUBLE_FP_CONFIG, &support,
                               sizeof support, NULL));
    if (!support)
        fprintf(stderr, "%s has no doubles, so a step is skipped there\n", on->name);
    return !support;
}

ferry_kernel *new_portable(const ferry_portable *code, const char *options)
{
    const ferry_source source = {
        .size = sizeof source, .portable = &code, .portable_count = 1, .opencl_options = options};
    return new_kernel(new_program(fixture_context(), &source), code->name);
}

ferry_arg new_input(const target *on, const void *contents, size_t bytes)
{
    ferry_view view = ferry_whole(new_buffer(bytes, FERRY_RESIDENT));
    MUST(ferry_copy_in(on->queue, view, contents, NULL));
    return ferry_in(view);
}

static ferry_status run(const target *on, const ferry_portable *code, const char *options,
                        double *result)
{
    note_case("the kernel `%s`", code->name);
    size_t bytes = code->parameters[0].bytes;
    bool is_float = bytes == sizeof(float);
    ferry_view out = ferry_whole(new_buffer(bytes, FERRY_RESIDENT));
    ferry_status status =
        FERRY_LAUNCH(on->queue, new_portable(code, options), ferry_grid(1), ferry_out(out),
                     is_float ? ferry_f32(ARGUMENT) : ferry_f64(ARGUMENT));
    if (status != FERRY_OK)
        return status;
    float narrow = 0;
    MUST(ferry_copy_out(on->queue, is_float ? (void *)&narrow : result, out, NULL));
    if (is_float)
        *result = narrow;
    return FERRY_OK;
}

double result_of(const target *on, const ferry_portable *code, const char *options)
{
    double result = 0;
    MUST(run(on, code, options, &result));
    return result;
}

void check_only_the_host_runs(const target *on, const ferry_portable *code, const char *options,
                              const char *cause)
{
    double result = 0;
    if (is_host(on))
        MUST(run(on, code, options, &result));
    else
        REFUSES(FERRY_BUILD_FAILED, run(on, code, options, &result), cause);
}

void check_creation_fails(const ferry_portable *code, const char *cause)
{
    ferry_kernel *kernel;
    note_case("the kernel `%s`", code->name);
    REFUSES(FERRY_BUILD_FAILED, ferry_kernel_create_portable(fixture_context(), code, &kernel),
            cause);
    CHECK_MENTIONS(ferry_last_error()->message, code->name);
}
