#include "base/log.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

static bool wanted(void)
{
    text value = text_of_variable("FERRY_LOG");
    return value.length && !text_is(value, "0") && !text_is(value, "off") &&
           !text_is(value, "no") && !text_is(value, "false");
}

void log_note(const char *format, ...)
{
    if (!wanted())
        return;
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): started just above */
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "ferry: %s\n", line);
}
