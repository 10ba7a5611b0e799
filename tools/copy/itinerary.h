/*
 * The stops that a copy's bytes make. At each they lie in a berth: a buffer that only that device
 * uses, so that going on to the next is a real transfer even if the bytes have been there before.
 * Stops on one device share its berths, two at most, so more stops take no more memory.
 */
#ifndef TOOLS_COPY_ITINERARY_H
#define TOOLS_COPY_ITINERARY_H

#include "tools/command.h"

#include <ferry/ferry.h>

typedef struct copy_stop {
    char name[64];
    ferry_device *device;
    size_t berth;
    ferry_route_info arrival;
} copy_stop;

typedef struct copy_itinerary {
    copy_stop *stops;
    size_t stop_count;
    ferry_route_info departure; /* from the last stop to the destination */
    size_t berth_count;
    size_t window_bytes; /* what travels as one piece, and so the size of a berth */
} copy_itinerary;

/* Windows under way at once, each with berths of its own. */
#define COPY_LANES 4

/* Opens each device of a comma list. Call itinerary_close afterwards in any case. */
exit_code itinerary_open(copy_itinerary *itinerary, ferry_context *context, const char *via);

/*
 * Settles the berths, the window and the routes. A stream is read or written in host memory, which
 * adds a stop there. `largest_window` may be 0.
 */
bool itinerary_plan(copy_itinerary *itinerary, ferry_context *context, bool from_stream,
                    bool to_stream, size_t largest_window);

void itinerary_close(copy_itinerary *itinerary);

#endif
