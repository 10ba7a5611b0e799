#include "runtime/buffer/placement.h"

/* Past this, a kernel loses more by reaching over the link than two copies cost. */
#define SMALL_VIEW (256 * KIB)
#define ROUND_TRIPS_TO_ALIAS 3
/* This many uses in a row on the device show that the bytes have settled there. */
#define STREAK_TO_SETTLE 8

bool placement_always_aliases(ferry_placement placement, const site *user)
{
    const space *on = &user->space;
    if (site_is_host(user))
        return true;
    if (placement == FERRY_MANAGED && on->has_managed)
        return true;
    return on->can_alias && (placement == FERRY_ZERO_COPY ||
                             (placement != FERRY_RESIDENT && on->shares_host_memory));
}

bool placement_prefers_alias(const ferry_buffer *buffer, const site *user, size_t bytes)
{
    if (site_is_host(user))
        return true;
    if (buffer->home == user || (buffer->contiguous && buffer->placement == FERRY_PLACEMENT_AUTO &&
                                 !user->space.shares_host_memory))
        return false;
    bool shuttles = bytes <= SMALL_VIEW && buffer->round_trips >= ROUND_TRIPS_TO_ALIAS;
    return placement_always_aliases(
        buffer->placement == FERRY_PLACEMENT_AUTO && shuttles ? FERRY_ZERO_COPY : buffer->placement,
        user);
}

void placement_note_use(ferry_buffer *buffer, const site *user)
{
    if (site_is_host(user)) {
        buffer->round_trips += buffer->device_streak && buffer->round_trips < ROUND_TRIPS_TO_ALIAS;
        buffer->device_streak = 0;
    } else if (buffer->device_streak < STREAK_TO_SETTLE) {
        buffer->device_streak++;
    } else {
        buffer->round_trips = 0;
    }
}
