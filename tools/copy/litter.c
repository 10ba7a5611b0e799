/*
 * A thread waits for the signals, since drivers replace signal handlers with their own. The lock
 * lets it see the folder only before or after a change of names.
 */
#include "tools/copy/litter.h"

#include "tools/terminal.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_ATTEMPTS = 1000,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int litter_folder = -1; /* -1 while there is no name */
static char litter_name[48];
static sigset_t watched;

static void remove_locked(void)
{
    if (litter_folder >= 0)
        unlinkat(litter_folder, litter_name, 0);
    litter_folder = -1;
}

static void *die_tidily(void *unused)
{
    int number = 0;
    if (sigwait(&watched, &number) != 0)
        return unused;
    pthread_mutex_lock(&lock);
    remove_locked();
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &watched, NULL);
    raise(number);
    return unused;
}

bool litter_watch_signals(void)
{
    static const int fatal[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};
    sigemptyset(&watched);
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        struct sigaction action;
        /* What nohup or a shell has set to be ignored stays so. */
        if (sigaction(fatal[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&watched, fatal[i]);
    }
    sigset_t blocked = watched;
    sigaddset(&blocked, SIGXFSZ); /* a write past 'ulimit -f' then fails like any other */
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);

    pthread_t thread;
    int code = pthread_create(&thread, NULL, die_tidily, NULL);
    if (code != 0)
        return report_error("cannot start a thread: %s; check 'ulimit -u'", strerror(code));
    pthread_detach(thread);
    return true;
}

int litter_create(int folder, litter_maker make, int argument)
{
    int result = -1;
    pthread_mutex_lock(&lock);
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        snprintf(litter_name, sizeof litter_name, ".ferry-%d-%d", (int)getpid(), attempt);
        result = make(folder, litter_name, argument);
        if (result >= 0 || errno != EEXIST)
            break;
    }
    litter_folder = result >= 0 ? folder : -1;
    pthread_mutex_unlock(&lock);
    return result;
}

bool litter_rename(const char *name)
{
    pthread_mutex_lock(&lock);
    bool renamed = renameat(litter_folder, litter_name, litter_folder, name) == 0;
    if (renamed)
        litter_folder = -1;
    pthread_mutex_unlock(&lock);
    return renamed;
}

void litter_remove(void)
{
    pthread_mutex_lock(&lock);
    remove_locked();
    pthread_mutex_unlock(&lock);
}
