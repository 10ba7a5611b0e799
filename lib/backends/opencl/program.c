/* Builds OpenCL programs from a binary if one fits the device, and otherwise from source. */
#include "backends/opencl/parts.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MAX_DEVICES 128 /* in a context of the program's own */
#define BUILD_ATTEMPTS 4

static ferry_status fail_with_log(cl_program program, cl_device_id id, cl_int result)
{
    size_t bytes = 0;
    opencl.clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    ON_SCOPE_EXIT(arena_free) arena scratch = {0};
    char *log = arena_array(&scratch, bytes + 1, 1);
    if (log)
        opencl.clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    return fail_driver(FERRY_BUILD_FAILED, FERRY_BACKEND_OPENCL, "clBuildProgram", result,
                       "the OpenCL code does not compile%s:\n%s",
                       result == CL_INVALID_BUILD_OPTIONS ? " with these options" : "",
                       log ? log : "");
}

/* Takes over `made`, also when it fails. */
static ferry_status build(const opencl_device *device, cl_program made, const char *options,
                          void **program)
{
    cl_int result = opencl.clBuildProgram(made, 1, &device->id, options, NULL, NULL);
    bool is_fault_of_code = result == CL_BUILD_PROGRAM_FAILURE ||
                            result == CL_INVALID_BUILD_OPTIONS || result == CL_INVALID_BINARY;
    ferry_status status = is_fault_of_code ? fail_with_log(made, device->id, result)
                                           : opencl_check("clBuildProgram", result);
    if (status == FERRY_OK)
        *program = made;
    else
        opencl.clReleaseProgram(made);
    return status;
}

static ferry_status load_binary(space *on, const ferry_code *input, void **program)
{
    const opencl_device *device = on->driver;
    const unsigned char *data = input->data;
    cl_int result = CL_SUCCESS;
    cl_program made = opencl.clCreateProgramWithBinary(device->context, 1, &device->id,
                                                       &input->bytes, &data, NULL, &result);
    if (result == CL_INVALID_BINARY)
        return fail_driver(FERRY_BUILD_FAILED, FERRY_BACKEND_OPENCL, "clCreateProgramWithBinary",
                           result, "%s is no binary for %s", input->name,
                           on->hardware->info.selector);
    TRY(opencl_check("clCreateProgramWithBinary", result));
    return build(device, made, "-cl-kernel-arg-info", program);
}

/*
 * Adds the directory of the source file at `path` to the include path. A driver splits options at
 * blanks even within quotes, so a directory with such characters is named through a descriptor.
 * Returns that descriptor, which must stay open during the build, or -1.
 */
static int add_include_directory(const char *path, text_builder *options)
{
    if (path[0] != '/')
        return -1;
    char directory[PATH_MAX];
    snprintf(directory, sizeof directory, "%.*s/", (int)(strrchr(path, '/') - path), path);
    if (!strpbrk(directory, " \t\n\"'\\")) {
        text_append(options, " -I %s", directory);
        return -1;
    }
    int descriptor = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0)
        text_append(options, " -I /proc/self/fd/%d/", descriptor);
    return descriptor;
}

static void add_source(const ferry_code *input, text_builder *code)
{
    text_append(code, "#line 1 \"");
    for (const char *letter = input->name; *letter; letter++)
        text_append(code, "%c", strchr("\"\\\r\n", *letter) ? '_' : *letter);
    text_append(code, "\"\n%s\n", (const char *)input->data);
}

/* By default a quotient of floats may be off by 2.5 ulp, so that (int)(21.0f / 7.0f) can be 2. */
static ferry_status choose_rounding(const opencl_device *device, const char **option)
{
    cl_device_fp_config floats = 0;
    TRY(OPENCL_GET(floats, clGetDeviceInfo, device->id, CL_DEVICE_SINGLE_FP_CONFIG));
    if (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)
        *option = "-cl-fp32-correctly-rounded-divide-sqrt ";
    return FERRY_OK;
}

/*
 * Ranks that build the same code at once can collide in a driver's cache on disk, as PoCL's do.
 * Such a build fails though its log has no error, and the next one succeeds.
 */
static ferry_status compile(const opencl_device *device, const char *code, const char *options,
                            void **program)
{
    for (int attempt = 1;; attempt++) {
        cl_program made = NULL;
        TRY(OPENCL_MAKE(made, clCreateProgramWithSource, device->context, 1, &code, NULL));
        ferry_status status = build(device, made, options, program);
        if (status != FERRY_BUILD_FAILED || attempt == BUILD_ATTEMPTS ||
            ferry_last_error()->code != CL_BUILD_PROGRAM_FAILURE ||
            strcasestr(ferry_last_error()->message, "error"))
            return status;
    }
}

static ferry_status compile_sources(const space *on, const program_spec *spec, void **program)
{
    const opencl_device *device = on->driver;
    const char *rounding = "";
    if (spec->is_portable)
        TRY(choose_rounding(device, &rounding));
    ON_SCOPE_EXIT(arena_free) arena scratch = {0};
    text_builder code = TEXT_BUILDER(&scratch), options = TEXT_BUILDER(&scratch);
    int *directories = NULL;
    ARENA_NEW(&scratch, directories, spec->input_count);
    text_append(&options, "-cl-kernel-arg-info %s%s", rounding, spec->options);
    if (spec->is_portable) /* The host's compiler has given the warnings, and PoCL prints them. */
        text_append(&options, " -w");
    if (spec->is_portable && on->hardware->info.type == FERRY_HARDWARE_CPU)
        text_append(&options, " -DFERRY_ON_CPU");
    for (size_t i = 0; i < spec->input_count; i++) {
        directories[i] = -1;
        if (spec->inputs[i].kind == FERRY_CODE_OPENCL_C) {
            add_source(&spec->inputs[i], &code);
            directories[i] = add_include_directory(spec->inputs[i].name, &options);
        }
    }
    ferry_status status = arena_check(&scratch);
    if (status == FERRY_OK)
        status = compile(device, code.string, options.string, program);
    for (size_t i = 0; i < spec->input_count; i++)
        if (directories[i] >= 0)
            close(directories[i]);
    return status;
}

ferry_status opencl_program_build(space *on, const program_spec *spec, void **program)
{
    bool has_source = false;
    ferry_status status = FERRY_BUILD_FAILED;
    for (size_t i = 0; i < spec->input_count && status == FERRY_BUILD_FAILED; i++) {
        if (spec->inputs[i].kind == FERRY_CODE_OPENCL_BINARY)
            status = load_binary(on, &spec->inputs[i], program);
        else
            has_source = true;
    }
    if (status != FERRY_BUILD_FAILED || !has_source)
        return status;
    return compile_sources(on, spec, program);
}

void opencl_program_release(space *on, void *program)
{
    (void)on;
    opencl.clReleaseProgram(program);
}

ferry_status opencl_program_binary(space *on, void *program, arena *memory, ferry_code *binary)
{
    const opencl_device *device = on->driver;
    cl_device_id ids[MAX_DEVICES];
    size_t sizes[MAX_DEVICES] = {0}, bytes = 0, own = 0;
    unsigned char *data[MAX_DEVICES] = {0};
    TRY(OPENCL(clGetProgramInfo, program, CL_PROGRAM_DEVICES, sizeof ids, ids, &bytes));
    TRY(OPENCL_GET(sizes, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES));
    size_t count = bytes / sizeof *ids;
    while (own + 1 < count && ids[own] != device->id)
        own++;
    if (!sizes[own])
        return fail(FERRY_UNSUPPORTED, "the driver of %s gives no binaries",
                    on->hardware->info.selector);

    /*
     * The driver gives a binary for each device of the program, and some want room for all of them.
     */
    ON_SCOPE_EXIT(arena_free) arena scratch = {0};
    for (size_t i = 0; i < count; i++)
        ARENA_NEW(i == own ? memory : &scratch, data[i], sizes[i] + 1);
    TRY(OPENCL(clGetProgramInfo, program, CL_PROGRAM_BINARIES, count * sizeof *data, data, NULL));
    *binary = (ferry_code){FERRY_CODE_OPENCL_BINARY, "the OpenCL binary", data[own], sizes[own]};
    return FERRY_OK;
}
