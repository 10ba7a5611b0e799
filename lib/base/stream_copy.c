#include "base/stream_copy.h"

#include "base/util.h"

#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>

#define LINE 64
#define PAGE (4 * KIB)
#define STRIDE (4 * PAGE) /* the prefetcher follows each page by itself, so four run at once */

static void stream_line(char *to, const char *from)
{
    for (size_t at = 0; at < LINE; at += sizeof(__m128i))
        _mm_stream_si128((void *)(to + at), _mm_loadu_si128((const void *)(from + at)));
}

void stream_copy(void *to, const void *from, size_t bytes)
{
    size_t done = min_size(-(uintptr_t)to % LINE, bytes);
    memcpy(to, from, done);
    for (; bytes - done >= STRIDE; done += STRIDE)
        for (size_t line = done; line < done + PAGE; line += LINE)
            for (size_t at = line; at < line + STRIDE; at += PAGE)
                stream_line((char *)to + at, (const char *)from + at);
    _mm_sfence();
    memcpy((char *)to + done, (const char *)from + done, bytes - done);
}

#else

void stream_copy(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

#endif
