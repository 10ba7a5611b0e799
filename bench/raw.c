#include "bench/raw.h"

#include "bench/failure.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE_BYTES ((size_t)2 << 20)

uintptr_t raw_address_in(raw_block block, size_t offset)
{
    return (uintptr_t)block.handle + offset;
}

void *raw_huge_pages(size_t bytes)
{
    void *pages = NULL;
    if (posix_memalign(&pages, HUGE_PAGE_BYTES, bytes) != 0)
        return NULL;
    madvise(pages, bytes, MADV_HUGEPAGE);
    return pages;
}

void *raw_library(const char *name)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        bench_fail("the baseline cannot load its driver: %s", dlerror());
    return library;
}

void *raw_toolkit_library(const char *name, int major)
{
    char file[64], path[PATH_MAX];
    const char *home = getenv("CUDA_HOME");
    snprintf(file, sizeof file, "lib%s.so.%d%s", name, major,
             major == 11 && strcmp(name, "nvrtc") == 0 ? ".2" : "");
    snprintf(path, sizeof path, "%s/lib64/%s", home ? home : "/usr/local/cuda", file);
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    return library ? library : dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

void *raw_symbol(void *library, const char *name)
{
    void *symbol = dlsym(library, name);
    if (!symbol)
        bench_fail("the driver lacks %s, which the baseline needs; update it", name);
    return symbol;
}
