#include "bench/failure.h"

#include "bench/bench.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

static char first_failure[BENCH_MESSAGE_BYTES];
static atomic_flag has_failure = ATOMIC_FLAG_INIT;

bool bench_fail(const char *format, ...)
{
    if (atomic_flag_test_and_set(&has_failure))
        return false;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(first_failure, sizeof first_failure, format, arguments);
    va_end(arguments);
    return false;
}

bool bench_ok(ferry_status status)
{
    return status == FERRY_OK || bench_fail("%s", ferry_last_error()->message);
}

void bench_take_failure(char *message, size_t capacity)
{
    snprintf(message, capacity, "%s", first_failure);
    first_failure[0] = '\0';
    atomic_flag_clear(&has_failure);
}
