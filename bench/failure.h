/* Functions in bench/ return false or NULL on failure, and leave the cause here. */
#ifndef BENCH_FAILURE_H
#define BENCH_FAILURE_H

#include <ferry/status.h>

/* Keeps the message unless there is an earlier one, which is nearer the cause. Returns false. */
bool bench_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Whether a Ferry call succeeded; keeps its message otherwise. */
bool bench_ok(ferry_status status);

/* Hands the message over and forgets it, once no other thread can fail. */
void bench_take_failure(char *message, size_t capacity);

#endif
