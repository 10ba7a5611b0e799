/* The examples check their own results; these tests run them on every device. */
#include "files.h"
#include "output.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

SUITE_IN_SCRATCH(examples);

static const outcome *expect_verified(const outcome *result)
{
    expect_mention(expect_success(result)->out, "Verified");
    return result;
}

Test(examples, need_no_arguments_and_no_driver)
{
    cr_assert_eq(mkdir("temporary", 0700), 0);
    for (const char *const *name = WORDS("ferry-pipeline", "ferry-halo", "ferry-loader"); *name;
         name++) {
        expect_verified(run((launch){.words = WORDS(*name), .variable = "TMPDIR=temporary"}));
        expect_verified(run((launch){.words = WORDS(*name), .variable = "FERRY_BACKENDS=host"}));
        expect_entries("temporary", 0);
    }
}

Test(examples, solver_converges_on_every_device)
{
    for (const char *const *device = all_devices(); *device; device++)
        expect_verified(RUN("ferry-solver", *device));
}

Test(examples, make_no_mistake_that_the_check_finds)
{
    setenv("FERRY_CHECK", "1", 1);
    cr_assert_str_empty(expect_verified(RUN("ferry-solver", "host"))->err);
    cr_assert_str_empty(expect_verified(RUN("ferry-halo", "host", "host"))->err);
}

Test(examples, pipeline_computes_on_every_pair_of_devices)
{
    enum {
        COUNT = 100003
    };
    static float input[COUNT], expected[COUNT];
    for (int i = 0; i < COUNT; i++) {
        input[i] = (float)(i - 500);
        expected[i] = (float)(2 * i - 999);
    }
    write_bytes("in", input, sizeof input);
    write_bytes("expected", expected, sizeof expected);
    for (const char *const *first = all_devices(); *first; first++) {
        for (const char *const *second = all_devices(); *second; second++) {
            const outcome *result = RUN("ferry-pipeline", *first, *second, "in", "out");
            expect_mention(expect_verified(result)->out, "GB/s");
            expect_same_contents("expected", "out");
            cr_assert_eq(unlink("out"), 0);
        }
    }
}

Test(examples, pipeline_refuses_what_it_cannot_do)
{
    write_text("in", "seven b");
    expect_failure(RUN("ferry-pipeline", "host"), 2, "usage");
    expect_failure(RUN("ferry-pipeline", "host", "host", "in", "./in"), 2, "overwrite");
    const outcome *ragged = RUN("ferry-pipeline", "host", "host", "in", "out");
    cr_assert_eq(ragged->status, 1);
    expect_mention(ragged->err, "32-bit floats");
    expect_text("in", "seven b");
    expect_entries(".", 1);
}

static unsigned long number_after(const char *text, const char *label)
{
    expect_mention(text, label);
    return strtoul(strstr(text, label) + strlen(label), NULL, 10);
}

Test(examples, halo_moves_only_the_faces_between_every_pair_of_devices)
{
    for (const char *const *left = all_devices(); *left; left++) {
        for (const char *const *right = left; *right; right++) {
            const char *out = expect_verified(RUN("ferry-halo", *left, *right))->out;
            cr_assert_eq(number_after(out, "moved "), number_after(out, "hold "), "%s", out);
        }
    }
}

Test(examples, loader_sums_ranges_on_every_device)
{
    write_text("in", "..abc..");
    for (const char *const *device = all_devices(); *device; device++) {
        expect_verified(RUN("ferry-loader", *device));
        const outcome *result = expect_verified(RUN("ferry-loader", *device, "in", "0:1", "2:3"));
        expect_mention(result->out, "000000000000024e"); /* 1 * 'a' + 2 * 'b' + 3 * 'c' */
    }
}

Test(examples, loader_fails_past_the_end_of_the_file)
{
    write_text("short.bin", "abc");
    expect_failure(RUN("ferry-loader", "host", "short.bin", "2:3"), 1, "short.bin");
}

Test(examples, name_their_buffers_in_the_statistics)
{
    const char *device = some_driven_device();
    setenv("FERRY_STATS", "1", 1);
    const char *summary = expect_verified(RUN("ferry-halo", "host", device))->err;
    expect_mention(summary, "right half");
    expect_mention(expect_verified(RUN("ferry-loader", device))->err, "ranges");
}

Test(examples, portable_kernels_run_on_the_test_double)
{
    if (!program_exists("../double/libcuda.so.1"))
        cr_skip_test("the test double is not beside these programs");
    setenv("LD_LIBRARY_PATH", "$ORIGIN/../double", 1);
    write_bytes("in", (float[]){1, 2, 3}, 3 * sizeof(float));
    expect_verified(RUN("ferry-pipeline", "cuda:0,cuda:1", "cuda:1", "in", "out"));
    expect_verified(RUN("ferry-loader", "cuda:0", "in", "1:11"));
    expect_verified(RUN("ferry-halo", "cuda:0", "host"));
}

static void expect_cuda_example(const char *name)
{
    if (!program_exists(name))
        cr_skip_test("it is built only with nvcc and its libraries, and without sanitizers");
    const outcome *result = RUN(name);
    if (result->status == EXIT_SKIPPED || strstr(result->err, "shared libraries: libcudnn"))
        cr_skip_test("%s", result->err);
    expect_verified(result);
}

Test(examples, cuda_drop_in_computes)
{
    expect_cuda_example("ferry-cuda-drop-in");
}

Test(examples, cuda_buffers_computes)
{
    expect_cuda_example("ferry-cuda-buffers");
}

Test(examples, cuda_array_is_filled)
{
    expect_cuda_example("ferry-cuda-array");
}

Test(examples, cudnn_convolves)
{
    expect_cuda_example("ferry-cudnn");
}
