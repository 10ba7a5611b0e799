/* The types and functions that a kernel from FERRY_KERNEL may use. */
#include "support/support.h"

#include <CL/cl.h>
#include <math.h>
#include <stdlib.h>

/* clang-format off */
#define MATH(X)                                                                                \
    X(acosf(a)) X(asinf(a)) X(atanf(a)) X(cbrtf(b)) X(ceilf(b)) X(cosf(b)) X(coshf(a))         \
    X(erff(a)) X(expf(b)) X(exp2f(b)) X(expm1f(a)) X(fabsf(-b)) X(floorf(-b)) X(logf(b))       \
    X(log10f(b)) X(log1pf(a)) X(log2f(b)) X(rintf(b)) X(roundf(b)) X(sinf(b)) X(sinhf(a))      \
    X(sqrtf(b)) X(tanf(a)) X(tanhf(a)) X(truncf(-b)) X(atan2f(a, -b)) X(copysignf(a, -b))      \
    X(fmaxf(a, b)) X(fminf(a, b)) X(fmodf(b, a)) X(hypotf(a, b)) X(powf(b, a))                 \
    X(fmaf(a, b, a)) X(sqrtf(2)) X(powf(b, 2)) X(fmaxf(a, 1))                             \
    X(fminf(a, INFINITY)) X(fmaxf(a, -HUGE_VALF)) X(!!isnan(a * NAN)) X(!!isinf(a * INFINITY)) \
    X(!!isfinite(a)) X(!!signbit(-a)) X(sizeof(unsigned long long)) X(sizeof 1LLU)             \
    X(0xffffffffffffffffULL * 3ULL >> 60) X(acoshf(b)) X(asinhf(b)) X(atanhf(a)) X(erfcf(a))   \
    X(ilogbf(b)) X(lgammaf(b)) X(logbf(b)) X(tgammaf(b)) X(fdimf(b, a)) X(nextafterf(a, b))    \
    X(remainderf(b, a)) X(ldexpf(a, 3)) X(scalbnf(a, 3)) X(nearbyintf(b)) X(lrintf(b))         \
    X(llrintf(b)) X(lroundf(b)) X(llroundf(-b)) X(abs((int)-b) - 5) X(labs((long)-b) - 5)      \
    X(llabs((long long)-b) - 5)

#define STORE(value) out[next++] = (value);

FERRY_KERNEL(math, (FERRY_ARRAY(float, out), FERRY_SCALAR(float, a), FERRY_SCALAR(float, b)),
    int next = 0;
    MATH(STORE)
);

FERRY_KERNEL(widen,
    (FERRY_ARRAY(int64_t, out), FERRY_SCALAR(int8_t, i8), FERRY_SCALAR(uint64_t, u64),
     FERRY_SCALAR(uint8_t, u8), FERRY_SCALAR(int16_t, i16), FERRY_SCALAR(int64_t, i64),
     FERRY_SCALAR(uint16_t, u16), FERRY_SCALAR(int32_t, i32), FERRY_SCALAR(uint32_t, u32),
     FERRY_SCALAR(size_t, size), FERRY_SCALAR(float, f32), FERRY_SCALAR(unsigned, plain),
     FERRY_ARRAY(const int8_t, bytes), FERRY_ARRAY(const uint16_t, shorts),
     FERRY_ARRAY(const size_t, sizes), FERRY_ARRAY(const bool, flags)),
    const bool converted = u32 & 0x100;
    size_t next = 0;
    STORE((int64_t)i8) STORE((int64_t)u64) STORE(u8) STORE(i16) STORE(i64) STORE(u16) STORE(i32)
    STORE(u32) STORE((int64_t)size) STORE((int64_t)(f32 * 4)) STORE(plain) STORE((int64_t)bytes[1])
    STORE(shorts[1]) STORE((int64_t)sizes[1]) STORE(flags[1] == true) STORE(converted)
);

FERRY_KERNEL(precise, (FERRY_ARRAY(double, out), FERRY_SCALAR(double, a)),
    out[0] = sqrt(a * a) + fabs(-0.5) + (nearbyint(a) - scalbn(a / 2, 1)) +
             (double)(lround(a) - lrint(a) + llround(a) - llrint(a));
);
/* clang-format on */

static ferry_program *program;
static ferry_kernel *precise_kernel;

static void functions_agree_with_the_c_library(const target *on)
{
    const float a = 0.375F, b = 2.5F;
#define CASE(call) {#call, call},
    const struct {
        const char *call;
        float value;
    } cases[] = {MATH(CASE)};
    float got[COUNT(cases)];
    ferry_view out = ferry_whole(new_buffer(sizeof got, FERRY_RESIDENT));
    ferry_arg args[] = {ferry_out(out), ferry_f32(a), ferry_f32(b)};
    MUST(ferry_launch(on->queue, new_kernel(program, "math"), ferry_grid(1), args, COUNT(args),
                      NULL));
    MUST(ferry_copy_out(on->queue, got, out, NULL));
    for (size_t i = 0; i < COUNT(cases); i++) {
        note_case("%s is %g, not %g", cases[i].call, got[i], cases[i].value);
        CHECK(fabsf(got[i] - cases[i].value) <= 1e-5F * fabsf(cases[i].value));
    }
}

static ferry_arg new_input(const target *on, const void *contents, size_t bytes)
{
    ferry_view view = ferry_whole(new_buffer(bytes, FERRY_RESIDENT));
    MUST(ferry_copy_in(on->queue, view, contents, NULL));
    return ferry_in(view);
}

#define VALUE(type, value) ferry_value(&(type){value}, sizeof(type))
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a type */
#define SECOND_IS(type, value) new_input(on, (type[]){0, value}, 2 * sizeof(type))

static void sixteen_parameters_of_every_type_arrive(const target *on)
{
    const int64_t expected[] = {-100,  0x0123456789abcdef, 200,        -30000, -5000000000, 60000,
                                -7,    0xfedcb100,         6000000000, -9,     4000000000,  -3,
                                50000, 7000000000,         1,          1};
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
                        SECOND_IS(bool, true)};
    MUST(ferry_launch(on->queue, new_kernel(program, "widen"), ferry_grid(1), args, COUNT(args),
                      NULL));
    model_store(out, expected);
    CHECK_CONTENTS(out);
}

static bool has_doubles(const target *on)
{
    cl_device_fp_config support = 1;
    if (on->backend == FERRY_BACKEND_OPENCL)
        MUST(ferry_opencl_info(ferry_device_hardware(on->device), CL_DEVICE_DOUBLE_FP_CONFIG,
                               &support, sizeof support, NULL));
    return support != 0;
}

static void doubles_keep_their_precision(const target *on)
{
    const double beyond_a_float = 33554433, expected = beyond_a_float + 0.5;
    ferry_view out = ferry_whole(new_buffer(sizeof expected, FERRY_RESIDENT));
    ferry_arg args[] = {ferry_out(out), ferry_f64(beyond_a_float)};
    GIVES(has_doubles(on) ? FERRY_OK : FERRY_BUILD_FAILED,
          ferry_launch(on->queue, precise_kernel, ferry_grid(1), args, COUNT(args), NULL));
    model_store(out, &expected);
    if (has_doubles(on))
        CHECK_CONTENTS(out);
}

TEST(portable, types_and_functions_are_those_of_c)
{
    const ferry_portable *const both[] = {&math, &widen};
    const ferry_source source = {.size = sizeof source, .portable = both, .portable_count = 2};
    program = new_program(rig_context(), &source);
    MUST(ferry_kernel_create_portable(rig_context(), &precise, &precise_kernel));
    own_kernel(precise_kernel);
    ON_EACH_SAMPLE(functions_agree_with_the_c_library);
    ON_EACH_SAMPLE(sixteen_parameters_of_every_type_arrive);
    ON_EACH_SAMPLE(doubles_keep_their_precision);
}
