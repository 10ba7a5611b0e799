/* The types and names that a kernel from FERRY_KERNEL may use, and what some devices lack. */
#include "portable_cases.h"
#include "portable_launch.h"
#include "support/support.h"

#include <math.h>
#include <stddef.h>

/* clang-format off */
#define PUT(value) out[next++] = (value);
#define FOUR(name) FERRY_SCALAR(int, name##1), FERRY_SCALAR(int, name##2), \
                   FERRY_SCALAR(int, name##3), FERRY_SCALAR(int, name##4)
#define DIGITS(name) (1000 * name##1 + 100 * name##2 + 10 * name##3 + name##4)

FERRY_KERNEL(widen,
    (FERRY_ARRAY(int64_t, out), FERRY_SCALAR(int8_t, i8), FERRY_SCALAR(uint64_t, u64),
     FERRY_SCALAR(uint8_t, u8), FERRY_SCALAR(int16_t, i16), FERRY_SCALAR(int64_t, i64),
     FERRY_SCALAR(uint16_t, u16), FERRY_SCALAR(int32_t, i32), FERRY_SCALAR(uint32_t, u32),
     FERRY_SCALAR(size_t, size), FERRY_SCALAR(float, f32), FERRY_SCALAR(unsigned, plain),
     FERRY_ARRAY(const int8_t, bytes), FERRY_ARRAY(const uint16_t, shorts),
     FERRY_ARRAY(const size_t, sizes), FERRY_ARRAY(const bool, flags),
     FOUR(a), FOUR(b), FOUR(c), FOUR(d)),
    const bool converted = u32 & 0x100;
    size_t next = 0;
    PUT((int64_t)i8) PUT((int64_t)u64) PUT(u8) PUT(i16) PUT(i64) PUT(u16) PUT(i32)
    PUT(u32) PUT((int64_t)size) PUT((int64_t)(f32 * 4)) PUT(plain) PUT((int64_t)bytes[1])
    PUT(shorts[1]) PUT((int64_t)sizes[1]) PUT(flags[1] == true) PUT(converted)
    PUT(DIGITS(a)) PUT(DIGITS(b)) PUT(DIGITS(c)) PUT(DIGITS(d))
);

/* Each name is a keyword, a macro, a type or a function of some device's. */
FERRY_KERNEL(names, (FERRY_ARRAY(double, kernel), FERRY_SCALAR(double, threadIdx)),
    typedef double half;
    enum { warpSize = 3, CLK_LOCAL_MEM_FENCE };
    const struct { half x, y; } float2 = {threadIdx, 0.125};
    register half local = float2.x, new = float2.y, uint = warpSize, exp = CLK_LOCAL_MEM_FENCE;
    int class = 0;
    int width = 1 + class, own_width = 2, get_global_id = 3;
    kernel[0] = local + new + uint + exp + width + own_width + get_global_id;
);

FERRY_KERNEL(bessel, ONE_RESULT,
    out[0] = j0(v) + j1(v) + jn(2, v) + y0(-v) + y1(-v) + yn(2, -v) +
             j0f(1) + j1f(1) + jnf(2, 1) + y0f(1) + y1f(1) + ynf(2, 1);
);

#define FLOAT_RESULT (FERRY_ARRAY(float, out), FERRY_SCALAR(float, v))
FERRY_KERNEL(only_floats, FLOAT_RESULT, out[0] = fabsf(v) * 2.0f + (float)(isnan(v) + ilogbf(v)););
FERRY_KERNEL(double_constant, FLOAT_RESULT, out[0] = (float)(v * 1e-50 * 1e50););
FERRY_KERNEL(double_function, FLOAT_RESULT, out[0] = (float)fabs(v););

FERRY_KERNEL(abs_of_int, ONE_RESULT, out[0] = (abs((int)(4 * v)) - 5) * pow(v * v, 0.5););
/* clang-format on */

#define FOUR_FROM(n) ferry_i32(n), ferry_i32((n) + 1), ferry_i32((n) + 2), ferry_i32((n) + 3)
#define VALUE(type, value) ferry_value(&(type){value}, sizeof(type))
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a type */
#define SECOND_IS(type, value) new_input(on, (type[]){0, value}, 2 * sizeof(type))

static void thirty_two_parameters_of_every_type_arrive(const target *on)
{
    const int64_t expected[] = {-100,        0x0123456789abcdef,
                                200,         -30000,
                                -5000000000, 60000,
                                -7,          0xfedcb100,
                                6000000000,  -9,
                                4000000000,  -3,
                                50000,       7000000000,
                                1,           1,
                                1234,        2345,
                                3456,        4567};
    ferry_view out = ferry_whole(new_buffer(sizeof expected, FERRY_RESIDENT));
    ferry_arg args[] = {ferry_out(out),
                        VALUE(int8_t, -100),
                        ferry_u64(0x0123456789abcdef),
                        VALUE(uint8_t, 200),
                        VALUE(int16_t, -30000),
                        ferry_i64(-5000000000),
                        VALUE(uint16_t, 60000),
                        ferry_i32(-7),
                        ferry_u32(0xfedcb100),
                        VALUE(size_t, 6000000000),
                        ferry_f32(-2.25F),
                        ferry_u32(4000000000),
                        SECOND_IS(int8_t, -3),
                        SECOND_IS(uint16_t, 50000),
                        SECOND_IS(size_t, 7000000000),
                        SECOND_IS(bool, true),
                        FOUR_FROM(1),
                        FOUR_FROM(2),
                        FOUR_FROM(3),
                        FOUR_FROM(4)};
    MUST(ferry_launch(on->queue, new_portable(&widen, NULL), ferry_grid(1), args, COUNT(args),
                      NULL));
    model_store(out, expected);
    CHECK_CONTENTS(out);
}

static void a_kernels_names_are_its_own(const target *on)
{
    if (!lacks_doubles(on))
        CHECK(result_of(on, &names, NULL) == ARGUMENT + 13.125);
}

static void bessel_functions_run_or_are_refused(const target *on)
{
    if (on->backend == FERRY_BACKEND_OPENCL)
        check_only_the_host_runs(on, &bessel, NULL, "no_bessel_functions");
    else
        CHECK(fabs(result_of(on, &bessel, NULL) - result_of(fixture_host(), &bessel, NULL)) < 1e-5);
}

/* The file includes <cmath>, after which ::abs may take only an int. */
static void abs_is_overloaded_in_cplusplus(const target *on)
{
    if (lacks_doubles(on))
        return;
    CHECK(result_of(on, cplusplus_abs, NULL) == -ARGUMENT);
    CHECK(result_of(on, cplusplus_shadowed, NULL) == -ARGUMENT);
}

static void a_device_without_doubles_refuses_them(const target *on)
{
    const char *options = "-DFERRY_HAS_DOUBLE=0";
    CHECK(result_of(on, &only_floats, options) == 0.5);
    check_only_the_host_runs(on, &double_constant, options, "needs doubles");
    check_only_the_host_runs(on, &double_function, options, "needs doubles");
}

static void a_compiler_without_overloads_refuses_what_needs_them(const target *on)
{
    if (lacks_doubles(on))
        return;
    const char *options = "-DFERRY_CANNOT_OVERLOAD";
    ferry_portable as_cplusplus = abs_of_int;
    as_cplusplus.is_c = false;
    CHECK(result_of(on, &as_cplusplus, options) == -1.5);
    check_only_the_host_runs(on, cplusplus_abs, options, "call_fabs_or_labs");
    check_only_the_host_runs(on, cplusplus_root, options, "cast_the_integer_argument");
}

TEST(portable, types_and_names_mean_what_they_do_on_the_host)
{
    ON_EACH_SAMPLE(thirty_two_parameters_of_every_type_arrive);
    ON_EACH_SAMPLE(a_kernels_names_are_its_own);
    ON_EACH_SAMPLE(abs_is_overloaded_in_cplusplus);
    ON_EACH_SAMPLE(bessel_functions_run_or_are_refused);
}

TEST(portable, opencl_refuses_what_needs_a_feature_that_it_lacks)
{
    fixture_need(FERRY_BACKEND_OPENCL);
    ON_EACH_OF(FERRY_BACKEND_OPENCL, a_device_without_doubles_refuses_them);
    ON_EACH_OF(FERRY_BACKEND_OPENCL, a_compiler_without_overloads_refuses_what_needs_them);
}

/* With the usual block, these arrays would overflow the stack of one of PoCL's threads. */
FERRY_DEFINITIONS(enum {LEVELS = 4096}; static inline float level_of(const float *y, size_t x) {
    float column[2][LEVELS > 8 ? (LEVELS << 1) / 2 : 8];
    for (int k = 0; k < 2 * LEVELS; k++)
        column[k % 2][k / 2] = (float)k * y[x];
    return column[1][x % LEVELS];
});
FERRY_KERNEL(tall, (FERRY_ARRAY(float, y)), y[ferry_x] = level_of(y, ferry_x););
FERRY_KERNEL(too_tall, (FERRY_ARRAY(int, y)), volatile int all[1 << 28]; y[0] = all[y[0]] = 1;);

static void large_local_arrays_fit_or_are_refused(const target *on)
{
    ferry_view y = ferry_whole(new_buffer(LEVELS * sizeof(float), FERRY_RESIDENT));
    MUST(ferry_fill(on->queue, y, &(float){1}, sizeof(float), NULL));
    MUST(FERRY_LAUNCH(on->queue, new_portable(&tall, NULL), ferry_grid(LEVELS), ferry_inout(y)));
    const float *got = ferry_lease_pointer(new_map(y, FERRY_READ));
    CHECK(got[0] == 1 && got[LEVELS - 1] == 2 * LEVELS - 1);
    ferry_kernel_info info = {.size = sizeof info};
    if (ferry_device_hardware(on->device)->type == FERRY_HARDWARE_CPU)
        REFUSES(FERRY_BUILD_FAILED,
                ferry_kernel_query(new_portable(&too_tall, NULL), on->device, &info),
                "take 1073741824 bytes");
}

TEST(portable, large_local_arrays)
{
    ON_EACH_SAMPLE(large_local_arrays_fit_or_are_refused);
}
