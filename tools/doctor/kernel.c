/* What the kernel grants this process: io_uring, locked memory and huge pages. */
#include "tools/doctor/checks.h"
#include "tools/size.h"
#include "tools/terminal.h"

#include <ferry/ferry.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REGISTERED_BYTES ((size_t)64 << 20) /* the slots of one engine */
#define HUGE_PAGE_MODE "/sys/kernel/mm/transparent_hugepage/enabled"

static bool read_first_line(const char *path, char *line, int capacity)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool found = fgets(line, capacity, file) != NULL;
    fclose(file);
    return found;
}

static void explain_threads(checkup *self, const char *reason)
{
    /* A route's reason names io_uring only if the kernel refused it. */
    if (strstr(reason, "io_uring"))
        add_finding(
            self,
            (finding){"io_uring", VERDICT_WARNING,
                      "allow the io_uring calls in the container's seccomp profile, set the "
                      "sysctl kernel.io_uring_disabled to 0, or use a newer kernel"},
            "for a transfer from a file, %s", reason);
    else
        add_finding(self, (finding){"io_uring", VERDICT_INFO, "unset FERRY_ENGINE"},
                    "transfers run on threads, as FERRY_ENGINE asks");
}

bool check_io_uring(checkup *self, ferry_context *context)
{
    if (ferry_context_engine(context) == FERRY_ENGINE_IO_URING) {
        add_finding(self, (finding){"io_uring", VERDICT_OK, NULL}, "transfers run on io_uring");
        return true;
    }
    ferry_device *host = NULL;
    ferry_route_info from_file = {.size = sizeof from_file};
    bool asked = succeeded(ferry_device_open(context, "host", &host)) &&
                 succeeded(ferry_buffer_route(host, NULL, REGISTERED_BYTES, NULL, &from_file));
    if (asked)
        explain_threads(self, from_file.reason);
    ferry_device_release(host);
    return asked;
}

/* Only the first user namespace maps all 2^32 - 1 ids. A kernel without namespaces has no map. */
static bool in_first_user_namespace(void)
{
    char map[64];
    return !read_first_line("/proc/self/uid_map", map, sizeof map) || strstr(map, "4294967295");
}

/* The capability of a rootless container's root does not lift the limit. */
static bool may_lock_without_limit(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{0}};
    return syscall(SYS_capget, &header, sets) == 0 &&
           (sets[CAP_TO_INDEX(CAP_IPC_LOCK)].effective & CAP_TO_MASK(CAP_IPC_LOCK)) &&
           in_first_user_namespace();
}

void check_memlock(checkup *self, ferry_context *context)
{
    const finding fine = {"memlock", VERDICT_OK, NULL};
    const size_text needed = format_size(REGISTERED_BYTES);
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (limit.rlim_cur == RLIM_INFINITY) {
        add_finding(self, fine, "locked memory is unlimited");
    } else if (may_lock_without_limit()) {
        add_finding(self, fine, "CAP_IPC_LOCK lifts the limit of %s",
                    format_size(limit.rlim_cur).text);
    } else if (limit.rlim_cur >= REGISTERED_BYTES) {
        add_finding(self, fine, "the limit is %s for all of this user's ranks; an engine takes %s",
                    format_size(limit.rlim_cur).text, needed.text);
    } else {
        bool matters = ferry_context_engine(context) == FERRY_ENGINE_IO_URING;
        add_finding(self,
                    (finding){"memlock", matters ? VERDICT_WARNING : VERDICT_INFO,
                              "raise 'ulimit -l': memlock in /etc/security/limits.conf, "
                              "LimitMEMLOCK in a systemd unit, or docker's --ulimit memlock=-1"},
                    "the limit is %s, so io_uring cannot register an engine's %s of slots and "
                    "pins pages for each request",
                    format_size(limit.rlim_cur).text, needed.text);
    }
}

static void warn_of_small_pages(checkup *self, const char *cause, const char *remedy)
{
    add_finding(self, (finding){"huge_pages", VERDICT_WARNING, remedy},
                "%s, so pinning memory is slower", cause);
}

void check_huge_pages(checkup *self)
{
    char modes[128];
    if (prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0) == 1)
        warn_of_small_pages(self, "transparent huge pages are off for this process",
                            "have the launcher or service manager not set PR_SET_THP_DISABLE");
    else if (!read_first_line(HUGE_PAGE_MODE, modes, sizeof modes))
        add_finding(self,
                    (finding){"huge_pages", VERDICT_INFO,
                              "mount /sys, or use a kernel with CONFIG_TRANSPARENT_HUGEPAGE"},
                    "cannot read " HUGE_PAGE_MODE);
    else if (strstr(modes, "[never]"))
        warn_of_small_pages(self, "transparent huge pages are off",
                            "as root, write madvise to " HUGE_PAGE_MODE);
    else
        add_finding(self, (finding){"huge_pages", VERDICT_OK, NULL},
                    "transparent huge pages are on (%s)",
                    strstr(modes, "[always]") ? "always" : "madvise");
}
