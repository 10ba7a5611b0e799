#include "runtime/file/snapshot.h"

#include "runtime/context/deferred_free.h"
#include "runtime/copy/copy_operation.h"

/* A snapshot that is larger than the limit waits until there is no other. */
static ferry_status wait_for_room(ferry_context *context, size_t bytes)
{
    snapshot_budget *all = &context->snapshots;
    ferry_status status = FERRY_OK;
    LOCK_SCOPE(&all->lock);
    while (all->bytes && all->bytes + bytes > context->settings.snapshot_bytes &&
           (status = thread_check_may_block()) == FERRY_OK)
        pthread_cond_wait(&all->shrunk, &all->lock);
    all->bytes += status == FERRY_OK ? bytes : 0;
    return status;
}

/*
 * The writes count as a client of their own, so they hold up neither this queue's copies nor a
 * later queue on its lane.
 */
ferry_status snapshot_choose_lane(const ferry_queue *queue, lane **chosen)
{
    timepoint client = {&queue->lane->line, queue->first};
    TRY(device_service_lane(context_host(queue->context), client, chosen));
    return lane_throttle(*chosen);
}

void snapshot_release(snapshot *taken)
{
    if (!taken->context)
        return;
    snapshot_budget *all = &taken->context->snapshots;
    failure_holds_release(&taken->held);
    defer_free_block(taken->context, taken->filled, taken->memory);
    LOCK_SCOPE(&all->lock);
    all->bytes -= taken->bytes;
    pthread_cond_broadcast(&all->shrunk);
}

/*
 * Pinning takes many times as long as the copy, so the pool may keep what snapshots held at once.
 * The margin is for its other blocks, which would otherwise push these out.
 */
static void keep_memory_for_next(ferry_context *context, device_state *near)
{
    LOCK_SCOPE(&context->snapshots.lock);
    size_t held = min_size(context->snapshots.bytes, context->settings.snapshot_bytes);
    pool_allow_idle(near->host_pool, held + held / 8);
}

static ferry_status take_memory(device_state *near, size_t bytes, block **taken)
{
    ferry_status status = pool_take(near->host_pool, bytes, taken);
    if (status != FERRY_OUT_OF_MEMORY || !pool_shortfall(near->host_pool, bytes))
        return status;
    page_policy unpinned = {FERRY_NUMA_FIRST_TOUCH, NO_NODE, false};
    return pool_take_single(near->host_pool, bytes, unpinned, taken);
}

/*
 * Where an entry goes after `used` bytes. A large one gets the same offset within a page as it has
 * in the file, which O_DIRECT needs.
 */
static size_t place_after(size_t used, const box *in_file)
{
    bool large = box_bytes(in_file) >= 16 * DIRECT_ALIGNMENT;
    return used + (large ? (in_file->offset - used) % DIRECT_ALIGNMENT : 0);
}

static size_t bytes_needed(const copy_list *list)
{
    size_t used = 0;
    VECTOR_EACH (each, &list->entries)
        used = place_after(used, &each->to.at.memory.box) + box_bytes(&each->to.at.memory.box);
    return used;
}

/* Splits each entry in two: from its source to the snapshot, and from there to the file. */
static ferry_status redirect_sources(copy_list *list, copy_list *to_snapshot, const block *memory)
{
    size_t used = 0;
    to_snapshot->item = list->item;
    to_snapshot->unmerged_reads = list->unmerged_reads;
    to_snapshot->unmerged_reads.borrowed = true;
    VECTOR_EACH (each, &list->entries) {
        const box *in_file = &each->to.at.memory.box;
        used = place_after(used, in_file);
        copy_end copy = {.at.memory = {NULL, memory->handle, box_packed(in_file, used)},
                         .pages = memory->single ? NULL : memory->pages};
        used += box_bytes(in_file);
        TRY(VECTOR_PUSH(&to_snapshot->entries, (copy_entry){copy, each->from, each->index}));
        each->from = copy;
    }
    return FERRY_OK;
}

ferry_status snapshot_take(snapshot *taken, ferry_queue *queue, copy_list *list)
{
    size_t bytes = bytes_needed(list);
    TRY(wait_for_room(queue->context, bytes));
    *taken = (snapshot){.context = queue->context, .bytes = bytes};
    TRY(take_memory(queue->device_state, bytes, &taken->memory));
    keep_memory_for_next(queue->context, queue->device_state);
    COPY_LIST(to_snapshot);
    TRY(redirect_sources(list, &to_snapshot, taken->memory));
    submission request = {.queue = queue, .call = "ferry_file_write_extents"};
    COPY_OPERATION(copying, request);
    TRY(copy_operation_begin(&copying, &to_snapshot, NULL));
    copying.work.fenced = copying.work.reported_elsewhere = true;
    copying.work.held_in = &taken->held;
    TRY(copy_operation_submit(&copying, &copying.work));
    taken->filled = copying.op.submission.at;
    return submission_finish(&copying.op.submission);
}
