/* It is a new program and not just a fork, since CUDA does not work in the child of its user. */
#include "bench/exporter.h"

#include "bench/raw_share.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct request {
    exporter_task task;
    copies_api api;
    size_t bytes;
    char selector[64];
} request;

/* The cause of a failure, or an empty text, and perhaps a descriptor. */
typedef struct answer {
    char failure[BENCH_MESSAGE_BYTES];
    struct iovec part;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr header;
} answer;

static void answer_init(answer *self)
{
    *self = (answer){.part = {self->failure, sizeof self->failure},
                     .header = {.msg_iov = &self->part,
                                .msg_iovlen = 1,
                                .msg_control = self->control,
                                .msg_controllen = sizeof self->control}};
}

bool exporter_start(exporter *self, const char *selector, size_t bytes)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return bench_fail("cannot make a socket for a second process: %s", strerror(errno));
    *self = (exporter){.socket = ends[0], .selector = selector, .bytes = bytes};
    char *const words[] = {(char[]){"ferry"}, (char[]){"bench"}, (char[]){BENCH_EXPORTER_WORD},
                           NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    if (!error)
        error = posix_spawn(&self->process, "/proc/self/exe", &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error)
        close(ends[0]);
    return !error || bench_fail("cannot start a second process: %s", strerror(error));
}

void exporter_stop(exporter *self)
{
    close(self->socket);
    TEMP_FAILURE_RETRY(waitpid(self->process, NULL, 0));
}

bool exporter_ask(const exporter *self, exporter_task task, copies_api api, int *descriptor)
{
    request asked = {.task = task, .api = api, .bytes = self->bytes};
    snprintf(asked.selector, sizeof asked.selector, "%s", self->selector);
    answer reply;
    answer_init(&reply);
    if (send(self->socket, &asked, sizeof asked, MSG_NOSIGNAL) < 0 ||
        TEMP_FAILURE_RETRY(recvmsg(self->socket, &reply.header, MSG_CMSG_CLOEXEC)) <= 0)
        return bench_fail("the second process has ended");
    if (*reply.failure)
        return bench_fail("in the second process, %s", reply.failure);
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&reply.header);
    if (descriptor && rights)
        memcpy(descriptor, CMSG_DATA(rights), sizeof *descriptor);
    return !descriptor || rights || bench_fail("the second process's descriptor did not arrive");
}

/* What the second process holds. */
typedef struct exports {
    bench_target target;
    bench_memory blocks[2]; /* by copies_api */
    raw_mapping mapping;
} exports;

static bool open_gpu(exports *self, const char *selector)
{
    ferry_context *context = NULL;
    ferry_device *device = NULL;
    bool opened = bench_ok(ferry_context_create(NULL, &context)) &&
                  bench_ok(ferry_device_open(context, selector, &device)) &&
                  target_open(&self->target, device);
    ferry_device_release(device);
    ferry_context_release(context);
    return opened;
}

static bool export_block(exports *self, copies_api api, size_t bytes, int *descriptor)
{
    bench_target *target = &self->target;
    bench_memory *block = &self->blocks[api];
    *block = (bench_memory){api == COPIES_RAW ? MEMORY_RAW_DEVICE : MEMORY_FERRY_DEVICE, target,
                            .bytes = bytes};
    if (!target_fit_windows(target, bytes))
        return false;
    if (api == COPIES_FERRY)
        return bench_ok(ferry_device_alloc_shareable(target->device, bytes, &block->pointer)) &&
               bench_ok(ferry_memory_export(block->pointer, descriptor));
    bool created = target->driver->stream(target->raw) &&
                   raw_cuda_sharer->create(bytes, &self->mapping, descriptor);
    block->raw = self->mapping.block;
    return created;
}

static bool perform(exports *self, const request *asked, int *descriptor)
{
    const bench_memory *block = &self->blocks[asked->api];
    bool holds = false;
    switch (asked->task) {
    case EXPORTER_OPEN:
        return open_gpu(self, asked->selector);
    case EXPORTER_EXPORT:
        return export_block(self, asked->api, asked->bytes, descriptor);
    case EXPORTER_FILL:
        return memory_write_pattern(block);
    case EXPORTER_CLEAR:
        return memory_clear(block);
    case EXPORTER_CHECK:
        return memory_holds_pattern(block, &holds) &&
               (holds || bench_fail("%s delivered wrong bytes",
                                    asked->api == COPIES_RAW ? "the baseline" : "Ferry"));
    }
    return false;
}

static void serve(exports *self, const request *asked)
{
    answer reply;
    answer_init(&reply);
    int descriptor = -1;
    if (!perform(self, asked, &descriptor))
        bench_take_failure(reply.failure, sizeof reply.failure);
    struct cmsghdr *rights = CMSG_FIRSTHDR(&reply.header);
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof descriptor), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
    if (descriptor < 0)
        reply.header.msg_controllen = 0;
    if (sendmsg(STDIN_FILENO, &reply.header, MSG_NOSIGNAL) < 0)
        shutdown(STDIN_FILENO, SHUT_RDWR); /* or both would wait for the other */
    if (descriptor >= 0)
        close(descriptor);
}

bool bench_run_exporter(void)
{
    unsetenv("FERRY_TRACE"); /* the file is the first process's */
    exports self = {0};
    request asked;
    while (TEMP_FAILURE_RETRY(recv(STDIN_FILENO, &asked, sizeof asked, 0)) == sizeof asked)
        serve(&self, &asked);
    bool served = self.target.device != NULL;
    ferry_free(self.blocks[COPIES_FERRY].pointer);
    if (self.mapping.block.handle)
        raw_cuda_sharer->unmap(&self.mapping);
    target_close(&self.target);
    return served;
}
