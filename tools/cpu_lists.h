/* Lists of CPUs such as "0-23,48-71", as the library writes them. */
#ifndef TOOLS_CPU_LISTS_H
#define TOOLS_CPU_LISTS_H

#include <stdbool.h>

/* Takes the next range off the front of a list. */
bool next_range(const char **list, unsigned *first, unsigned *last);

unsigned cpus_in_common(const char *cpus, const char *others);

#endif
