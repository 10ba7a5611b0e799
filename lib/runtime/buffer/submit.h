/* Queuing Ferry's own tasks on a buffer, whose lock is held. */
#ifndef FERRY_RUNTIME_BUFFER_SUBMIT_H
#define FERRY_RUNTIME_BUFFER_SUBMIT_H

#include "coherence/coherence.h"
#include "runtime/lane/lane.h"

/* Prepares the uses, and queues the task behind them and, if it is not zero, `supplier`. */
ferry_status submit_uses(lane *on, task *work, const use *uses, size_t count, stamp supplier,
                         stamp *at);

/* The same without a supplier, and then commits the uses. */
ferry_status submit_and_commit(lane *on, task *work, const use *uses, size_t count, stamp *at);

#endif
