/* Another process that works with the test, and a socket to it. */
#ifndef FERRY_TESTS_SHARE_PROCESS_H
#define FERRY_TESTS_SHARE_PROCESS_H

#include <stddef.h>
#include <sys/types.h>

typedef struct child_process {
    pid_t id;
    int channel;
} child_process;

/*
 * Before the first context, the child may open a fixture of its own. Later it can only make a
 * context with the host. A failed check ends it.
 */
child_process start_child(void (*work)(int channel));

/* It must have succeeded. */
void await_child(child_process other);

/* Each message arrives whole. `receive_message` fails if the other side has ended. */
void send_message(int channel, const void *message, size_t bytes);
void receive_message(int channel, void *message, size_t capacity);

void send_descriptor(int channel, int descriptor);
int receive_descriptor(int channel);

#endif
