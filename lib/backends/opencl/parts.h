/*
 * What the OpenCL backend's files share. The slot NAME of its table is the function opencl_NAME,
 * and backend.h has its contract.
 */
#ifndef FERRY_OPENCL_PARTS_H
#define FERRY_OPENCL_PARTS_H

#include "backends/opencl/driver.h"

#define OPENCL_SLOTS(X)   \
    /* discover.c */      \
    X(discover)           \
    X(describe)           \
    X(attribute)          \
    /* memory.c */        \
    X(free_memory)        \
    X(allocate)           \
    X(deallocate)         \
    X(memory_adopt)       \
    X(pin)                \
    X(unpin)              \
    /* stream.c */        \
    X(stream_create)      \
    X(stream_adopt)       \
    X(stream_release)     \
    X(stream_finish)      \
    X(stream_await)       \
    X(fence_record)       \
    X(fence_wait)         \
    X(fence_elapsed)      \
    X(fence_release)      \
    /* copy.c */          \
    X(copy)               \
    X(copy_box)           \
    X(fill)               \
    /* gather.c */        \
    X(gather_build)       \
    X(gather_release)     \
    X(gather)             \
    /* program.c */       \
    X(program_build)      \
    X(program_release)    \
    X(program_binary)     \
    /* kernel.c */        \
    X(kernel_find)        \
    X(kernel_release)     \
    X(kernel_describe)    \
    X(kernel_limit_block) \
    X(launch_check)       \
    X(launch)             \
    /* external_use.c */  \
    X(call_native)        \
    X(external_use_begin) \
    X(external_use_end)

#define OPENCL_DECLARE(slot) BACKEND_SLOT(slot) opencl_##slot;
OPENCL_SLOTS(OPENCL_DECLARE)

/* Whether the device works on the pages of a CL_MEM_USE_HOST_PTR object, and not on a copy. */
bool opencl_works_in_place(space *on);

#endif
