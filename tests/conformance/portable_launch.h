/* How the tests of the portable kernels' language launch them. */
#ifndef FERRY_TESTS_PORTABLE_LAUNCH_H
#define FERRY_TESTS_PORTABLE_LAUNCH_H

#include "support/fixture.h"

#define ONE_RESULT (FERRY_ARRAY(double, out), FERRY_SCALAR(double, v))
#define ARGUMENT (-0.75)

/* Most steps need doubles, so on a device without any they say so and end. */
bool lacks_doubles(const target *on);

/* `options` are for OpenCL's compiler, or NULL. */
ferry_kernel *new_portable(const ferry_portable *code, const char *options);
ferry_arg new_input(const target *on, const void *contents, size_t bytes);

/* These run a kernel that takes ONE_RESULT, or the same in floats, with ARGUMENT as `v`. */
double result_of(const target *on, const ferry_portable *code, const char *options);

/* Any other device must refuse the kernel, with `cause` in its message. */
void check_only_the_host_runs(const target *on, const ferry_portable *code, const char *options,
                              const char *cause);

/* Creating the kernel must fail, with `cause` in the message. */
void check_creation_fails(const ferry_portable *code, const char *cause);

/* A step from portable_bare_file.c, which cannot include Criterion. */
void a_bare_files_kernels_keep_their_meaning(const target *on);

#endif
