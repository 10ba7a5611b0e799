/* Repeatable choices. Each thread has its own, so a seed fixes what it asks for. */
#ifndef FERRY_TESTS_MODEL_CHANCE_H
#define FERRY_TESTS_MODEL_CHANCE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct chance {
    uint64_t state;
} chance;

static inline uint64_t any_word(chance *luck)
{
    luck->state += 0x9e3779b97f4a7c15;
    uint64_t word = (luck->state ^ (luck->state >> 29)) * 0xd6e8feb86659fd93;
    word = (word ^ (word >> 32)) * 0xd6e8feb86659fd93;
    return word ^ (word >> 32);
}

static inline size_t below(chance *luck, size_t limit)
{
    return any_word(luck) % limit;
}

static inline size_t one_to(chance *luck, size_t most)
{
    return 1 + below(luck, most);
}

static inline bool one_in(chance *luck, size_t times)
{
    return below(luck, times) == 0;
}

static inline void any_bytes(chance *luck, uint8_t *bytes, size_t count)
{
    uint64_t word = any_word(luck);
    for (; count >= sizeof word; count -= sizeof word, bytes += sizeof word) {
        memcpy(bytes, &word, sizeof word);
        word = any_word(luck);
    }
    memcpy(bytes, &word, count);
}

#endif
