#include "base/spin.h"

#include "base/util.h"

#define MOST_SKIPPED 127

static _Thread_local struct {
    size_t to_skip; /* waits that go straight to sleep */
    size_t penalty; /* as many after the next vain spin */
} record;

static void relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static bool begin(uint64_t *ends, unsigned microseconds)
{
    if (record.to_skip) {
        record.to_skip--;
        return false;
    }
    *ends = clock_now() + (uint64_t)microseconds * 1000;
    return true;
}

bool spin_again(uint64_t *ends, unsigned microseconds, bool met)
{
    if (met && *ends)
        record.penalty = 0;
    if (met || !*ends)
        return !met && begin(ends, microseconds);
    relax();
    if (clock_now() < *ends)
        return true;
    record.to_skip = record.penalty;
    record.penalty = min_size(2 * record.penalty + 1, MOST_SKIPPED);
    return false;
}

void spin_afresh(void)
{
    record.to_skip = record.penalty = 0;
}

void spin_mutex_init(pthread_mutex_t *lock)
{
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
#ifdef __GLIBC__
    pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_ADAPTIVE_NP);
#endif
    pthread_mutex_init(lock, &kind);
    pthread_mutexattr_destroy(&kind);
}
