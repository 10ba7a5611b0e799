/* Holds what Ferry has moved against what the model says had to move. */
#ifndef FERRY_TESTS_MODEL_TRAFFIC_H
#define FERRY_TESTS_MODEL_TRAFFIC_H

#include "model/world.h"

/* Ferry's own counts, of all devices together. */
typedef struct meter {
    uint64_t moved_bytes, written_back_bytes, evictions, blocks;
} meter;

meter read_meter(const machine *rig);

/* Waits for all work, and checks the traffic since `start` and the budget. No step may be running.
 */
void check_traffic(const world *all, const meter *start);

/* Waits until the devices have all their memory back, so that a leak shows as a hang. */
void await_empty_pools(const machine *rig);

#endif
