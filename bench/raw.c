#include "bench/raw.h"

#include "bench/failure.h"

#include <dlfcn.h>

void *raw_library(const char *name)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        bench_fail("the baseline cannot load its driver: %s", dlerror());
    return library;
}

void *raw_symbol(void *library, const char *name)
{
    void *symbol = dlsym(library, name);
    if (!symbol)
        bench_fail("the driver lacks %s, which the baseline needs; update it", name);
    return symbol;
}
