/* Builds CUDA C with the host's C++ compiler, into a cache that many processes share. */
#ifndef FERRY_DOUBLE_COMPILER_H
#define FERRY_DOUBLE_COMPILER_H

/* Returns the shared object's path, or NULL and the compiler's log. The caller frees either. */
char *compile_kernels(const char *source, char **log);

#endif
