/* What a portable kernel takes, and whether a launch gives that. */
#ifndef FERRY_RUNTIME_PROGRAM_SIGNATURE_H
#define FERRY_RUNTIME_PROGRAM_SIGNATURE_H

#include "backends/launch.h"
#include "base/arena.h"
#include "runtime/check/element.h"

typedef struct parameter {
    ferry_parameter declared;
    ferry_parameter_traits traits;
    bool is_const, is_float;
    element_layout element; /* Only an array has this. */
} parameter;

typedef struct signature {
    const char *name;
    /* Its C function, under the name that it has in device code, where no built-in may clash. */
    ferry_host_kernel host;
    parameter *parameters;
    size_t arg_count;
    reductions reduces;
    size_t private_bytes; /* about how much an item's variables take */
    const char *refusal;  /* If not NULL, this says why only the host can run it. */
} signature;

/* Copies what it keeps into `memory`. */
ferry_status signature_read(const ferry_portable *code, arena *memory, signature *read);

/* Refuses arguments that would seem to work on the host, but give wrong numbers on a GPU. */
ferry_status signature_check(const signature *expected, const ferry_arg *args, size_t count);

#endif
