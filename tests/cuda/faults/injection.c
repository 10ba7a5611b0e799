#include "injection.h"

#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static sem_t semaphore;

void load_double(void)
{
    if (cuda_client_load() || !driver.control)
        cr_skip_test("needs the test double: put the build's double/ directory on LD_LIBRARY_PATH");
    setenv("FERRY_DOUBLE_GPUS", "2", 1);
    unsetenv("FERRY_DOUBLE_PEERS");
    unsetenv("FERRY_PEERS");
    sem_init(&semaphore, 0, 0);
}

void begin_with_fixture(void)
{
    load_double();
    open_fixture();
}

void open_peers(const char *pairs)
{
    setenv("FERRY_DOUBLE_PEERS", pairs, 1);
    open_fixture();
}

void open_small_gpus(size_t bytes)
{
    char mebibytes[32];
    snprintf(mebibytes, sizeof mebibytes, "%zu", bytes / MIB);
    setenv("FERRY_DOUBLE_MEMORY_MIB", mebibytes, 1);
    open_fixture();
}

void end_after_loss(void)
{
    release_everything();
    cr_assert_eq(driver.control->live_objects().context_retains, 0,
                 "a primary context is still held");
}

/* Once no context is retained, whatever was not given back counts as abandoned. */
void end_with_leak_check(void)
{
    end_after_loss();
    struct double_object_counts left = driver.control->live_objects();
    size_t abandoned = left.abandoned + left.mapping_objects + left.graphs;
    cr_assert_eq(abandoned, 0, "%zu of the driver's objects were never released", abandoned);
}

void fail_next(const char *call, CUresult code)
{
    driver.control->fail(call, 1, (int)code, DOUBLE_ONCE);
}

void fail_always(const char *call, CUresult code)
{
    driver.control->fail(call, 1, (int)code, DOUBLE_FOR_GOOD);
}

size_t calls_to(const char *call)
{
    return driver.control->calls(call);
}

size_t copying_calls(void)
{
    return calls_to("cuLaunchKernel") + calls_to("cuMemcpyHtoDAsync") +
           calls_to("cuMemcpyDtoHAsync") + calls_to("cuMemcpyDtoDAsync") +
           calls_to("cuMemcpy3DAsync") + calls_to("cuMemcpyPeerAsync") +
           calls_to("cuMemcpy3DPeerAsync");
}

void check_driver_error(const char *call, CUresult code)
{
    const ferry_error *error = ferry_last_error();
    cr_assert_eq(error->backend, FERRY_BACKEND_CUDA, "%s", error->message);
    cr_assert_eq(error->code, (int)code, "%s", error->message);
    cr_assert(error->call && strcmp(error->call, call) == 0, "the call is given as %s, not %s",
              error->call ? error->call : "NULL", call);
    cr_assert(strstr(error->message, call), "%s", error->message);
}

static void wait_on_semaphore(ferry_status status, void *unused)
{
    (void)status;
    (void)unused;
    while (sem_wait(&semaphore) != 0)
        continue;
}

void pause_queue(ferry_queue *queue)
{
    OK(ferry_queue_call(queue, wait_on_semaphore, NULL));
}

void resume_queue(void)
{
    sem_post(&semaphore);
}

ferry_view new_buffer_on(ferry_queue *queue, size_t bytes, int pattern)
{
    ferry_view view = new_buffer_holding(bytes, pattern - 1);
    OK(increment(queue, view, NULL));
    OK(ferry_queue_wait(queue));
    return view;
}
