#include "runtime/check/poison.h"

#include "base/util.h"

#include <math.h>
#include <string.h>

/* An index that is this much too large leaves its view, and stays within the shadow. */
#define STEP_BEYOND 64

/* Integers are taken to start with their least significant byte. */
double poison_magnitude(const element_member *member, const uint8_t *at)
{
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } number = {0};
    size_t bytes = min_size(member->bytes, sizeof number);
    memcpy(&number, at, bytes);
    if (member->type_class == FERRY_TYPE_FLOATING) {
        double value = bytes == sizeof(float) ? number.narrow : number.wide;
        return isfinite(value) ? fabs(value) : 0;
    }
    /* A negative number, or one that looks so, is usually a mark and no index. */
    return member->type_class == FERRY_TYPE_OTHER || (bytes > 1 && at[bytes - 1] > INT8_MAX)
               ? 0
               : (double)number.bits;
}

/* Outputs and the outside have their first two rounds swapped, so that a copy shows as a write. */
static double floating_poison(unsigned round, bool is_output, double largest)
{
    if (round < 2)
        return round == is_output ? 0.3 : 0.7;
    double far = is_output ? INFINITY : 1.25 * largest + 1;
    return round == 2 ? -far : far;
}

static uint64_t integer_poison(const element_member *member, unsigned round, bool is_output,
                               double largest)
{
    if (member->type_class == FERRY_TYPE_BOOL)
        return round % 2 == is_output;
    if (round < 3)
        return round == 2 ? 0 : round == is_output ? 1 : 2;
    bool is_byte = member->bytes == 1 && member->type_class == FERRY_TYPE_UNSIGNED;
    uint64_t most = is_byte ? UINT8_MAX : INT64_MAX >> (64 - 8 * min_size(member->bytes, 8));
    return is_output || largest + STEP_BEYOND >= (double)most ? most
                                                              : (uint64_t)largest + STEP_BEYOND;
}

void poison_element(uint8_t *to, const element_layout *layout, unsigned round, bool is_output,
                    const double *largest)
{
    for (size_t i = 0; i < layout->count; i++) {
        const element_member *each = &layout->members[i];
        double wide = floating_poison(round, is_output, largest[i]);
        float narrow = (float)wide;
        uint64_t whole = integer_poison(each, round, is_output, largest[i]);
        const void *number = each->type_class != FERRY_TYPE_FLOATING ? (void *)&whole
                             : each->bytes == sizeof narrow          ? (void *)&narrow
                                                                     : (void *)&wide;
        memcpy(to + each->offset, number, min_size(each->bytes, sizeof whole));
    }
}
