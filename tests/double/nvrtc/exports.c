#include "exports.h"

#include "text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DYNAMIC_SHARED "extern __shared__"

static bool is_in_name(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

/* The name before the next `bracket` in `declaration`, or NULL. */
static char *declared_name(const char *declaration, char bracket)
{
    const char *end = strchr(declaration, bracket);
    if (!end)
        return NULL;
    while (end > declaration && isspace((unsigned char)end[-1]))
        end--;
    const char *start = end;
    while (start > declaration && is_in_name(start[-1]))
        start--;
    return text_format("%.*s", (int)(end - start), start);
}

/* Replaces `text` by one that also calls `macro` on each name that is declared with `keyword`. */
static char *append_calls(char *text, const char *macro, const char *expanded, const char *keyword,
                          char bracket)
{
    for (const char *at = expanded; (at = strstr(at, keyword)); at++) {
        char *name = declared_name(at, bracket);
        if (!name)
            break;
        char *line = text_format("%s(%s)\n", macro, name);
        char *longer = text_format("%s%s", text, strstr(text, line) ? "" : line);
        free(line);
        free(name);
        free(text);
        text = longer;
    }
    return text;
}

static size_t count_of(const char *words, const char *text)
{
    size_t count = 0;
    for (; (text = strstr(text, words)); text++)
        count++;
    return count;
}

/* A static array would be each thread's own, so it must not compile. */
static const char *shared_memory_for(const char *expanded)
{
    size_t dynamic = count_of(DYNAMIC_SHARED, expanded);
    if (count_of("__shared__", expanded) > dynamic)
        return "#error static shared memory is not modelled";
    return dynamic ? "FERRY_DOUBLE_SHARED_MEMORY" : "";
}

char *with_exports(const char *source, const char *expanded)
{
    char *text = text_format("%s\n%s\n%s\n%s\n", source, shared_memory_for(expanded),
                             strstr(expanded, "griddepcontrol.wait") ? "FERRY_DOUBLE_WAITS" : "",
                             strstr(expanded, "__syncthreads") ? "FERRY_DOUBLE_BARRIERS" : "");
    text = append_calls(text, "FERRY_DOUBLE_SHARED", expanded, DYNAMIC_SHARED, '[');
    return append_calls(text, "FERRY_DOUBLE_EXPORT", expanded, "__global__", '(');
}
