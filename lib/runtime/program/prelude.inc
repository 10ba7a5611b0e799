/*
 * What a translated portable kernel counts on, in the C that CUDA and OpenCL share. It follows the
 * backend's own prelude. Both languages overload sqrt and its kind on float and double.
 */
#if FERRY_HAS_DOUBLE
typedef double ferry_widest;
FERRY_FUNCTION double ferry_square(double a) { return a * a; }
#define FERRY_LEAST_NORMAL(a) (sizeof((a) + 0.0f) == 4 ? 1.17549435e-38f : 2.2250738585072014e-308)
#else
typedef float ferry_widest;
#define FERRY_LEAST_NORMAL(a) 1.17549435e-38f
#endif

/* The entry point of a kernel that does not reduce. */
#define FERRY_RUN_ONE_ITEM                                                                      \
    const unsigned long i = FERRY_INDEX(x, 0), j = FERRY_INDEX(y, 1), k = FERRY_INDEX(z, 2);    \
    if (i < width && j < height && k < depth)                                                   \
        FERRY_ITEM(i, j, k);

/* A table needs a constant. NVRTC has no INFINITY, and that of NVIDIA's OpenCL is not constant. */
#define FERRY_INFINITY (1.0f / 0.0f)

#define ferry_builtin_inff() FERRY_FLOAT_OF_BITS(0x7f800000)
#define ferry_builtin_huge_valf() ferry_builtin_inff()
#define ferry_builtin_huge_val() ((double)ferry_builtin_inff())
#define ferry_builtin_nanf(payload) FERRY_FLOAT_OF_BITS(0x7fc00000)
#define ferry_builtin_expect(value, expected) ((long)(value))

FERRY_FUNCTION float ferry_squaref(float a) { return a * a; }
#define ferry_nearbyint(a) rint(a)
#define ferry_lrint(a) ((long)rint(a))
#define ferry_llrint(a) ((long)rint(a))
#define ferry_lround(a) ((long)round(a))
#define ferry_llround(a) ((long)round(a))
#define ferry_scalbn(a, n) ldexp(a, n)

FERRY_FUNCTION int ferry_ilogb(ferry_widest a)
{
    return isnan(a) ? FERRY_ILOGB_OF_NAN : a == 0 ? FERRY_ILOGB_OF_ZERO : ilogb(a);
}

/* C++ also classifies integers. The conditional makes one a float, and leaves a double alone. */
#define ferry_isfinite(a) (isfinite(1 ? a : 0.0f) != 0)
#define ferry_isinf(a) (isinf(1 ? a : 0.0f) != 0)
#define ferry_isnan(a) (isnan(1 ? a : 0.0f) != 0)
#define ferry_signbit(a) (signbit(1 ? a : 0.0f) != 0)
#define ferry_isnormal(a) ferry_builtin_fpclassify(0, 0, 1, 0, 0, a)
#define ferry_isgreater(a, b) (ferry_compare(a, b) == 1)
#define ferry_isgreaterequal(a, b) ((ferry_compare(a, b) & 3) != 0)
#define ferry_isless(a, b) (ferry_compare(a, b) == 4)
#define ferry_islessequal(a, b) ((ferry_compare(a, b) & 6) != 0)
#define ferry_islessgreater(a, b) ((ferry_compare(a, b) & 5) != 0)
#define ferry_isunordered(a, b) (ferry_compare(a, b) == 0)
#define ferry_builtin_fpclassify(nan, infinite, normal, subnormal, zero, a) \
    ferry_classify(nan, infinite, normal, subnormal, zero, a, FERRY_LEAST_NORMAL(a))

/* Gives 1 for greater, 2 for equal, 4 for less, and 0 if either is not a number. */
FERRY_FUNCTION int ferry_compare(ferry_widest a, ferry_widest b)
{
    return a > b ? 1 : a == b ? 2 : a < b ? 4 : 0;
}

FERRY_FUNCTION int ferry_classify(int if_nan, int if_infinite, int if_normal, int if_subnormal,
                                  int if_zero, ferry_widest a, ferry_widest least_normal)
{
    if (!isfinite(a))
        return isnan(a) ? if_nan : if_infinite;
    return a == 0 ? if_zero : fabs(a) < least_normal ? if_subnormal : if_normal;
}

FERRY_FUNCTION int ferry_builtin_isinf_sign(ferry_widest a)
{
    return !isinf(a) ? 0 : a < 0 ? -1 : 1;
}

/* OpenCL's own abs is unsigned, which would change the arithmetic around it. */
FERRY_FUNCTION long ferry_labs(long a) { return a < 0 ? -a : a; }
#define ferry_llabs(a) ferry_labs(a)

/*
 * The rest gives kernels from C++ their overloads. Where a compiler cannot overload, it refuses the
 * arguments that would need it, and its error shows the name in `why`.
 */
#define FERRY_REQUIRE(condition, why) (void)sizeof(struct { char why[(condition) ? 1 : -1]; })
#define FERRY_IS_INTEGER(a) (sizeof((a) + 0L) != sizeof((a) + 0.0f))

#ifdef FERRY_OVERLOADED
FERRY_OVERLOADED int ferry_abs(int a) { return a < 0 ? -a : a; }
FERRY_OVERLOADED int ferry_abs(unsigned a) { return ferry_abs((int)a); }
FERRY_OVERLOADED int ferry_abs(unsigned long a) { return ferry_abs((int)a); }
FERRY_OVERLOADED long ferry_abs(long a) { return ferry_labs(a); }
FERRY_OVERLOADED float ferry_abs(float a) { return fabs(a); }

#define FERRY_EXTREMES(T)                                                \
    FERRY_OVERLOADED T ferry_std_min(T a, T b) { return b < a ? b : a; } \
    FERRY_OVERLOADED T ferry_std_max(T a, T b) { return a < b ? b : a; }
FERRY_EXTREMES(int) FERRY_EXTREMES(unsigned) FERRY_EXTREMES(long) FERRY_EXTREMES(unsigned long)
FERRY_EXTREMES(float)
#else
#define ferry_std_min(a, b) this_compiler_cannot_overload_std_min
#define ferry_std_max(a, b) this_compiler_cannot_overload_std_max
#define ferry_abs(a)                                                                  \
    (FERRY_REQUIRE(FERRY_IS_INTEGER(a) && sizeof(a) <= 4, call_fabs_or_labs_for_abs), \
     (int)ferry_labs((int)(a)))
#endif

#if defined FERRY_OVERLOADED && FERRY_HAS_DOUBLE
FERRY_OVERLOADED double ferry_abs(double a) { return fabs(a); }
FERRY_EXTREMES(double)

FERRY_OVERLOADED float ferry_real(float a) { return a; }
FERRY_OVERLOADED double ferry_real(double a) { return a; }
FERRY_OVERLOADED double ferry_real(int a) { return a; }
FERRY_OVERLOADED double ferry_real(unsigned a) { return a; }
FERRY_OVERLOADED double ferry_real(long a) { return a; }
FERRY_OVERLOADED double ferry_real(unsigned long a) { return a; }

/* These take any mixture of floats and doubles. */
#define FERRY_MIXED(f) ferry_mixed_##f
#define FERRY_MIX(f)                                                                           \
    FERRY_OVERLOADED float ferry_mixed_##f(float a, float b) { return f(a, b); }               \
    FERRY_OVERLOADED double ferry_mixed_##f(float a, double b) { return f((double)a, b); }     \
    FERRY_OVERLOADED double ferry_mixed_##f(double a, float b) { return f(a, (double)b); }     \
    FERRY_OVERLOADED double ferry_mixed_##f(double a, double b) { return f(a, b); }
FERRY_MIX(atan2) FERRY_MIX(copysign) FERRY_MIX(fdim) FERRY_MIX(fmax) FERRY_MIX(fmin)
FERRY_MIX(fmod) FERRY_MIX(hypot) FERRY_MIX(nextafter) FERRY_MIX(pow) FERRY_MIX(remainder)

#define FERRY_MIX_FMA(R, A, B, C) \
    FERRY_OVERLOADED R ferry_mixed_fma(A a, B b, C c) { return fma((R)a, (R)b, (R)c); }
FERRY_MIX_FMA(float, float, float, float) FERRY_MIX_FMA(double, float, float, double)
FERRY_MIX_FMA(double, float, double, float) FERRY_MIX_FMA(double, float, double, double)
FERRY_MIX_FMA(double, double, float, float) FERRY_MIX_FMA(double, double, float, double)
FERRY_MIX_FMA(double, double, double, float) FERRY_MIX_FMA(double, double, double, double)
#else
#define ferry_real(a) (FERRY_REQUIRE(!FERRY_IS_INTEGER(a), cast_the_integer_argument), a)
#define FERRY_MIXED(f) f
#endif
