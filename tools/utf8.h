/* Text from outside need not be UTF-8. */
#ifndef TOOLS_UTF8_H
#define TOOLS_UTF8_H

#include <stddef.h>
#include <stdint.h>

/* The length of the character at `text`, or 0 if there is none. */
size_t utf8_decode(const char *text, uint32_t *point);

#endif
