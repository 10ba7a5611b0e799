/* How FERRY_CHECK tells of a mistake. */
#ifndef FERRY_RUNTIME_CHECK_FINDING_H
#define FERRY_RUNTIME_CHECK_FINDING_H

#include "base/error.h"

#include <stdio.h>

/* The room for "buffer `x`", and for the name of a kernel or a parameter. Longer ones are cut. */
#define CHECK_NAME_BYTES 64

/* This fails, and also prints why, since a program with a mistake may well ignore a status. */
#define fail_check(...)                                               \
    ((void)fail(FERRY_INVALID_ARGUMENT, "FERRY_CHECK: " __VA_ARGS__), \
     fprintf(stderr, "ferry: %s\n", ferry_last_error()->message), FERRY_INVALID_ARGUMENT)

#endif
