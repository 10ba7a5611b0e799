/* Notes which public functions a test has misused, to find any that it has left out. */
#ifndef FERRY_TESTS_ROLL_CALL_H
#define FERRY_TESTS_ROLL_CALL_H

#include "support/support.h"

/* Each argument starts with the function's name. */
#define REFUSED(call) (answer_roll_call(#call), INVALID(call))
#define ANSWERS(condition) (answer_roll_call(#condition), CHECK(condition))
#define IGNORED(call) (answer_roll_call(#call), call)

void answer_roll_call(const char *text);

/* Every function that the library exports must have answered. */
void check_roll_call(void);

/* The steps of arguments_memory.c, arguments_tensors.c and arguments_topology.c. */
void null_batches_and_routes(const target *on);
void null_pools_and_pages(const target *on);
void null_interop(const target *on);
void null_tensors(const target *on);
void null_archives(const target *on);
void null_topologies_and_plans(const target *on);

#endif
