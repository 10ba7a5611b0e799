/*
 * ASan's allocator in gcc 12 does not prepare for a fork, so a child hangs in malloc if another
 * thread was there. A fork therefore waits a while for the other threads to sleep.
 */
#include <glob.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MOST_MILLISECONDS 500 /* Some tests keep a thread busy on purpose. */

static size_t count_running_threads(void)
{
    glob_t tasks = {0};
    size_t running = 0;
    glob("/proc/self/task/*/stat", 0, NULL, &tasks);
    for (size_t i = 0; i < tasks.gl_pathc; i++) {
        char line[128];
        FILE *stat = fopen(tasks.gl_pathv[i], "re");
        if (!stat)
            continue;
        running += fgets(line, sizeof line, stat) && !strstr(line, ") S ");
        fclose(stat);
    }
    globfree(&tasks);
    return running;
}

static void wait_for_other_threads(void)
{
    for (int i = 0; i < MOST_MILLISECONDS && count_running_threads() > 1; i++)
        usleep(1000);
}

__attribute__((constructor)) static void register_handler(void)
{
    pthread_atfork(wait_for_other_threads, NULL, NULL);
}
