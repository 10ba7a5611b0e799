/* Runs trials in child processes, so that a crash or a hang is reported like any other failure. */
#ifndef FERRY_FAULTS_SWEEP_H
#define FERRY_FAULTS_SWEEP_H

#include "trial.h"

extern const char *const kind_names[FAULT_KINDS];

/* Tries every N from `first.nth` to `last`, or until a run makes fewer calls. False on a failure.
 */
bool sweep(const scenario *chosen, fault_plan first, unsigned last);

#endif
