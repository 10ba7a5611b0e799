/* Opening what the user names as an input, which may be a pipe. */
#ifndef TOOLS_INPUT_H
#define TOOLS_INPUT_H

/* A blocking descriptor, or -1 after reporting why not. A FIFO must have its writer. */
int open_input(const char *path);

#endif
