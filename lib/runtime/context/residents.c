#include "runtime/context/residents.h"

#include "base/clock.h"

/* Threads keep their own time, and write the shared clock only when they are this far ahead. */
#define CLOCK_DRIFT 256

static _Thread_local uint64_t thread_time;

static inline void note_use(residents *all, resident *used, uint64_t drift)
{
    uint64_t shared = atomic_load_explicit(&all->clock, memory_order_relaxed),
             last = atomic_load_explicit(&used->last_use, memory_order_relaxed),
             now = thread_time = max_size(max_size(shared, last), thread_time) + 1;
    atomic_store_explicit(&used->last_use, now, memory_order_relaxed);
    if (now - shared > drift)
        atomic_store_explicit(&all->clock, now, memory_order_relaxed);
}

void residents_touch(residents *all, resident *used)
{
    note_use(all, used, CLOCK_DRIFT);
}

static void file_by_last_use(residents *all, resident *item)
{
    uint64_t time = item->last_use;
    item->filed = (range){.begin = time, .end = time};
    range_map_insert(&all->by_age, &item->filed);
    if (all->passed && time < all->passed->begin)
        all->passed = item->filed.previous;
}

static void unfile(residents *all, resident *item)
{
    if (all->passed == &item->filed)
        all->passed = item->filed.previous;
    range_map_remove(&all->by_age, &item->filed);
}

void residents_add(residents *all, resident *added, pthread_mutex_t *guard)
{
    note_use(all, added, 0);
    pthread_mutex_lock(&all->lock);
    added->guard = guard;
    file_by_last_use(all, added);
    pthread_mutex_unlock(&all->lock);
}

void residents_remove(residents *all, resident *gone)
{
    if (!gone->guard)
        return;
    pthread_mutex_lock(&all->lock);
    if (!gone->exempt)
        unfile(all, gone);
    gone->guard = NULL;
    gone->exempt = false;
    pthread_mutex_unlock(&all->lock);
}

void residents_exempt(residents *all, resident *item)
{
    pthread_mutex_lock(&all->lock);
    unfile(all, item);
    item->exempt = true;
    pthread_mutex_unlock(&all->lock);
}

void residents_end_exemption(residents *all, resident *item)
{
    if (!item->exempt)
        return;
    pthread_mutex_lock(&all->lock);
    item->exempt = false;
    file_by_last_use(all, item);
    pthread_mutex_unlock(&all->lock);
}

static resident *find_oldest(residents *all, uint64_t shortage)
{
    if (all->passed_in != shortage)
        all->passed = NULL;
    all->passed_in = shortage;
    for (range *node; (node = all->passed ? all->passed->next : range_map_from(&all->by_age, 0));) {
        resident *item = CONTAINER_OF(node, resident, filed);
        if (item->spared_in == shortage) {
            all->passed = node;
        } else if (item->last_use == node->begin) {
            return item;
        } else {
            unfile(all, item);
            file_by_last_use(all, item);
        }
    }
    return NULL;
}

/* Guards come first in the order of locks, so here one can only be tried. */
resident *residents_lock_oldest(residents *all, uint64_t shortage)
{
    for (uint64_t started = clock_now();; clock_back_off(started, NEVER)) {
        pthread_mutex_lock(&all->lock);
        resident *oldest = find_oldest(all, shortage);
        bool settled = !oldest || pthread_mutex_trylock(oldest->guard) == 0;
        pthread_mutex_unlock(&all->lock);
        if (settled)
            return oldest;
    }
}
