/* Finds where a kernel or native call on the host does other than its arguments declare. */
#ifndef FERRY_RUNTIME_CHECK_KERNEL_CHECK_H
#define FERRY_RUNTIME_CHECK_KERNEL_CHECK_H

#include "backends/backend.h"
#include "runtime/check/element.h"
#include "runtime/check/finding.h"

typedef struct checked_arg {
    char buffer[CHECK_NAME_BYTES];    /* This is empty for plain memory. */
    char parameter[CHECK_NAME_BYTES]; /* The rest is known only of a portable kernel. */
    element_layout element;           /* Its members last as long as the kernel does. */
} checked_arg;

/* What a check needs beyond the launch. It travels in a command's data. */
typedef struct checked_launch {
    char name[CHECK_NAME_BYTES];
    bool is_native, is_portable;
    size_t arg_count;
    checked_arg args[];
} checked_launch;

/*
 * A portable kernel has no effect but on its views, so this tries it on shadows, with several
 * poisons. It changes no real memory, and the caller then launches the kernel as usual.
 */
ferry_status check_portable(const checked_launch *about, const launch *call, space *host,
                            void *kernel);

/*
 * Any other function must be called just once. So this has `run` call it with `args` in place of
 * the launch's own, which lead to shadows, and copies the results back if it finds no mistake.
 */
ferry_status check_function(const checked_launch *about, const launch *call,
                            ferry_status (*run)(const launch_arg *args, void *user), void *user);

#endif
