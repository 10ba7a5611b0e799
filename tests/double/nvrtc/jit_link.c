/* The double of nvJitLink, which links what the NVRTC double has made. */
#include "../image.h"
#include "compiler.h"
#include "cubin.h"
#include "text.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    MISSING_ARCH = 2,
    INVALID_INPUT = 3,
    INTERNAL = 6
};
enum {
    INPUT_CUBIN = 1,
    INPUT_PTX = 2
};

struct linker {
    int architecture;
    char *objects[MAX_OBJECTS + 1];
    size_t object_count, cubin_bytes;
    char *cubin, *log;
};

/* The exported name is reserved in C. */
#define EXPORT(name, ...)                                       \
    int name(__VA_ARGS__) __asm__("__nvJitLink" #name "_13_0"); \
    int name(__VA_ARGS__)

EXPORT(Create, struct linker **made, uint32_t count, const char *const *options)
{
    static const char prefix[] = "-arch=sm_";
    if (count != 1 || strncmp(options[0], prefix, strlen(prefix)) != 0)
        return MISSING_ARCH;
    if (!(*made = calloc(1, sizeof **made)))
        return INTERNAL;
    (*made)->architecture = (int)strtol(options[0] + strlen(prefix), NULL, 10);
    return 0;
}

EXPORT(Destroy, struct linker **gone)
{
    for (size_t i = 0; i < (*gone)->object_count; i++)
        free((*gone)->objects[i]);
    free((*gone)->cubin);
    free((*gone)->log);
    free(*gone);
    *gone = NULL;
    return 0;
}

EXPORT(AddData, struct linker *self, int type, const char *data, size_t bytes, const char *name)
{
    (void)name;
    const char *text = cubin_text(data);
    if (!bytes || self->object_count == MAX_OBJECTS ||
        strncmp(text, IMAGE_MAGIC, strlen(IMAGE_MAGIC)) != 0 ||
        type != (text == data ? INPUT_PTX : INPUT_CUBIN))
        return INVALID_INPUT;
    const char *path = strchr(text + strlen(IMAGE_MAGIC), ' ') + 1;
    self->objects[self->object_count++] = text_format("%s", path);
    return 0;
}

EXPORT(Complete, struct linker *self)
{
    char *path = link_kernels((const char *const *)self->objects, &self->log);
    if (path)
        self->cubin = cubin_create(self->architecture, path, &self->cubin_bytes);
    free(path);
    return self->cubin ? 0 : INTERNAL;
}

EXPORT(GetLinkedCubinSize, const struct linker *self, size_t *bytes)
{
    *bytes = self->cubin_bytes;
    return 0;
}

EXPORT(GetLinkedCubin, const struct linker *self, void *cubin)
{
    memcpy(cubin, self->cubin, self->cubin_bytes);
    return 0;
}

EXPORT(GetErrorLogSize, const struct linker *self, size_t *bytes)
{
    *bytes = self->log ? strlen(self->log) + 1 : 0;
    return 0;
}

EXPORT(GetErrorLog, const struct linker *self, char *log)
{
    if (self->log)
        memcpy(log, self->log, strlen(self->log) + 1);
    return 0;
}
