#include "base/thread.h"

#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Thread_local int blocking_forbidden; /* a count, since the calls nest */

static int create_without_signals(pthread_t *thread, const cpu_mask *cpus, void *(*run)(void *),
                                  void *argument)
{
    /* A fault in a kernel or a callback must still reach the program's handler. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked, saved;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (cpus)
        pthread_attr_setaffinity_np(&attributes, sizeof *cpus, cpus->sets);
    pthread_sigmask(SIG_SETMASK, &blocked, &saved);
    int error = pthread_create(thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

ferry_status thread_start(pthread_t *thread, const char *name, const cpu_mask *cpus,
                          void *(*run)(void *), void *argument)
{
    int error = create_without_signals(thread, cpus, run, argument);
    if (cpus && (error == EINVAL || error == EPERM)) /* the cpuset shrank, or binding is barred */
        error = create_without_signals(thread, NULL, run, argument);
    if (error)
        return fail_system(FERRY_OUT_OF_MEMORY, "pthread_create", error, NULL,
                           "cannot start the thread %s", name);
    pthread_setname_np(*thread, name);
    return FERRY_OK;
}

size_t thread_stack_bytes(void)
{
    size_t bytes = 0;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_getstacksize(&attributes, &bytes);
    pthread_attr_destroy(&attributes);
    return bytes;
}

pid_t thread_id(void)
{
    return (pid_t)syscall(SYS_gettid);
}

bool thread_bind(const cpu_mask *cpus)
{
    return sched_setaffinity(0, sizeof *cpus, cpus->sets) == 0;
}

bool thread_leave_cpu(const cpu_mask *cpus, int cpu)
{
    if (cpu < 0 || sched_getcpu() != cpu)
        return false;
    cpu_mask others = *cpus;
    cpu_mask_remove(&others, (unsigned)cpu);
    return thread_bind(&others);
}

void thread_forbid_blocking(bool forbidden)
{
    blocking_forbidden += forbidden ? 1 : -1;
    assert(blocking_forbidden >= 0);
}

bool thread_may_block(void)
{
    return !blocking_forbidden;
}

ferry_status thread_check_may_block(void)
{
    if (blocking_forbidden)
        return fail(FERRY_WOULD_BLOCK,
                    "this call blocks, which a callback or host kernel must not");
    return FERRY_OK;
}
