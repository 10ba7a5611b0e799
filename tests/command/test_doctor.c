/* ferry doctor: each check finds the fault that a test sets up for it. */
#include "confinement.h"
#include "findings.h"
#include "shell.h"
#include "simulation.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

SUITE_WITH_SHELL(doctor);

#define DOCTOR "ferry doctor --json"

Test(doctor, every_check_has_a_status_and_all_but_the_good_a_remedy)
{
    const outcome *result = shell(DOCTOR);
    const char *const *name = WORDS("host", "cuda", "opencl", "io_uring", "memlock", "huge_pages",
                                    "direct_io", "udmabuf", "binding");
    for (; *name; name++) {
        json_t *found = finding_in(result, *name);
        const char *status = text_field(found, "status");
        cr_assert(!strcmp(status, "ok") || !strcmp(status, "info") || !strcmp(status, "warning"));
        cr_assert_str_not_empty(text_field(found, "detail"));
        cr_assert_eq(text_or_null_field(found, "remedy") == NULL, strcmp(status, "ok") == 0);
    }
}

Test(doctor, the_text_has_each_finding_and_its_remedy)
{
    simulate((server){.gpu_0_lanes = 8});
    json_t *checks = array_field(json_of(shell(DOCTOR)), "checks");
    const char *text = expect_success(FERRY("doctor"))->out;
    cr_assert_gt(json_array_size(checks), 0);
    for (size_t i = 0; i < json_array_size(checks); i++) {
        const char *remedy = text_or_null_field(json_array_get(checks, i), "remedy");
        expect_mention(text, text_field(json_array_get(checks, i), "detail"));
        expect_mention(text, remedy ? remedy : "ok");
    }
}

Test(doctor, it_fails_only_if_it_cannot_run)
{
    expect_failure(FERRY("doctor", "all"), 2, "'all'");
    expect_failure(shell("FERRY_BACKENDS=abacus " DOCTOR), 1, "FERRY_BACKENDS");
}

Test(doctor, a_backend_that_was_left_out_is_no_warning)
{
    simulate((server){0});
    const outcome *result = shell(DOCTOR);
    expect_finding(result, "host", "ok", "");
    expect_finding(result, "cuda", "info", "FERRY_BACKENDS");
    expect_finding(result, "opencl", "info", "FERRY_BACKENDS");
}

Test(doctor, a_missing_driver_is_a_warning_only_if_a_gpu_needs_it)
{
    const char *without_cuda = "FERRY_BACKENDS=host,cuda CUDA_VISIBLE_DEVICES= " DOCTOR;
    simulate((server){.vendor = VENDOR_NVIDIA});
    const outcome *result = shell("%s", without_cuda);
    if (strcmp(text_field(finding_in(result, "cuda"), "status"), "ok") == 0)
        cr_skip_test("this CUDA driver ignores CUDA_VISIBLE_DEVICES");
    expect_finding(result, "cuda", "warning", "unavailable");
    simulate((server){.vendor = VENDOR_AMD});
    expect_finding(shell("%s", without_cuda), "cuda", "info", "unavailable");
}

Test(doctor, threads_that_were_asked_for_are_no_warning)
{
    expect_finding(shell("FERRY_BACKENDS=host FERRY_ENGINE=threads " DOCTOR), "io_uring", "info",
                   "FERRY_ENGINE");
}

static void install_filter(struct sock_filter *rules, unsigned short count)
{
    struct sock_fprog filter = {count, rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
        cr_skip_test("this kernel takes no seccomp filter: %s", strerror(errno));
}

/* The latest filter decides. */
Test(doctor, a_kernel_that_refuses_or_lacks_io_uring_is_found)
{
    refuse_system_call(SYS_io_uring_setup, EPERM);
    expect_finding(shell("FERRY_BACKENDS=host " DOCTOR), "io_uring", "warning", strerror(EPERM));
    refuse_system_call(SYS_io_uring_setup, ENOSYS);
    expect_finding(shell("FERRY_BACKENDS=host " DOCTOR), "io_uring", "warning", strerror(ENOSYS));
}

Test(doctor, refused_numa_policies_are_found)
{
    if (syscall(SYS_mbind, NULL, 0, 0, NULL, 0, 0) == 0)
        expect_finding(shell("FERRY_BACKENDS=host " DOCTOR), "numa_policy", "ok", "where");
    refuse_system_call(SYS_set_mempolicy, EPERM);
    expect_finding(shell("FERRY_BACKENDS=host " DOCTOR), "numa_policy", "info", "first touch");
    expect_line(shell("FERRY_BACKENDS=host ferry run echo placed"), "placed");
    refuse_system_call(SYS_mbind, ENOSYS);
    expect_finding(shell("FERRY_BACKENDS=host " DOCTOR), "numa_policy", "info", strerror(ENOSYS));
}

Test(doctor, a_list_of_assigned_gpus_that_has_none_is_named)
{
    simulate((server){0});
    expect_finding(shell("FERRY_GPUS=first " DOCTOR), "ferry_gpus", "info", "\"first\"");
    cr_assert_null(strstr(shell("FERRY_GPUS=" GPU_1 " " DOCTOR)->out, "ferry_gpus"));
}

Test(doctor, a_small_memlock_is_found_unless_a_capability_lifts_it)
{
    const char *small = "ulimit -l 64 && FERRY_BACKENDS=host " DOCTOR;
    json_t *found = finding_in(shell("%s", small), "memlock");
    expect_mention(text_field(found, "detail"), "64 KiB");
    if (strcmp(text_field(found, "status"), "ok") == 0) {
        expect_mention(text_field(found, "detail"), "CAP_IPC_LOCK");
        if (prctl(PR_CAPBSET_DROP, CAP_IPC_LOCK, 0, 0, 0) != 0)
            cr_skip_test("CAP_IPC_LOCK cannot be dropped: %s", strerror(errno));
    }
    const outcome *result = shell("%s", small);
    bool on_io_uring = strcmp(text_field(finding_in(result, "io_uring"), "status"), "ok") == 0;
    expect_finding(result, "memlock", on_io_uring ? "warning" : "info", "64 MiB");
}

Test(doctor, huge_pages_that_are_off_are_found)
{
    if (prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) != 0)
        cr_skip_test("huge pages cannot be switched off: %s", strerror(errno));
    expect_finding(shell("FERRY_BACKENDS=host " DOCTOR), "huge_pages", "warning", "off");
}

Test(doctor, o_direct_is_tried_in_the_current_directory)
{
    write_text("file", "");
    int direct = open("file", O_RDONLY | O_DIRECT | O_CLOEXEC);
    expect_finding(shell("FERRY_BACKENDS=host " DOCTOR), "direct_io", direct >= 0 ? "ok" : "info",
                   "O_DIRECT");
    expect_entries(".", 1);
    if (direct >= 0)
        close(direct);
    expect_finding(shell("mkdir gone && cd gone && rmdir ../gone && FERRY_BACKENDS=host " DOCTOR),
                   "direct_io", "info", "not tried");
}

Test(doctor, a_file_system_that_refuses_o_direct_is_found)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_DIRECT, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    install_filter(rules, sizeof rules / sizeof *rules);
    expect_finding(shell("FERRY_BACKENDS=host " DOCTOR), "direct_io", "info", "refused");
}

Test(doctor, udmabuf_is_found_if_it_can_be_opened)
{
    bool usable = access("/dev/udmabuf", R_OK | W_OK) == 0;
    expect_finding(shell("FERRY_BACKENDS=host " DOCTOR), "udmabuf", usable ? "ok" : "info",
                   usable ? "dma-bufs" : "/dev/udmabuf");
}

Test(doctor, gpus_that_relay_are_counted)
{
    if (!program_exists("../double/libcuda.so.1"))
        cr_skip_test("the test double is not beside these programs");
    setenv("LD_LIBRARY_PATH", "$ORIGIN/../double", 1);
    setenv("FERRY_BACKENDS", "host,cuda", 1);
    setenv("FERRY_DOUBLE_PEERS", "0-1", 1);
    unsetenv("FERRY_PEERS");
    expect_finding(shell(DOCTOR), "peers", "ok", "all 2 GPUs");
    expect_finding(shell("FERRY_PEERS=off " DOCTOR), "peers", "info", "1 of 1");
    const outcome *result = shell("FERRY_DOUBLE_GPUS=3 " DOCTOR);
    expect_finding(result, "peers", "info", "2 of 3");
    expect_finding(result, "peers", "info", "from cuda:0 to cuda:2");
    cr_assert_null(strstr(result->out, "unset FERRY_PEERS"));
    expect_mention(shell("FERRY_PEERS=off " DOCTOR)->out, "unset FERRY_PEERS");
    result = expect_success(shell("FERRY_DOUBLE_GPUS=1 FERRY_DOUBLE_PEERS= " DOCTOR));
    cr_assert_null(strstr(result->out, "\"peers\""));
}

Test(doctor, a_sound_server_has_sound_gpus)
{
    simulate((server){0});
    const outcome *result = shell(DOCTOR);
    expect_finding(result, "pcie_link", "ok", "4 of 4");
    expect_finding(result, "gpu_locality", "ok", "known");
    expect_finding(result, "binding", "ok", "0-15");
}

Test(doctor, a_narrow_link_is_a_warning_but_a_slow_one_may_be_idle)
{
    simulate((server){.gpu_0_lanes = 8, .gpu_0_speed = 8});
    expect_finding(shell(DOCTOR), "pcie_link", "warning", GPU_0 " has 8 of its 16 lanes");
    simulate((server){.gpu_0_speed = 8});
    expect_finding(shell(DOCTOR), "pcie_link", "info", GPU_0 " runs at 8 of 32 GT/s");
    simulate((server){.links_unknown = true});
    expect_finding(shell(DOCTOR), "pcie_link", "info", "not known for 4 of 4");
}

Test(doctor, unknown_locality_is_a_warning)
{
    simulate((server){.gpus_unplaced = true});
    expect_finding(shell(DOCTOR), "gpu_locality", "warning", GPU_0);
}

Test(doctor, a_cpuset_that_excludes_the_gpus_node_is_found)
{
    simulate((server){.allowed_cpus = 0x00ff});
    expect_finding(shell(DOCTOR), "binding", "info", "2 of this process's 4");
    expect_finding(shell("FERRY_GPUS=" GPU_3 " " DOCTOR), "binding", "warning", "cpuset");
    expect_finding(shell("FERRY_GPUS=" GPU_0 "," GPU_1 " " DOCTOR), "binding", "ok", "0-7");
    simulate((server){.allowed_nodes = 0x1});
    expect_finding(shell("FERRY_GPUS=" GPU_3 " " DOCTOR), "binding", "warning", "cpuset");
}

Test(doctor, a_process_bound_far_from_its_gpu_is_found)
{
    simulate_in_place((server){.plain_cores = 1});
    setenv("FERRY_GPUS", GPU_2, 1);
    expect_finding(shell("taskset -c 0 " DOCTOR), "binding", "warning", GPU_2 " is beside CPUs 1");
    expect_finding(shell("taskset -c 1 " DOCTOR), "binding", "ok", "CPUs 1");
}
