/*
 * A small transfer between pageable memory and a device, through one pinned block. No driver gets
 * pageable memory from Ferry: if another thread pinned the start of the range during the call, the
 * copy would run out of that registration, and be refused.
 */
#ifndef FERRY_TRANSFER_SCRATCH_H
#define FERRY_TRANSFER_SCRATCH_H

#include "transfer/transfer.h"

/* `scratch` has SMALL_TRANSFER bytes. Returns when the stream has finished. */
ferry_status scratch_copy(const transfer *move, void *scratch, space *carrier, void *stream);

#endif
