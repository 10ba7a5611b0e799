/*
 * Waking a thread takes longer than most waits here last, so a thread spins before it sleeps. One
 * whose spins come to nothing, as when it shares a CPU with whom it awaits, spins ever more rarely.
 */
#ifndef FERRY_BASE_SPIN_H
#define FERRY_BASE_SPIN_H

#include "base/clock.h"

#define SPIN_UNTIL(condition) SPIN_AT_MOST(50, condition)

/* Ends in time whether the condition holds or not. */
#define SPIN_AT_MOST(microseconds, condition)                              \
    for (uint64_t ends_ = 0; spin_again(&ends_, microseconds, condition);) \
    continue

bool spin_again(uint64_t *ends, unsigned microseconds, bool met);

/* Forgets the vain spins of this thread, which has begun work of another kind. */
void spin_afresh(void);

/* A mutex that is held so briefly that a thread which finds it taken spins too. */
void spin_mutex_init(pthread_mutex_t *lock);

#endif
