/*
 * Keeps the ranks of one machine in step, and gathers their runs at rank 0. A rank that does not
 * come, dies or falls silent is reported and left out, so every call returns.
 */
#ifndef TOOLS_BENCH_RANKS_H
#define TOOLS_BENCH_RANKS_H

#include "tools/bench/job.h"

typedef struct rank_link {
    int socket;    /* -1 without that rank */
    bool finished; /* with the current case */
} rank_link;

typedef struct rank_group {
    bench_job job;
    rank_link *links;  /* by rank: rank 0 has one to each other, and those have one to it */
    unsigned joined;   /* how many ranks started together */
    bool has_own_file; /* stdout is a file, and not rank 0's */
} rank_group;

/* Call ranks_leave afterwards. False only without memory. */
bool ranks_join(rank_group *self, const bench_job *job);
void ranks_leave(rank_group *self);

/* Waits until every other rank has come to a step too, or has finished the case. */
void ranks_step(rank_group *self);
void ranks_finish_case(rank_group *self);

/* Offers a text to rank 0. False if this rank must print it itself. */
bool ranks_send(rank_group *self, const char *text);

/* At rank 0: that rank's text, to be freed, or NULL if it has none to give. */
char *ranks_receive(rank_group *self, unsigned rank);

#endif
