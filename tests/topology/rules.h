/* The four rules of ferry/plan.h, checked with none of the planner's code. */
#ifndef FERRY_TESTS_RULES_H
#define FERRY_TESTS_RULES_H

#include <ferry/ferry.h>

/* For every number of ranks from 1 to twice the machine's CPUs. */
void check_rank_rules(ferry_topology *topology);

#endif
