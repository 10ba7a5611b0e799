/* A queue with many senders and one reader, who sleeps on an eventfd: in the ring, or directly. */
#ifndef FERRY_TRANSFER_INBOX_H
#define FERRY_TRANSFER_INBOX_H

#include "base/error.h"

#include <stdatomic.h>

typedef struct letter {
    struct letter *next;
} letter;

typedef struct inbox {
    _Atomic(letter *) newest;
    atomic_uint senders; /* in the middle of posting */
    int bell;
} inbox;

ferry_status inbox_open(inbox *box);
void inbox_close(inbox *box);

void inbox_post(inbox *box, letter *item);

/* Everything posted so far, oldest first. */
letter *inbox_take(inbox *box);

/* Returns when something may have been posted since the last inbox_take. */
void inbox_sleep(inbox *box);

#endif
