/* Processes that may not use io_uring, or lock memory, or have many slots or workers. */
#include "support/support.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BYTES (3 * MiB + 4321)

/* File to device, device to device, device to file, and pageable memory both ways, all at once. */
static void every_route_works(const target *from, const target *to)
{
    const uint8_t *contents = new_noise(BYTES);
    const char *output = new_path();
    ferry_file *input = new_file(rig_context(), new_path_holding(contents, BYTES), FERRY_READ);
    ferry_view loaded = ferry_whole(new_buffer(BYTES, FERRY_RESIDENT));
    ferry_view copied = ferry_whole(new_buffer(BYTES, FERRY_RESIDENT));
    traffic_mark();
    MUST(load(from->queue, input, contents, 0, loaded));
    MUST(copy(to, copied, loaded));
    MUST(
        ferry_file_write(to->queue, new_file(rig_context(), output, FERRY_WRITE), 0, copied, NULL));

    uint8_t *remote = new_device_memory(to->device, BYTES);
    uint8_t *back = new_pageable(BYTES);
    MUST(ferry_memcpy(to->twin->queue, remote, contents, BYTES));
    MUST(ferry_memcpy(to->twin->queue, back, remote, BYTES));
    CHECK_MOVED(5 * BYTES);
    CHECK_BYTES(back, contents, BYTES);
    CHECK_FILE(output, 0, contents, BYTES);
}

/* As a container's default profile does. Threads made later inherit the filter. */
static void forbid_io_uring(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {COUNT(rules), rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
        cr_skip_test("this kernel takes no seccomp filter: %s", strerror(errno));
    CHECK(syscall(SYS_io_uring_setup, 1, NULL) == -1 && errno == EPERM);
}

TEST(seccomp, without_io_uring_the_engine_runs_on_threads)
{
    unsetenv("FERRY_ENGINE");
    forbid_io_uring();

    ferry_context *context;
    ferry_context_options insist = {.size = sizeof insist, .engine = FERRY_ENGINE_IO_URING};
    GIVES(FERRY_UNSUPPORTED, ferry_context_create(&insist, &context));
    CHECK_MENTIONS(ferry_last_error()->message, "io_uring");

    ferry_route_info info = buffer_route(rig_host(), NULL, FERRY_AUTO, BYTES);
    CHECK_EQ(info.engine, FERRY_ENGINE_THREADS);
    CHECK_MENTIONS(info.reason, "io_uring");
    ON_EACH_PAIR(every_route_works);
}

TEST(transfer, with_the_least_staging_and_one_worker)
{
    char cpu[16];
    snprintf(cpu, sizeof cpu, "%d", sched_getcpu());
    ferry_context_options options = {
        .size = sizeof options, .worker_cpus = cpu, .worker_count = 1, .staging_bytes = MiB};
    rig_open(&options);
    ON_EACH_PAIR(every_route_works);
}

/* RLIMIT_MEMLOCK does not bind root until this capability is given up. */
static void drop_the_right_to_lock_memory(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    CHECK(syscall(SYS_capget, &header, sets) == 0);
    sets[CAP_TO_INDEX(CAP_IPC_LOCK)].effective &= ~CAP_TO_MASK(CAP_IPC_LOCK);
    CHECK(syscall(SYS_capset, &header, sets) == 0);
}

TEST(transfer, with_64_kib_of_lockable_memory)
{
    drop_the_right_to_lock_memory();
    CHECK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){64 * KiB, 64 * KiB}) == 0);
    ON_EACH_PAIR(every_route_works);
}
