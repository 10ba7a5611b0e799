/* A kernel is one entry point of a program, on whatever devices that has code for. */
#ifndef FERRY_KERNEL_H
#define FERRY_KERNEL_H

#include <ferry/program.h>

/*
 * Names a kernel of a program. One kernel serves every device. The code may differ between them, so
 * the name is looked up only at the first launch or query on each.
 *
 * Ownership: the caller releases `*kernel`, which keeps the program alive.
 * Blocking: while another thread builds the program. Threads: safe.
 * Errors: FERRY_BUILD_FAILED for a portable kernel that uses what portable.h does not allow, unless
 * the program also has CUDA or OpenCL code, which may replace it.
 */
FERRY_API ferry_status ferry_kernel_create(ferry_program *program, const char *name,
                                           ferry_kernel **kernel);

/*
 * Creates a kernel from a FERRY_KERNEL, in a program of its own.
 *
 * Ownership: the caller releases `*kernel`. Blocking: no. Threads: safe.
 * Errors: FERRY_INVALID_ARGUMENT if `code` is not from FERRY_KERNEL; FERRY_BUILD_FAILED if it
 * uses what portable.h does not allow.
 */
FERRY_API ferry_status ferry_kernel_create_portable(ferry_context *context,
                                                    const ferry_portable *code,
                                                    ferry_kernel **kernel);

/* What the backend cannot tell is 0. */
typedef struct ferry_kernel_info {
    size_t size;      /* set by the caller */
    bool portable;    /* rather than the backend's own version */
    size_t arg_count; /* on CUDA, without ferry_scratch's */
    size_t max_block_items;
    size_t block_multiple;                                /* a warp, or the like */
    size_t static_shared_bytes, max_dynamic_shared_bytes; /* for each block */
    size_t private_bytes, registers;                      /* for each item */
} ferry_kernel_info;

/*
 * Describes the kernel on a device. This builds it, so the first launch need not.
 *
 * Ownership: none. Blocking: while the compiler runs, the first time. Threads: safe.
 * Errors: as ferry_program_build; FERRY_INVALID_ARGUMENT for a name that the code lacks.
 */
FERRY_API ferry_status ferry_kernel_query(ferry_kernel *kernel, ferry_device *device,
                                          ferry_kernel_info *info);

/*
 * Adds a reference to the kernel.
 *
 * Ownership: the caller releases it once more. Blocking: no. Threads: safe. Errors: none.
 */
FERRY_API void ferry_kernel_retain(ferry_kernel *kernel);

/*
 * Drops a reference to the kernel. Queued launches go on.
 *
 * Ownership: ends the caller's. Blocking: no. Threads: safe. Errors: none.
 */
FERRY_API void ferry_kernel_release(ferry_kernel *kernel);

#endif
