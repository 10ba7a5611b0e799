/*
 * Expressions that a C file and a C++ file each evaluate twice: in a portable kernel, and in an
 * ordinary function that says what the kernel must give.
 */
#ifndef FERRY_TESTS_PORTABLE_CASES_H
#define FERRY_TESTS_PORTABLE_CASES_H

#include <ferry/ferry.h>

/* Each item takes two reals and an integer, and gives a value and a size for each case. */
typedef struct portable_cases {
    const ferry_portable *kernel;
    void (*evaluate)(double *out, const double *reals, const int64_t *integers, size_t count,
                     size_t item);
    const char *const *names;
    size_t count;
} portable_cases;

#ifdef __cplusplus
extern "C" {
#endif
extern const portable_cases cplusplus_cases, cplusplus_integer_cases;
extern const ferry_portable *const cplusplus_abs, *const cplusplus_root, *const cplusplus_global;
extern const ferry_portable *const cplusplus_shadowed,
    *const cplusplus_reference, *const cplusplus_auto, *const cplusplus_swap;
#ifdef __cplusplus
}
#endif

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names */
#define VARIABLES                                                                                 \
    const double d = reals[2 * ferry_x], e = reals[2 * ferry_x + 1];                              \
    const float f = (float)d, g = (float)e;                                                       \
    const int64_t i64 = integers[ferry_x];                                                        \
    const int32_t i32 = (int32_t)i64;                                                             \
    const int16_t i16 = (int16_t)i64;                                                             \
    const int8_t i8 = (int8_t)i64;                                                                \
    const uint64_t u64 = (uint64_t)i64;                                                           \
    const uint32_t u32 = (uint32_t)i64;                                                           \
    const uint16_t u16 = (uint16_t)i64;                                                           \
    const uint8_t u8 = (uint8_t)i64;                                                              \
    const long long ll = i64;                                                                     \
    const char c = (char)i64;                                                                     \
    const bool b = i64 > 0, fits_int = d > -1e9 && d < 1e9;                                       \
    int n = 0;

#define EACH_REAL(form, X, name) form(X, name, f) form(X, name, d)

/* std::abs takes no uint32_t or uint64_t. */
#define EACH_ABS_INTEGER(form, X, name)                                                           \
    form(X, name, i8) form(X, name, i16) form(X, name, i32) form(X, name, i64) form(X, name, ll)  \
    form(X, name, u8) form(X, name, u16) form(X, name, c) form(X, name, b)
#define EACH_INTEGER(form, X, name)                                                               \
    EACH_ABS_INTEGER(form, X, name) form(X, name, u32) form(X, name, u64)
#define EACH_TYPE(form, X, name) EACH_REAL(form, X, name) EACH_INTEGER(form, X, name)

/* One case for the sizes of all the results, which needs no code on the device. */
#define PLUS_SIZE(expression) + sizeof(expression)
#define SIZE_FOR_INTEGERS(form, T, name) T(0 EACH_INTEGER(form, PLUS_SIZE, name))

#define ONE(X, name, v) X(name(v)) X(name##f(v))
#define TWO(X, name, v) X(name(v, g)) X(name(e, v)) X(name##f(v, e))
#define THREE(X, name, v) X(name(v, g, g)) X(name(g, v, e)) X(name(d, g, v)) X(name##f(v, e, v))
#define SCALED(X, name, v) X(name(v, i8)) X(name##f(v, 2.5))

/* C gives no result for an integer out of range, nor says which sign a converted NaN has. */
#define ROUNDED(X, name, v)                                                                       \
    X(name(fits_int && v < 1e18 ? v : 0)) X(name##f(fits_int && v < 1e18 ? v : 0))
#define ABSOLUTE(X, name, v) X(name(fits_int ? v : 0))
#define SIGNED(X, name, v)                                                                        \
    X(name(v, g == g ? g : 1)) X(name(e, v == v ? v : 1)) X(name##f(v, e == e ? e : 1))

/* These are ints in C and bools in C++, and a portable kernel may not take their size. */
#define CLASSIFIED(T, v)                                                                          \
    T(isnan(v)) T(isinf(v)) T(isfinite(v)) T(isnormal(v)) T(v == v ? signbit(v) : 0)              \
    T(fpclassify(v)) T(isgreater(v, g)) T(isgreaterequal(v, g)) T(isless(v, e))                   \
    T(islessequal(v, e)) T(islessgreater(v, g)) T(isunordered(v, e))

/* All but abs, fabs, fmax and fma, which are short enough for CASES to call on every type. */
#define FUNCTIONS(each, X)                                                                        \
    each(ONE, X, acos) each(ONE, X, acosh) each(ONE, X, asin) each(ONE, X, asinh)                 \
    each(ONE, X, atan) each(ONE, X, atanh) each(ONE, X, cbrt) each(ONE, X, cos)                   \
    each(ONE, X, cosh) each(ONE, X, erf) each(ONE, X, erfc) each(ONE, X, exp) each(ONE, X, exp10) \
    each(ONE, X, exp2) each(ONE, X, expm1) each(ONE, X, ilogb) each(ONE, X, lgamma)               \
    each(ONE, X, log) each(ONE, X, log10) each(ONE, X, log1p) each(ONE, X, log2)                  \
    each(ONE, X, logb) each(ONE, X, sin) each(ONE, X, sinh) each(ONE, X, sqrt) each(ONE, X, tan)  \
    each(ONE, X, tanh) each(ONE, X, tgamma) each(TWO, X, atan2) each(TWO, X, fmod)                \
    each(TWO, X, hypot) each(TWO, X, nextafter) each(TWO, X, pow) each(TWO, X, remainder)         \
    each(SCALED, X, ldexp) each(SCALED, X, scalbn)                                                \
    each(ONE, X, ceil) each(ONE, X, floor) each(ONE, X, nearbyint) each(ONE, X, rint)             \
    each(ONE, X, round) each(ONE, X, trunc) each(ROUNDED, X, lrint) each(ROUNDED, X, llrint)      \
    each(ROUNDED, X, lround) each(ROUNDED, X, llround) each(SIGNED, X, copysign)                  \
    each(TWO, X, fdim) each(TWO, X, fmin)

/* In these two lists, X is given the cases whose size counts too, and T those that are exact. */
#define INTEGER_CASES(X, T) FUNCTIONS(EACH_INTEGER, X)
#define CASES(X, T)                                                                               \
    FUNCTIONS(EACH_REAL, X) FUNCTIONS(SIZE_FOR_INTEGERS, T)                                       \
    EACH_TYPE(ONE, X, fabs) EACH_TYPE(TWO, X, fmax) EACH_TYPE(THREE, X, fma)                      \
    EACH_REAL(ABSOLUTE, T, abs) EACH_ABS_INTEGER(ABSOLUTE, T, abs)                                \
    EACH_TYPE(ABSOLUTE, T, labs) EACH_TYPE(ABSOLUTE, T, llabs)                                    \
    CLASSIFIED(T, f) CLASSIFIED(T, d) T(ilogb(f)) T(ilogb(d))                                     \
    T(sizeof(abs(f))) T(sizeof(abs(d))) T(sizeof(abs(i8))) T(sizeof(abs(i64))) X(abs(i32) - 300)  \
    X(labs(i8) - 300) X(llabs(i8) - 300) X(lround(i8)) X(lrintf(i8)) X(llroundf(i8)) X(llrint(b)) \
    X(pow(f, 2)) X(pow(2, i8)) X(sqrt(2)) X((sqrt)(f)) T(nextafter(f, g) != f)                    \
    X(fmin(fmax(sqrt(fabs(f)), g), exp(g))) T(abs(--n)) T(sqrt(n += 5)) T(fpclassify(n++ * 1.0))  \
    T(n)                                                                                          \
    X(NAN) X(INFINITY) X(-HUGE_VAL) X(HUGE_VALF) X(M_PI) T(FP_ILOGB0)                             \
    X(DBL_MAX) X(DBL_EPSILON) T(DBL_MIN) X(FLT_MAX) X(FLT_EPSILON) X(INT64_MIN) X(UINT64_MAX)     \
    X(0x1.8p1) X(0x1p-2f) X(1e+2) X(.5F) X(0xe) X(017) X(2147483648) X(0x80000000)                \
    X(0xffffffffffffffffULL * 3ULL >> 60) X(1LLU) X((unsigned long long)i64 * u64)                \
    X((long unsigned long)i64 * u64) X((char)u8) X((char unsigned)i8) X((signed char)u8)          \
    X(u8 << 20) X(i8 >> 9) X(u64 >> 40) X(1 << (i64 & 15)) X(1LL << (u8 & 31) << 31) X(-u32)      \
    T(i32 / 7) T(i32 % 7)                                                                         \
    X(sizeof(bool) + sizeof(size_t) + sizeof(ptrdiff_t)) X(sizeof i8 - 2)                         \
    T('a') T('\'') T("long long 1LL"[5]) T((bool)e + true) T((int)((i8 * 7.0f) / 7.0f))           \
    T(__builtin_expect(i32, 0)) X(__builtin_sqrt(f)) X(__builtin_fabsf(d))

#define STORE_WITH_SIZE(expression) *out++ = (double)(expression), *out++ = sizeof(expression);
#define STORE(expression) *out++ = (double)(expression), *out++ = 0;
#define NAME(expression) #expression,

#define EVALUATE(list) VARIABLES out += ferry_x * 2 * count; list(STORE_WITH_SIZE, STORE)

/* In C++ the reference calls the functions of namespace std, and the kernel does not ask to. */
#ifdef __cplusplus
#define USE_STD using namespace std;
#else
#define USE_STD
#endif

/* The results are volatile because LLVM takes minutes trying to merge so many stores. */
#define DEFINE_CASES(name, list)                                                                  \
    FERRY_KERNEL(name##_kernel,                                                                   \
                 (FERRY_ARRAY(volatile double, out), FERRY_ARRAY(const double, reals),            \
                  FERRY_ARRAY(const int64_t, integers), FERRY_SCALAR(size_t, count)),             \
                 EVALUATE(list));                                                                 \
    static void evaluate_##name(double *out, const double *reals, const int64_t *integers,        \
                                size_t count, size_t ferry_x)                                     \
    {                                                                                             \
        USE_STD EVALUATE(list)                                                                    \
    }                                                                                             \
    static const char *const names_of_##name[] = {list(NAME, NAME)};                              \
    const portable_cases name = {&name##_kernel, evaluate_##name, names_of_##name,                \
                                 sizeof names_of_##name / sizeof(char *)}
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
