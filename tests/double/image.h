/*
 * What the NVRTC double hands the driver double. "PTX" is one line of text that names a shared
 * object, which exports a kernel_entry for each kernel, or an object file if it is relocatable. A
 * "cubin" is that line behind an ELF header. The kernels' own compiler reads this file too, without
 * system headers.
 */
#ifndef FERRY_DOUBLE_IMAGE_H
#define FERRY_DOUBLE_IMAGE_H

/* Followed by "sm_90 PATH" in a cubin, and by "compute_90 PATH" in PTX. */
#define IMAGE_MAGIC "ferry-double-image "

/* Followed by the kernel's name. */
#define KERNEL_ENTRY_PREFIX "ferry_double_entry_"

/* A module has this symbol if its code waits for the previous kernel of a graph. */
#define WAITS_SYMBOL "ferry_double_waits"

#define MAX_SHARED_BYTES (227 << 10)

enum parameter_kind {
    PARAMETER_SCALAR,
    PARAMETER_POINTER,
    PARAMETER_STRUCT,
};

struct kernel_parameter {
    enum parameter_kind kind;
    unsigned size, alignment;
};

enum kernel_outcome {
    KERNEL_FINISHED,
    KERNEL_ASSERTED,
    KERNEL_TRAPPED,
};

struct kernel_entry {
    unsigned parameter_count;
    const struct kernel_parameter *parameters;
    enum kernel_outcome (*run)(const unsigned grid[3], const unsigned block[3], void **arguments);
};

#endif
