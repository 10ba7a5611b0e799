/*
 * Turns simple CUDA C into C++ for the host. A grid's blocks run one after another, and so do a
 * block's threads, from one barrier to the next. There is only dynamic shared memory. As under
 * NVRTC, no system header is in reach.
 */
#include "image.h"

#define __global__ __attribute__((visibility("default")))
#define __device__
#define __host__
#define __constant__
#define __shared__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define NULL nullptr

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;

extern "C" {
int sched_yield();
int getcontext(void *), setcontext(const void *);
void makecontext(void *, void (*)(), int, ...);
void *malloc(size_t), free(void *);
int printf(const char *, ...);
int dprintf(int, const char *, ...);
void *memcpy(void *, const void *, size_t);
void *memset(void *, int, size_t);
double fma(double, double, double), ldexp(double, int), jn(int, double), yn(int, double);
float fmaf(float, float, float), ldexpf(float, int), jnf(int, float), ynf(int, float);
int ilogb(double), abs(int);
long labs(long);
long long llabs(long long);
}

/* As under NVRTC, each has a variant for floats, which also overloads it. */
/* clang-format off */
#define OF_ONE(name)                                                       \
    extern "C" double name(double);                                        \
    extern "C" float name##f(float);                                       \
    static inline float name(float a) { return name##f(a); }
#define OF_TWO(name)                                                       \
    extern "C" double name(double, double);                                \
    extern "C" float name##f(float, float);                                \
    static inline float name(float a, float b) { return name##f(a, b); }
OF_ONE(acos) OF_ONE(acosh) OF_ONE(asin) OF_ONE(asinh) OF_ONE(atan) OF_ONE(atanh) OF_ONE(cbrt)
OF_ONE(ceil) OF_ONE(cos) OF_ONE(cosh) OF_ONE(erf) OF_ONE(erfc) OF_ONE(exp) OF_ONE(exp10)
OF_ONE(exp2) OF_ONE(expm1) OF_ONE(fabs) OF_ONE(floor) OF_ONE(j0) OF_ONE(j1) OF_ONE(lgamma)
OF_ONE(log) OF_ONE(log10) OF_ONE(log1p) OF_ONE(log2) OF_ONE(logb) OF_ONE(rint) OF_ONE(round)
OF_ONE(sin) OF_ONE(sinh) OF_ONE(sqrt) OF_ONE(tan) OF_ONE(tanh) OF_ONE(tgamma) OF_ONE(trunc)
OF_ONE(y0) OF_ONE(y1)
OF_TWO(atan2) OF_TWO(copysign) OF_TWO(fdim) OF_TWO(fmax) OF_TWO(fmin) OF_TWO(fmod) OF_TWO(hypot)
OF_TWO(nextafter) OF_TWO(pow) OF_TWO(remainder)
#undef OF_ONE
#undef OF_TWO
static inline float fma(float a, float b, float c) { return fmaf(a, b, c); }
static inline float ldexp(float a, int n) { return ldexpf(a, n); }
static inline float jn(int n, float a) { return jnf(n, a); }
static inline float yn(int n, float a) { return ynf(n, a); }
/* clang-format on */

#define CLASSIFIER(name)                                \
    template <class T> static inline bool name(T value) \
    {                                                   \
        return __builtin_##name(value);                 \
    }
CLASSIFIER(isnan)
CLASSIFIER(isinf)
CLASSIFIER(isfinite)
CLASSIFIER(signbit)
#undef CLASSIFIER

static inline float __int_as_float(int bits)
{
    return __builtin_bit_cast(float, bits);
}

struct uint3 {
    unsigned x, y, z;
};
typedef uint3 dim3;

struct __align__(16) uint4
{
    unsigned x, y, z, w;
};

struct __align__(16) float4
{
    float x, y, z, w;
};

namespace ferry_double
{

/* In a module with barriers, each thread of a block has a stack of its own. */
struct fiber {
    char stack[64 << 10];
    void *resume[5];
    bool has_started;
    double offered; /* in a shuffle */
};

struct thread {
    uint3 index, block_index, block, grid;
    kernel_outcome outcome;
    void *escape[5];

    fiber *fibers, *running;
    void *scheduler[5];
    void (*call_kernel)(const void *closure);
    const void *closure;
    unsigned waiting;   /* the threads that have reached the barrier */
    bool vote, verdict; /* of __syncthreads_or: at this barrier, and at the last */
};

inline __thread thread *self __attribute__((tls_model("initial-exec")));

/* A module has shared memory for one block, so its launches take turns if it uses any. */
extern "C" const bool ferry_double_shares __attribute__((weak, visibility("hidden")));
inline bool shared_is_taken;

struct turn {
    turn()
    {
        while (&ferry_double_shares && __atomic_test_and_set(&shared_is_taken, __ATOMIC_ACQUIRE))
            sched_yield();
    }

    ~turn()
    {
        __atomic_clear(&shared_is_taken, __ATOMIC_RELEASE);
    }
};

[[noreturn]] __attribute__((noinline)) static void stop(kernel_outcome outcome)
{
    self->outcome = outcome;
    __builtin_longjmp(self->escape, 1);
}

[[noreturn]] static void fail_assertion(const char *function, int line, const char *condition)
{
    dprintf(2, "%s, line %d: Assertion `%s` failed.\n", function, line, condition);
    stop(KERNEL_ASSERTED);
}

/* Steps through a box with x fastest. False at its end, where the index is zero again. */
static inline bool advance(uint3 &index, const uint3 &size)
{
    if (++index.x < size.x)
        return true;
    index.x = 0;
    if (++index.y < size.y)
        return true;
    index.y = 0;
    if (++index.z < size.z)
        return true;
    index.z = 0;
    return false;
}

extern "C" const bool ferry_double_has_barriers __attribute__((weak, visibility("hidden")));

[[noreturn]] __attribute__((noinline)) static void jump(void **to)
{
    __builtin_longjmp(to, 1);
}

__attribute__((noinline)) static void yield()
{
    if (!__builtin_setjmp(self->running->resume))
        jump(self->scheduler);
}

/* A fiber serves the same thread of every block. */
static void run_fiber()
{
    for (;; yield())
        self->call_kernel(self->closure);
}

/* swapcontext would make a system call at every barrier, so a context only starts a fiber. */
__attribute__((noinline)) static void start(fiber &next)
{
    struct __align__(16) /* how a ucontext_t begins on Linux */
    {
        unsigned long flags;
        void *link, *stack;
        int stack_flags;
        size_t stack_bytes;
        char rest[8 << 10];
    }
    context;
    getcontext(&context);
    context.link = nullptr, context.stack = next.stack, context.stack_bytes = sizeof next.stack;
    makecontext(&context, run_fiber, 0);
    next.has_started = true;
    setcontext(&context);
}

__attribute__((noinline)) static void resume(fiber &next)
{
    self->running = &next;
    if (!__builtin_setjmp(self->scheduler))
        next.has_started ? jump(next.resume) : start(next);
}

static inline uint3 index_of(unsigned long number, const uint3 &size)
{
    return {unsigned(number % size.x), unsigned(number / size.x % size.y),
            unsigned(number / size.x / size.y)};
}

/*
 * CUDA promises no order, so every other launch runs blocks and threads backwards. A barrier that
 * only some of a block's threads reach is undefined there, and fails the launch here.
 */
static void run_with_barriers(thread &current)
{
    static unsigned launches;
    const bool backwards = __atomic_fetch_add(&launches, 1, __ATOMIC_RELAXED) % 2;
    const unsigned threads = current.block.x * current.block.y * current.block.z;
    const unsigned long blocks = 1UL * current.grid.x * current.grid.y * current.grid.z;
    if (!(current.fibers = (fiber *)malloc(threads * sizeof(fiber))))
        stop(KERNEL_TRAPPED);
    for (unsigned i = 0; i < threads; i++)
        current.fibers[i].has_started = false;
    for (unsigned long block = 0; block < blocks; block++) {
        current.block_index = index_of(backwards ? blocks - 1 - block : block, current.grid);
        do {
            current.verdict = current.vote, current.vote = false, current.waiting = 0;
            for (unsigned i = 0; i < threads; i++) {
                unsigned number = backwards ? threads - 1 - i : i;
                current.index = index_of(number, current.block);
                resume(current.fibers[number]);
            }
        } while (current.waiting == threads);
        if (current.waiting)
            stop(KERNEL_TRAPPED);
    }
}

template <class T>
constexpr parameter_kind kind_of = __is_class(T) ? PARAMETER_STRUCT : PARAMETER_SCALAR;
template <class T> constexpr parameter_kind kind_of<T *> = PARAMETER_POINTER;

/* Loads the arguments one at a time, then runs every thread with them. */
template <auto Kernel, class... Left> struct runner {
    template <class... Loaded> static void run(void **, const Loaded &...values)
    {
        thread &current = *self;
        if (&ferry_double_has_barriers) {
            const auto call = [&] { Kernel(values...); };
            current.closure = &call;
            current.call_kernel = [](const void *closure) { (*(decltype(&call))closure)(); };
            return run_with_barriers(current);
        }
        do {
            do
                Kernel(values...);
            while (advance(current.index, current.block));
        } while (advance(current.block_index, current.grid));
    }
};

template <auto Kernel, class Next, class... Left> struct runner<Kernel, Next, Left...> {
    template <class... Loaded> static void run(void **arguments, const Loaded &...values)
    {
        Next next;
        __builtin_memcpy(&next, *arguments, sizeof next);
        runner<Kernel, Left...>::run(arguments + 1, values..., next);
    }
};

template <auto Kernel> struct description;

template <class... Parameters, void (*Kernel)(Parameters...)> struct description<Kernel> {
    static kernel_outcome run(const unsigned grid[3], const unsigned block[3], void **arguments)
    {
        thread current = {{}, {}, {block[0], block[1], block[2]}, {grid[0], grid[1], grid[2]}};
        const turn mine;
        self = &current;
        if (!__builtin_setjmp(current.escape))
            runner<Kernel, Parameters...>::run(arguments);
        free(self->fibers);
        return self->outcome;
    }

    static constexpr kernel_parameter parameters[] = {
        {kind_of<Parameters>, sizeof(Parameters), alignof(Parameters)}..., {}};
    static constexpr kernel_entry entry = {sizeof...(Parameters), parameters, run};
};

} // namespace ferry_double

/* The compiler appends one of these for each kernel. */
#define FERRY_DOUBLE_EXPORT(name)                                        \
    extern "C" __global__ const kernel_entry ferry_double_entry_##name = \
        ferry_double::description<name>::entry;

/* And one of these for each `extern __shared__` array. They all begin at the same address. */
#define FERRY_DOUBLE_SHARED(name) \
    asm(".weak " #name "\n.hidden " #name "\n.set " #name ", ferry_double_shared");

#define FERRY_DOUBLE_SHARED_MEMORY                                          \
    extern "C" __attribute__((weak)) const bool ferry_double_shares = true; \
    __attribute__((weak, used)) __align__(16) char ferry_double_shared[MAX_SHARED_BYTES];

#define FERRY_DOUBLE_BARRIERS \
    extern "C" __attribute__((weak)) const bool ferry_double_has_barriers = true;

#define FERRY_DOUBLE_WAITS \
    extern "C" __global__ __attribute__((weak)) const bool ferry_double_waits = true;

/* A stream's kernels never overlap here, so these two instructions of PTX do nothing. */
asm(".macro griddepcontrol.wait\n.endm\n.macro griddepcontrol.launch_dependents\n.endm");

#define threadIdx (static_cast<const uint3 &>(ferry_double::self->index))
#define blockIdx (static_cast<const uint3 &>(ferry_double::self->block_index))
#define blockDim (static_cast<const dim3 &>(ferry_double::self->block))
#define gridDim (static_cast<const dim3 &>(ferry_double::self->grid))

#define assert(condition) \
    ((condition) ? (void)0 : ferry_double::fail_assertion(__func__, __LINE__, #condition))

static inline void __trap()
{
    ferry_double::stop(KERNEL_TRAPPED);
}

static inline void __threadfence_system()
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

static inline void __threadfence()
{
    __threadfence_system();
}

static inline int __syncthreads_or(int vote)
{
    ferry_double::self->vote |= vote != 0;
    ferry_double::self->waiting++;
    ferry_double::yield();
    return ferry_double::self->verdict;
}

static inline void __syncthreads()
{
    __syncthreads_or(0);
}

/* It is made of barriers, so here the whole block must call it, in a module that has a barrier. */
static inline double __shfl_down_sync(unsigned mask, double value, unsigned distance)
{
    ferry_double::thread &current = *ferry_double::self;
    assert(mask == 0xffffffff && current.fibers && blockDim.x % 32 == 0);
    current.running->offered = value;
    __syncthreads();
    if (threadIdx.x % 32 + distance < 32)
        value = current.running[distance].offered;
    __syncthreads();
    return value;
}

template <class A, class B> static inline auto min(A a, B b)
{
    return a < b ? a : b;
}

template <class A, class B> static inline auto max(A a, B b)
{
    return a > b ? a : b;
}

/* Truly atomic, because kernels of different streams do run at once. */
#define ATOMIC(name, T, result, ...)                                                    \
    static inline T name(T *address, ##__VA_ARGS__, T value)                            \
    {                                                                                   \
        T old, next;                                                                    \
        __atomic_load(address, &old, __ATOMIC_RELAXED);                                 \
        do                                                                              \
            next = result;                                                              \
        while (!__atomic_compare_exchange(address, &old, &next, true, __ATOMIC_RELAXED, \
                                          __ATOMIC_RELAXED));                           \
        return old;                                                                     \
    }

/* As in CUDA, none takes a long. */
#define INTEGER_ATOMICS(T)                \
    ATOMIC(atomicAdd, T, old + value)     \
    ATOMIC(atomicMin, T, min(old, value)) \
    ATOMIC(atomicMax, T, max(old, value)) \
    ATOMIC(atomicCAS, T, old == expected ? value : old, T expected)
INTEGER_ATOMICS(int)
INTEGER_ATOMICS(unsigned)
INTEGER_ATOMICS(unsigned long long)
ATOMIC(atomicAdd, float, old + value)
ATOMIC(atomicAdd, double, old + value)
ATOMIC(atomicInc, unsigned, old >= value ? 0 : old + 1)
#undef INTEGER_ATOMICS
#undef ATOMIC
