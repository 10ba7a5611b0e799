/* What a portable kernel may count on, in OpenCL C. */
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define int8_t char
#define int16_t short
#define int32_t int
#define int64_t long
#define uint8_t uchar
#define uint16_t ushort
#define uint32_t uint
#define uint64_t ulong
/* Its own size_t cannot be a kernel's parameter, and may be narrower than the host's. */
#define size_t ulong

/* Its functions are overloaded, so the casts give them C's types. */
#define acosf(a) acos((float)(a))
#define acoshf(a) acosh((float)(a))
#define asinf(a) asin((float)(a))
#define asinhf(a) asinh((float)(a))
#define atanf(a) atan((float)(a))
#define atanhf(a) atanh((float)(a))
#define cbrtf(a) cbrt((float)(a))
#define ceilf(a) ceil((float)(a))
#define cosf(a) cos((float)(a))
#define coshf(a) cosh((float)(a))
#define erff(a) erf((float)(a))
#define erfcf(a) erfc((float)(a))
#define expf(a) exp((float)(a))
#define exp2f(a) exp2((float)(a))
#define expm1f(a) expm1((float)(a))
#define fabsf(a) fabs((float)(a))
#define floorf(a) floor((float)(a))
#define ilogbf(a) ilogb((float)(a))
#define lgammaf(a) lgamma((float)(a))
#define logf(a) log((float)(a))
#define log10f(a) log10((float)(a))
#define log1pf(a) log1p((float)(a))
#define log2f(a) log2((float)(a))
#define logbf(a) logb((float)(a))
#define rintf(a) rint((float)(a))
#define roundf(a) round((float)(a))
#define sinf(a) sin((float)(a))
#define sinhf(a) sinh((float)(a))
#define sqrtf(a) sqrt((float)(a))
#define tanf(a) tan((float)(a))
#define tanhf(a) tanh((float)(a))
#define tgammaf(a) tgamma((float)(a))
#define truncf(a) trunc((float)(a))
#define atan2f(a, b) atan2((float)(a), (float)(b))
#define copysignf(a, b) copysign((float)(a), (float)(b))
#define fdimf(a, b) fdim((float)(a), (float)(b))
#define fmaxf(a, b) fmax((float)(a), (float)(b))
#define fminf(a, b) fmin((float)(a), (float)(b))
#define fmodf(a, b) fmod((float)(a), (float)(b))
#define hypotf(a, b) hypot((float)(a), (float)(b))
#define nextafterf(a, b) nextafter((float)(a), (float)(b))
#define powf(a, b) pow((float)(a), (float)(b))
#define remainderf(a, b) remainder((float)(a), (float)(b))
#define fmaf(a, b, c) fma((float)(a), (float)(b), (float)(c))
#define ldexpf(a, n) ldexp((float)(a), (int)(n))

/* It lacks these. */
#define nearbyint(a) rint(a)
#define nearbyintf(a) rintf(a)
#define lrint(a) ((long)rint(a))
#define lrintf(a) ((long)rintf(a))
#define llrint(a) ((long)rint(a))
#define llrintf(a) ((long)rintf(a))
#define lround(a) ((long)round(a))
#define lroundf(a) ((long)roundf(a))
#define llround(a) ((long)round(a))
#define llroundf(a) ((long)roundf(a))
#define scalbn(a, n) ldexp(a, (int)(n))
#define scalbnf(a, n) ldexpf(a, n)

/* Its own abs is unsigned, which would silently change the arithmetic around it. */
long ferry_abs(long a)
{
    return a < 0 ? -a : a;
}
#undef abs
#define abs(a) ((int)ferry_abs((int)(a)))
#define labs(a) ferry_abs(a)
#define llabs(a) ferry_abs(a)

#define FERRY_ENTRY kernel
#define FERRY_GLOBAL global
#define FERRY_INDEX(axis, number) get_global_id(number)
