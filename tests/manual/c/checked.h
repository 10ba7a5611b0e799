/* Ends a snippet at the first Ferry call that fails, though its text shows no check. */
#ifndef MANUAL_CHECKED_H
#define MANUAL_CHECKED_H

#include <ferry/status.h>

ferry_status checked(ferry_status status, const char *call, const char *page, int line);

/* Lets one call give `status`. */
void expect_failure(ferry_status status);
bool failure_is_pending(void);

#endif
