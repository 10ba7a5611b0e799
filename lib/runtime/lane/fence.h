/*
 * Learning that a lane's tasks have finished. A fence is recorded only when somebody needs one,
 * and whoever waits for it advances the timeline: no thread sits between a waiter and the driver.
 */
#ifndef FERRY_RUNTIME_LANE_FENCE_H
#define FERRY_RUNTIME_LANE_FENCE_H

#include "runtime/lane/lane.h"

/* Whether the task finished, well or not, by the deadline. */
bool stamp_wait(stamp at, uint64_t deadline);

/* Whether the driver had the task by the deadline. */
bool stamp_wait_issued(stamp at, uint64_t deadline);

/* Has the driver hold `waiter`'s stream until the task is done, if it has that by the deadline. */
bool stamp_await_on(lane *waiter, stamp at, uint64_t deadline);

/* Waits for them all, and returns FERRY_NOT_READY or the failure of one that supplies data. */
ferry_status dependencies_wait(const dependencies *waits, uint64_t deadline);

/* These need the lane's lock. */
void fence_add(lane *on);
void fence_release_spent(lane *on);
void fence_advance(lane *on, uint64_t done);

#endif
