#include "confinement.h"

#include "shell.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PATIENCE_MS 120000
#define ON_SMALL_DISK "mkdir -p disk && unshare -Urm sh -c 'mount -t tmpfs -o size=256k small disk"

static int stalled_calls = -1;

static int filter_call(unsigned number, unsigned action, unsigned flags)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    int result = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter);
    if (result < 0)
        cr_skip_test("this kernel takes no such seccomp filter: %s", strerror(errno));
    return result;
}

void refuse_system_call(unsigned number, int code)
{
    filter_call(number, SECCOMP_RET_ERRNO | (unsigned)code, 0);
}

void stall_system_call(unsigned number)
{
    stalled_calls = filter_call(number, SECCOMP_RET_USER_NOTIF, SECCOMP_FILTER_FLAG_NEW_LISTENER);
}

void await_stalled_call(void)
{
    struct seccomp_notif call = {0};
    cr_assert_eq(poll(&(struct pollfd){.fd = stalled_calls, .events = POLLIN}, 1, PATIENCE_MS), 1,
                 "the program never made the call");
    cr_assert_eq(ioctl(stalled_calls, SECCOMP_IOCTL_NOTIF_RECV, &call), 0);
}

void drop_the_right_to_read_anything(void)
{
    if (geteuid() == 0 && (prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0) != 0 ||
                           prctl(PR_CAPBSET_DROP, CAP_DAC_READ_SEARCH, 0, 0, 0) != 0))
        cr_skip_test("root's right to read any file cannot be dropped: %s", strerror(errno));
}

const outcome *expect_full_disk(const char *name, const char *script)
{
    if (shell(ON_SMALL_DISK "'")->status != 0)
        cr_skip_test("a user namespace cannot mount a tmpfs here");
    const outcome *result =
        shell(ON_SMALL_DISK
              " && cd disk && printf \"" OLD_TEXT "\" >%s && (%s); status=$?; "
              "rm -f filler; printf %%s \"$(ls -A)\" >../names; cp %s ../kept; exit $status'",
              name, script, name);
    expect_failure(result, 1, strerror(ENOSPC));
    expect_mention(result->err, name);
    expect_text("kept", OLD_TEXT);
    expect_text("names", name);
    return result;
}
