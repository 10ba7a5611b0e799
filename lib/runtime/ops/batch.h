/* What recordings need of prepared batches. */
#ifndef FERRY_RUNTIME_OPS_BATCH_H
#define FERRY_RUNTIME_OPS_BATCH_H

#include "runtime/copy/copy_list.h"

const copy_list *batch_list(const ferry_batch *batch);

/* Gives a reference to a batch of the same copies on other buffers. `replaced` may be NULL. */
ferry_status batch_with_buffers(ferry_batch *batch, const buffer_map *replaced, ferry_batch **copy);

#endif
