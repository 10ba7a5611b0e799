/* The input is a list of CPUs such as "0-7,16". */
#include "base/cpu_mask.h"
#include "spelling.h"

#include <ferry/topology.h>
#include <stdlib.h>
#include <string.h>

static bool read_plainly(char *list, bool has[MAX_CPUS])
{
    static grammar range = {.pattern =
                                "^" BLANKS "([0-9]+)" BLANKS "(-" BLANKS "([0-9]+)" BLANKS ")?$"};
    for (const char *item; (item = strsep(&list, ","));) {
        regmatch_t groups[MOST_GROUPS];
        if (!follows(&range, item, groups))
            return false;
        uint64_t first = number_in(item, groups[1], 10);
        uint64_t last = groups[3].rm_so < 0 ? first : number_in(item, groups[3], 10);
        if (first > last || last >= MAX_CPUS)
            return false;
        memset(has + first, true, last - first + 1);
    }
    return true;
}

static void check_reads_as(const char *list, const cpu_mask *mask)
{
    cpu_mask again;
    PROMISE(cpu_mask_parse(text_of(list), &again));
    PROMISE(memcmp(again.sets, mask->sets, sizeof again.sets) == 0);
}

static void check_accepted(const char *list, const cpu_mask *mask, const bool has[MAX_CPUS])
{
    unsigned count = 0;
    for (unsigned cpu = 0; cpu < MAX_CPUS; cpu++) {
        PROMISE(cpu_mask_has(mask, cpu) == has[cpu]);
        count += has[cpu];
    }
    PROMISE(ferry_cpus_count(list) == count);
    PROMISE(ferry_cpus_contain(list, cpu_mask_next(mask, 0)));

    arena memory = {0};
    const char *written = cpu_mask_text(mask, &memory);
    PROMISE(strlen(written) <= strlen(list));
    check_reads_as(written, mask);
    arena_free(&memory);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *list = string_from(data, size), *pieces = string_from(data, size);
    char *other = respelled(list);
    bool has[MAX_CPUS] = {0};
    cpu_mask mask = {0};
    bool accepted = cpu_mask_parse(text_of(list), &mask);
    PROMISE(accepted == read_plainly(pieces, has));
    if (accepted) {
        check_accepted(list, &mask, has);
        check_reads_as(other, &mask);
    } else {
        PROMISE(cpu_mask_count(&mask) == 0 && ferry_cpus_count(other) == 0);
    }
    free(list);
    free(pieces);
    free(other);
    return 0;
}
