/* Whether a device works on a buffer in its own memory, or in the host's pages. */
#ifndef FERRY_RUNTIME_BUFFER_PLACEMENT_H
#define FERRY_RUNTIME_BUFFER_PLACEMENT_H

#include "runtime/buffer/buffer.h"

/* By the placement and the device alone. */
bool placement_always_aliases(ferry_placement placement, const site *user);

/* By the buffer's history too. Needs the lock. */
bool placement_prefers_alias(const ferry_buffer *buffer, const site *user, size_t bytes);
void placement_note_use(ferry_buffer *buffer, const site *user);

#endif
