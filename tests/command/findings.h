/* Reads the output of ferry doctor --json. */
#ifndef TESTS_COMMAND_FINDINGS_H
#define TESTS_COMMAND_FINDINGS_H

#include "output.h"

/* The first finding of that name. */
json_t *finding_in(const outcome *result, const char *name);

/* Also that it has a remedy, unless it is "ok". */
void expect_finding(const outcome *result, const char *name, const char *status,
                    const char *detail);

#endif
