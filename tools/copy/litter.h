/* The one temporary name that a copy may hold, which a fatal signal must not leave behind. */
#ifndef TOOLS_COPY_LITTER_H
#define TOOLS_COPY_LITTER_H

#include <stdbool.h>

/* Call before any other thread exists: all must inherit the signals that this blocks. */
bool litter_watch_signals(void);

/* Makes `name` in `folder` as a system call would: -1 and errno on failure. */
typedef int (*litter_maker)(int folder, const char *name, int argument);

/* Calls `make` with an unused name, and returns its result. */
int litter_create(int folder, litter_maker make, int argument);

/* Gives the file its final name in the same folder. Sets errno on failure. */
bool litter_rename(const char *name);

/* Removes the temporary name, if there is one. */
void litter_remove(void);

#endif
