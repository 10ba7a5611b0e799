/* The calls that ask which route a buffer's bytes would take, and what each route has carried. */
#include "base/options.h"
#include "runtime/buffer/placement.h"
#include "runtime/context/device.h"

/* A transfer's end, as far as choosing its route needs one. */
static endpoint end_on(const ferry_device *device, ferry_placement placement, size_t bytes)
{
    static open_file some_file;
    bool on_host = !device || placement_always_aliases(placement, device->device_state);
    region memory = {on_host ? NULL : &device->device_state->space, NULL, box_range(0, bytes)};
    return (endpoint){memory, device ? NULL : &some_file};
}

/* A driver that cannot pin pages in use pins only a small replica that is made for its device. */
static bool would_be_pinned(ferry_context *context, const transfer *copy, const ferry_device *near)
{
    space *to = copy->to.memory.space, *from = copy->from.memory.space, *device = to ? to : from;
    if (!device)
        return true;
    if (device->ops->pins_in_place)
        return copy->to.memory.box.width <=
               max_size(device_capacity(device_state_of(device)), LARGEST_WHOLE_REPLICA);
    const device_state *made_for = near   ? near->device_state
                                   : from ? device_state_of(from)
                                          : context_default_device(context);
    return copy->to.memory.box.width <= LARGEST_WHOLE_REPLICA &&
           made_for == device_state_of(device);
}

ferry_status ferry_buffer_route(ferry_device *to, ferry_device *from, size_t bytes,
                                const ferry_buffer_options *options, ferry_route_info *info)
{
    REQUIRE(info);
    if (!to && !from)
        return fail(FERRY_NO_ROUTE, "a file reaches another only through a device");
    ferry_context *context = (to ? to : from)->device_state->context;
    TRY(context_check(context));
    ferry_buffer_options chosen;
    TRY(check_same_context(context, (from ? from : to)->device_state->context, "second device"));
    TRY(buffer_options_read(&chosen, options, context));

    transfer copy = {end_on(to, chosen.placement, bytes), end_on(from, chosen.placement, bytes)};
    route found =
        route_choose(&copy, would_be_pinned(context, &copy, chosen.near) ? PINNED : PAGEABLE);
    if (to && from && copy.to.memory.space == copy.from.memory.space)
        found = (route){.kind = FERRY_ROUTE_ALIAS, .reason = "both work in the same memory"};
    ferry_route_info described = transfer_manager_describe(&context->transfers, found);
    return info_write(info, &described, sizeof described);
}

ferry_engine ferry_context_engine(ferry_context *context)
{
    if (!context || context_is_inherited(context))
        return FERRY_ENGINE_NONE;
    KEEP_LAST_ERROR();
    return transfer_manager_describe(&context->transfers, (route){.by_engine = true}).engine;
}

ferry_status ferry_context_traffic(ferry_context *context, ferry_route kind, ferry_traffic *traffic)
{
    REQUIRE(context);
    REQUIRE(traffic);
    if (!ferry_route_name(kind))
        return fail(FERRY_INVALID_ARGUMENT, "there is no route %d", (int)kind);
    ferry_traffic sum = {sizeof sum, 0, 0};
    for (ferry_route each = FERRY_ROUTE_ALIAS; each < ROUTE_LIMIT; each++) {
        if (each == kind || (kind == FERRY_ROUTE_ANY && each != FERRY_ROUTE_ALIAS)) {
            ferry_traffic part = transfer_manager_traffic(&context->transfers, each);
            sum.bytes += part.bytes;
            sum.transfers += part.transfers;
        }
    }
    return info_write(traffic, &sum, sizeof sum);
}
