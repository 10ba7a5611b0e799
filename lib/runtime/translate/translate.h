/*
 * Rewrites a portable kernel's C so that CUDA and OpenCL read it as the host's compiler did.
 *
 * It parses all of the text, so it finds what a device would refuse or read differently without
 * having one. Types are spelled out, conversions are made explicit, and every name is replaced.
 */
#ifndef FERRY_RUNTIME_TRANSLATE_TRANSLATE_H
#define FERRY_RUNTIME_TRANSLATE_TRANSLATE_H

#include "base/arena.h"
#include "runtime/check/element.h"

#include <ferry/launch.h>

typedef struct translated_parameter {
    const char *name;
    const char *type;        /* of the variable, which for an array is a pointer */
    const char *declaration; /* of that variable. A reduction's is the item's share. */
    element_layout element;  /* of the value, or of an element of the array */
} translated_parameter;

typedef struct translation {
    const char *refusal; /* If not NULL, this says why no device can run it. The rest is partial. */
    const char *definitions; /* all that must precede the kernel */
    /* It reads its indexes from own_ferry_x, _y and _z, and returns by jumping to `end`. */
    const char *body;
    translated_parameter parameters[FERRY_MAX_ARGS];
    size_t private_bytes; /* about how much an item's variables take */
    bool uses_double, uses_atomics, uses_long_atomics;
} translation;

/* `names` counts those that a program's kernels have taken. It fails only without memory. */
ferry_status translate_kernel(const ferry_portable *code, size_t *names, arena *memory,
                              translation *made);

#endif
