/* Telling whether a file has changed, from its identity, size and times. */
#ifndef FERRY_BASE_FILE_CHANGES_H
#define FERRY_BASE_FILE_CHANGES_H

#include "base/error.h"

#include <sys/stat.h>

/* Call this before reading a file. From then on, any change to it can be detected. */
void wait_for_file_tick(const struct stat *facts);

/* Fails unless the descriptor is open on the file that had these facts, and it has not changed. */
ferry_status check_file_unchanged(int descriptor, const char *path, const struct stat *then);

#endif
