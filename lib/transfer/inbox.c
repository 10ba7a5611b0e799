#include "transfer/inbox.h"

#include <errno.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <unistd.h>

ferry_status inbox_open(inbox *box)
{
    atomic_init(&box->newest, NULL);
    atomic_init(&box->senders, 0);
    box->bell = eventfd(0, EFD_CLOEXEC);
    if (box->bell < 0)
        return fail_system(FERRY_OUT_OF_MEMORY, "eventfd", errno, NULL,
                           "cannot start the transfer engine");
    return FERRY_OK;
}

void inbox_close(inbox *box)
{
    while (box->senders) /* a letter can be read before its sender has rung */
        sched_yield();
    if (box->bell >= 0)
        close(box->bell);
}

void inbox_post(inbox *box, letter *item)
{
    box->senders++;
    letter *previous = box->newest;
    do
        item->next = previous;
    while (!atomic_compare_exchange_weak(&box->newest, &previous, item));
    if (!previous) /* otherwise whoever posted that one rings */
        eventfd_write(box->bell, 1);
    box->senders--;
}

letter *inbox_take(inbox *box)
{
    letter *oldest = NULL;
    for (letter *item = atomic_exchange(&box->newest, NULL), *next; item; item = next) {
        next = item->next;
        item->next = oldest;
        oldest = item;
    }
    return oldest;
}

void inbox_sleep(inbox *box)
{
    eventfd_t rings = 0;
    eventfd_read(box->bell, &rings);
}
