/* Compares lists of CPUs such as "0-23,48-71", as the library writes them. */
#ifndef TOOLS_CPU_LISTS_H
#define TOOLS_CPU_LISTS_H

unsigned cpus_in_common(const char *cpus, const char *others);

#endif
