/* Telling the program what memory a pointer leads to. */
#include "base/options.h"
#include "memory/addresses.h"
#include "runtime/context/context.h"

const char *ferry_memory_kind_name(ferry_memory_kind kind)
{
    static const char *const names[] = {[FERRY_MEMORY_PAGEABLE] = "pageable",
                                        [FERRY_MEMORY_PINNED] = "pinned",
                                        [FERRY_MEMORY_DEVICE] = "device",
                                        [FERRY_MEMORY_MANAGED] = "managed"};
    return (unsigned)kind < COUNT_OF(names) ? names[kind] : NULL;
}

static void ask_drivers(ferry_context *context, const void *pointer, ferry_pointer_info *found)
{
    for (ferry_backend id = FERRY_BACKEND_HOST; id < BACKEND_LIMIT; id++) {
        const backend *ops = backend_get(id);
        const ferry_backend_info *listed = ops && ops->locate ? context_catalog(context, id) : NULL;
        if (!listed || !listed->hardware_count)
            continue;
        location place = ops->locate(pointer);
        if (place.kind == FERRY_MEMORY_PAGEABLE || place.ordinal >= listed->hardware_count)
            continue;
        found->kind = place.kind;
        found->hardware = listed->hardware[place.ordinal];
        found->base = (const void *)place.begin;
        found->bytes = place.end - place.begin;
        return;
    }
}

/* OpenCL cannot be asked about a pointer, so Ferry's own record answers. */
static void describe_own(const address *entry, ferry_pointer_info *found)
{
    if (entry->memory.space) {
        found->kind = FERRY_MEMORY_DEVICE;
        found->hardware = &entry->memory.space->hardware->info;
    } else if (entry->pages && entry->pages->pinned_for) {
        found->kind = FERRY_MEMORY_PINNED;
        found->hardware = entry->pages->pinned_for;
    }
}

ferry_status ferry_pointer_query(ferry_context *context, const void *pointer,
                                 ferry_pointer_info *info)
{
    REQUIRE(context);
    REQUIRE(info);
    TRY(context_check(context));
    ferry_pointer_info found = {.size = sizeof found,
                                .kind = FERRY_MEMORY_PAGEABLE,
                                .hardware = &context_host(context)->space.hardware->info};
    ask_drivers(context, pointer, &found);

    address entry;
    if (address_find(pointer, &entry)) {
        found.from_ferry = !entry.adopted;
        found.base = (const void *)entry.range.begin;
        found.bytes = (size_t)pointer - entry.range.begin + entry.memory.box.width;
        if (found.kind == FERRY_MEMORY_PAGEABLE)
            describe_own(&entry, &found);
    }
    return info_write(info, &found, sizeof found);
}
