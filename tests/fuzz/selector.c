/* The input is one device selector, such as "cuda:1", a PCI address or a UUID. */
#include "runtime/context/selector.h"

#include "spelling.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEX "[0-9a-f]"
#define FIELD BLANKS "(" HEX "+)" BLANKS

static bool read_index(const char *string, choice *plain)
{
    static grammar rule = {.pattern = "^" BLANKS "((host)|(cuda)|(opencl))" BLANKS "(:" BLANKS
                                      "([0-9]+))?" BLANKS "$"};
    regmatch_t groups[MOST_GROUPS];
    if (!follows(&rule, string, groups))
        return false;
    plain->kind = groups[6].rm_so >= 0 ? CHOICE_NUMBERED : CHOICE_FIRST;
    plain->backend = groups[2].rm_so >= 0   ? FERRY_BACKEND_HOST
                     : groups[3].rm_so >= 0 ? FERRY_BACKEND_CUDA
                                            : FERRY_BACKEND_OPENCL;
    plain->number = number_in(string, groups[6], 10);
    return plain->number <= INT64_MAX;
}

static bool read_address(const char *string, choice *plain)
{
    static grammar rule = {.pattern = "^(" FIELD ":)?" FIELD ":" FIELD "\\." FIELD "$"};
    regmatch_t groups[MOST_GROUPS];
    if (!follows(&rule, string, groups))
        return false;
    uint64_t domain = number_in(string, groups[2], 16), bus = number_in(string, groups[3], 16),
             device = number_in(string, groups[4], 16), function = number_in(string, groups[5], 16);
    if (domain > UINT32_MAX || bus > 255 || device > 31 || function > 7)
        return false;
    plain->kind = CHOICE_IDENTITY;
    snprintf(plain->identity, sizeof plain->identity, "%04x:%02x:%02x.%u", (unsigned)domain,
             (unsigned)bus, (unsigned)device, (unsigned)function);
    return true;
}

static bool read_uuid(const char *string, choice *plain)
{
    static grammar rule = {.pattern = "^" BLANKS "(gpu-|mig-)?(" HEX "{8}(-" HEX "{4}){3}-" HEX
                                      "{12})" BLANKS "$"};
    regmatch_t groups[MOST_GROUPS];
    if (!follows(&rule, string, groups))
        return false;
    plain->kind = CHOICE_IDENTITY;
    snprintf(plain->identity, sizeof plain->identity, "%.36s", string + groups[2].rm_so);
    return true;
}

static bool read_word(const char *string, choice *plain)
{
    static grammar rule = {.pattern = "^" BLANKS "((auto)|(gpu)|(cpu))" BLANKS "$"};
    regmatch_t groups[MOST_GROUPS];
    if (!follows(&rule, string, groups))
        return false;
    *plain = groups[4].rm_so >= 0
                 ? (choice){.kind = CHOICE_FIRST, .backend = FERRY_BACKEND_HOST}
                 : (choice){.kind = groups[2].rm_so >= 0 ? CHOICE_AUTO : CHOICE_GPU};
    return true;
}

static bool read_plainly(const char *string, choice *plain)
{
    *plain = (choice){0};
    return read_word(string, plain) || read_index(string, plain) || read_address(string, plain) ||
           read_uuid(string, plain);
}

static void check_reads_as(const char *string, const choice *expected)
{
    choice read;
    PROMISE(selector_parse(text_of(string), &read) == FERRY_OK);
    PROMISE(read.kind == expected->kind && read.backend == expected->backend);
    PROMISE(read.number == expected->number);
    PROMISE(strcasecmp(read.identity, expected->identity) == 0);
}

static void check_round_trip(const choice *read)
{
    char written[64];
    if (read->kind == CHOICE_IDENTITY)
        check_reads_as(read->identity, read);
    if (read->kind != CHOICE_NUMBERED)
        return;
    snprintf(written, sizeof written, "%s:%" PRIu64, ferry_backend_name(read->backend),
             read->number);
    check_reads_as(written, read);
}

static void check_refused(const char *string)
{
    choice read;
    PROMISE(selector_parse(text_of(string), &read) == FERRY_INVALID_ARGUMENT);
    PROMISE(strstr(ferry_last_error()->message, "is no device selector") != NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *string = string_from(data, size), *other = respelled(string);
    choice plain;
    if (read_plainly(string, &plain)) {
        check_reads_as(string, &plain);
        check_reads_as(other, &plain);
        check_round_trip(&plain);
    } else {
        check_refused(string);
        check_refused(other);
    }
    free(string);
    free(other);
    return 0;
}
