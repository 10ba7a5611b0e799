/* Addresses that the program reserves, and then maps piece by piece. */
#ifndef FERRY_DOUBLE_MAPPING_H
#define FERRY_DOUBLE_MAPPING_H

#include <stddef.h>
#include <stdint.h>

#define MAPPING_GRANULARITY ((size_t)2 << 20)

struct span {
    uintptr_t start;
    size_t bytes;
};

/* All zeros if the address is not reserved. */
struct span reservation_around(uintptr_t address);

/* The reservations and the handles of physical memory, which no context owns. */
size_t mapping_count_live(void);

#endif
