/*
 * What a process passes on through exec, and a driver may disturb: which signals are ignored or
 * blocked, and which descriptors are open.
 */
#ifndef TOOLS_RUN_HERITAGE_H
#define TOOLS_RUN_HERITAGE_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct descriptor_list {
    int *numbers;
    size_t count;
    bool complete; /* not without /proc */
} descriptor_list;

typedef struct heritage {
    sigset_t ignored, blocked;
    descriptor_list descriptors;
} heritage;

heritage heritage_record(void);

/* Has the next exec pass on just what was recorded, and frees the record. */
void heritage_restore(heritage *record);

#endif
