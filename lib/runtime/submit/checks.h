/* Where commands meet FERRY_CHECK. */
#ifndef FERRY_RUNTIME_SUBMIT_CHECKS_H
#define FERRY_RUNTIME_SUBMIT_CHECKS_H

#include "runtime/submit/command.h"
#include "runtime/submit/lane_state.h"

/*
 * Refuses a command that reads an undeclared write, and watches the wrapped memory that it does not
 * change. This needs the buffers' locks, as do the next three.
 */
ferry_status checks_before_submit(const command *work);

/* Tells the watches what it does change. This may set the command's `watched_writes`. */
void checks_announce_writes(command *work, const lane *on);

/* Tells the watches of accesses that no command makes, such as the program's own. */
void checks_note_direct_use(const data_access *accesses, size_t count);

/* Has the watch, if there is one, take in those of the bytes that nothing may be writing. */
void checks_watch_if_idle(const data_access *used);

/* Has `execute` carry out the command, and heeds its `checked_at` and `watched_writes`. */
ferry_status checks_execute(command *work, lane *on, ferry_status (*execute)(command *, lane *));

#endif
