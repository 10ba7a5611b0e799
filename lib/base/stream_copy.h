#ifndef FERRY_BASE_STREAM_COPY_H
#define FERRY_BASE_STREAM_COPY_H

#include <stddef.h>

/*
 * A memcpy whose stores bypass the cache, where the CPU has such stores. For a destination too
 * large to stay cached, that saves reading each line before it is overwritten.
 */
void stream_copy(void *to, const void *from, size_t bytes);

#endif
