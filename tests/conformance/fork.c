/* A child has none of Ferry's threads, and no driver works in it. */
#include "archive_samples.h"
#include "share_process.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#define BYTES (2 * MiB)

typedef struct inheritance {
    const target *on;
    block pinned;
    ferry_view data;
    ferry_event *pending;
    ferry_file *file;
} inheritance;

/* Criterion cannot hear from the child, so it reports by itself. */
#define FAILS_CLEARLY(call) fails_clearly(#call, call)

static void fails_clearly(const char *text, ferry_status status)
{
    const char *message = ferry_last_error()->message;
    if (status != FERRY_OK && status != FERRY_NOT_READY && strstr(message, "fork"))
        return;
    dprintf(STDERR_FILENO, "in the child, %s gave \"%s\": %s\n", text, ferry_status_name(status),
            message);
    _exit(1);
}

static void try_everything(const inheritance *parents)
{
    const target *on = parents->on;
    uint8_t *pinned = parents->pinned.pointer;
    ferry_device *device;
    ferry_context *context;
    ferry_queue *queue;
    ferry_buffer *buffer;
    ferry_lease *lease;
    void *pointer;
    /* A context of its own does not bring the parent's back. */
    if (ferry_context_create(NULL, &context) != FERRY_OK)
        _exit(4);
    if (!is_host(on))
        FAILS_CLEARLY(ferry_device_open(context, on->name, &device));
    FAILS_CLEARLY(ferry_free(pinned));
    FAILS_CLEARLY(ferry_pool_trim(on->device, FERRY_POOL_PINNED));
    FAILS_CLEARLY(ferry_device_open(fixture_context(), on->name, &device));
    FAILS_CLEARLY(ferry_queue_create(on->device, NULL, &queue));
    FAILS_CLEARLY(ferry_buffer_create(fixture_context(), KiB, NULL, &buffer));
    FAILS_CLEARLY(ferry_host_alloc(on->device, KiB, NULL, &pointer));
    FAILS_CLEARLY(ferry_device_alloc(on->device, KiB, &pointer));
    FAILS_CLEARLY(ferry_memcpy(on->queue, pinned, pinned + KiB, KiB));
    FAILS_CLEARLY(scramble(on, parents->data));
    FAILS_CLEARLY(ferry_map(parents->data, FERRY_READ, &lease));
    FAILS_CLEARLY(ferry_file_write(on->queue, parents->file, 0, parents->data, NULL));
    FAILS_CLEARLY(ferry_event_wait(parents->pending));
    FAILS_CLEARLY(ferry_queue_wait(on->queue));
    FAILS_CLEARLY(ferry_device_wait(on->device));
}

static _Noreturn void be_the_child(const inheritance *parents)
{
    alarm(WAIT_LIMIT_SECONDS);
    try_everything(parents);
    if (memcmp(parents->pinned.pointer, parents->pinned.expected, BYTES) != 0)
        _exit(2);
    ferry_event_release(parents->pending);
    ferry_file_release(parents->file);
    ferry_buffer_release(parents->data.buffer);
    ferry_queue_release(parents->on->queue);
    execl("/bin/sh", "sh", "-c", "exit 0", (char *)NULL);
    _exit(3);
}

static void the_child_fails_and_the_parent_goes_on(const target *on)
{
    block remote = new_block(ON_DEVICE, on, BYTES);
    inheritance parents = {
        .on = on,
        .pinned = new_block(PINNED, on, BYTES),
        .data = new_generated(on, KiB, FERRY_RESIDENT),
        .file = new_file(fixture_context(), new_path(), FERRY_WRITE),
    };
    pause_queue(on->queue);
    MUST(scramble(on, parents.data));
    parents.pending = new_event(on->queue);

    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0)
        be_the_child(&parents);
    int wait_status;
    CHECK(waitpid(child, &wait_status, 0) == child);
    CHECK_EQ(wait_status, 0);
    resume_queue();
    CHECK_CONTENTS(parents.data);

    /* Had the fork made these pages copy-on-write, the device would still read the old ones. */
    fill_random(parents.pinned.expected, BYTES);
    memcpy(parents.pinned.pointer, parents.pinned.expected, BYTES);
    MUST(copy_block(on, remote, 0, parents.pinned, 0, BYTES));
    CHECK_BLOCK(remote);
}

TEST(fork, calls_in_the_child_fail_clearly)
{
    ON_EACH_DEVICE(the_child_fails_and_the_parent_goes_on);
}

static struct {
    const char *input, *output;
    uint8_t *pinned;
} worker;

/* As a data loader's worker. */
static void load_and_save(int channel)
{
    (void)channel;
    ferry_context *context = NULL;
    ferry_device *device = NULL;
    ferry_queue *queue = NULL;
    ferry_archive *archive = NULL;
    ferry_tensor *tensor = NULL;
    ferry_event *done = NULL;
    void *memory = NULL;
    MUST(ferry_context_create(NULL, &context));
    MUST(ferry_device_open(context, "auto", &device));
    CHECK(ferry_hardware_at(context, 0)->backend == FERRY_BACKEND_HOST);
    MUST(ferry_queue_create(device, NULL, &queue));
    MUST(ferry_host_alloc(device, BYTES, NULL, &memory));
    MUST(ferry_memcpy(queue, memory, worker.pinned, BYTES));
    MUST(ferry_queue_wait(queue));
    CHECK_BYTES(memory, worker.pinned, BYTES);
    MUST(ferry_free(memory));
    MUST(ferry_archive_open(context, worker.input, &archive));
    MUST(ferry_archive_load(queue, archive, NULL, 1, NULL, &tensor));
    MUST(ferry_save_safetensors(queue, worker.output, &(ferry_save_item){"a", tensor}, 1, NULL, 0,
                                ARCHIVE(.done = &done)));
    MUST(ferry_event_wait(done));
}

static _Atomic bool stops;

/* Keeps a lock that the whole process shares busy, so that forks catch it held. */
static void *look_up_pointers(void *context)
{
    ferry_pointer_info info = {.size = sizeof info};
    while (!stops)
        MUST(ferry_pointer_query(context, worker.pinned, &info));
    return NULL;
}

static void workers_load_and_save(const target *on)
{
    sample array = new_sample("a", "U8", FERRY_UINT8, SHAPE(300000));
    worker.input = write_safetensors(new_path(), &array, 1, NULL);
    worker.pinned = new_block(PINNED, on, BYTES).pointer;
    pthread_t busy;
    stops = false;
    CHECK(pthread_create(&busy, NULL, look_up_pointers, fixture_context()) == 0);
    for (int i = 0; i < 3; i++) {
        worker.output = new_path();
        await_child(start_child(load_and_save));
        check_archive(on, worker.output, &array, 1);
    }
    stops = true;
    pthread_join(busy, NULL);
}

TEST(fork, the_child_has_a_context_of_its_own)
{
    ON_EACH_SAMPLE(workers_load_and_save);
}
