/* The command line of ferry run. */
#ifndef TOOLS_RUN_ARGUMENTS_H
#define TOOLS_RUN_ARGUMENTS_H

#include "tools/command.h"
#include "tools/run/job.h"

/* How many of the words, from the name on, come before the command that is to run. */
int count_words_before_command(int argc, char **argv);

/* From the command line and the launcher's variables. Reports what is wrong with them. */
exit_code read_job(int argc, char **argv, job *self);

#endif
