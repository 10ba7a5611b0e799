/*
 * Everyday C of the kind that stencil codes, stream benchmarks and iterative solvers are written
 * in. A C file and a C++ file each compile it. Each idiom is a helper, so one kernel runs them all.
 */
#ifndef FERRY_TESTS_PORTABLE_IDIOMS_H
#define FERRY_TESTS_PORTABLE_IDIOMS_H

#include <ferry/ferry.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#ifdef __cplusplus
#include <algorithm>
#endif

typedef struct portable_idioms {
    const ferry_portable *kernel, *particles, *atomics;
    const char *const *names;
    size_t count;
} portable_idioms;

#ifdef __cplusplus
extern "C" const portable_idioms cplusplus_idioms;
#else
extern const portable_idioms cplusplus_idioms;
#endif

/* clang-format off */
/* NOLINTBEGIN: the idioms are as people write them */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wvla"
#define AT(x, z) ((z) * (NX + 2 * HALO) + (x) + HALO)
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#if defined __clang__ && !defined __cplusplus /* whose older versions take no struct as a constant */
#define UP_AND_FAR {0, 0, 1}, {INFINITY, -HUGE_VAL, 2}
#else
#define UP_AND_FAR UP, FAR
#endif
#define SWAP(type, a, b) do { type kept = a; a = b; b = kept; } while (0)

FERRY_DEFINITIONS(
    typedef double real;
    typedef real triple[3];
    enum { HALO = 2, NX = 4, STENCIL = 2 * HALO, BEHIND = -HALO };
    typedef enum { ALONG_X, ALONG_Z } direction;
    typedef enum { LEFT = -1, RIGHT = 1 } side;
    typedef struct vector { real x, y, z; } vector;
    typedef struct particle particle;
    struct particle { vector at; float charge[3]; int16_t kind; bool is_fixed; };
    typedef struct { real step; int32_t rounds; vector pull; } settings;
    typedef struct { const real *first; int stride; } column;
);

FERRY_DEFINITIONS(
    static const real GRAVITY = 9.8, HEAT_RATIO = 1004.0 / 717, HALF_GRAVITY = GRAVITY / 2;
    static const int POINTS = 3;
    static const real WEIGHTS[] = {5.0 / 18, 8.0 / 18, 5.0 / 18};
    static const int OFFSETS[4][2] = {{1, 0}, {-1, 0}, {0, 1}, {0, -1}};
    static const vector UP = {0, 0, 1}, FAR = {INFINITY, -HUGE_VAL, 2};
    static const vector CORNERS[] = {UP_AND_FAR};

    static inline real cube(real a);
    static inline real weigh(const real *v, const real w[3])
    {
        return w[0] * v[0] + w[1] * v[1] + w[2] * cube(v[2]);
    }
    static inline real cube(real a) { return a * a * a; }
    static inline void background(real z, real *density, real *heat)
    {
        if (z < 0) {
            *density = *heat = 1;
            return;
        }
        *heat = 300 * exp(z / (HALF_GRAVITY * 1000));
        *density = pow(*heat, 1 / HEAT_RATIO);
    }
    static inline vector scaled(vector v, real by)
    {
        vector result = {v.x * by, v.y * by, v.z * by};
        return result;
    }
    static inline void add_to(vector *sum, vector v) { sum->x += v.x, sum->y += v.y, sum->z += v.z; }
    static inline const real *larger_of(const real *a, const real *b) { return *a > *b ? a : b; }
    static inline real one(void) { return 1; }
);

/* No device can have these, and no kernel uses them. */
FERRY_DEFINITIONS(
    typedef struct opaque opaque;
    typedef struct { unsigned is_set : 1; real weight; } bits;
    struct __attribute__((aligned(16))) wide { real x; };
    static inline real weight_of(const bits *b) { return b->weight; }
    static inline long double precise(real a) { return a; }
    static const real ROOTS[] = {1, NAN};
    static const int AFTER_THOSE = 7;
);
#ifdef __cplusplus
FERRY_DEFINITIONS(
    template <class T, int N> T times(T a) { return a * N; }
    inline vector operator+(vector a, const vector &b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
    enum class colour : int { red, green };
    namespace physics { constexpr real light = 3e8; inline real twice(real a) { return 2 * a; } }
    inline real random_real() { return rand(); }
    inline real fixed_real() { return precise(1); }
    const real COMPUTED = fixed_real(), EIGHT = cube(2);
);
#endif

/* In each, `v` has at least 32 numbers from 1 to 9, and `i` is from 0 to 7. */
#define IDIOMS(X)                                                                                  \
    X(typedef_and_constants, const real g = GRAVITY; return g * v[i] - HALF_GRAVITY;)              \
    X(row_pointers, const real *row = v + 8, *above = row - 8, here = row[i];                      \
                    return here - above[i];)                                                       \
    X(element_address, const real *c = &v[AT(i % NX, 1)]; return c[-1] - 2 * *c + c[1];)           \
    X(restrict_pointer, const real *__restrict const p = v + i; return p[1];)                      \
    X(walking_pointer, real sum = 0;                                                               \
                       for (const real *p = v, *end = v + i; p != end; p++) sum += *p;             \
                       return sum;)                                                                \
    X(pointer_difference, const real *p = larger_of(v + i, v + 9); return (real)(p - v);)          \
    X(late_pointer, const real *best = NULL;                                                       \
                    for (int k = 0; k < i; k++) if (!best || v[k] > *best) best = v + k;           \
                    return best == NULL ? -1 : *best;)                                             \
    X(chosen_pointer, const real *from = i % 2 ? v : v + 8; return from[i];)                       \
    X(swapped_pointers, const real *now = v, *next = v + 8; SWAP(const real *, now, next);         \
                        return now[i] - 2 * next[i];)                                              \
    X(array_of_pointers, const real *rows[3] = {v, v + 8, v + 16}; const real **middle = rows + 1; \
                         return rows[i % 3][1] + middle[1][i];)                                    \
    X(pointer_to_rows, const real (*grid)[8] = (const real (*)[8])v; return grid[2][i];)           \
    X(pointer_to_triples, const triple *all = (const triple *)v; return all[i][2];)                \
    X(typedef_of_pointer, typedef const real *reader; real own = 2; reader a = v, b = &own;        \
                          return a[i] * *b;)                                                       \
    X(struct_with_pointer, column c = {v + i, 8}; return c.first[2 * c.stride];)                   \
    X(helper_on_every_memory, real own[3] = {1, 2, v[i]};                                          \
                              return weigh(v + i, WEIGHTS) + weigh(own, v) + weigh(WEIGHTS, own);) \
    X(results_by_pointer, real density, heat; background(v[i] * 100 - 300, &density, &heat);       \
                          return density * heat * one();)                                          \
    X(stencil_in_local_array, real s[STENCIL];                                                     \
                              for (int k = 0; k < STENCIL; ++k) s[k] = v[i + HALO + k + BEHIND];   \
                              return -s[0] / 12 + 7 * s[1] / 12 + 7 * s[2] / 12 - s[3] / 12;)      \
    X(table_of_offsets, real sum = 0;                                                              \
                        for (size_t k = 0; k < sizeof OFFSETS / sizeof OFFSETS[0]; k++)            \
                            sum += (real)k * v[AT(1 + OFFSETS[k][0], 1 + OFFSETS[k][1]) + i];      \
                        return sum;)                                                               \
    X(constant_as_length, const int twice = 2 * POINTS; real t[twice]; t[twice - 1] = v[i];        \
                          const int *address = &twice; return t[*address - 1] + sizeof t;)         \
    X(static_table, static const float c[2][2] = {{1, 2}, {3, 4.5f}}; return c[i & 1][i >> 2];)    \
    X(table_of_structs, return fmin(CORNERS[i & 1].x, 5) + fmax(CORNERS[i & 1].y, -3) +            \
                               CORNERS[i & 1].z + FAR.z + AFTER_THOSE;)                            \
    X(zeroed_array, real t[4] = {0}; t[i % 4] = v[i]; return t[0] + t[3];)                         \
    X(struct_values, vector a = scaled(UP, v[i]), b = a; add_to(&b, scaled(a, 2));                 \
                     return b.z + a.z + UP.z;)                                                     \
    X(pointer_to_member, particle p = {{1, 2, 3}, {4, 5, 6}, 7, true}; float *q = p.charge;        \
                         real *y = &p.at.y; return q[i % 3] + *y + p.is_fixed + sizeof p;)         \
    X(local_struct, struct range { real low, high; } r = {v[i], v[i + 1]}; struct range *p = &r;   \
                    return p->high - (*p).low;)                                                    \
    X(bits_of_a_float, union { float f; uint32_t u; } both; both.f = (float)v[i];                  \
                       return both.u >> 20;)                                                       \
    X(enum_variables, direction d = i % 2 ? ALONG_X : ALONG_Z; side s = i < 4 ? LEFT : RIGHT;      \
                      return (real)(d - 1) + s;)                                                   \
    X(switch_on_enum, real r = 0;                                                                  \
                      switch (i % 3) { case ALONG_X: r = 1; __attribute__((fallthrough));          \
                                       case ALONG_Z: r += 2; break; default: r = v[i]; }           \
                      return r;)                                                                   \
    X(squares, float f = (float)v[i];                                                              \
               return pow(v[i], 2) + pow(f, 2) + powf(f, 2) + pow(i, 2.0) + pow(v[i], 2 + 1);)     \
    X(limits, return fmin(DBL_MAX, v[i]) + DBL_EPSILON * 1e16 + FLT_EPSILON * 1e7 + DBL_DIG +      \
                     DBL_MIN * 1e308 + (FLT_MAX > INT_MAX) + (DBL_MANT_DIG - FLT_RADIX);)          \
    X(bubble, real d = sqrt(pow((v[i] - 5) / 3, 2)) * M_PI / 2;                                    \
              return d <= M_PI / 2 ? 3 * pow(cos(d), 2.) : 0;)                                     \
    X(clamps, return fmin(fmax(v[i], 3), 7) + LARGER(i, 3) + abs(i - 4) + copysign(1, 4 - v[i]);)  \
    X(periodic_index, const unsigned n = 8; return v[(i + n - 1) % n] - v[(i + 1) & 7];)           \
    X(newton, real x = v[i]; int rounds = 0;                                                       \
              do x = (x + v[i] / x) / 2; while (fabs(x * x - v[i]) > 1e-3 && ++rounds < 20);       \
              return x;)                                                                           \
    X(loop_control, int k = 0, odd = 0;                                                            \
                    while (true) { if (++k > i) break; else if (k % 2 == 0) continue; odd += k; }  \
                    return odd;)                                                                   \
    X(random_numbers, uint64_t s = 0x9e3779b97f4a7c15ULL * (uint64_t)(i + 1); s ^= s >> 31;        \
                      s <<= 1; return (real)(s >> 11) * 0x1p-53;)                                  \
    X(shadowed_names, real a = v[i]; { typedef float real; real a = 0.1f; i += a > 0; }            \
                      return a + (real)0.1 + i;)                                                   \
    OF_LANGUAGE(X)

#ifdef __cplusplus
#define OF_LANGUAGE(X)                                                                             \
    X(casts, return static_cast<real>(i) / 2 + real(i) / 4 + (double(i) + int(v[i] / 2));)         \
    X(standard_names, std::size_t k = i; real exp = 2; return std::exp(exp) + std::abs(-v[k]);)    \
    X(constant_expressions, using index = int; constexpr index n = 2; real t[n]{v[i]};             \
                            const real *none = nullptr; return t[0] + t[1] + !none;)               \
    X(braces, vector a{}, b = vector{1, 2, v[i]}; a = {3, 4, 5}; add_to(&a, {1, 1, 1});            \
              return a.y + b.z;)                                                                   \
    X(extremes, return std::max(v[i], 4.0) + std::min(i, 3) + std::max<real>(i, 2.5f) +            \
                       std::min(size_t(i - 1), size_t(4)) + std::max(short(i), short(2)) + EIGHT;) \
    X(reinterpreted, return reinterpret_cast<const vector *>(v)[i].y;)                             \
    X(overloads, return abs(0.5 - v[i]) + sizeof(sqrt(1.0f));)
#else
#define OF_LANGUAGE(X)                                                                             \
    X(compound_literal, return scaled((vector){1, 2, v[i]}, 2).z + (vector){.y = i}.y;)            \
    X(designators, settings s = {.pull = {.z = v[i]}, .step = 2};                                  \
                   return s.step * s.pull.z + s.rounds + s.pull.x;)                                \
    X(nested_designators, particle p = {.at.z = v[i], .charge[2] = 3, .kind = 1, .at.x = 2};       \
                          int t[8] = {[STENCIL + 1] = 7, 8, [ALONG_Z] = 2};                        \
                          vector w[] = {[2].y = 4, [0] = {5}};                                     \
                          return p.at.x + p.at.y + 10 * p.at.z + p.charge[i % 3] + t[i] +          \
                                 w[i % 3].x + w[i % 3].y + sizeof w;)                              \
    X(narrowing_lists, float t[] = {i, v[i], 0.5}; int cut[2] = {v[i] / 2, 1.5};                   \
                       return t[i % 3] + cut[i % 2];)                                              \
    X(void_pointer, const void *any = v; const real *back = any; return back[i];)                  \
    X(jump_past_variable, real r = 1; if (i > 3) goto done; real half = v[i] / 2; r = half;        \
                          done: return r;)
#endif

#define DEFINE_IDIOM(name, ...) static inline real idiom_##name(const real *v, int i) { __VA_ARGS__ }
#define RUN_IDIOM(name, ...) *next++ = idiom_##name(in, (int)ferry_x);
#define NAME_IDIOM(name, ...) #name,

FERRY_DEFINITIONS(IDIOMS(DEFINE_IDIOM));
FERRY_KERNEL(all_idioms, (FERRY_ARRAY(real, out), FERRY_ARRAY(const real, in), FERRY_SCALAR(int, n)),
             real *next = out + ferry_x * n; IDIOMS(RUN_IDIOM));

/* Its parameters are structs, a bool, an enum, and a typedef that only the host has seen. */
typedef float weight;
FERRY_KERNEL(move_particles,
    (FERRY_SUM(real, height), FERRY_ARRAY(particle, all), FERRY_SCALAR(settings, how),
     FERRY_SCALAR(bool, moves_fixed), FERRY_SCALAR(side, towards), FERRY_SCALAR(weight, mass)),
{
    particle *p = &all[ferry_x];
    if (p->is_fixed && !moves_fixed)
        return;
    const weight inverse = 1 / mass;
    for (int round = 0; round < how.rounds; round++)
        add_to(&p->at, scaled(how.pull, how.step * towards * p->charge[p->kind] * inverse));
    height += p->at.z;
});

/* Each array has a sum, a minimum and a maximum. `order` gets each item's index at a free place. */
#define UPDATE(array, value) \
    ferry_atomic_add(array, value), ferry_atomic_min(array + 1, value), ferry_atomic_max(&array[2], value)
FERRY_DEFINITIONS(static inline uint32_t take_place(uint32_t *next) { return ferry_atomic_add(next, 1); });
FERRY_KERNEL(atomics,
    (FERRY_ARRAY(int32_t, i32), FERRY_ARRAY(uint32_t, u32), FERRY_ARRAY(int64_t, i64),
     FERRY_ARRAY(unsigned long long, u64), FERRY_ARRAY(float, f32), FERRY_ARRAY(real, f64),
     FERRY_ARRAY(uint32_t, order)),
{
    const int value = (int)(ferry_x % 201) - 100;
    UPDATE(i32, value);
    UPDATE(u32, value);
    UPDATE(i64, value * 0x100000001);
    UPDATE(u64, value);
    UPDATE(f32, value);
    UPDATE(f64, value / 4.0);
    UPDATE((f64 + 3), ferry_x == 77 ? NAN : value);
    order[1 + take_place(order)] = (uint32_t)ferry_x;
});

static const char *const idiom_names[] = {IDIOMS(NAME_IDIOM)};
#define IDIOMS_OF_THIS_FILE \
    {&all_idioms, &move_particles, &atomics, idiom_names, sizeof idiom_names / sizeof *idiom_names}
#pragma GCC diagnostic pop
/* NOLINTEND */
/* clang-format on */

#endif
