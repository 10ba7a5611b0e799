/* Device memory that several processes map. */
#include "../code.h"
#include "program.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* It is no multiple of the driver's granularity. */
#define BYTES (2 * MIB + 100)

static void *new_shareable(size_t bytes)
{
    void *pointer = NULL;
    ferry_status status = ferry_device_alloc_shareable(fixture.gpu, bytes, &pointer);
    if (status == FERRY_UNSUPPORTED && !driver.control)
        cr_skip_test("%s", ferry_last_error()->message);
    OK(status);
    return pointer;
}

static int descriptor_of(const void *pointer)
{
    int descriptor = -1;
    OK(ferry_memory_export(pointer, &descriptor));
    return descriptor;
}

/* One byte that carries a descriptor. */
typedef struct message {
    char byte;
    struct iovec part;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr header;
} message;

static struct cmsghdr *message_init(message *made)
{
    *made = (message){.part = {&made->byte, 1},
                      .header = {.msg_iov = &made->part,
                                 .msg_iovlen = 1,
                                 .msg_control = made->control,
                                 .msg_controllen = sizeof made->control}};
    return (struct cmsghdr *)made->control;
}

static bool send_descriptor(int line, int descriptor)
{
    message sent;
    struct cmsghdr *rights = message_init(&sent);
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
    return sendmsg(line, &sent.header, MSG_NOSIGNAL) == 1;
}

static int receive_descriptor(int line)
{
    message received;
    struct cmsghdr *rights = message_init(&received);
    int descriptor = -1;
    cr_assert_eq(recvmsg(line, &received.header, 0), 1, "the exporter sent nothing");
    memcpy(&descriptor, CMSG_DATA(rights), sizeof descriptor);
    return descriptor;
}

/* Criterion's assertions do not work in a child. */
static void child_needs(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "the exporter could not %s: %s\n", what, ferry_last_error()->message);
    _exit(1);
}

/* Shares pattern 1, and exits without freeing it once the importer has made it pattern 2. */
static _Noreturn void be_exporter(int line)
{
    static char bytes[BYTES], expected[BYTES];
    ferry_context *context = NULL;
    ferry_device *gpu = NULL;
    ferry_queue *queue = NULL;
    void *memory = NULL;
    int descriptor = -1;
    char turn = 0;
    if (read(line, &turn, 1) != 1) /* The test was skipped. */
        _exit(0);
    child_needs(!ferry_context_create(NULL, &context) &&
                    !ferry_device_open(context, "cuda:0", &gpu) &&
                    !ferry_queue_create(gpu, NULL, &queue),
                "open the GPU");
    child_needs(!ferry_device_alloc_shareable(gpu, BYTES, &memory) &&
                    !ferry_memcpy(queue, memory, write_pattern(bytes, BYTES, 1), BYTES) &&
                    !ferry_queue_wait(queue) && !ferry_memory_export(memory, &descriptor) &&
                    send_descriptor(line, descriptor),
                "share its memory");
    child_needs(read(line, &turn, 1) == 1 && !ferry_memcpy(queue, bytes, memory, BYTES) &&
                    !memcmp(bytes, write_pattern(expected, BYTES, 2), BYTES),
                "see the importer's bytes");
    _exit(0);
}

/* The fork comes first, since CUDA does not work in the child of a process that has used it. */
Test(shareable, two_processes_use_the_same_bytes_and_the_importer_outlives_the_exporter,
     .timeout = HANG_SECONDS)
{
    int line[2], ending = 0;
    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, line), 0);
    pid_t exporter = fork();
    cr_assert_geq(exporter, 0);
    close(line[exporter ? 1 : 0]);
    if (!exporter)
        be_exporter(line[1]);
    begin_program();
    OK(ferry_free(new_shareable(1)));

    void *memory = NULL;
    cr_assert_eq(write(line[0], "", 1), 1);
    int descriptor = receive_descriptor(line[0]);
    OK(ferry_memory_import(fixture.gpu, descriptor, BYTES, &memory));
    close(descriptor);
    MEMORY_HOLDS(memory, BYTES, 1);
    OK(outcome(increment(fixture.queue, ferry_plain(memory, BYTES), NULL), fixture.queue));
    cr_assert_eq(write(line[0], "", 1), 1);
    cr_assert_eq(waitpid(exporter, &ending, 0), exporter);
    cr_assert_eq(ending, 0);

    ferry_buffer *wrapped = NULL;
    OK(ferry_buffer_wrap(fixture.gpu, memory, BYTES, NULL, &wrapped));
    OK(increment(fixture.queue, ferry_whole(wrapped), NULL));
    VIEW_HOLDS(ferry_whole(wrapped), 3);
    OK(ferry_buffer_detach(wrapped));
    ferry_buffer_release(wrapped);
    MEMORY_HOLDS(memory, BYTES, 3);
    OK(ferry_free(memory));
    close(line[0]);
    end_program();
}

GPU_TEST(shareable, an_importer_sees_zeros_up_to_the_end_of_the_mapping)
{
    OK(ferry_free(put_pattern(new_shareable(2 * MIB), 2 * MIB, 1)));
    void *memory = new_shareable(100), *whole = NULL;
    int descriptor = descriptor_of(memory);
    OK(ferry_memory_import(fixture.gpu, descriptor, 2 * MIB, &whole));
    cr_assert(!memcmp(fetch(ferry_plain(whole, 2 * MIB)), new_pages(2 * MIB), 2 * MIB));
    close(descriptor);
    OK(ferry_free(whole));
    OK(ferry_free(memory));
}

GPU_TEST(shareable, a_descriptor_keeps_freed_memory_from_being_reused)
{
    void *memory = put_pattern(new_shareable(BYTES), BYTES, 1);
    int descriptor = descriptor_of(memory);
    cr_assert(fcntl(descriptor, F_GETFD) & FD_CLOEXEC);
    OK(ferry_free(memory));
    OK(ferry_device_wait(fixture.gpu));
    put_pattern(new_device_memory(fixture.gpu, BYTES), BYTES, 5);
    OK(ferry_free(put_pattern(new_shareable(BYTES), BYTES, 6)));

    OK(ferry_memory_import(fixture.gpu, descriptor, BYTES, &memory));
    MEMORY_HOLDS(memory, BYTES, 1);
    GIVES(ferry_memcpy(fixture.queue, new_pages(2 * BYTES), memory, BYTES + 1), FERRY_OUT_OF_RANGE);
    cr_assert_eq(close(descriptor), 0);
    OK(ferry_free(memory));
}

static size_t used_bytes(void)
{
    ferry_pool_info info = {.size = sizeof info};
    OK(ferry_pool_query(fixture.gpu, FERRY_POOL_DEVICE, &info));
    return info.used_bytes;
}

GPU_TEST(shareable, it_counts_in_the_exporters_budget_alone_and_evicts_buffers)
{
    ferry_pool_limits limits = {.size = sizeof limits, .bytes = 4 * MIB};
    OK(ferry_pool_set_limits(fixture.gpu, FERRY_POOL_DEVICE, &limits));
    ferry_view evicted = new_buffer_holding(MIB, 1);
    OK(increment(fixture.queue, evicted, NULL));
    void *memory = new_shareable(BYTES), *other = NULL;
    cr_assert_eq(used_bytes(), 4 * MIB);
    VIEW_HOLDS(evicted, 2);
    GIVES(ferry_device_alloc_shareable(fixture.gpu, 1, &other), FERRY_OUT_OF_MEMORY);
    GIVES(ferry_device_alloc_shareable(fixture.gpu, SIZE_MAX, &other), FERRY_OUT_OF_MEMORY);

    int descriptor = descriptor_of(memory);
    OK(ferry_memory_import(fixture.gpu, descriptor, BYTES, &other));
    cr_assert_eq(used_bytes(), 4 * MIB);
    close(descriptor);
    OK(ferry_free(memory));
    OK(ferry_free(new_shareable(BYTES)));
    OK(ferry_free(other));
}

GPU_TEST(shareable, only_a_whole_shareable_allocation_is_exported)
{
    char *memory = new_shareable(BYTES);
    void *imported = NULL;
    int descriptor = descriptor_of(memory), refused = -1;
    OK(ferry_memory_import(fixture.gpu, descriptor, BYTES, &imported));
    const void *others[] = {memory + 1, imported, new_device_memory(fixture.gpu, BYTES),
                            new_host_memory(fixture.gpu, BYTES), &refused};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        GIVES(ferry_memory_export(others[i], &refused), FERRY_INVALID_ARGUMENT);
        ERROR_SAYS("ferry_device_alloc_shareable");
    }
    cr_assert_eq(refused, -1);
    close(descriptor);
    OK(ferry_free(imported));
    OK(ferry_free(memory));
}

GPU_TEST(shareable, a_wrong_descriptor_or_size_is_refused)
{
    void *memory = new_shareable(BYTES), *refused = NULL;
    int descriptor = descriptor_of(memory), foreign = memfd_create("foreign", 0);
    GIVES(ferry_memory_import(fixture.gpu, foreign, BYTES, &refused), FERRY_INVALID_ARGUMENT);
    ERROR_SAYS("not exported memory");
    close(foreign);
    GIVES(ferry_memory_import(fixture.gpu, foreign, BYTES, &refused), FERRY_INVALID_ARGUMENT);
    GIVES(ferry_memory_import(fixture.gpu, -1, BYTES, &refused), FERRY_INVALID_ARGUMENT);
    GIVES(ferry_memory_import(fixture.gpu, descriptor, 0, &refused), FERRY_INVALID_ARGUMENT);
    GIVES(ferry_device_alloc_shareable(fixture.gpu, 0, &refused), FERRY_INVALID_ARGUMENT);
    GIVES(ferry_memory_import(fixture.gpu, descriptor, 2 * BYTES, &refused), FERRY_OUT_OF_RANGE);
    ERROR_SAYS("another number of bytes");
    GIVES(ferry_memory_import(fixture.gpu, descriptor, SIZE_MAX, &refused), FERRY_OUT_OF_RANGE);

    ferry_device *host = open_device(fixture.context, "host");
    GIVES(ferry_memory_import(host, descriptor, BYTES, &refused), FERRY_UNSUPPORTED);
    GIVES(ferry_device_alloc_shareable(host, BYTES, &refused), FERRY_UNSUPPORTED);
    ERROR_SAYS("shareable buffer");
    cr_assert_null(refused);
    close(descriptor);
    OK(ferry_free(memory));
}
