/* Native calls that the calling thread makes. */
#include "support/support.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#define BYTES (40 * KiB + 7)
#define THREADS 3
#define ROUNDS 300

typedef struct visit {
    const target *on;
    pthread_t thread;
    int result, calls;
    atomic_int callbacks;
} visit;

static int note_visit(const ferry_native_call *call)
{
    visit *seen = call->user;
    seen->thread = pthread_self();
    seen->calls++;
    GIVES(FERRY_WOULD_BLOCK, ferry_queue_wait(seen->on->queue));
    GIVES(FERRY_WOULD_BLOCK,
          ferry_launch_inline(seen->on->queue, "nested", note_visit, seen, NULL, 0, NULL));
    return seen->result;
}

static void slow_callback(ferry_status status, void *seen)
{
    (void)status;
    usleep(20000);
    ((visit *)seen)->callbacks++;
}

static void the_caller_makes_it_after_earlier_work(const target *on)
{
    visit seen = {.on = on};
    ferry_arg data = ferry_in(new_generated(fixture_host(), BYTES, FERRY_RESIDENT));
    for (int round = 1; round <= 2; round++) { /* The second finds the view in place. */
        ferry_event *done;
        MUST(ferry_queue_call(on->queue, slow_callback, &seen));
        MUST(ferry_launch_inline(on->queue, "visit", note_visit, &seen, &data, 1, &done));
        CHECK(seen.calls == round && seen.callbacks == round);
        CHECK(pthread_equal(seen.thread, pthread_self()));
        MUST(ferry_event_wait(own_event(done)));
    }
}

static void its_failure_is_returned_once(const target *on)
{
    visit seen = {.on = on, .result = 7};
    ferry_view data = new_generated(on, BYTES, FERRY_RESIDENT);
    ferry_arg arg = ferry_inout(data);
    REFUSES(FERRY_DRIVER_ERROR,
            ferry_launch_inline(on->queue, "vendor_gemm", note_visit, &seen, &arg, 1, NULL),
            "vendor_gemm gave 7");
    MUST(finish(on));
    GIVES(FERRY_DRIVER_ERROR, scramble(on, data));
}

static void a_failed_input_prevents_it(const target *on)
{
    visit never = {.on = on};
    ferry_view input = ferry_whole(new_buffer(BYTES, FERRY_RESIDENT));
    ferry_arg arg = ferry_in(input);
    MUST(ferry_queue_call(on->reopened->queue, slow_callback, &never));
    queue_failing_read(on->reopened->queue, input, NULL);
    GIVES(FERRY_OUT_OF_RANGE,
          ferry_launch_inline(on->queue, "never", note_visit, &never, &arg, 1, NULL));
    GIVES(FERRY_OUT_OF_RANGE, finish(on->reopened));
    CHECK_EQ(never.calls, 0);
}

/* The counter has no lock, since the queue runs one function at a time. */
typedef struct contest {
    ferry_queue *queue;
    unsigned counter;
} contest;

static int count(const ferry_native_call *call)
{
    ((contest *)call->user)->counter++;
    return 0;
}

static int count_on_own_thread(const ferry_native_call *call)
{
    return pthread_equal(*(pthread_t *)call->args[0].pointer, pthread_self()) ? count(call) : 1;
}

static void *contend(void *argument)
{
    contest *shared = argument;
    pthread_t self = pthread_self();
    ferry_arg arg = ferry_value(&self, sizeof self);
    for (int i = 0; i < ROUNDS; i++) {
        MUST(ferry_launch_native(shared->queue, "count", count, shared, NULL, 0, NULL));
        MUST(ferry_launch_inline(shared->queue, "own", count_on_own_thread, shared, &arg, 1, NULL));
    }
    return NULL;
}

static void threads_on_one_queue_each_make_their_own(const target *on)
{
    contest shared = {.queue = on->queue};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_create(&threads[i], NULL, contend, &shared), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    CHECK_EQ(shared.counter, 2 * THREADS * ROUNDS);
}

TEST(native, an_inline_call_runs_on_the_calling_thread)
{
    ON_EACH_DEVICE(the_caller_makes_it_after_earlier_work);
    ON_EACH_DEVICE(its_failure_is_returned_once);
    ON_EACH_DEVICE(a_failed_input_prevents_it);
    ON_EACH_SAMPLE(threads_on_one_queue_each_make_their_own);
}
