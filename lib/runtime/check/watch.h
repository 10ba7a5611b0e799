/*
 * A watch notices when wrapped host memory changes behind Ferry's back. It keeps a copy of the
 * bytes that operations have used, from the time that no write to them is unfinished or declared.
 *
 * Any thread may call these. A watch has a lock of its own, which comes after every other. Boxes
 * count from the start of the memory.
 */
#ifndef FERRY_RUNTIME_CHECK_WATCH_H
#define FERRY_RUNTIME_CHECK_WATCH_H

#include "base/box.h"
#include "runtime/check/finding.h"

#include <stdint.h>

typedef struct watch watch;

/* `buffer` is what findings call it. */
ferry_status watch_create(const void *memory, size_t bytes, const char *buffer, watch **made);
void watch_destroy(watch *gone);

/* From now on it finds nothing, since the program may write without a declaration. */
void watch_stop(watch *self);

/* Ends the watching of bytes that are about to be written. It gives that write's number. */
uint64_t watch_forget(watch *self, const box *shape);

/* Stands for every write so far. */
#define ALL_WRITES UINT64_MAX

/*
 * Watches those bytes of the box that it does not yet, now that the write with this number is over.
 * It leaves out the pages for which a later write has been announced.
 */
void watch_remember(watch *self, const box *shape, uint64_t write);

/* Fails if a watched byte of the box has changed. `reader` names who is about to read it. */
ferry_status watch_compare(watch *self, const box *shape, const char *reader);

#endif
