/* The input is a size as the command takes it, such as "1.5 GiB". */
#include "tools/size.h"

#include "spelling.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXACT_DIGITS 18 /* that a long double keeps */

typedef struct estimate {
    long double bytes;
    bool has_unit, is_exact;
} estimate;

static bool read_plainly(const char *string, estimate *size)
{
    static grammar rule = {.pattern = "^" BLANKS "([0-9]+\\.?[0-9]*|\\.[0-9]+)" BLANKS
                                      "(([kmgtpe])(i?))?(b?)" BLANKS "$"};
    static const char prefixes[] = "kmgtpe";
    regmatch_t groups[MOST_GROUPS];
    if (!follows(&rule, string, groups))
        return false;
    size_t length = (size_t)(groups[1].rm_eo - groups[1].rm_so);
    char *number = string_from((const uint8_t *)string + groups[1].rm_so, length);
    *size = (estimate){strtold(number, NULL), groups[3].rm_so >= 0, length <= EXACT_DIGITS};
    free(number);
    if (size->has_unit) {
        bool decimal = groups[5].rm_eo > groups[5].rm_so && groups[4].rm_eo == groups[4].rm_so;
        long power = strchr(prefixes, tolower(string[groups[3].rm_so])) - prefixes + 1;
        size->bytes *= powl(decimal ? 1000 : 1024, (long double)power);
    }
    return true;
}

/* Near the limits, the estimate's own rounding would decide. */
static bool must_be_accepted(estimate size)
{
    return size.is_exact && size.bytes < 0x1.fp62L &&
           (size.has_unit ? size.bytes > 1.001L
                          : size.bytes >= 1 && size.bytes == floorl(size.bytes));
}

static void check_round_trips(size_t bytes)
{
    char digits[32];
    size_t again = 0;
    snprintf(digits, sizeof digits, "%zu", bytes);
    PROMISE(parse_size(digits, &again) && again == bytes);

    /* One decimal is shown, which rounds the very largest up to the limit. */
    if (bytes < PTRDIFF_MAX - PTRDIFF_MAX / 100)
        PROMISE(parse_size(format_size(bytes).text, &again) &&
                (again > bytes ? again - bytes : bytes - again) <= bytes / 19);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *string = string_from(data, size), *other = respelled(string);
    size_t bytes = 0, others_bytes = 0;
    estimate plain = {0};
    bool accepted = parse_size(string, &bytes), well_formed = read_plainly(string, &plain);
    PROMISE(parse_size(other, &others_bytes) == accepted && others_bytes == bytes);
    if (accepted) {
        PROMISE(well_formed && bytes >= 1 && bytes <= PTRDIFF_MAX);
        long double slack = plain.bytes * 0x1p-60L, cut = plain.bytes - (long double)bytes;
        PROMISE(cut >= -slack && cut <= slack + (plain.has_unit ? 1 : 0));
        check_round_trips(bytes);
    } else {
        PROMISE(bytes == 0 && !(well_formed && must_be_accepted(plain)));
    }
    free(string);
    free(other);
    return 0;
}
