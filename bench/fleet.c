#include "bench/fleet.h"

#include <string.h>

bool fleet_open(bench_run *run, fleet *all)
{
    const ferry_hardware *own = run->rig->hardware, *found[FLEET_MAX] = {own};
    const ferry_hardware_filter alike = {
        .size = sizeof alike, .backend = own->backend, .type = own->type};
    all->count = 1;
    if (own->backend != FERRY_BACKEND_HOST &&
        !bench_ok(ferry_hardware_find(run->rig->context, &alike, found, FLEET_MAX, &all->count)))
        return false;
    if (all->count > FLEET_MAX)
        return bench_fail("it takes at most %d devices", FLEET_MAX);
    for (size_t i = 0; i < all->count; i++) {
        bool is_own = strcmp(found[i]->selector, own->selector) == 0;
        all->rigs[i] =
            is_own ? run->rig : bench_open_rig(run, run->rig->context, found[i]->selector);
        if (!all->rigs[i])
            return false;
    }
    return true;
}
