/* The NVRTC double's API. Of the options, it heeds the architecture, -D, -U, -I and -rdc. */
#include "../image.h"
#include "compiler.h"
#include "cubin.h"
#include "text.h"

#include <nvrtc.h>
#include <stdlib.h>
#include <string.h>

struct _nvrtcProgram { /* NOLINT(bugprone-reserved-identifier): the name is NVIDIA's */
    char *source, *directory;
    size_t cubin_bytes;
    char *log, *cubin, *ptx; /* NULL where there is none */
};

struct target {
    int architecture;
    bool is_real; /* sm_, which gives a cubin, rather than compute_ */
};

#ifdef NVRTC_12
static const int architectures[] = {50, 60, 70, 75, 80, 86, 89, 90};
#else
static const int architectures[] = {75, 80, 86, 89, 90, 100, 120};
#endif
static const int architecture_count = sizeof architectures / sizeof *architectures;

const char *nvrtcGetErrorString(nvrtcResult result)
{
    switch (result) {
    case NVRTC_SUCCESS:
        return "NVRTC_SUCCESS";
    case NVRTC_ERROR_OUT_OF_MEMORY:
        return "NVRTC_ERROR_OUT_OF_MEMORY";
    case NVRTC_ERROR_INVALID_INPUT:
        return "NVRTC_ERROR_INVALID_INPUT";
    case NVRTC_ERROR_INVALID_PROGRAM:
        return "NVRTC_ERROR_INVALID_PROGRAM";
    case NVRTC_ERROR_INVALID_OPTION:
        return "NVRTC_ERROR_INVALID_OPTION";
    case NVRTC_ERROR_COMPILATION:
        return "NVRTC_ERROR_COMPILATION";
    default:
        return "NVRTC_ERROR unknown";
    }
}

nvrtcResult nvrtcGetNumSupportedArchs(int *numArchs)
{
    *numArchs = architecture_count;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *supportedArchs)
{
    memcpy(supportedArchs, architectures, sizeof architectures);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *prog, const char *src, const char *name,
                               int numHeaders, const char *const *headers,
                               const char *const *includeNames)
{
    if (!src || numHeaders || headers || includeNames)
        return NVRTC_ERROR_INVALID_INPUT;
    nvrtcProgram program = calloc(1, sizeof *program);
    if (!program)
        return NVRTC_ERROR_OUT_OF_MEMORY;
    program->source = text_format("#line 1 \"%s\"\n%s", name ? name : "default_program", src);
    const char *slash = name ? strrchr(name, '/') : NULL;
    program->directory = slash ? text_format("%.*s/", (int)(slash - name), name) : text_format(".");
    *prog = program;
    return NVRTC_SUCCESS;
}

static void forget_results(nvrtcProgram program)
{
    free(program->log);
    free(program->cubin);
    free(program->ptx);
    program->log = program->cubin = program->ptx = NULL;
    program->cubin_bytes = 0;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *prog)
{
    if (!prog || !*prog)
        return NVRTC_ERROR_INVALID_PROGRAM;
    forget_results(*prog);
    free((*prog)->source);
    free((*prog)->directory);
    free(*prog);
    *prog = NULL;
    return NVRTC_SUCCESS;
}

/* What follows `prefix` in `text`, or NULL. */
static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static bool parse_target(const char *value, struct target *target)
{
    const char *number = after(value, "sm_");
    target->is_real = number != NULL;
    if (!number && !(number = after(value, "compute_")))
        return false;
    target->architecture = (int)strtol(number, NULL, 10);
    for (int i = 0; i < architecture_count; i++)
        if (architectures[i] == target->architecture)
            return true;
    return false;
}

static bool is_preprocessor_flag(const char *option)
{
    return after(option, "-D") || after(option, "-U") || after(option, "-I");
}

/* Its argument is the next option. */
static bool is_bare_flag(const char *option)
{
    return is_preprocessor_flag(option) && !option[2];
}

static bool parse_option(const char *option, struct target *target, struct unit *unit)
{
    const char *value = after(option, "--gpu-architecture=");
    if (value || (value = after(option, "-arch=")))
        return parse_target(value, target);
    bool is_argument = unit->flag_count && is_bare_flag(unit->flags[unit->flag_count - 1]);
    if (is_argument || is_preprocessor_flag(option)) {
        if (unit->flag_count == MAX_FLAGS)
            return false;
        unit->flags[unit->flag_count++] = option;
        return true;
    }
    unit->relocatable |=
        !strcmp(option, "--relocatable-device-code=true") || !strcmp(option, "-rdc=true");
    return option[0] == '-';
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions, const char *const *options)
{
    if (!prog)
        return NVRTC_ERROR_INVALID_PROGRAM;
    forget_results(prog);
    struct target target = {architectures[0], false};
    struct unit unit = {.source = prog->source, .directory = prog->directory};
    for (int i = 0; i < numOptions; i++) {
        if (!parse_option(options[i], &target, &unit)) {
            prog->log = text_format("nvrtc: error: invalid option %s", options[i]);
            return NVRTC_ERROR_INVALID_OPTION;
        }
    }
    char *path = compile_kernels(&unit, &prog->log);
    if (!path)
        return NVRTC_ERROR_COMPILATION;
    prog->ptx = text_format(IMAGE_MAGIC "compute_%d %s", target.architecture, path);
    if (target.is_real)
        prog->cubin = cubin_create(target.architecture, path, &prog->cubin_bytes);
    free(path);
    return NVRTC_SUCCESS;
}

static nvrtcResult give_size(const char *text, size_t *size)
{
    *size = text ? strlen(text) + 1 : 0;
    return NVRTC_SUCCESS;
}

static nvrtcResult give_text(const char *text, char *copy)
{
    if (text)
        memcpy(copy, text, strlen(text) + 1);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram prog, size_t *logSizeRet)
{
    return prog ? give_size(prog->log ? prog->log : "", logSizeRet) : NVRTC_ERROR_INVALID_PROGRAM;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram prog, char *log)
{
    return prog ? give_text(prog->log ? prog->log : "", log) : NVRTC_ERROR_INVALID_PROGRAM;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t *cubinSizeRet)
{
    if (!prog)
        return NVRTC_ERROR_INVALID_PROGRAM;
    *cubinSizeRet = prog->cubin_bytes;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char *cubin)
{
    if (!prog)
        return NVRTC_ERROR_INVALID_PROGRAM;
    if (prog->cubin)
        memcpy(cubin, prog->cubin, prog->cubin_bytes);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram prog, size_t *ptxSizeRet)
{
    return prog ? give_size(prog->ptx, ptxSizeRet) : NVRTC_ERROR_INVALID_PROGRAM;
}

nvrtcResult nvrtcGetPTX(nvrtcProgram prog, char *ptx)
{
    return prog ? give_text(prog->ptx, ptx) : NVRTC_ERROR_INVALID_PROGRAM;
}
