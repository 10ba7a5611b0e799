/* Chooses a copy's threads, chunk size and method. docs/performance.md has the measurements. */
#include "transfer/staging/pageable_copy.h"

#include "memory/huge_pages.h"
#include "transfer/staging/pipeline.h"

#define LEAST_FOR_WORKERS (2 * MIB) /* A smaller copy is over before a worker has woken. */
#define BYTES_PER_THREAD (512 * KIB)
#define SMALLEST_CHUNK (128 * KIB)
#define CHUNKS_PER_THREAD 2
#define LEAST_CHUNKS 4
#define MOST_NON_TEMPORAL_CYCLES 3
#define ROW_COST 64 /* A row counts as at least this many bytes, since it costs a cache miss. */

/*
 * DMA is twice as fast on memory that no core has in its cache, so a worker cycles through a block
 * that is larger than its cache.
 */
#define WORKER_BLOCK (4 * MIB)
/* The block of a caller that copies alone. It is not charged to the budget. */
#define SMALL_BLOCK MIB

/*
 * Sets `*charged` to what the threads' blocks take from the budget. Copies that share a device's
 * link also share the workers. If each took all that it could, most would be left with none.
 */
static ferry_status choose_sizes(pageable_copy *copy, numa_thread_pools *thread_pools,
                                 budget *worker_blocks, size_t *charged)
{
    size_t weight = divide_up(ROW_COST, copy->transfer->to.memory.box.width);
    size_t cost = copy->bytes * weight, threads = 0;
    if (cost >= LEAST_FOR_WORKERS) {
        TRY(numa_thread_pools_get(thread_pools, copy->device->node, &copy->workers));
        size_t share =
            divide_up(thread_pool_size(copy->workers), ++copy->device->copies_with_workers);
        threads = min_size(min_size(share, MOST_COPY_THREADS), cost / BYTES_PER_THREAD);
    }
    while (threads && !budget_charge(worker_blocks, threads * WORKER_BLOCK, false))
        threads--;
    *charged = threads * WORKER_BLOCK;
    copy->thread_count = max_size(threads, 1);
    copy->block_bytes = threads ? WORKER_BLOCK : SMALL_BLOCK;

    size_t even = copy->bytes / max_size(CHUNKS_PER_THREAD * copy->thread_count, LEAST_CHUNKS);
    copy->chunk_bytes =
        min_size(round_up(max_size(even, SMALLEST_CHUNK / weight), 4 * KIB), copy->block_bytes / 2);
    /*
     * A download by workers bypasses the caches, since theirs are of no use to the caller. An
     * upload does, since slots that stay in a cache slow the DMA, unless each thread cycles through
     * its block many times.
     */
    copy->non_temporal =
        copy->uploads
            ? copy->bytes > SMALLEST_CHUNK &&
                  (!threads || copy->bytes <= threads * MOST_NON_TEMPORAL_CYCLES * WORKER_BLOCK)
            : threads > 1 || copy->bytes >= LARGER_THAN_CACHE;
    return FERRY_OK;
}

/* Lowers the number of threads to the blocks that the pool gives. */
static void take_blocks(pageable_copy *copy)
{
    KEEP_LAST_ERROR();
    size_t wanted = copy->thread_count;
    for (copy->thread_count = 0; copy->thread_count < wanted; copy->thread_count++) {
        block **taken = &copy->blocks[copy->thread_count];
        if (pool_take_for_staging(copy->device->pinned_pool, copy->block_bytes, taken) != FERRY_OK)
            return;
        pool_expect(*taken); /* A thread that finds the pool short then waits for this block. */
        copy->pinned &= (*taken)->pages->pinned_for != NULL;
    }
}

/* Makes a short copy on this thread, through one block, and waits for the stream once. */
static ferry_status run_without_fences(const pageable_copy *copy)
{
    char *slot = copy->blocks[0]->handle;
    chunk_part part = {.transfer = copy->transfer};
    chunk only = {.slot = slot, .pinned = copy->pinned, .parts = {.items = &part, .count = 1}};
    ferry_status status = space_check(copy->device);
    while (part.end < copy->bytes && status == FERRY_OK) {
        part.begin = part.slot_offset = part.end;
        part.end = min_size(part.begin + copy->chunk_bytes, copy->bytes);
        if (copy->uploads)
            chunk_part_copy(&part, slot, false, copy->non_temporal);
        status = chunk_enqueue(&only, copy->device, copy->stream, copy->uploads);
    }
    TRY(space_finish(copy->device, copy->stream));
    if (status == FERRY_OK && !copy->uploads) /* Such a download is a single chunk. */
        chunk_part_copy(&part, slot, true, copy->non_temporal);
    return status;
}

ferry_status pageable_copy_run(const transfer *only, numa_thread_pools *thread_pools,
                               budget *worker_blocks, bool *needs_engine)
{
    space *to = only->to.memory.space;
    pageable_copy copy = {.transfer = only,
                          .device = to ? to : only->from.memory.space,
                          .uploads = to != NULL,
                          .pinned = true,
                          .bytes = transfer_bytes(only)};
    size_t charged = 0;
    TRY(space_side_stream(copy.device, copy.uploads, &copy.stream));
    TRY(choose_sizes(&copy, thread_pools, worker_blocks, &charged));
    take_blocks(&copy);
    const region *target = &only->to.memory;
    bool fills_range = !copy.uploads && box_is_range(&target->box);
    range lent =
        huge_pages_begin(fills_range ? region_address(target) : NULL, fills_range ? copy.bytes : 0);

    /* If no slot is used twice and no host leg waits for the device, fences only cost time. */
    size_t most_unfenced = copy.uploads ? copy.block_bytes : copy.chunk_bytes;
    ferry_status status = FERRY_OK;
    if (!copy.thread_count)
        *needs_engine = true;
    else if (copy.thread_count == 1 && copy.bytes <= most_unfenced)
        status = run_without_fences(&copy);
    else
        status = pipeline_run(&copy);

    huge_pages_end(lent);
    while (copy.thread_count)
        pool_give(copy.blocks[--copy.thread_count]);
    if (copy.workers)
        copy.device->copies_with_workers--;
    if (charged)
        budget_refund(worker_blocks, charged);
    return status;
}
