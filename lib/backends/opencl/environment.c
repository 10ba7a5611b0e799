#include "backends/opencl/environment.h"

#include <stdlib.h>
#include <string.h>

static const char *const names[ENDANGERED_VARIABLES] = {"OCL_ICD_FILENAMES", "OPENCL_LAYERS",
                                                        "HWLOC_PLUGINS_PATH"};

ferry_status environment_save(saved_environment *saved)
{
    for (size_t i = 0; i < ENDANGERED_VARIABLES; i++) {
        const char *value = getenv(names[i]);
        saved->values[i] = value ? strdup(value) : NULL;
        if (value && !saved->values[i]) {
            while (i)
                free(saved->values[--i]);
            return fail_no_memory();
        }
    }
    return FERRY_OK;
}

/* What is unchanged is left alone, since other threads may be reading the environment. */
static void restore(const char *name, const char *value)
{
    const char *now = getenv(name);
    if (!value && now)
        unsetenv(name);
    else if (value && (!now || strcmp(now, value) != 0))
        setenv(name, value, 1);
}

void environment_restore(saved_environment *saved)
{
    for (size_t i = 0; i < ENDANGERED_VARIABLES; i++) {
        restore(names[i], saved->values[i]);
        free(saved->values[i]);
    }
}
