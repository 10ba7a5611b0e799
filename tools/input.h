/* Opening what the user names as an input, which may be a pipe. */
#ifndef TOOLS_INPUT_H
#define TOOLS_INPUT_H

/* "/dev/stdin" for "-", and otherwise `name`. */
const char *input_path(const char *name);

/* A blocking descriptor, or -1 after reporting why not. A FIFO must have its writer. */
int open_input(const char *path);

#endif
