/* The double compiles CUDA C with the host's compiler. NVIDIA's needs no GPU, so it is asked too.
 */
#include "../conformance/portable_idioms.h"
#include "../conformance/portable_reductions.h"
#include "runtime/program/source.h"

#include <criterion/criterion.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static void *open_nvrtc(void)
{
    char path[PATH_MAX];
    const char *home = getenv("CUDA_HOME");
    snprintf(path, sizeof path, "%s/lib64/libnvrtc.so", home ? home : "/usr/local/cuda");
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

Test(real_nvrtc, compiles_what_portable_kernels_become)
{
#ifdef __SANITIZE_ADDRESS__
    cr_skip_test("NVRTC keeps memory to the end, and the plain build runs this");
#endif
    const portable_idioms idioms = IDIOMS_OF_THIS_FILE;
    const ferry_portable *all[] = {idioms.kernel, idioms.particles, idioms.atomics, &survey};
    void *library = backend_get(FERRY_BACKEND_CUDA) ? open_nvrtc() : NULL, *program = NULL;
    if (!library)
        cr_skip_test("there is no CUDA backend, or no toolkit with NVRTC");
    int (*create)(void **, const char *, const char *, int, void *, void *) =
        dlsym(library, "nvrtcCreateProgram");
    int (*compile)(void *, int, const char *const *) = dlsym(library, "nvrtcCompileProgram");
    int (*log_size)(void *, size_t *) = dlsym(library, "nvrtcGetProgramLogSize");
    int (*read_log)(void *, char *) = dlsym(library, "nvrtcGetProgramLog");
    int (*destroy)(void **) = dlsym(library, "nvrtcDestroyProgram");

    sources read = {0};
    cr_assert_eq(sources_read(&read, &(ferry_source){.portable = all, .portable_count = 4}),
                 FERRY_OK);
    const char *code = read.specs[FERRY_BACKEND_CUDA][PORTABLE_CODE].inputs->data;
    for (size_t i = 0; i < COUNT_OF(all); i++)
        cr_assert(strstr(code, all[i]->name), "%s was refused", all[i]->name);
    cr_assert_eq(create(&program, code, "portable", 0, NULL, NULL), 0);
    int result = compile(program, 1, (const char *[]){"--gpu-architecture=sm_90"});
    size_t bytes = 0;
    log_size(program, &bytes);
    char *log = arena_array(&read.memory, bytes + 1, 1);
    read_log(program, log);
    cr_assert_eq(result, 0, "%s", log);
    destroy(&program);
    sources_free(&read);
}
