/* The atomic operations of portable kernels on the host. No part of the API; see portable.h. */
#ifndef FERRY_PORTABLE_ATOMICS_H
#define FERRY_PORTABLE_ATOMICS_H

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names */

#ifdef __cplusplus
#define FERRY_ATOMIC_NAME_(operation, name) ferry_atomic_##operation
#else
#define FERRY_ATOMIC_NAME_(operation, name) ferry_atomic_##operation##_##name##_
#define FERRY_ATOMIC_CASE_(operation, type, name) , type: FERRY_ATOMIC_NAME_(operation, name)
#define FERRY_ATOMIC_(operation, pointer, value)                                                   \
    __extension__ _Generic(*(pointer) FERRY_INTEGERS_(FERRY_ATOMIC_CASE_, operation)               \
                               FERRY_REALS_(FERRY_ATOMIC_CASE_, operation))(pointer, value)
#endif

#define FERRY_INTEGERS_(f, with)                                                                   \
    f(with, int, i) f(with, unsigned, u) f(with, long, l) f(with, unsigned long, ul)               \
    f(with, long long, ll) f(with, unsigned long long, ull)
#define FERRY_REALS_(f, with) f(with, float, f32) f(with, double, f64)

#define FERRY_ATOMIC_HEAD_(operation, type, name)                                                  \
    static inline type FERRY_ATOMIC_NAME_(operation, name)(type *ferry_p, type ferry_v)
#define FERRY_ATOMIC_ADD_(operation, type, name) FERRY_ATOMIC_HEAD_(operation, type, name)         \
    { return __atomic_fetch_add(ferry_p, ferry_v, __ATOMIC_RELAXED); }
#define FERRY_ATOMIC_LOOP_(operation, type, name) FERRY_ATOMIC_HEAD_(operation, type, name)        \
    {                                                                                              \
        type ferry_old, ferry_new;                                                                 \
        __atomic_load(ferry_p, &ferry_old, __ATOMIC_RELAXED);                                      \
        do                                                                                         \
            ferry_new = ferry_##operation##_(ferry_old, ferry_v);                                  \
        while (!__atomic_compare_exchange(ferry_p, &ferry_old,                                     \
                                          &ferry_new, 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED));     \
        return ferry_old;                                                                          \
    }

/* Reductions combine their shares in the same ways. Under nvcc, `a != a` warns for integers. */
#define ferry_add_(a, b) (a + b)
#define ferry_min_(a, b) (a <= b || __builtin_isnan((double)a) ? a : b)
#define ferry_max_(a, b) (a >= b || __builtin_isnan((double)a) ? a : b)

#ifdef __cplusplus
extern "C++" {
#endif
FERRY_INTEGERS_(FERRY_ATOMIC_ADD_, add) FERRY_REALS_(FERRY_ATOMIC_LOOP_, add)
FERRY_INTEGERS_(FERRY_ATOMIC_LOOP_, min) FERRY_REALS_(FERRY_ATOMIC_LOOP_, min)
FERRY_INTEGERS_(FERRY_ATOMIC_LOOP_, max) FERRY_REALS_(FERRY_ATOMIC_LOOP_, max)
#ifdef __cplusplus
}
#endif

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
