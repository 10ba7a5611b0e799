#include "census.h"

#include "report.h"
#include "wrap/wrap.h"

#include <dirent.h>
#include <stdatomic.h>

static atomic_long counts[HOLDINGS];

void census_add(holding what, long change)
{
    counts[what] += change;
}

static long count_descriptors(void)
{
    long count = 0;
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        complain("cannot list /proc/self/fd");
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

census census_take(void)
{
    census now;
    threads_await_detached();
    for (holding what = 0; what < HOLDINGS; what++)
        now.held[what] = counts[what];
    now.held[HELD_CUDA_OBJECTS] = cuda_count_objects();
    now.held[HELD_DESCRIPTORS] = count_descriptors();
    return now;
}

void census_check(const census *before, bool gpu_lost)
{
    static const char *const names[HOLDINGS] = {"blocks of memory", "mapped pages", "threads",
                                                "OpenCL objects",   "CUDA objects", "descriptors"};
    census now = census_take();
    for (holding what = 0; what < HOLDINGS; what++) {
        bool excused = gpu_lost && (what == HELD_CUDA_OBJECTS || what == HELD_MAPPED_PAGES);
        if (excused || now.held[what] == before->held[what])
            continue;
        if (what == HELD_BLOCKS)
            memory_list_blocks();
        complain("leaked %ld %s", now.held[what] - before->held[what], names[what]);
    }
}
