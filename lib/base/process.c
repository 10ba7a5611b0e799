#include "base/process.h"

#include <pthread.h>

static bool forked;

static void note_fork(void)
{
    forked = true;
}

static void install_handler(void)
{
    pthread_atfork(NULL, NULL, note_fork);
}

void process_watch_for_fork(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handler);
}

bool process_is_forked(void)
{
    return forked;
}

ferry_status process_check(void)
{
    if (forked)
        return fail(FERRY_UNSUPPORTED, "this process was forked after its parent used Ferry; "
                                       "exec first, or fork before creating a context");
    return FERRY_OK;
}
