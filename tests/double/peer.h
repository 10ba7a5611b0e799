/* Which GPUs can reach each other's memory. */
#ifndef FERRY_DOUBLE_PEER_H
#define FERRY_DOUBLE_PEER_H

#include <stdbool.h>

/* Reads FERRY_DOUBLE_PEERS. */
void peers_init(void);

/* A GPU also reaches its own. */
bool peers_reach(int user, int holder);

#endif
