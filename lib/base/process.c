#include "base/process.h"

static unsigned generation;

static void note_fork(void)
{
    generation++;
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

unsigned process_generation(void)
{
    return generation;
}

ferry_status process_check(void)
{
    if (generation)
        return fail(FERRY_UNSUPPORTED,
                    "this process was forked after its parent used Ferry, so it can use only the "
                    "host, through a context of its own; for more, exec, or fork earlier");
    return FERRY_OK;
}
