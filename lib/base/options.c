#include "base/options.h"

#include "base/util.h"

#include <string.h>

static ferry_status stated_size(const void *theirs, size_t *size)
{
    memcpy(size, theirs, sizeof *size);
    if (*size < sizeof *size || *size > 4 * KIB)
        return fail(
            FERRY_INVALID_ARGUMENT,
            "the `size` field of an option or info struct is %zu; set it to the struct's sizeof",
            *size);
    return FERRY_OK;
}

ferry_status options_read(void *ours, size_t size, const void *theirs)
{
    memset(ours, 0, size);
    if (!theirs)
        return FERRY_OK;
    size_t given = 0;
    TRY(stated_size(theirs, &given));
    for (size_t i = size; i < given; i++)
        if (((const char *)theirs)[i])
            return fail(FERRY_UNSUPPORTED, "an option is set that this version of Ferry lacks");
    memcpy(ours, theirs, min_size(size, given));
    return FERRY_OK;
}

ferry_status info_write(void *theirs, const void *ours, size_t size)
{
    size_t room = 0;
    TRY(stated_size(theirs, &room));
    memset((char *)theirs + sizeof room, 0, room - sizeof room);
    memcpy((char *)theirs + sizeof room, (const char *)ours + sizeof room,
           min_size(size, room) - sizeof room);
    return FERRY_OK;
}
