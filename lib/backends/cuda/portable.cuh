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
 * Whether this block is the last to arrive, and so sees what the first thread of every block wrote
 * before. atomicInc wraps around, so the last one leaves the counter at zero for the next launch.
 */
#define FERRY_ARRIVES_LAST(counter, is_first_thread, blocks)                              \
    (__syncthreads_or((is_first_thread) &&                                                \
                      (__threadfence(), atomicInc(counter, (blocks)-1) == (blocks)-1)) && \
     (__threadfence(), true))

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
