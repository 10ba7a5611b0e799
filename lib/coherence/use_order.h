/* The order in which to take an operation's uses, so that each is found next to the last. */
#ifndef FERRY_COHERENCE_USE_ORDER_H
#define FERRY_COHERENCE_USE_ORDER_H

#include "coherence/coherence.h"

/* Fewer uses than this are found faster than they are sorted. */
#define USE_ORDER_SORTS_FROM 2048

typedef struct use_order {
    const use *uses;
    use *sorted; /* the same, if they are a copy */
} use_order;

/* A copy by map and offset, and otherwise in the same order. NULL if that is not worth having. */
use *use_order_sort(const use *uses, size_t count);

static inline use_order use_order_of(const use *uses, size_t count)
{
    use *sorted = count >= USE_ORDER_SORTS_FROM ? use_order_sort(uses, count) : NULL;
    return (use_order){sorted ? sorted : uses, sorted};
}

static inline void use_order_free(use_order order)
{
    if (order.sorted)
        free(order.sorted);
}

#endif
