/*
 * Holds a queue still with a callback that blocks, so that tests of order need no timing. Only one
 * gate is shut at a time, since callbacks may share a thread.
 */
#ifndef FERRY_TESTS_GATE_H
#define FERRY_TESTS_GATE_H

#include <ferry/ferry.h>

/* Nothing queued on `queue` from now on starts before gate_open. */
void gate_shut(ferry_queue *queue);
void gate_open(void);

#endif
