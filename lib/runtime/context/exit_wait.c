#include "runtime/context/exit_wait.h"

#include "base/clock.h"
#include "runtime/lane/fence.h"

#include <stdlib.h>
#include <unistd.h>

/* Long enough for a kernel to be compiled. Work that never ends must not keep the process. */
#define GRACE_SECONDS 10

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ferry_context *watched;
static bool has_handler[BACKEND_LIMIT];

static void await_drivers_of(ferry_context *context, uint64_t deadline)
{
    for (unsigned i = 0; i < context->site_count; i++)
        for (site_lane *entry = context->sites[i]->lanes; entry; entry = entry->next)
            if (!site_is_host(context->sites[i]))
                stamp_wait(lane_tail(&entry->lane), deadline);
}

static void await_drivers(void)
{
    static uint64_t deadline; /* one for the handlers of all backends */
    if (process_is_forked() || !thread_may_block())
        return;
    pthread_mutex_lock(&lock);
    deadline = deadline ? deadline : clock_deadline(GRACE_SECONDS);
    for (ferry_context *each = watched; each; each = each->next_watched)
        await_drivers_of(each, deadline);
    pthread_mutex_unlock(&lock);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): what C++ uses for the destructors of thread_local */
extern int __cxa_thread_atexit_impl(void (*)(void *), void *, void *) __attribute__((weak));
extern void *__dso_handle __attribute__((visibility("hidden")));
/* NOLINTEND(bugprone-reserved-identifier) */

static void await_drivers_first(void *unused)
{
    (void)unused;
    await_drivers();
}

/*
 * A compiler at work keeps adding exit handlers, which then run before Ferry's. The main thread's
 * own destructors run before all of them, and unlike those of other threads only at exit.
 */
static void precede_all_handlers(void)
{
    static bool precedes;
    if (!precedes && __cxa_thread_atexit_impl && gettid() == getpid())
        precedes = __cxa_thread_atexit_impl(await_drivers_first, NULL, &__dso_handle) == 0;
}

/* Under the lock. Where the context is linked in, or else the end of the list. */
static ferry_context **link_to(const ferry_context *context)
{
    ferry_context **link = &watched;
    while (*link && *link != context)
        link = &(*link)->next_watched;
    return link;
}

/* Handlers run in the reverse of their order, so this one comes before the loaded driver's. */
void exit_wait_add(ferry_context *context, ferry_backend id)
{
    if (id == FERRY_BACKEND_HOST)
        return;
    pthread_mutex_lock(&lock);
    *link_to(context) = context;
    has_handler[id] = has_handler[id] || atexit(await_drivers) == 0;
    precede_all_handlers();
    pthread_mutex_unlock(&lock);
}

void exit_wait_remove(ferry_context *context)
{
    pthread_mutex_lock(&lock);
    ferry_context **link = link_to(context);
    if (*link)
        *link = context->next_watched;
    pthread_mutex_unlock(&lock);
}
