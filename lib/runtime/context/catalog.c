/* Discovering what hardware each backend has, on first need, and the calls that list it. */
#include "runtime/context/context.h"

#include "base/log.h"
#include "base/options.h"

#include <stdio.h>

static ferry_status discover(ferry_context *context, ferry_backend id, hardware_list *found)
{
    const backend *ops = backend_get(id);
    if (!context->settings.allowed[id])
        return fail(FERRY_UNSUPPORTED, "FERRY_BACKENDS, or the option backends, leaves it out");
    if (!ops)
        return fail(FERRY_UNSUPPORTED, "this build of Ferry leaves it out");
    if (id != FERRY_BACKEND_HOST)
        TRY(process_check());
    TRY(ops->discover(context->machine, found));
    for (size_t i = 0; i < found->count; i++)
        hardware_locate((hardware *)hardware_of(found->items[i]), context->machine);
    return FERRY_OK;
}

const ferry_backend_info *context_catalog(ferry_context *context, ferry_backend id)
{
    catalog *known = &context->catalogs[id];
    if (known->ready)
        return &known->info;
    LOCK_SCOPE(&known->lock);
    if (!known->ready) {
        bool available = discover(context, id, &known->found) == FERRY_OK;
        if (!available) {
            snprintf(known->unavailable, sizeof known->unavailable, "%s",
                     ferry_last_error()->message);
            log_note("%s is unavailable: %s", ferry_backend_name(id), known->unavailable);
            hardware_list_free(&known->found);
        }
        known->info =
            (ferry_backend_info){sizeof known->info, available ? NULL : known->unavailable,
                                 known->found.items, known->found.count};
        known->ready = true;
    }
    return &known->info;
}

ferry_status ferry_backend_query(ferry_context *context, ferry_backend id,
                                 const ferry_backend_info **info)
{
    REQUIRE(context);
    REQUIRE(info);
    TRY(context_check(context));
    if (!ferry_backend_name(id))
        return fail(FERRY_INVALID_ARGUMENT, "there is no backend %d", (int)id);
    *info = context_catalog(context, id);
    return FERRY_OK;
}

const ferry_hardware *ferry_hardware_at(ferry_context *context, size_t index)
{
    if (!context || context_is_inherited(context))
        return NULL;
    KEEP_LAST_ERROR();
    for (ferry_backend id = FERRY_BACKEND_HOST; id < BACKEND_LIMIT; id++) {
        const ferry_backend_info *listed = context_catalog(context, id);
        if (index < listed->hardware_count)
            return listed->hardware[index];
        index -= listed->hardware_count;
    }
    return NULL;
}

static bool matches(const ferry_hardware_filter *filter, const ferry_hardware *item)
{
    return (!filter->type || filter->type == item->type) &&
           item->memory_bytes >= filter->min_memory_bytes;
}

ferry_status ferry_hardware_find(ferry_context *context, const ferry_hardware_filter *filter,
                                 const ferry_hardware **found, size_t capacity, size_t *count)
{
    REQUIRE(context);
    REQUIRE(count);
    REQUIRE_ITEMS(found, capacity);
    TRY(context_check(context));
    ferry_hardware_filter wanted;
    TRY(options_read(&wanted, sizeof wanted, filter));
    if ((unsigned)wanted.backend >= BACKEND_LIMIT ||
        (unsigned)wanted.type > FERRY_HARDWARE_ACCELERATOR)
        return fail(FERRY_INVALID_ARGUMENT, "the filter's backend %d or type %d does not exist",
                    (int)wanted.backend, (int)wanted.type);
    *count = 0;
    for (ferry_backend id = FERRY_BACKEND_HOST; id < BACKEND_LIMIT; id++) {
        const ferry_backend_info *listed =
            !wanted.backend || wanted.backend == id ? context_catalog(context, id) : NULL;
        for (size_t i = 0; listed && i < listed->hardware_count; i++)
            if (matches(&wanted, listed->hardware[i]) && (*count)++ < capacity)
                found[*count - 1] = listed->hardware[i];
    }
    return FERRY_OK;
}
