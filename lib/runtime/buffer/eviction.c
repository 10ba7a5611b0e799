#include "runtime/buffer/eviction.h"

#include "runtime/buffer/refresh.h"
#include "runtime/context/deferred_free.h"
#include "runtime/submit/fence.h"

/* The work on a segment may never finish. After waiting this long, another segment is evicted. */
#define WAIT_SECONDS 1
/* A write-back also fails if what it waited for did, and then there is nothing left to save. */
#define WRITE_BACK_ATTEMPTS 3
/* An attempt can itself release memory that the next one needs, by merging segments. */
#define MOST_POOL_WAITS 3

bool eviction_blocks(const eviction_round *own, const segment *wanted)
{
    uint64_t current = own->where->eviction_round;
    return current && current != own->number && thread_may_block() &&
           (!wanted || wanted->lru_entry.chosen_in == current);
}

void eviction_protect(const eviction_round *own, ferry_buffer *buffer, const box *shape)
{
    for (segment *each = replica_segment_from(buffer, own->where, shape->offset);
         each && each->range.begin < box_end(shape); each = (segment *)each->range.next)
        each->lru_entry.skipped_in = own->number;
}

static void take_new_number(eviction_round *own)
{
    own->where->eviction_round = own->number = ++own->where->eviction_round_count;
}

static void begin(eviction_round *own)
{
    pthread_mutex_lock(&own->where->eviction_lock);
    take_new_number(own);
}

void eviction_end(eviction_round *own)
{
    if (!own->number)
        return;
    own->where->eviction_round = own->number = 0;
    pthread_mutex_unlock(&own->where->eviction_lock);
}

typedef enum victim_state {
    NO_VICTIM,
    EVICTED,
    SKIPPED,
    UNISSUED, /* Its work has yet to reach the driver, which may take any time. */
    BUSY,     /* It can be evicted once its work and its write-back have finished. */
} victim_state;

/* One step in evicting the least recently used segment. */
typedef struct eviction_step {
    victim_state state;
    dependencies waits;
    source_list unsaved;
    size_t written, freed;
} eviction_step;

/* Wrapped or shared host memory may be in use by its owner, so it spills to other pages. */
static ferry_status write_back(segment *victim, device_state *where, eviction_step *step)
{
    ferry_buffer *buffer = victim->buffer;
    bool spills = buffer->home && device_is_host(buffer->home);
    unsigned storage = spills ? SPILL_STORAGE : HOST_STORAGE;
    VECTOR_EACH (part, &step->unsaved) {
        TRY((spills ? host_spill_back : host_replica_back)(buffer, where, &part->box));
        step->written += box_bytes(&part->box);
    }
    TRY(refresh_parts(buffer, storage, &step->unsaved, NULL, (trace_label){.access = "eviction"}));
    VECTOR_EACH (part, &step->unsaved)
        TRY(coherence_prepare(&(data_access){&buffer->tracker.map, part->box, storage, ACCESS_READ},
                              1, &step->waits));
    return FERRY_OK;
}

static bool are_issued(const dependencies *waits, uint64_t deadline)
{
    for (size_t i = 0; i < waits->count; i++)
        if (!timepoint_wait_issued(waits->items[i].on, deadline))
            return false;
    return true;
}

/* It needs the buffer's lock. It polls the work first, so that a failed write-back is known. */
static ferry_status try_to_evict(const eviction_round *own, segment *victim, eviction_step *step)
{
    device_state *where = own->where;
    cell_map *map = &victim->buffer->tracker.map;
    box all = segment_box(victim);
    uint64_t lost = context_lost_storages(where->context);
    step->state = SKIPPED;
    if (victim->leases || victim->buffer->detached)
        lru_exempt(&where->lru, &victim->lru_entry);
    if (!segment_can_be_freed(victim))
        return FERRY_OK;
    TRY(segment_list_busy(victim, &step->waits));
    if (!own->evicts_all && !are_issued(&step->waits, AT_ONCE)) {
        step->state = own->skips_unissued ? SKIPPED : UNISSUED;
        return FERRY_OK;
    }
    bool idle = dependencies_wait(&step->waits, AT_ONCE) == FERRY_OK;
    if (victim->buffer->lease_count &&
        coherence_is_last_copy_of_leased(map, &all, where->storage, lost))
        return FERRY_OK;
    TRY(sources_list(map, &all, PARTS_HELD_ALONE, where->storage, &(copy_costs){.lost = lost},
                     &step->unsaved));
    step->state = BUSY;
    if (step->unsaved.count || !idle)
        return write_back(victim, where, step);

    TRY(coherence_evict(map, &all, where->storage, lost));
    step->state = EVICTED;
    step->freed = victim->block->bytes;
    segment_unlink(victim);
    segment_destroy(victim);
    return FERRY_OK;
}

static ferry_status take_step(eviction_round *own, eviction_step *step)
{
    lru_entry *oldest = lru_lock_oldest(&own->where->lru, own->number);
    if (!oldest)
        return FERRY_OK;
    pthread_mutex_t *guard = oldest->guard;
    ferry_status status = try_to_evict(own, CONTAINER_OF(oldest, segment, lru_entry), step);
    if (step->state == SKIPPED)
        oldest->skipped_in = own->number;
    else if (step->state != EVICTED)
        oldest->chosen_in = own->number;
    pthread_mutex_unlock(guard);
    TRY(status);
    if (step->state == UNISSUED)
        own->skips_unissued = !are_issued(&step->waits, clock_deadline(WAIT_SECONDS));
    return step->state == BUSY ? dependencies_wait(&step->waits, NEVER) : FERRY_OK;
}

/* Evicts until `wanted` bytes are freed, or nothing more can go. */
static ferry_status evict(eviction_round *own, size_t wanted, size_t *freed)
{
    device_state *where = own->where;
    for (unsigned failures = 0; *freed < wanted;) {
        TRY(space_check(&where->space));
        eviction_step step = {0};
        dependencies_init(&step.waits);
        ferry_status status = take_step(own, &step);
        dependencies_free(&step.waits);
        VECTOR_FREE(&step.unsaved);
        if (step.state == NO_VICTIM)
            break;
        failures = step.freed ? 0 : failures + (status != FERRY_OK);
        if (failures == WRITE_BACK_ATTEMPTS)
            return status;
        where->written_back_bytes += status == FERRY_OK ? step.written : 0;
        where->evictions += step.freed > 0;
        where->evicted_bytes += step.freed;
        *freed += step.freed;
    }
    return FERRY_OK;
}

/* Under the limit the shortfall is known. The driver gives no such figure. */
static size_t bytes_to_free(const eviction_round *own, size_t bytes)
{
    size_t shortfall = pool_shortfall(own->where->device_pool, bytes);
    return shortfall ? shortfall : bytes;
}

/* Under a new number, the segments that the round has skipped are candidates again. */
static ferry_status evict_any(eviction_round *own, size_t wanted)
{
    own->evicts_all = true;
    take_new_number(own);
    return evict(own, wanted, &(size_t){0});
}

static ferry_status free_by_any_means(eviction_round *own, size_t bytes)
{
    pool *blocks = own->where->device_pool;
    free_leftovers(own->where->context);
    if (!own->evicts_all) /* The caller's own segments may be in the way, or too large. */
        TRY(evict_any(own, SIZE_MAX));
    else
        pool_await(blocks,
                   ++own->pool_waits < MOST_POOL_WAITS ? bytes_to_free(own, bytes) : SIZE_MAX,
                   NEVER);
    pool_trim(blocks);
    return FERRY_OK;
}

static ferry_status free_something(eviction_round *own, size_t bytes)
{
    size_t freed = 0;
    if (!own->number) {
        begin(own);
        pool_await(own->where->device_pool, bytes_to_free(own, bytes),
                   clock_deadline(WAIT_SECONDS));
        return FERRY_OK;
    }
    if (!own->evicts_all)
        TRY(evict(own, bytes_to_free(own, bytes), &freed));
    return freed ? FERRY_OK : free_by_any_means(own, bytes);
}

static ferry_status check_size(device_state *where, size_t bytes, size_t total)
{
    const ferry_hardware *item = &where->space.hardware->info;
    size_t room = device_capacity(where);
    if (min_size(bytes, total) > where->space.largest_allocation)
        return FERRY_OUT_OF_MEMORY; /* The driver's own message stands. */
    if (total > room)
        return fail(FERRY_OUT_OF_MEMORY,
                    "the operation needs %zu bytes at once on %s, whose %s is %zu; work on smaller "
                    "views",
                    total, item->selector, room < item->memory_bytes ? "budget" : "memory", room);
    if (!thread_may_block())
        return fail(FERRY_WOULD_BLOCK,
                    "%s is short of memory, and a callback must not wait for eviction",
                    item->selector);
    return FERRY_OK;
}

ferry_status eviction_make_room(eviction_round *own, size_t bytes, size_t total)
{
    TRY(check_size(own->where, bytes, total));
    if (own->pool_waits < MOST_POOL_WAITS)
        return free_something(own, bytes);
    error_describe(*ferry_last_error(),
                   "%s; leases, contiguous buffers and plain allocations cannot be evicted",
                   ferry_last_error()->message);
    return FERRY_OUT_OF_MEMORY;
}

ferry_status take_device_block(device_state *where, __typeof__(pool_take) *take, size_t bytes,
                               block **taken)
{
    ON_SCOPE_EXIT(eviction_end) eviction_round own = {.where = where};
    for (;;) {
        ferry_status status = eviction_blocks(&own, NULL) ? eviction_refuse(&own)
                                                          : take(where->device_pool, bytes, taken);
        if (status != FERRY_OUT_OF_MEMORY)
            return status;
        TRY(eviction_make_room(&own, bytes, bytes));
    }
}

ferry_status evict_to_limit(device_state *where)
{
    pool *blocks = where->device_pool;
    if (!pool_shortfall(blocks, 0))
        return FERRY_OK;
    ON_SCOPE_EXIT(eviction_end) eviction_round own = {.where = where};
    begin(&own);
    pool_await(blocks, pool_shortfall(blocks, 0), clock_deadline(WAIT_SECONDS));
    TRY(evict(&own, pool_shortfall(blocks, 0), &(size_t){0}));
    return pool_shortfall(blocks, 0) ? evict_any(&own, pool_shortfall(blocks, 0)) : FERRY_OK;
}
