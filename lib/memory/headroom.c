#include "memory/headroom.h"

#include "base/clock.h"
#include "base/process.h"
#include "memory/residency.h"

#include <assert.h>
#include <inttypes.h>

/* Released memory waits for queued work, which may never end, or may be the work that asks. */
#define WAIT_SECONDS 10

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static idle_memory *entries;
static atomic_size_t expected_bytes;
/*
 * The expected bytes that headroom_claim_expected has not given out. Any above `expected_bytes` do
 * not count.
 */
static atomic_size_t unclaimed_bytes;
/* A wait has timed out and nothing has arrived since, so nobody waits again. */
static atomic_bool timed_out;

static void forget_parent(void)
{
    pthread_mutex_init(&lock, NULL);
    entries = NULL;
    expected_bytes = unclaimed_bytes = 0;
    timed_out = false;
}
RUN_IN_FORKED_CHILD(forget_parent)

void headroom_add(idle_memory *entry)
{
    LOCK_SCOPE(&lock);
    entry->next = entries;
    entries = entry;
}

void headroom_remove(idle_memory *entry)
{
    LOCK_SCOPE(&lock);
    idle_memory **link = &entries;
    while (*link && *link != entry)
        link = &(*link)->next;
    if (*link)
        *link = entry->next;
}

static void trim_all(void)
{
    LOCK_SCOPE(&lock);
    for (idle_memory *each = entries; each; each = each->next)
        each->trim(each);
}

void headroom_expect(size_t bytes)
{
    expected_bytes += bytes;
    unclaimed_bytes += bytes;
}

void headroom_arrived(size_t bytes)
{
    assert(expected_bytes >= bytes);
    expected_bytes -= bytes;
    timed_out = false;
}

size_t headroom_expected(void)
{
    return expected_bytes;
}

/* The page tables of the process and of a driver each take 8 bytes for every 4 KiB. */
static size_t with_page_tables(size_t bytes)
{
    return bytes + min_size(bytes / 256, SIZE_MAX - bytes);
}

bool headroom_allows(const cgroup *limits, size_t bytes)
{
    size_t cost = with_page_tables(bytes);
    return !cost || cgroups_room(limits, cost) == cost;
}

bool headroom_claim_expected(const cgroup *limits, size_t bytes, size_t backlog)
{
    if (expected_bytes < backlog || !headroom_allows(limits, bytes))
        return false;
    for (size_t seen = unclaimed_bytes, left; (left = min_size(seen, expected_bytes)) >= bytes;)
        if (atomic_compare_exchange_weak(&unclaimed_bytes, &seen, left - bytes))
            return true;
    return false;
}

static ferry_status reclaim(const cgroup *limits, size_t bytes)
{
    size_t cost = with_page_tables(bytes);
    for (uint64_t started = clock_now(), deadline = clock_deadline(WAIT_SECONDS);;) {
        /* This is read first, so that what arrives meanwhile is not missed. */
        size_t coming = expected_bytes;
        trim_all();
        uint64_t room = cgroups_room(limits, cost);
        if (room == cost)
            return FERRY_OK;
        if (coming < cost - room || timed_out || !thread_may_block())
            return fail(
                FERRY_OUT_OF_MEMORY,
                "cannot get %zu bytes of host memory: this job's cgroup limits it to %" PRIu64
                ", and has room for %" PRIu64,
                bytes, cgroups_limit(limits), room);
        if (!clock_back_off(started, deadline))
            timed_out = true;
    }
}

ferry_status headroom_make(const cgroup *limits, const void *start, size_t bytes, size_t *needed)
{
    /* Pages that the program or another process has touched are paid for, but slow to count. */
    bool fits = headroom_allows(limits, bytes);
    if (!fits && start) {
        bytes = absent_bytes(start, bytes);
        fits = headroom_allows(limits, bytes);
    }
    if (needed)
        *needed = bytes;
    return fits ? FERRY_OK : reclaim(limits, bytes);
}
