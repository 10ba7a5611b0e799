/* CUDA C to a module image, through NVRTC. */
#include "backends/cuda/parts.h"

#include "base/library.h"

#include <limits.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

static struct {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name */
#define MEMBER(name) __typeof__(name) *name;
    NVRTC_SYMBOLS(MEMBER)
#undef MEMBER
} nvrtc;

static failure *load_failure;

#define NVRTC(call, ...) check(#call, nvrtc.call(__VA_ARGS__))

static ferry_status check(const char *call, nvrtcResult result)
{
    if (result == NVRTC_SUCCESS)
        return FERRY_OK;
    return fail_driver(FERRY_DRIVER_ERROR, FERRY_BACKEND_CUDA, call, (int)result, "%s gave %s",
                       call, nvrtc.nvrtcGetErrorString(result));
}

static bool try_library(const char *folder, int major, void **library)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%slibnvrtc.so.%d%s", folder, *folder ? "/lib64/" : "", major,
             major == 11 ? ".2" : "");
    return library_open(path, "no NVRTC", library) == FERRY_OK;
}

/* A driver loads only what a compiler of its own major version, or an older one, has made. */
static ferry_status load(void)
{
    int driver = 0;
    TRY(CUDA(NULL, cuDriverGetVersion, &driver));
    const char *home = getenv("CUDA_HOME");
    void *library = NULL;
    for (int major = driver / 1000; major >= 11 && !library; major--)
        if (!try_library("", major, &library))
            try_library(home ? home : "/usr/local/cuda", major, &library);
    if (!library)
        return fail(FERRY_UNSUPPORTED,
                    "compiling CUDA C needs libnvrtc.so.%d; install the CUDA "
                    "toolkit, or set CUDA_HOME to it",
                    driver / 1000);
    static const library_symbol symbols[] = {
#define ENTRY(name) {#name, (void **)&nvrtc.name, true},
        NVRTC_SYMBOLS(ENTRY)
#undef ENTRY
    };
    return library_bind(library, "NVRTC", symbols, COUNT_OF(symbols));
}

static void load_once(void)
{
    if (load() != FERRY_OK)
        load_failure = failure_capture();
}

/* The newest architecture that NVRTC knows and the GPU can run. */
static ferry_status choose_architecture(int wanted, int *chosen)
{
    int count = 0, known[256];
    TRY(NVRTC(nvrtcGetNumSupportedArchs, &count));
    if (count > (int)COUNT_OF(known))
        return fail(FERRY_UNSUPPORTED, "NVRTC lists %d architectures", count);
    TRY(NVRTC(nvrtcGetSupportedArchs, known));
    *chosen = 0;
    for (int i = 0; i < count; i++)
        if (known[i] <= wanted && known[i] > *chosen)
            *chosen = known[i];
    if (!*chosen)
        return fail(FERRY_UNSUPPORTED, "this NVRTC is too new for a GPU of sm_%d", wanted);
    return FERRY_OK;
}

static ferry_status fail_with_log(nvrtcProgram program, nvrtcResult result)
{
    size_t bytes = 0;
    TRY(NVRTC(nvrtcGetProgramLogSize, program, &bytes));
    char *log = calloc(1, bytes + 1);
    if (log)
        nvrtc.nvrtcGetProgramLog(program, log);
    (void)fail_driver(FERRY_BUILD_FAILED, FERRY_BACKEND_CUDA, "nvrtcCompileProgram", (int)result,
                      "the CUDA code does not compile (%s):\n%s", nvrtc.nvrtcGetErrorString(result),
                      log ? log : "");
    free(log);
    return FERRY_BUILD_FAILED;
}

/* Machine code where NVRTC knows the GPU; else PTX, which the driver compiles. */
static ferry_status build(nvrtcProgram program, int wanted, char **image)
{
    int architecture = 0;
    TRY(choose_architecture(wanted, &architecture));
    bool exact = architecture == wanted;
    char target[48];
    snprintf(target, sizeof target, "--gpu-architecture=%s_%d", exact ? "sm" : "compute",
             architecture);
    const char *options[] = {target};
    nvrtcResult result = nvrtc.nvrtcCompileProgram(program, COUNT_OF(options), options);
    if (result != NVRTC_SUCCESS)
        return fail_with_log(program, result);

    size_t bytes = 0;
    TRY(exact ? NVRTC(nvrtcGetCUBINSize, program, &bytes)
              : NVRTC(nvrtcGetPTXSize, program, &bytes));
    char *code = malloc(bytes + 1);
    if (!code)
        return fail_no_memory();
    ferry_status status =
        exact ? NVRTC(nvrtcGetCUBIN, program, code) : NVRTC(nvrtcGetPTX, program, code);
    if (status == FERRY_OK)
        *image = code;
    else
        free(code);
    return status;
}

ferry_status cuda_compile(CUdevice device, const char *source, char **image)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    if (load_failure)
        return failure_raise(load_failure);

    int wanted = 10 * cuda_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                 cuda_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    nvrtcProgram program = NULL;
    TRY(NVRTC(nvrtcCreateProgram, &program, source, "program.cu", 0, NULL, NULL));
    ferry_status status = build(program, wanted, image);
    nvrtc.nvrtcDestroyProgram(&program);
    return status;
}
