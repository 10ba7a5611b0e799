/*
 * ferry_atomic_add, _min and _max for each type, in the C that CUDA and OpenCL share. Each gives
 * the old value. What a device has no instruction for is a loop that compares and swaps the bits.
 */
#define FERRY_ATOMIC(operation, name, type, result)                                                \
    FERRY_FUNCTION type ferry_atomic_##operation##_##name(volatile FERRY_GLOBAL type *place,       \
                                                          type value)                              \
    {                                                                                              \
        return (type)result;                                                                       \
    }

#define FERRY_ATOMIC_LOOP(operation, name, type, bits, swap, combine)                              \
    FERRY_FUNCTION type ferry_atomic_##operation##_##name(volatile FERRY_GLOBAL type *place,       \
                                                          type value)                              \
    {                                                                                              \
        union { type number; bits word; } old, wanted;                                             \
        for (bits found = *(volatile FERRY_GLOBAL bits *)place;;) {                                \
            old.word = found;                                                                      \
            wanted.number = combine(old.number, value);                                            \
            found = swap((FERRY_GLOBAL bits *)place, old.word, wanted.word);                       \
            if (found == old.word)                                                                 \
                return old.number;                                                                 \
        }                                                                                          \
    }

#define FERRY_ATOMIC_EXTREMES(name, type, bits, swap)                                              \
    FERRY_ATOMIC_LOOP(min, name, type, bits, swap, ferry_min)                                      \
    FERRY_ATOMIC_LOOP(max, name, type, bits, swap, ferry_max)

#define FERRY_ATOMIC_INTEGERS(name, type)                                                          \
    FERRY_ATOMIC(add, name, type, FERRY_ADD_32((FERRY_GLOBAL type *)place, value))                 \
    FERRY_ATOMIC(min, name, type, FERRY_MIN_32((FERRY_GLOBAL type *)place, value))                 \
    FERRY_ATOMIC(max, name, type, FERRY_MAX_32((FERRY_GLOBAL type *)place, value))

FERRY_ATOMIC_INTEGERS(int, int)
FERRY_ATOMIC_INTEGERS(uint, unsigned)
FERRY_ATOMIC_EXTREMES(float, float, unsigned, FERRY_SWAP_32)
#ifdef FERRY_ADD_FLOATING
FERRY_ATOMIC(add, float, float, FERRY_ADD_FLOATING((float *)place, value))
#else
FERRY_ATOMIC_LOOP(add, float, float, unsigned, FERRY_SWAP_32, ferry_sum)
#endif

#if FERRY_HAS_LONG_ATOMICS
FERRY_ATOMIC(add, long, long, FERRY_ADD_64((FERRY_GLOBAL FERRY_WORD *)place, (FERRY_WORD)value))
FERRY_ATOMIC(add, ulong, unsigned long,
             FERRY_ADD_64((FERRY_GLOBAL FERRY_WORD *)place, (FERRY_WORD)value))
FERRY_ATOMIC_EXTREMES(long, long, FERRY_WORD, FERRY_SWAP_64)
FERRY_ATOMIC_EXTREMES(ulong, unsigned long, FERRY_WORD, FERRY_SWAP_64)
#endif

#if FERRY_HAS_LONG_ATOMICS && FERRY_HAS_DOUBLE
FERRY_ATOMIC_EXTREMES(double, double, FERRY_WORD, FERRY_SWAP_64)
#ifdef FERRY_ADD_FLOATING
FERRY_ATOMIC(add, double, double, FERRY_ADD_FLOATING((double *)place, value))
#else
FERRY_ATOMIC_LOOP(add, double, double, FERRY_WORD, FERRY_SWAP_64, ferry_sum)
#endif
#endif
