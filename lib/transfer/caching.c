#include "transfer/caching.h"

#include <sys/mman.h>
#include <sys/uio.h>

/* Below this, reading ahead and writing behind gain more than the extra copy costs. */
#define LEAST_DIRECT (4 * MIB)
#define SAMPLES 16

/*
 * mincore reads nothing in, and sees through overlays. But it calls every page of another user's
 * file resident, so a read that may not wait has to confirm a yes.
 */
static bool is_cached(int descriptor, uint64_t offset)
{
    size_t page = page_size();
    void *mapped =
        mmap(NULL, page, PROT_READ, MAP_SHARED, descriptor, (off_t)round_down(offset, page));
    if (mapped == MAP_FAILED)
        return false;
    unsigned char state = 0;
    bool resident = mincore(mapped, page, &state) == 0 && (state & 1);
    munmap(mapped, page);
    struct iovec byte = {&state, 1};
    return resident &&
           (preadv2(descriptor, &byte, 1, (off_t)offset, RWF_NOWAIT) >= 0 || errno != EAGAIN);
}

/* Looks at pages that are spread evenly over the group's bytes. */
static bool is_cold(const transfer_group *group)
{
    const transfer *each = group->transfers.items;
    size_t step = group->bytes / SAMPLES, passed = 0, cached = 0;
    for (size_t i = 0; i < SAMPLES && cached < SAMPLES / 4; i++) {
        size_t sample = step * i + step / 2;
        for (; sample - passed >= transfer_bytes(each); each++)
            passed += transfer_bytes(each);
        const endpoint *end = transfer_file_end(each);
        cached += is_cached(end->file->cached, box_offset_of(&end->memory.box, sample - passed));
    }
    return cached < SAMPLES / 4;
}

cache_choice caching_choose(const transfer_group *group, ferry_caching wanted)
{
    open_file *file = transfer_file_end(group->transfers.items)->file;
    bool forced = wanted == FERRY_CACHE_BYPASS || file->prefers_direct;

    if (wanted == FERRY_CACHE_USE)
        return (cache_choice){false, "through the page cache, as asked"};
    if (!forced && group->bytes < LEAST_DIRECT)
        return (cache_choice){false, "through the page cache, since it is small"};
    if (!forced && !is_cold(group))
        return (cache_choice){false, "through the page cache, which holds it"};
    if (!open_file_can_bypass(file))
        return (cache_choice){false, "through the page cache, since the file refuses O_DIRECT"};
    return (cache_choice){true, forced ? "with O_DIRECT, as asked"
                                       : "with O_DIRECT, since it is not in the page cache"};
}
