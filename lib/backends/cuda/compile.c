/* Compiles CUDA C to a module image with NVRTC, which is loaded on first need. */
#include "backends/cuda/parts.h"

#include "base/library.h"
#include "base/vector.h"

#include <nvrtc.h>
#include <string.h>

#define BLANKS " \t\r\n"

#define OLDEST_MAJOR 11

/* One major version of NVRTC. A process may need two, for GPUs of different ages. */
typedef struct compiler {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name */
#define MEMBER(name) __typeof__(name) *name;
    NVRTC_SYMBOLS(MEMBER)
#undef MEMBER
} compiler;

/* It needs a compiler named `nvrtc` in scope. */
#define NVRTC(call, ...) check(nvrtc, #call, nvrtc->call(__VA_ARGS__))

static ferry_status check(const compiler *nvrtc, const char *call, nvrtcResult result)
{
    if (result == NVRTC_SUCCESS)
        return FERRY_OK;
    return fail_driver(FERRY_DRIVER_ERROR, FERRY_BACKEND_CUDA, call, (int)result, "%s gave %s",
                       call, nvrtc->nvrtcGetErrorString(result));
}

static ferry_status bind_compiler(void *library, compiler *nvrtc)
{
    const library_symbol symbols[] = {
#define ENTRY(name) {#name, (void **)&nvrtc->name, true},
        NVRTC_SYMBOLS(ENTRY)
#undef ENTRY
    };
    return library_bind(library, "NVRTC", symbols, COUNT_OF(symbols));
}

/* The newest architecture that NVRTC knows and the GPU can run, or 0. */
static ferry_status choose_architecture(const compiler *nvrtc, int wanted, int *chosen)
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
    return FERRY_OK;
}

/*
 * Finds the newest NVRTC that still knows the GPU. A driver loads only what a compiler of its own
 * major version, or an older one, has made.
 */
static ferry_status choose_compiler(int wanted, compiler *nvrtc, int *architecture)
{
    int driver = 0, too_new = 0;
    TRY(CUDA(NULL, cuDriverGetVersion, &driver));
    for (int major = driver / 1000; major >= OLDEST_MAJOR; major--) {
        void *library = cuda_toolkit_open("nvrtc", major);
        if (!library)
            continue;
        TRY(bind_compiler(library, nvrtc));
        TRY(choose_architecture(nvrtc, wanted, architecture));
        if (*architecture)
            return FERRY_OK;
        too_new = major;
    }
    if (too_new)
        return fail(FERRY_UNSUPPORTED,
                    "NVRTC %d no longer compiles for a GPU of sm_%d; install an older CUDA toolkit "
                    "as well, or set CUDA_HOME to one",
                    too_new, wanted);
    return fail(FERRY_UNSUPPORTED,
                "compiling CUDA C needs libnvrtc.so.%d; install the CUDA "
                "toolkit, or set CUDA_HOME to it",
                driver / 1000);
}

static ferry_status fail_with_log(const compiler *nvrtc, nvrtcProgram program, nvrtcResult result,
                                  arena *scratch)
{
    size_t bytes = 0;
    TRY(NVRTC(nvrtcGetProgramLogSize, program, &bytes));
    char *log = arena_array(scratch, bytes + 1, 1);
    if (log)
        nvrtc->nvrtcGetProgramLog(program, log);
    return fail_driver(FERRY_BUILD_FAILED, FERRY_BACKEND_CUDA, "nvrtcCompileProgram", (int)result,
                       "the CUDA code does not compile (%s):\n%s",
                       nvrtc->nvrtcGetErrorString(result), log ? log : "");
}

typedef VECTOR(const char *) command_line;

/* Splits at blanks outside quotes, as a shell does, and drops the quotes. */
static ferry_status split_options(const char *options, arena *scratch, command_line *line)
{
    char *next = NULL;
    ARENA_NEW(scratch, next, strlen(options) + 1);
    while (*(options += strspn(options, BLANKS))) {
        TRY(VECTOR_PUSH(line, next));
        for (char quote = 0; *options && (quote || !strchr(BLANKS, *options)); options++) {
            if (*options == quote)
                quote = 0;
            else if (!quote && strchr("\"'", *options))
                quote = *options;
            else
                *next++ = *options;
        }
        *next++ = '\0';
    }
    return FERRY_OK;
}

static bool names_architecture(const command_line *line)
{
    VECTOR_EACH (word, line)
        if (!strncmp(*word, "-arch", strlen("-arch")) ||
            !strncmp(*word, "--gpu-architecture", strlen("--gpu-architecture")))
            return true;
    return false;
}

/*
 * Asks for machine code if NVRTC knows the GPU, and otherwise for PTX, which the driver compiles.
 */
static ferry_status write_command_line(int wanted, int chosen, const char *options,
                                       bool relocatable, arena *scratch, command_line *line)
{
    TRY(split_options(options, scratch, line));
    if (relocatable)
        TRY(VECTOR_PUSH(line, "--relocatable-device-code=true"));
    if (names_architecture(line))
        return FERRY_OK;
    TRY(VECTOR_PUSH(line, arena_text(scratch, "--gpu-architecture=%s_%d",
                                     chosen == wanted ? "sm" : "compute", chosen)));
    return arena_check(scratch);
}

/* Compiling for a virtual architecture gives PTX and no cubin. */
static ferry_status read_image(const compiler *nvrtc, nvrtcProgram program, arena *memory,
                               ferry_code *image)
{
    size_t bytes = 0;
    char *code = NULL;
    TRY(NVRTC(nvrtcGetCUBINSize, program, &bytes));
    bool is_cubin = bytes > 0;
    if (!is_cubin)
        TRY(NVRTC(nvrtcGetPTXSize, program, &bytes));
    ARENA_NEW(memory, code, bytes + 1);
    TRY(is_cubin ? NVRTC(nvrtcGetCUBIN, program, code) : NVRTC(nvrtcGetPTX, program, code));
    image->kind = is_cubin ? FERRY_CODE_CUBIN : FERRY_CODE_PTX;
    image->data = code;
    image->bytes = is_cubin ? bytes : strlen(code);
    return FERRY_OK;
}

ferry_status cuda_compile(CUdevice device, const ferry_code *source, const char *options,
                          bool relocatable, arena *memory, ferry_code *image)
{
    compiler found, *nvrtc = &found;
    int wanted = 0, chosen = 0;
    TRY(cuda_architecture(device, &wanted));
    TRY(choose_compiler(wanted, nvrtc, &chosen));

    ON_SCOPE_EXIT(arena_free) arena scratch = {0};
    ON_SCOPE_EXIT(vector_free) command_line line = {0};
    nvrtcProgram program = NULL;
    TRY(write_command_line(wanted, chosen, options, relocatable, &scratch, &line));
    TRY(NVRTC(nvrtcCreateProgram, &program, source->data, source->name, 0, NULL, NULL));
    nvrtcResult result = nvrtc->nvrtcCompileProgram(program, (int)line.count, line.items);
    image->name = source->name;
    ferry_status status = result == NVRTC_SUCCESS ? read_image(nvrtc, program, memory, image)
                                                  : fail_with_log(nvrtc, program, result, &scratch);
    nvrtc->nvrtcDestroyProgram(&program);
    return status;
}
