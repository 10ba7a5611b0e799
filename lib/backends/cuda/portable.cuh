/* The CUDA C definitions that portable kernels and lib/runtime/program/prelude.inc rely on. */
#define FERRY_HAS_DOUBLE 1
#define FERRY_OVERLOADED __device__ inline
#define FERRY_FUNCTION __device__ inline
#define FERRY_FLOAT_OF_BITS(bits) __int_as_float(bits)
#define FERRY_ENTRY extern "C" __global__
#define FERRY_ITEM_FUNCTION __device__ __forceinline__
#define FERRY_GLOBAL
#define FERRY_CONSTANT
#define FERRY_TABLE static __device__ const
#define FERRY_LITERAL(type, name) name
#define FERRY_INDEX(axis, number) ((size_t)blockIdx.axis * blockDim.axis + threadIdx.axis)

/*
 * In a graph, a kernel may start before the previous one has ended, and so waits for it before it
 * touches memory. This hides the time that a start takes. Elsewhere it does nothing.
 */
#if __CUDA_ARCH__ >= 900
#define FERRY_START \
    asm volatile("griddepcontrol.launch_dependents; griddepcontrol.wait;" ::: "memory")
#else
#define FERRY_START
#endif

/* What lib/runtime/program/reduction.inc relies on. */
#define FERRY_THREAD(axis, number) threadIdx.axis
#define FERRY_THREADS(axis, number) blockDim.axis
#define FERRY_BLOCK(axis, number) blockIdx.axis
#define FERRY_BLOCKS(axis, number) gridDim.axis
#define FERRY_BARRIER() __syncthreads()
#define FERRY_KEEP_LOOP _Pragma("unroll 1") /* To unroll it takes a division of 64 bits. */
#define FERRY_LOCAL
#define FERRY_DECLARE_LOCAL(name) extern __shared__ unsigned long name[]
#define FERRY_PASS_PARAMETER
#define FERRY_FINISHED_BLOCKS 0u

/*
 * The block that starts last combines the others' results. They are all running by then, so it may
 * wait for them. atomicInc wraps around, which leaves the counter at zero for the next launch.
 */
#define FERRY_COUNT_EARLIER_BLOCKS(counter, blocks) atomicInc(counter, (blocks)-1)
#define FERRY_ANY_THREAD(condition) __syncthreads_or(condition)

/*
 * Each word of a slot has half of a result and a flag that says so. A word arrives whole, so
 * neither side needs a memory fence, which would take longer than a small kernel does.
 */
template <class T> __device__ inline void ferry_put(volatile unsigned long *slot, T value)
{
    unsigned halves[2] = {0, 0};
    memcpy(halves, &value, sizeof value);
    slot[0] = halves[0] | 1UL << 32;
    slot[1] = halves[1] | 1UL << 32;
}

template <class T> __device__ inline T ferry_take(volatile unsigned long *slot)
{
    unsigned long low, high;
    do
        low = slot[0], high = slot[1];
    while (!(low & high & 1UL << 32));
    slot[0] = 0;
    slot[1] = 0;
    const unsigned halves[2] = {(unsigned)low, (unsigned)high};
    T value;
    memcpy(&value, halves, sizeof value);
    return value;
}

#define FERRY_PUT(type, slot, value) ferry_put<type>(slot, value)
#define FERRY_TAKE(type, slot) ferry_take<type>(slot)

/* What lib/runtime/program/atomic.inc relies on. */
#define FERRY_HAS_LONG_ATOMICS 1
#define FERRY_WORD unsigned long long
#define FERRY_ADD_32 atomicAdd
#define FERRY_MIN_32 atomicMin
#define FERRY_MAX_32 atomicMax
#define FERRY_SWAP_32 atomicCAS
#define FERRY_ADD_64 atomicAdd
#define FERRY_SWAP_64 atomicCAS
#if __CUDA_ARCH__ >= 600
#define FERRY_ADD_FLOATING atomicAdd
#endif
