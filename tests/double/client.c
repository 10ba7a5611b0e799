#include "client.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>

struct cuda_client driver;

/* A real driver may lack what Ferry can do without; the double may not. */
static void *find(void *library, const char *symbol, bool required, const char **failure)
{
    void *address = dlsym(library, symbol);
    if (!address && (required || driver.control))
        *failure = symbol;
    return address;
}

#define LOAD(name, suffix, version, required) \
    driver.name = find(library, #name suffix, required, &missing);

const char *cuda_client_load(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return dlerror();
    driver.control = dlsym(library, DOUBLE_CONTROL_SYMBOL);
    const char *missing = NULL;
    DOUBLE_SYMBOLS(LOAD)
    static char reason[128];
    if (missing)
        snprintf(reason, sizeof reason, "libcuda.so.1 lacks %s", missing);
    return missing ? reason : NULL;
}
