/* The kernels from FERRY_KERNEL, translated for each backend. */
#ifndef FERRY_RUNTIME_PROGRAM_PORTABLE_H
#define FERRY_RUNTIME_PROGRAM_PORTABLE_H

#include "backends/backend.h"
#include "runtime/program/signature.h"

typedef struct portable_kernels {
    name_map signatures; /* by the kernel's name */
    name_map functions;  /* what the host's compiler made of each, by its symbol */
    text_builder code;   /* all of them, in the C that the devices share */
    size_t names;        /* how many that has taken */
    bool uses_atomics;
} portable_kernels;

ferry_status portable_read(portable_kernels *read, const ferry_source *given, arena *memory);

/* Says how a backend is to build the kernels. `ops` is NULL for one that this build lacks. */
ferry_status portable_make_spec(const portable_kernels *read, const backend *ops, arena *memory,
                                program_spec *spec);

#endif
