/*
 * Whether the ranks' parts of a tensor cover each element exactly once, from one number for each
 * rank. Every element has a pseudo-random weight, and a box's fingerprint is the sum of its
 * elements' weights, modulo a prime. Parts that leave a gap or overlap then add up to another sum
 * than the whole, but for a chance of about one in 2^55.
 */
#ifndef FERRY_TENSOR_FILES_COVERAGE_H
#define FERRY_TENSOR_FILES_COVERAGE_H

#include "base/util.h"

#define FINGERPRINT_PRIME (((uint64_t)1 << 61) - 1)

static inline uint64_t fingerprint_add(uint64_t a, uint64_t b)
{
    return (a + b) % FINGERPRINT_PRIME;
}

/*
 * A weight is a product with one factor for each axis, and that is the difference of two hashes of
 * neighbouring indexes. So along each axis, all but the box's two ends cancel. `begin` may be NULL.
 */
static inline uint64_t fingerprint_of_box(size_t ndim, const int64_t *begin, const int64_t *shape)
{
    uint64_t product = 1;
    for (size_t i = 0; i < ndim; i++) {
        uint64_t first = hash_word(i + 1) + (begin ? (uint64_t)begin[i] : 0);
        uint64_t factor = fingerprint_add(hash_word(first + (uint64_t)shape[i]) % FINGERPRINT_PRIME,
                                          FINGERPRINT_PRIME - hash_word(first) % FINGERPRINT_PRIME);
        product = (uint64_t)((__uint128_t)product * factor % FINGERPRINT_PRIME);
    }
    return product;
}

#endif
