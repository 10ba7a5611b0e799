/* What every C fragment of the manual may take for granted. pages/PAGE.h adds to it. */
#ifndef MANUAL_FRAGMENT_H
#define MANUAL_FRAGMENT_H

#include <ferry/ferry.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(claim) expect(claim, #claim, __FILE__, __LINE__)

extern ferry_context *context;
extern ferry_device *device;
extern ferry_queue *queue;
extern ferry_buffer *x, *y; /* n floats each, all 1 and all 2, valid on the host alone */
extern size_t n, bytes;

void expect(bool holds, const char *claim, const char *page, int line);

/* These wait for the queue. `moved` counts bytes since the fragment began. */
float float_at(ferry_buffer *buffer, size_t index);
uint64_t moved(ferry_route route);

/* Runs the fragment whose fence is on that line of the page. */
void run_fragment(long line);

#endif
