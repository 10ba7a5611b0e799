/* The order in which to take an operation's uses, so that each is found next to the last. */
#ifndef FERRY_COHERENCE_ITINERARY_H
#define FERRY_COHERENCE_ITINERARY_H

#include "coherence/coherence.h"

/* Fewer uses than this are found faster than they are sorted. */
#define ITINERARY_SORTS_FROM 2048

typedef struct itinerary {
    const use *uses;
    use *sorted; /* the same, if they are a copy */
} itinerary;

/* A copy by atlas and offset, and otherwise in the same order. NULL if that is not worth having. */
use *itinerary_sort(const use *uses, size_t count);

static inline itinerary itinerary_of(const use *uses, size_t count)
{
    use *sorted = count >= ITINERARY_SORTS_FROM ? itinerary_sort(uses, count) : NULL;
    return (itinerary){sorted ? sorted : uses, sorted};
}

static inline void itinerary_free(itinerary tour)
{
    if (tour.sorted)
        free(tour.sorted);
}

#endif
