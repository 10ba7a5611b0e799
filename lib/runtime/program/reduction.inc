/*
 * The entry point of a portable kernel that reduces, in the C that CUDA and OpenCL share. Each
 * thread loops over its items, each block combines its threads' results, and then one block
 * combines those of all blocks. Every step has a fixed order, whichever block runs when.
 *
 * The kernel defines FERRY_ITEM(x, y, z), which adds an item's shares to the thread's results, and
 * FERRY_RESULTS(f), which gives f(number, type, combine, start, view) for each reduction.
 */
#define ferry_sum(a, b) ((a) + (b))
#define ferry_min(a, b) ((a) <= (b) || (a) != (a) ? (a) : (b))
#define ferry_max(a, b) ((a) >= (b) || (a) != (a) ? (a) : (b))

#define FERRY_REDUCTION_PARAMETERS FERRY_GLOBAL unsigned long *scratch FERRY_PASS_PARAMETER

/* The two words where a block's result waits, past the counter. */
#define FERRY_SLOT(number, of_block, of_all) (scratch + 16 + 2 * (number * (of_all) + (of_block)))

#define FERRY_GLOBAL_ID(axis, number)                                                              \
    (FERRY_BLOCK(axis, number) * FERRY_THREADS(axis, number) + FERRY_THREAD(axis, number))
#define FERRY_STRIDE(axis, number) (FERRY_BLOCKS(axis, number) * FERRY_THREADS(axis, number))

/* A GPU reads fastest if neighbouring threads take neighbouring items, and a CPU if one does. */
#ifdef FERRY_ON_CPU
#define FERRY_DECLARE_ROW                                                                          \
    const unsigned long span = (width + FERRY_STRIDE(x, 0) - 1) / FERRY_STRIDE(x, 0),              \
                        first = FERRY_GLOBAL_ID(x, 0) * span, step = 1,                            \
                        end = first + span < width ? first + span : width
#else
#define FERRY_DECLARE_ROW                                                                          \
    const unsigned long first = FERRY_GLOBAL_ID(x, 0), step = FERRY_STRIDE(x, 0), end = width
#endif

/* If the kernel writes no array, then four items' reads can be in flight together. */
#define FERRY_RUN_ITEMS(only_reads)                                                                \
    FERRY_DECLARE_ROW;                                                                             \
    for (unsigned long k = FERRY_GLOBAL_ID(z, 2); k < depth; k += FERRY_STRIDE(z, 2))              \
        for (unsigned long j = FERRY_GLOBAL_ID(y, 1); j < height; j += FERRY_STRIDE(y, 1)) {       \
            unsigned long i = first;                                                               \
            for (; only_reads && i + 3 * step < end; i += 4 * step) {                              \
                FERRY_ITEM(i, j, k);                                                               \
                FERRY_ITEM(i + step, j, k);                                                        \
                FERRY_ITEM(i + 2 * step, j, k);                                                    \
                FERRY_ITEM(i + 3 * step, j, k);                                                    \
            }                                                                                      \
            FERRY_KEEP_LOOP for (; i < end; i += step)                                             \
                FERRY_ITEM(i, j, k);                                                               \
        }

#define FERRY_DECLARE_RESULT(number, type, combine, start, view) type result_##number = start;
#define FERRY_RESTART(number, type, combine, start, view) result_##number = start;

#define FERRY_ADD(number, type, combine, value)                                                    \
    {                                                                                              \
        const type added = value;                                                                  \
        result_##number = combine(result_##number, added);                                         \
    }

/*
 * Up to eight values become one in each round, so 512 threads need three. The first thread ends with
 * the result. No round writes the places that the one before it reads, so each needs one barrier.
 */
#define FERRY_COMBINE_THREADS(number, type, combine, start, view)                                  \
    FERRY_ROUND(number, type, combine, start, 64, threads)                                         \
    FERRY_ROUND(number, type, combine, start, 8, (threads < 64 ? threads : 64))                    \
    FERRY_ROUND(number, type, combine, start, 1, (threads < 8 ? threads : 8))
#define FERRY_ROUND(number, type, combine, start, kept, count)                                     \
    if (thread >= kept && thread < count)                                                          \
        *(FERRY_LOCAL type *)(shared + thread) = result_##number;                                  \
    FERRY_BARRIER();                                                                               \
    if (thread < kept)                                                                             \
        for (unsigned n = 1; n < 8; n++) {                                                         \
            const type found = *(FERRY_LOCAL type *)(shared + thread + n * kept);                  \
            FERRY_ADD(number, type, combine, thread + n * kept < count ? found : start)            \
        }

#define FERRY_STORE(number, type, combine, start, view) *view = result_##number;
#define FERRY_LEAVE(number, type, combine, start, view)                                            \
    FERRY_PUT(type, FERRY_SLOT(number, block, blocks), result_##number);
#define FERRY_COLLECT(number, type, combine, start, view)                                          \
    FERRY_KEEP_LOOP for (unsigned from = thread; from < finished; from += threads)                 \
        FERRY_ADD(number, type, combine, FERRY_TAKE(type, FERRY_SLOT(number, from, finished)))

#ifdef FERRY_COUNT_EARLIER_BLOCKS
#define FERRY_COUNT_BLOCK                                                                          \
    const unsigned earlier =                                                                       \
        thread == 0 && blocks > 1 ? FERRY_COUNT_EARLIER_BLOCKS((unsigned *)scratch, blocks) : 0
#define FERRY_FINISH_IN_LAST_BLOCK                                                                 \
    if (blocks > 1 && FERRY_ANY_THREAD(earlier == blocks - 1)) {                                   \
        finished = blocks;                                                                         \
        FERRY_RESULTS(FERRY_RESTART)                                                               \
        FERRY_RESULTS(FERRY_COLLECT)                                                               \
        FERRY_RESULTS(FERRY_COMBINE_THREADS)                                                       \
        if (thread == 0) {                                                                         \
            FERRY_RESULTS(FERRY_STORE)                                                             \
        }                                                                                          \
    }
#else
#define FERRY_COUNT_BLOCK
#define FERRY_FINISH_IN_LAST_BLOCK
#endif

#define FERRY_FLATTEN(index, extent)                                                               \
    ((index(z, 2) * extent(y, 1) + index(y, 1)) * extent(x, 0) + index(x, 0))

#define FERRY_REDUCE(only_reads)                                                                   \
    FERRY_DECLARE_LOCAL(shared);                                                                   \
    const unsigned thread = FERRY_FLATTEN(FERRY_THREAD, FERRY_THREADS),                            \
                   threads = FERRY_THREADS(x, 0) * FERRY_THREADS(y, 1) * FERRY_THREADS(z, 2),      \
                   block = FERRY_FLATTEN(FERRY_BLOCK, FERRY_BLOCKS),                               \
                   blocks = FERRY_BLOCKS(x, 0) * FERRY_BLOCKS(y, 1) * FERRY_BLOCKS(z, 2);          \
    unsigned finished = FERRY_FINISHED_BLOCKS;                                                     \
    FERRY_COUNT_BLOCK;                                                                             \
    FERRY_RESULTS(FERRY_DECLARE_RESULT)                                                            \
    if (finished) {                                                                                \
        FERRY_RESULTS(FERRY_COLLECT)                                                               \
    } else if (width && height && depth) {                                                         \
        FERRY_RUN_ITEMS(only_reads)                                                                \
    }                                                                                              \
    FERRY_RESULTS(FERRY_COMBINE_THREADS)                                                           \
    if (thread == 0 && blocks == 1) {                                                              \
        FERRY_RESULTS(FERRY_STORE)                                                                 \
    } else if (thread == 0) {                                                                      \
        FERRY_RESULTS(FERRY_LEAVE)                                                                 \
    }                                                                                              \
    FERRY_FINISH_IN_LAST_BLOCK
