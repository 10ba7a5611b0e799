#include "tools/cpu_lists.h"

#include <ctype.h>
#include <ferry/topology.h>
#include <stdlib.h>

bool next_range(const char **list, unsigned *first, unsigned *last)
{
    if (!isdigit((unsigned char)**list))
        return false;
    char *end;
    *first = *last = (unsigned)strtoul(*list, &end, 10);
    if (*end == '-')
        *last = (unsigned)strtoul(end + 1, &end, 10);
    *list = end + (*end == ',');
    return true;
}

unsigned cpus_in_common(const char *cpus, const char *others)
{
    unsigned count = 0;
    for (unsigned first, last; next_range(&cpus, &first, &last);)
        for (unsigned cpu = first; cpu <= last; cpu++)
            count += ferry_cpus_contain(others, cpu);
    return count;
}
