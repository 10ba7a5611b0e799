/* Opening a context's devices, and asking or waiting for all of them. */
#include "runtime/context/context.h"

#include "runtime/context/exit_wait.h"

#include <stdio.h>

static device_state *find_open_device(ferry_context *context, const hardware *item,
                                      const void *owner, const void *native)
{
    for (unsigned i = 0; i < context->device_count; i++) {
        device_state *each = context->devices[i];
        const hardware *its = each->space.hardware;
        if (owner ? each->adopted == owner && its->native == native : its == item)
            return each;
    }
    return NULL;
}

/* This needs the lock. */
static ferry_status add_device(ferry_context *context, const hardware *item, void *owner,
                               device_state **added)
{
    unsigned index = context->device_count;
    if (index == MAX_DEVICES)
        return fail(FERRY_UNSUPPORTED, "a context opens at most %d devices", MAX_DEVICES);
    device_state *made = malloc(sizeof *made);
    if (!made)
        return fail_no_memory();
    space *host = index ? &context_host(context)->space : NULL;
    *made = (device_state){
        .context = context,
        .index = index,
        .adopted = owner,
        .services = {&context->transfers, host, context->tracer, context->settings.checks}};
    ferry_status status = device_state_open(made, item, &context->thread_pools);
    if (status != FERRY_OK) {
        free(made);
        return status;
    }
    made->space.no_peers = context->settings.no_peers;
    *added = made;
    if (context->tracer)
        tracer_add_device(context->tracer, &(*added)->space);
    context->devices[index] = *added;
    context->device_count = index + 1;
    exit_wait_add(context, item->info.backend);
    context->transfers.device_count += !device_is_host(*added);
    return FERRY_OK;
}

ferry_status context_open_device(ferry_context *context, const hardware *item, device_state **found)
{
    if ((*found = find_open_device(context, item, NULL, NULL)))
        return FERRY_OK;
    LOCK_SCOPE(&context->lock);
    *found = find_open_device(context, item, NULL, NULL);
    return *found ? FERRY_OK : add_device(context, item, NULL, found);
}

/*
 * An adopted device gets the selector of the same hardware in the list. A sub-device is not listed,
 * and keeps the name of its backend.
 */
static ferry_status add_adopted_device(ferry_context *context, ferry_backend id, void *owner,
                                       void *native, device_state **added)
{
    const ferry_backend_info *listed = context_catalog(context, id);
    if (listed->unavailable)
        return fail(FERRY_UNSUPPORTED, "%s is unavailable: %s", ferry_backend_name(id),
                    listed->unavailable);
    hardware *item = NULL;
    TRY(hardware_add(&context->adopted, id, &item));
    TRY(backend_get(id)->describe(native, item));
    hardware_locate(item, context->machine);
    snprintf(item->selector, sizeof item->selector, "%s", ferry_backend_name(id));
    for (size_t i = 0; i < listed->hardware_count; i++)
        if (hardware_of(listed->hardware[i])->native == native)
            item->info.selector = listed->hardware[i]->selector;
    return add_device(context, item, owner, added);
}

ferry_status context_adopt_device(ferry_context *context, ferry_backend id, void *owner,
                                  void *native, device_state **found)
{
    LOCK_SCOPE(&context->lock);
    *found = find_open_device(context, NULL, owner, native);
    return *found ? FERRY_OK : add_adopted_device(context, id, owner, native, found);
}

device_state *context_default_device(ferry_context *context)
{
    for (unsigned i = 1; i < context->device_count; i++)
        if (context->devices[i]->space.pin_domain && !context->devices[i]->space.lost)
            return context->devices[i];
    return context_host(context);
}

uint64_t context_lost_storages(ferry_context *context)
{
    uint64_t lost = 0;
    for (unsigned i = 1, count = context->device_count; i < count; i++)
        if (context->devices[i]->space.lost)
            lost |= STORAGE_BIT(i);
    return lost;
}

ferry_status context_list_pending(ferry_context *context, dependencies *waits)
{
    for (unsigned i = 0; i < context->device_count; i++)
        TRY(device_list_pending(context->devices[i], waits));
    return FERRY_OK;
}

ferry_status context_wait(ferry_context *context)
{
    for (unsigned i = 0; i < context->device_count; i++)
        TRY(device_wait(context->devices[i]));
    return FERRY_OK;
}

void context_drain(ferry_context *context)
{
    KEEP_LAST_ERROR();
    while (context_wait(context) != FERRY_OK)
        continue;
}
