/* What gives the functions in a portable kernel one meaning on the host. No part of the API. */
#ifndef FERRY_PORTABLE_MATH_H
#define FERRY_PORTABLE_MATH_H

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names */

/* The functions that C++ overloads on floating types, by their parameters. */
#define FERRY_OF_ONE_REAL_(f)                                                                      \
    f(acos) f(acosh) f(asin) f(asinh) f(atan) f(atanh) f(cbrt) f(ceil) f(cos) f(cosh) f(erf)       \
    f(erfc) f(exp) f(exp2) f(expm1) f(fabs) f(floor) f(ilogb) f(lgamma) f(llrint) f(llround)       \
    f(log) f(log10) f(log1p) f(log2) f(logb) f(lrint) f(lround) f(nearbyint) f(rint) f(round)      \
    f(sin) f(sinh) f(sqrt) f(tan) f(tanh) f(tgamma) f(trunc)
#define FERRY_OF_TWO_REALS_(f)                                                                     \
    f(atan2) f(copysign) f(fdim) f(fmax) f(fmin) f(fmod) f(hypot) f(nextafter) f(pow) f(remainder)
#define FERRY_OF_THREE_REALS_(f) f(fma)
#define FERRY_OF_REAL_AND_INT_(f) f(ldexp) f(scalbn)

#ifdef __cplusplus
/*
 * The overloads call built-ins, because including <cmath> would take names such as y1 from the
 * file. The parentheses around each name keep it from the file's function-like macros.
 */
#define FERRY_FOR_REALS_(define, name)                                                             \
    define(float, name, __builtin_##name##f) define(double, name, __builtin_##name)                \
    define(long double, name, __builtin_##name##l) define(float, name##f, __builtin_##name##f)
#define FERRY_EXACT_1_(T, name, builtin)                                                           \
    static inline __decltype(builtin(static_cast<T>(1))) (name)(T ferry_a)                         \
    { return builtin(ferry_a); }
#define FERRY_EXACT_2_(T, name, builtin)                                                           \
    static inline T (name)(T ferry_a, T ferry_b) { return builtin(ferry_a, ferry_b); }
#define FERRY_EXACT_3_(T, name, builtin)                                                           \
    static inline T (name)(T ferry_a, T ferry_b, T ferry_c)                                        \
    { return builtin(ferry_a, ferry_b, ferry_c); }
#define FERRY_EXACT_INT_(T, name, builtin)                                                         \
    static inline T (name)(T ferry_a, int ferry_n) { return builtin(ferry_a, ferry_n); }

/* Other arguments are converted to the widest of their types, and an integer counts as a double. */
#define FERRY_OVERLOAD_1_(name) FERRY_FOR_REALS_(FERRY_EXACT_1_, name)                             \
    template <class ferry_A> static __decltype(__builtin_##name(1.0)) (name)(ferry_A ferry_a)      \
    { return (name)(double(ferry_a)); }
#define FERRY_OVERLOAD_2_(name) FERRY_FOR_REALS_(FERRY_EXACT_2_, name)                             \
    template <class ferry_A, class ferry_B>                                                        \
    static typename ferry_widest_<ferry_A, ferry_B>::type (name)(ferry_A ferry_a, ferry_B ferry_b) \
    {                                                                                              \
        typedef typename ferry_widest_<ferry_A, ferry_B>::type ferry_R;                            \
        return (name)(ferry_R(ferry_a), ferry_R(ferry_b));                                         \
    }
#define FERRY_OVERLOAD_3_(name) FERRY_FOR_REALS_(FERRY_EXACT_3_, name)                             \
    template <class ferry_A, class ferry_B, class ferry_C>                                         \
    static typename ferry_widest_<ferry_A, ferry_B, ferry_C>::type                                 \
    (name)(ferry_A ferry_a, ferry_B ferry_b, ferry_C ferry_c)                                      \
    {                                                                                              \
        typedef typename ferry_widest_<ferry_A, ferry_B, ferry_C>::type ferry_R;                   \
        return (name)(ferry_R(ferry_a), ferry_R(ferry_b), ferry_R(ferry_c));                       \
    }
#define FERRY_OVERLOAD_INT_(name) FERRY_FOR_REALS_(FERRY_EXACT_INT_, name)                         \
    template <class ferry_A> static double (name)(ferry_A ferry_a, int ferry_n)                    \
    { return (name)(double(ferry_a), ferry_n); }
#define FERRY_CLASSIFY_(name) template <class ferry_A> static bool (name)(ferry_A ferry_a)         \
    { return __builtin_##name(typename ferry_widest_<ferry_A, ferry_A>::type(ferry_a)); }

extern "C++" {
float ferry_real_(float);
long double ferry_real_(long double);
template <class ferry_A> double ferry_real_(ferry_A);

template <class ferry_A, class ferry_B, class ferry_C = float> struct ferry_widest_ {
    typedef __decltype(ferry_real_(ferry_A()) + ferry_real_(ferry_B()) + ferry_real_(ferry_C())) type;
};

/*
 * Which overloads a file sees depends on its includes and its `using` lines, which no device can
 * know. So kernels and their helpers are in namespaces where just these hide all others.
 */
namespace ferry_math_ {
    FERRY_OF_ONE_REAL_(FERRY_OVERLOAD_1_)
    FERRY_OF_TWO_REALS_(FERRY_OVERLOAD_2_)
    FERRY_OF_THREE_REALS_(FERRY_OVERLOAD_3_)
    FERRY_OF_REAL_AND_INT_(FERRY_OVERLOAD_INT_)

    FERRY_EXACT_1_(float, abs, __builtin_fabsf)
    FERRY_EXACT_1_(double, abs, __builtin_fabs)
    FERRY_EXACT_1_(long double, abs, __builtin_fabsl)
    FERRY_EXACT_1_(long, abs, __builtin_labs)
    FERRY_EXACT_1_(long long, abs, __builtin_llabs)
    template <class ferry_A> static int (abs)(ferry_A ferry_a) { return __builtin_abs(int(ferry_a)); }
    FERRY_EXACT_1_(long, labs, __builtin_labs)
    FERRY_EXACT_1_(long long, llabs, __builtin_llabs)
    static inline double (exp10)(double ferry_a) { return __builtin_pow(10, ferry_a); }
    static inline float (exp10f)(float ferry_a) { return __builtin_powf(10, ferry_a); }

    FERRY_CLASSIFY_(isfinite) FERRY_CLASSIFY_(isinf) FERRY_CLASSIFY_(isnan)
    FERRY_CLASSIFY_(isnormal) FERRY_CLASSIFY_(signbit)
}
}

#define FERRY_USE_(name) using ::ferry_math_::name;
#define FERRY_USE_BOTH_(name) FERRY_USE_(name) FERRY_USE_(name##f)
#define FERRY_USE_MATH_                                                                            \
    FERRY_OF_ONE_REAL_(FERRY_USE_BOTH_) FERRY_OF_TWO_REALS_(FERRY_USE_BOTH_)                       \
    FERRY_OF_THREE_REALS_(FERRY_USE_BOTH_) FERRY_OF_REAL_AND_INT_(FERRY_USE_BOTH_)                 \
    FERRY_USE_BOTH_(exp10) FERRY_USE_(abs) FERRY_USE_(labs) FERRY_USE_(llabs) FERRY_USE_(isfinite) \
    FERRY_USE_(isinf) FERRY_USE_(isnan) FERRY_USE_(isnormal) FERRY_USE_(signbit)
#elif !defined __clang__
/* What gcc's signbit gives for a negative number varies with its type and with the optimizer. */
#define __builtin_signbit(number) (!!__builtin_signbit(number))
#endif

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
