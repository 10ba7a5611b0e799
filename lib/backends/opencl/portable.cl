/* The OpenCL C definitions that portable kernels and lib/runtime/program/prelude.inc rely on. */
#ifndef FERRY_HAS_DOUBLE /* tests set it, to stand for a device without doubles */
#if defined cl_khr_fp64 || defined __opencl_c_fp64
#define FERRY_HAS_DOUBLE 1
#else
#define FERRY_HAS_DOUBLE 0
#endif
#endif

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

/* The specification does not promise this attribute, so tests also do without it. */
#if defined __has_attribute && !defined FERRY_CANNOT_OVERLOAD
#if __has_attribute(overloadable)
#define FERRY_OVERLOADED static inline __attribute__((overloadable))
#endif
#endif

/* Some compilers take an undeclared function for one that returns an int, and only warn. */
#define j0(a) opencl_has_no_bessel_functions
#define j1(a) opencl_has_no_bessel_functions
#define jn(n, a) opencl_has_no_bessel_functions
#define y0(a) opencl_has_no_bessel_functions
#define y1(a) opencl_has_no_bessel_functions
#define yn(n, a) opencl_has_no_bessel_functions

#define FERRY_FUNCTION static inline
#define FERRY_FLOAT_OF_BITS(bits) as_float(bits)
#define FERRY_START
#define FERRY_ENTRY kernel
#define FERRY_ITEM_FUNCTION static inline
#define FERRY_GLOBAL global
#define FERRY_CONSTANT constant
#define FERRY_TABLE constant
#define FERRY_LITERAL(type, name) (type)
#define FERRY_INDEX(axis, number) get_global_id(number)

/* What lib/runtime/program/reduction.inc relies on. A second pass combines the blocks' results. */
#define FERRY_THREAD(axis, number) (unsigned)get_local_id(number)
#define FERRY_THREADS(axis, number) (unsigned)get_local_size(number)
#define FERRY_BLOCK(axis, number) (unsigned)get_group_id(number)
#define FERRY_BLOCKS(axis, number) (unsigned)get_num_groups(number)
#define FERRY_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define FERRY_KEEP_LOOP
#define FERRY_LOCAL local
#define FERRY_DECLARE_LOCAL(name) local unsigned long name[512]
#define FERRY_PASS_PARAMETER , unsigned finished_blocks
#define FERRY_FINISHED_BLOCKS finished_blocks
#define FERRY_PUT(type, slot, value) (*(global type *)(slot) = (value))
#define FERRY_TAKE(type, slot) (*(global type *)(slot))

/* What lib/runtime/program/atomic.inc relies on. Tests set the first, as they do for doubles. */
#if !defined FERRY_HAS_LONG_ATOMICS && defined cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define FERRY_HAS_LONG_ATOMICS 1
#endif
#define FERRY_WORD unsigned long
#define FERRY_ADD_32 atomic_add
#define FERRY_MIN_32 atomic_min
#define FERRY_MAX_32 atomic_max
#define FERRY_SWAP_32 atomic_cmpxchg
#define FERRY_ADD_64 atom_add
#define FERRY_SWAP_64 atom_cmpxchg
