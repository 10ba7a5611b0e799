/* The functions that a portable kernel may call, and how a device is to call each. */
#ifndef FERRY_RUNTIME_TRANSLATE_FUNCTION_H
#define FERRY_RUNTIME_TRANSLATE_FUNCTION_H

#include "runtime/translate/token.h"

#include <ferry/program.h>

#define FUNCTION_MAX_ARGS 3

typedef struct device_call {
    char name[64];
    /* A cast or a function that gives each argument the type it has on the host, or NULL. */
    const char *conversions[FUNCTION_MAX_ARGS];
    const char *square; /* For pow, this is the function that stands for an exponent of 2. */
    bool uses_double;
    bool is_classification; /* like isnan, whose result is an int in C and a bool in C++ */
} device_call;

/* False if the name is no function of the C library's that `code` may call. */
bool function_find(token name, const ferry_portable *code, device_call *call);

#endif
