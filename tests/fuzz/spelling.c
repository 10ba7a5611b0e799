#include "spelling.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *string_from(const uint8_t *data, size_t size)
{
    char *string = strndup(size ? (const char *)data : "", size);
    PROMISE(string != NULL);
    return string;
}

char *respelled(const char *string)
{
    char *other = NULL;
    PROMISE(asprintf(&other, " \t%s\n ", string) > 0);
    for (unsigned char *at = (unsigned char *)other; *at; at++)
        *at = (unsigned char)(isupper(*at) ? tolower(*at) : toupper(*at));
    return other;
}

bool follows(grammar *rule, const char *string, regmatch_t groups[MOST_GROUPS])
{
    if (!rule->compiled)
        PROMISE(regcomp(&rule->expression, rule->pattern, REG_EXTENDED | REG_ICASE) == 0);
    rule->compiled = true;
    return regexec(&rule->expression, string, MOST_GROUPS, groups, 0) == 0;
}

uint64_t number_in(const char *string, regmatch_t group, int base)
{
    return group.rm_so < 0 ? 0 : strtoull(string + group.rm_so, NULL, base);
}
