/* Moves the bytes of a copy, a few windows at a time. */
#ifndef TOOLS_COPY_PUMP_H
#define TOOLS_COPY_PUMP_H

#include "tools/copy/destination.h"
#include "tools/copy/itinerary.h"

/* Returns with nothing in flight, also after a failure, which it reports. */
bool pump_all(ferry_context *context, const copy_source *source, const copy_itinerary *itinerary,
              const copy_destination *destination, uint64_t *bytes);

#endif
