#include "tools/cpu_lists.h"

#include <ferry/topology.h>
#include <stdlib.h>

unsigned cpus_in_common(const char *cpus, const char *others)
{
    unsigned count = 0;
    while (*cpus) {
        char *end = NULL;
        unsigned long first = strtoul(cpus, &end, 10);
        unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
        for (unsigned long cpu = first; cpu <= last; cpu++)
            count += ferry_cpus_contain(others, (unsigned)cpu);
        cpus = *end ? end + 1 : end;
    }
    return count;
}
