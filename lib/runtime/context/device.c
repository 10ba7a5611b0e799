#include "runtime/context/device.h"

#include "runtime/context/recorder.h"
#include "runtime/context/selector.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

ferry_status device_create(device_state *const *members, size_t count, ferry_device **device)
{
    static _Atomic uint64_t last_id;
    for (size_t i = 0; i < count; i++)
        TRY(space_check(&members[i]->space));
    ferry_device *made = malloc(sizeof *made + count * sizeof *members);
    if (!made)
        return fail_no_memory();
    *made = (ferry_device){.users = 1, .id = ++last_id, .device_state = members[0], .count = count};
    for (size_t i = 0; i < count; i++) {
        made->members[i] = members[i];
        for (size_t peer = 0; peer < i; peer++)
            space_link(&members[i]->space, &members[peer]->space);
    }
    ferry_context_retain(made->device_state->context);
    *device = made;
    return FERRY_OK;
}

static bool is_listed(ferry_context *context, const ferry_hardware *item)
{
    const ferry_backend_info *listed = context_catalog(context, item->backend);
    size_t ordinal = hardware_of(item)->ordinal;
    return ordinal < listed->hardware_count && listed->hardware[ordinal] == item;
}

static ferry_status check_member(ferry_context *context, const ferry_hardware *const *members,
                                 size_t index)
{
    const ferry_hardware *item = members[index];
    if (!item || !is_listed(context, item))
        return fail(FERRY_INVALID_ARGUMENT,
                    "member %zu is NULL, or no hardware that this context lists", index);
    if (item->backend != members[0]->backend)
        return fail(
            FERRY_INVALID_ARGUMENT,
            "%s and %s are of different backends, and a device has one; open each by itself",
            members[0]->selector, item->selector);
    for (size_t i = 0; i < index; i++)
        if (members[i] == item)
            return fail(FERRY_INVALID_ARGUMENT, "%s is in the device's list twice", item->selector);
    return FERRY_OK;
}

ferry_status ferry_device_create(ferry_context *context, const ferry_hardware *const *members,
                                 size_t count, ferry_device **device)
{
    REQUIRE(context);
    REQUIRE(device);
    TRY(context_check(context));
    if (!count || count > MAX_DEVICES)
        return fail(FERRY_INVALID_ARGUMENT, "the device's list %s; it takes 1 to %d hardware",
                    count ? "is too long" : "is empty", MAX_DEVICES);
    REQUIRE(members);
    device_state *devices[MAX_DEVICES];
    for (size_t i = 0; i < count; i++)
        TRY(check_member(context, members, i));
    for (size_t i = 0; i < count; i++)
        TRY(context_open_device(context, hardware_of(members[i]), &devices[i]));
    return device_create(devices, count, device);
}

ferry_status ferry_device_open(ferry_context *context, const char *selector, ferry_device **device)
{
    REQUIRE(context);
    REQUIRE(selector);
    REQUIRE(device);
    TRY(context_check(context));
    const ferry_hardware *members[MAX_DEVICES];
    size_t count = 0;
    for (text rest = text_of(selector); rest.start; count++) {
        text one = text_field(&rest, ',');
        if (count == MAX_DEVICES)
            return fail(FERRY_INVALID_ARGUMENT, "the device's list has more than %d hardware",
                        MAX_DEVICES);
        if (!one.length && strchr(selector, ','))
            return fail(FERRY_INVALID_ARGUMENT, "the list \"%.*s\" has an empty entry",
                        TEXT_ARGS(text_of(selector)));
        TRY(selector_resolve(context, one, &members[count]));
    }
    return ferry_device_create(context, members, count, device);
}

void ferry_device_retain(ferry_device *device)
{
    if (device)
        ref_take(&device->users);
}

void ferry_device_release(ferry_device *device)
{
    if (!device || !ref_drop(&device->users))
        return;
    ferry_context_release(device->device_state->context);
    free(device);
}

ferry_context *ferry_device_context(const ferry_device *device)
{
    return device ? device->device_state->context : NULL;
}

uint64_t ferry_device_id(const ferry_device *device)
{
    return device ? device->id : 0;
}

size_t ferry_device_member_count(const ferry_device *device)
{
    return device ? device->count : 0;
}

const ferry_hardware *ferry_device_member(const ferry_device *device, size_t index)
{
    return index < ferry_device_member_count(device) ? &device->members[index]->space.hardware->info
                                                     : NULL;
}

const ferry_hardware *ferry_device_hardware(const ferry_device *device)
{
    return ferry_device_member(device, 0);
}

bool ferry_device_can_alias(const ferry_device *device)
{
    bool all = device != NULL;
    for (size_t i = 0; all && i < device->count; i++)
        all = device->members[i]->space.can_alias;
    return all;
}

ferry_status ferry_device_available_bytes(ferry_device *device, uint64_t *bytes)
{
    REQUIRE(device);
    REQUIRE(bytes);
    TRY(context_check(device->device_state->context));
    uint64_t total = 0;
    EACH_MEMBER (member, device) {
        space *on = &(*member)->space;
        uint64_t available = 0;
        TRY(space_check(on));
        TRY(on->ops->free_memory(on, &available));
        available += pool_describe((*member)->device_pool).idle_bytes;
        total += min_size(available, on->hardware->info.memory_bytes);
    }
    *bytes = total;
    return FERRY_OK;
}

ferry_status ferry_thread_bind(ferry_device *device)
{
    REQUIRE(device);
    cpu_mask cpus = {0};
    EACH_MEMBER (member, device)
        CPU_MASK_EACH (cpu, &(*member)->space.cpus)
            cpu_mask_add(&cpus, cpu);
    if (sched_setaffinity(0, sizeof cpus, cpus.sets))
        return fail_system(FERRY_UNSUPPORTED, "sched_setaffinity", errno, NULL,
                           "cannot bind the thread near %s",
                           ferry_device_hardware(device)->selector);
    return FERRY_OK;
}

ferry_status ferry_device_wait(ferry_device *device)
{
    REQUIRE(device);
    TRY(context_check(device->device_state->context));
    TRY(check_not_recording(__func__));
    TRY(thread_check_may_block());
    EACH_MEMBER (member, device)
        TRY(device_wait(*member));
    EACH_MEMBER (member, device)
        for (device_lane *entry = (*member)->lanes; entry; entry = entry->next)
            if (!entry->lane.track.service)
                TRY(lane_report_oldest(1, (timepoint){&entry->lane.line, entry->lane.line.done}));
    return FERRY_OK;
}
