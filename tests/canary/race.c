/* A data race, to prove that ThreadSanitizer is awake. */
#include <pthread.h>
#include <stdatomic.h>

static volatile int contested;
static atomic_int written; /* relaxed, so that it orders the writes in time but not for the tool */

static void *write_too(void *unused)
{
    contested = 1;
    atomic_store_explicit(&written, 1, memory_order_relaxed);
    return unused;
}

int main(void)
{
    pthread_t other;
    if (pthread_create(&other, NULL, write_too, NULL))
        return 1;
    while (!atomic_load_explicit(&written, memory_order_relaxed))
        continue;
    contested = 2;
    return pthread_join(other, NULL);
}
