/* Ferry finds every driver call with dlsym, which hands it a relay instead. */
#ifndef FERRY_FAULTS_DRIVERS_H
#define FERRY_FAULTS_DRIVERS_H

#include "wrap.h"

#include <stdint.h>

/*
 * All parameters of these drivers are integers or pointers, and the caller clears the stack, so one
 * signature that is long enough can pass any of them on.
 */
typedef uintptr_t word;
#define WORD_COUNT 14
#define WORDS                                                                               \
    word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, \
        word l, word m, word n
#define PASS_WORDS a, b, c, d, e, f, g, h, i, j, k, l, m, n

typedef struct driver_call {
    const char *name, *symbol;
    word (*relay)(WORDS);
    word (*real)(WORDS);
} driver_call;

/* Defines call_ID, whose relay goes to `handler`. */
#define DEFINE_RELAY(id, name, symbol, handler)                         \
    static word relay_##id(WORDS);                                      \
    static driver_call call_##id = {name, symbol, relay_##id, NULL};    \
    static word relay_##id(WORDS)                                       \
    {                                                                   \
        return handler(&call_##id, (const word[]){PASS_WORDS}, CALLER); \
    }

word driver_forward(const driver_call *call, const word *arguments);

/* Whether the call's name contains one of these, of which the last is NULL. */
bool driver_call_is(const driver_call *call, const char *const *parts);

/* Polling is counted once, so that a run has about as many calls every time. */
bool driver_repeats_poll(const driver_call *call);

/* Each ends with NULL. */
extern driver_call *const cuda_calls[], *const opencl_calls[];

/* Tells the relays of a library that CUDA's calls were found in. */
void cuda_note_library(void *library);

#endif
