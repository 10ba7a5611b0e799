/*
 * Links with the toolkit's nvJitLink. A driver loads a finished cubin from any toolkit of its major
 * version, but its own linker refuses inputs that a newer minor version has made.
 */
#include "backends/cuda/parts.h"

#include "base/library.h"

#include <stdio.h>
#include <string.h>

/* These repeat nvJitLink.h, which toolkits before 12.0 lack. A result of 0 is success. */
enum {
    INPUT_CUBIN = 1,
    INPUT_PTX = 2,
    INPUT_FATBIN = 4
};

static struct {
    int (*Create)(void **linker, uint32_t option_count, const char *const *options);
    int (*Destroy)(void **linker);
    int (*AddData)(void *linker, int type, const void *data, size_t bytes, const char *name);
    int (*Complete)(void *linker);
    int (*GetLinkedCubinSize)(void *linker, size_t *bytes);
    int (*GetLinkedCubin)(void *linker, void *cubin);
    int (*GetErrorLogSize)(void *linker, size_t *bytes);
    int (*GetErrorLog)(void *linker, char *log);
} jit_link;

static ferry_status load(void)
{
    int driver = 0;
    TRY(CUDA(NULL, cuDriverGetVersion, &driver));
    void *library = cuda_toolkit_open("nvJitLink", driver / 1000);
    if (!library)
        return fail(FERRY_UNSUPPORTED,
                    "if the code is from a toolkit that is newer than the driver's CUDA %d.%d, "
                    "update the driver%s",
                    driver / 1000, driver % 1000 / 10,
                    driver < 12000 ? "" : ", or set CUDA_HOME to that toolkit for its nvJitLink");
#define ENTRY(name) {#name, (void **)&jit_link.name, true}
    library_symbol symbols[] = {ENTRY(Create),
                                ENTRY(Destroy),
                                ENTRY(AddData),
                                ENTRY(Complete),
                                ENTRY(GetLinkedCubinSize),
                                ENTRY(GetLinkedCubin),
                                ENTRY(GetErrorLogSize),
                                ENTRY(GetErrorLog)};
#undef ENTRY
    /* Every minor version has the names of its major version's first. Not all have plain ones. */
    char names[COUNT_OF(symbols)][64];
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        snprintf(names[i], sizeof names[i], "__nvJitLink%s_%d_0", symbols[i].name, driver / 1000);
        symbols[i].name = names[i];
    }
    return library_bind(library, "nvJitLink", symbols, COUNT_OF(symbols));
}

ferry_status cuda_jit_link_load(void)
{
    static library_state state = {.lock = PTHREAD_MUTEX_INITIALIZER};
    return library_load_once(&state, load);
}

#define JIT_LINK(linker, call, ...) check(linker, "nvJitLink" #call, jit_link.call(__VA_ARGS__))

static ferry_status check(void *linker, const char *call, int result)
{
    if (!result)
        return FERRY_OK;
    ON_SCOPE_EXIT(arena_free) arena scratch = {0};
    size_t bytes = 0;
    char *log = NULL;
    if (linker && !jit_link.GetErrorLogSize(linker, &bytes) &&
        (log = arena_array(&scratch, bytes + 1, 1)))
        jit_link.GetErrorLog(linker, log);
    return fail_driver(FERRY_BUILD_FAILED, FERRY_BACKEND_CUDA, call, result,
                       "the CUDA code does not link (%s gave %d):\n%s", call, result,
                       log ? log : "");
}

static ferry_status link_images(void *linker, const ferry_code *images, size_t count, arena *memory,
                                ferry_code *linked)
{
    for (const ferry_code *each = images; each < images + count; each++) {
        int type = each->kind == FERRY_CODE_PTX     ? INPUT_PTX
                   : each->kind == FERRY_CODE_CUBIN ? INPUT_CUBIN
                                                    : INPUT_FATBIN;
        TRY(JIT_LINK(linker, AddData, linker, type, each->data, each->bytes + (type == INPUT_PTX),
                     each->name));
    }
    char *cubin = NULL;
    TRY(JIT_LINK(linker, Complete, linker));
    TRY(JIT_LINK(linker, GetLinkedCubinSize, linker, &linked->bytes));
    ARENA_NEW(memory, cubin, linked->bytes + 1);
    linked->data = cubin;
    return JIT_LINK(linker, GetLinkedCubin, linker, cubin);
}

/* Code for a variant of the architecture, such as sm_90a, links only for that variant. */
static const char *variant_in(const char *options, int architecture)
{
    char name[32];
    int length = snprintf(name, sizeof name, "_%d", architecture);
    for (const char *at = options; (at = strstr(at, name)); at++)
        if (at[length] == 'a' || at[length] == 'f')
            return at[length] == 'a' ? "a" : "f";
    return "";
}

ferry_status cuda_jit_link(CUdevice device, const ferry_code *images, size_t count,
                           const char *options, arena *memory, ferry_code *linked)
{
    int architecture = 0;
    TRY(cuda_architecture(device, &architecture));
    char target[32];
    snprintf(target, sizeof target, "-arch=sm_%d%s", architecture,
             variant_in(options, architecture));
    void *linker = NULL;
    ferry_status status = JIT_LINK(NULL, Create, &linker, 1, (const char *[]){target});
    if (status == FERRY_OK)
        status = link_images(linker, images, count, memory, linked);
    if (linker)
        jit_link.Destroy(&linker);
    return status;
}
