/* The calling thread's memory policy, with which a program places a driver's pinned memory. */
#ifndef BENCH_MEMBIND_H
#define BENCH_MEMBIND_H

#include <limits.h>
#include <stdbool.h>

#define MEMBIND_MAX_NODES 1024
#define MEMBIND_WORD_BITS (CHAR_BIT * sizeof(unsigned long))

typedef struct membind_policy {
    int mode;
    unsigned long nodes[MEMBIND_MAX_NODES / MEMBIND_WORD_BITS];
} membind_policy;

/* These leave the cause of a failure in errno. */
bool membind_save(membind_policy *policy);
bool membind_restore(const membind_policy *policy);
bool membind_prefer(unsigned node);

/* Whether the kernel lets this process prefer the node. */
bool membind_accepts(unsigned node);

#endif
