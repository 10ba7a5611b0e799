#include "checked.h"

#include <stdio.h>
#include <stdlib.h>

static ferry_status expected = FERRY_OK;

ferry_status checked(ferry_status status, const char *call, const char *page, int line)
{
    if (status == FERRY_OK || status == FERRY_NOT_READY)
        return status;
    if (status == expected) {
        expected = FERRY_OK;
        return status;
    }
    fprintf(stderr, "%s:%d: %s failed: %s\n", page, line, call, ferry_last_error()->message);
    _Exit(EXIT_FAILURE);
}

void expect_failure(ferry_status status)
{
    expected = status;
}

bool failure_is_pending(void)
{
    return expected != FERRY_OK;
}
