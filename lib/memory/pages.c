#include "memory/pages.h"

#include "base/log.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

typedef struct commitment {
    pages *memory;
    size_t first_granule;
    atomic_int error;
} commitment;

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* Huge pages need an aligned start, so map more and trim. */
static char *map_aligned(size_t bytes)
{
    char *raw = mmap(NULL, bytes + GRANULE, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (raw == MAP_FAILED)
        return NULL;
    size_t skipped = round_up((size_t)raw, GRANULE) - (size_t)raw;
    if (skipped)
        munmap(raw, skipped);
    munmap(raw + skipped + bytes, GRANULE - skipped);
    madvise(raw + skipped, bytes, MADV_HUGEPAGE);
    return raw + skipped;
}

ferry_status pages_reserve(workforce *force, page_policy policy, size_t bytes, pages **reserved)
{
    team *workers = NULL;
    TRY(workforce_team(force, policy.node, &workers));
    size_t mapped = round_up(min_size(bytes, SIZE_MAX / 2), page_size());
    char *base = map_aligned(mapped);
    if (!base)
        return fail_system(FERRY_OUT_OF_MEMORY, "mmap", errno, NULL,
                           "cannot reserve %zu bytes of host memory", bytes);
    pages *memory = calloc(1, sizeof *memory + divide_up(mapped, GRANULE) * sizeof(bool));
    if (!memory) {
        munmap(base, mapped);
        return fail_no_memory();
    }
    memory->base = base;
    memory->bytes = mapped;
    memory->workers = workers;
    memory->machine = force->machine;
    memory->policy = policy;
    memory->bound = bind_pages(force->machine, base, mapped, policy);
    if (!memory->bound)
        log_note("cannot set a NUMA policy for pages; placing them by first touch");
    pthread_mutex_init(&memory->lock, NULL);
    *reserved = memory;
    return FERRY_OK;
}

void pages_destroy(pages *memory)
{
    if (!memory)
        return;
    pin_release(memory->pins);
    munmap(memory->base, memory->bytes);
    free(memory);
}

static void commit_granule(size_t index, void *argument)
{
    commitment *job = argument;
    size_t granule = job->first_granule + index;
    if (job->memory->committed[granule] || job->error)
        return;
    char *start = job->memory->base + granule * GRANULE;
    size_t bytes = min_size(GRANULE, job->memory->bytes - granule * GRANULE);
    if (madvise(start, bytes, MADV_POPULATE_WRITE)) {
        if (errno == ENOMEM) {
            job->error = errno;
            return;
        }
        for (size_t at = 0, step = page_size(); at < bytes; at += step) /* before Linux 5.14 */
            __atomic_fetch_or((volatile char *)start + at, 0, __ATOMIC_RELAXED);
    }
    job->memory->committed[granule] = true;
}

/* After a failure the pages stay where they fell, and the next commit tries again. */
static ferry_status enforce_policy(pages *memory, size_t first, size_t end)
{
    size_t bytes = min_size(end * GRANULE, memory->bytes) - first * GRANULE;
    ferry_status status =
        gather_on_node(memory->machine, memory->base + first * GRANULE, bytes, memory->policy.node);
    for (size_t i = first; status != FERRY_OK && i < end; i++)
        memory->committed[i] = false;
    return status;
}

static ferry_status commit(pages *memory, size_t offset, size_t bytes)
{
    size_t first = offset / GRANULE, end = divide_up(offset + bytes, GRANULE);
    while (first < end && memory->committed[first])
        first++;
    if (first == end)
        return FERRY_OK;

    struct sysinfo system;
    if (sysinfo(&system) == 0 && bytes / system.mem_unit > system.totalram)
        return fail(FERRY_OUT_OF_MEMORY, "%zu bytes is more than all of the host's memory", bytes);
    size_t fresh = 0;
    for (size_t i = first; i < end; i++)
        fresh += memory->committed[i] ? 0 : min_size(GRANULE, memory->bytes - i * GRANULE);
    if (memory->policy.strict)
        TRY(check_room_on_node(memory->policy.node, fresh));
    commitment job = {.memory = memory, .first_granule = first};
    team_for(memory->workers, end - first, memory->bound, commit_granule, &job);
    if (job.error)
        return fail_system(FERRY_OUT_OF_MEMORY, "madvise", job.error, NULL,
                           "cannot get %zu bytes of host memory", bytes);
    return memory->policy.strict ? enforce_policy(memory, first, end) : FERRY_OK;
}

ferry_status pages_commit(pages *memory, size_t offset, size_t bytes)
{
    pthread_mutex_lock(&memory->lock);
    ferry_status status = commit(memory, offset, bytes);
    pthread_mutex_unlock(&memory->lock);
    return status;
}

ferry_status pages_prepare(pages *memory, size_t offset, size_t bytes)
{
    return memory->policy.kind == FERRY_NUMA_FIRST_TOUCH ? FERRY_OK
                                                         : pages_commit(memory, offset, bytes);
}

ferry_status pages_pin(pages *memory, space *on, size_t offset, size_t bytes)
{
    size_t begin = round_down(offset, GRANULE);
    size_t end = min_size(round_up(offset + bytes, GRANULE), memory->bytes);
    pthread_mutex_lock(&memory->lock);
    ferry_status status = commit(memory, offset, bytes);
    if (status == FERRY_OK)
        status = pin_acquire(on, memory->base + begin, end - begin, &memory->pins);
    pthread_mutex_unlock(&memory->lock);
    return status;
}

bool pages_try_pin(pages *memory, space *on, size_t offset, size_t bytes)
{
    if (pin_covers(on, memory->base + offset, bytes))
        return true;
    if (!on->ops->pins_in_place)
        return false;
    if (pages_pin(memory, on, offset, bytes) != FERRY_OK)
        log_note("going on without pinning: %s", ferry_last_error()->message);
    return pin_covers(on, memory->base + offset, bytes);
}
