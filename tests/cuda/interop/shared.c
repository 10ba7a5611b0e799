/* Shared memory, up to the most that a kernel can ask for. */
#include "../code.h"
#include "program.h"

/* Both reverse `bytes` through shared memory. This one is for a single thread. */
static const char without_barrier[] =
    "extern \"C\" __global__ void reverse(unsigned char *data, unsigned bytes)\n"
    "{\n"
    "    extern __shared__ unsigned char tile[];\n"
    "    for (unsigned i = 0; i < bytes; i++)\n"
    "        tile[i] = data[i];\n"
    "    for (unsigned i = 0; i < bytes; i++)\n"
    "        data[i] = tile[bytes - 1 - i];\n"
    "}\n";

/* The first FIXED bytes go through static memory. */
static const char with_barrier[] =
    "extern \"C\" __global__ void reverse(unsigned char *data, unsigned bytes)\n"
    "{\n"
    "    __shared__ unsigned char head[FIXED];\n"
    "    extern __shared__ unsigned char tail[];\n"
    "    for (unsigned i = threadIdx.x; i < bytes; i += blockDim.x)\n"
    "        (i < FIXED ? head[i] : tail[i - FIXED]) = data[i];\n"
    "    __syncthreads();\n"
    "    for (unsigned i = threadIdx.x; i < bytes; i += blockDim.x)\n"
    "        data[bytes - 1 - i] = i < FIXED ? head[i] : tail[i - FIXED];\n"
    "}\n";

struct reverser {
    ferry_kernel *kernel;
    unsigned threads;
    size_t fixed_bytes, most_dynamic_bytes;
};

static struct reverser new_reverser(ferry_program *program, unsigned threads, size_t fixed_bytes)
{
    ferry_kernel *kernel = new_kernel(program, "reverse");
    ferry_kernel_info info = {.size = sizeof info};
    OK(ferry_kernel_query(kernel, fixture.gpu, &info));
    cr_assert_geq(info.static_shared_bytes, fixed_bytes);
    return (struct reverser){kernel, threads, fixed_bytes, info.max_dynamic_shared_bytes};
}

static struct reverser lone_thread(void)
{
    return new_reverser(new_cuda_program(without_barrier, NULL), 1, 0);
}

static struct reverser whole_block(void)
{
    need_real_gpu("model static shared memory");
    return new_reverser(new_cuda_program(with_barrier, "-DFIXED=16384"), 256, 16 * KIB);
}

static ferry_status reverse(struct reverser by, ferry_view view, size_t dynamic_bytes)
{
    ferry_arg args[] = {ferry_inout(view), ferry_scratch(dynamic_bytes),
                        ferry_u32((uint32_t)view.width)};
    ferry_dims dims = {{by.threads, 1, 1}, {by.threads, 1, 1}};
    return ferry_launch(fixture.queue, by.kernel, dims, args, 3, NULL);
}

static void check_reverses(struct reverser by, size_t dynamic_bytes)
{
    size_t bytes = by.fixed_bytes + dynamic_bytes;
    ferry_view view = new_buffer_holding(bytes, 1);
    OK(outcome(reverse(by, view, dynamic_bytes), fixture.queue));
    const char *before = write_pattern(new_pages(bytes), bytes, 1), *after = fetch(view);
    for (size_t i = 0; i < bytes; i++)
        if (after[i] != before[bytes - 1 - i])
            cr_assert_fail("byte %zu of %zu is wrong", i, bytes);
}

/* Small again at the end, because the kernel's limit stays raised. */
static void check_sizes_around_the_usual_limit(struct reverser by)
{
    size_t usual = 48 * KIB - by.fixed_bytes;
    const size_t sizes[] = {1, usual, usual + 1, by.most_dynamic_bytes, KIB};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        check_reverses(by, sizes[i]);
}

static void check_too_much_is_refused(struct reverser by)
{
    ferry_view view = new_buffer_holding(KIB, 1);
    GIVES(reverse(by, view, by.most_dynamic_bytes + 1), FERRY_INVALID_ARGUMENT);
    ERROR_SAYS("shared memory");
    VIEW_HOLDS(view, 1);
    check_reverses(by, KIB);
}

GPU_TEST(shared, dynamic_memory_has_any_size_up_to_the_most)
{
    check_sizes_around_the_usual_limit(lone_thread());
}

GPU_TEST(shared, a_block_shares_static_and_dynamic_memory_across_a_barrier)
{
    check_sizes_around_the_usual_limit(whole_block());
}

GPU_TEST(shared, too_much_is_an_invalid_argument)
{
    check_too_much_is_refused(lone_thread());
}

GPU_TEST(shared, static_memory_counts_against_the_most)
{
    check_too_much_is_refused(whole_block());
}

GPU_TEST(shared, too_much_static_memory_fails_the_build)
{
    need_real_gpu("model static shared memory");
    check_build_fails(new_cuda_program(with_barrier, "-DFIXED=1048576"), "shared");
}
