#include "transfer/hub.h"

#include "base/log.h"
#include "transfer/crew.h"
#include "transfer/engine.h"
#include "transfer/ring.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct berth {
    struct berth *next;
    space *devices[2];
    engine *engine;
    unsigned users;
} berth;

static void fall_back(hub *center)
{
    center->engine = FERRY_ENGINE_THREADS;
    snprintf(center->fallback, sizeof center->fallback, "threads carry it, since %s",
             ferry_last_error()->message);
    log_note("%s; transfers run on threads", ferry_last_error()->message);
}

/* Under the lock. */
static void decide_engine(hub *center)
{
    if (center->engine != FERRY_ENGINE_NONE)
        return;
    center->engine = FERRY_ENGINE_IO_URING;
    if (ring_probe() != FERRY_OK)
        fall_back(center);
}

ferry_status hub_init(hub *center, workforce *force, ferry_engine wanted, size_t slot_budget)
{
    *center = (hub){.force = force, .slot_budget = slot_budget, .wanted = wanted, .engine = wanted};
    pthread_mutex_init(&center->lock, NULL);
    pthread_cond_init(&center->changed, NULL);
    return wanted == FERRY_ENGINE_IO_URING ? ring_probe() : FERRY_OK;
}

static void vacate(berth **link)
{
    berth *place = *link;
    *link = place->next;
    engine_stop(place->engine);
    free(place);
}

void hub_destroy(hub *center)
{
    while (center->berths)
        vacate(&center->berths);
}

ferry_engine hub_engine(hub *center, const char **fallback)
{
    pthread_mutex_lock(&center->lock);
    decide_engine(center);
    ferry_engine kind = center->engine;
    if (center->fallback[0])
        *fallback = center->fallback;
    pthread_mutex_unlock(&center->lock);
    return kind;
}

ferry_route_info hub_describe(hub *center, route way)
{
    ferry_engine kind = way.by_engine ? hub_engine(center, &way.reason) : FERRY_ENGINE_NONE;
    return (ferry_route_info){sizeof(ferry_route_info), way.kind, kind, way.reason, false};
}

/* By default, each device has room for an engine of its own and one that relays. */
static size_t budget_of(const hub *center)
{
    return center->slot_budget ? center->slot_budget
                               : max_size(center->device_count, 2) * 2 * ENGINE_BYTES;
}

static size_t engine_bytes(const hub *center)
{
    return round_down(min_size(budget_of(center), ENGINE_BYTES), MIB);
}

static berth **find_berth(hub *center, space *const devices[2])
{
    berth **link = &center->berths;
    for (; *link; link = &(*link)->next) {
        space *const *served = (*link)->devices;
        bool swapped = served[0] != devices[0];
        if (served[swapped] == devices[0] && served[!swapped] == devices[1])
            break;
    }
    return link;
}

/* Stops the engine that has been idle longest, if the budget has no room for one more. */
static bool make_room(hub *center)
{
    size_t count = 0;
    berth **idle = NULL;
    for (berth **link = &center->berths; *link; link = &(*link)->next, count++)
        idle = (*link)->users ? idle : link;
    if ((count + 1) * engine_bytes(center) <= budget_of(center))
        return true;
    if (idle)
        vacate(idle);
    return idle != NULL;
}

static ferry_status start_engine(hub *center, berth *place)
{
    decide_engine(center);
    engine_setup setup = {{place->devices[0], place->devices[1]},
                          center->force,
                          engine_bytes(center),
                          center->engine == FERRY_ENGINE_IO_URING,
                          &center->waiting};
    ferry_status status = engine_start(&setup, &place->engine);
    if (status != FERRY_UNSUPPORTED || center->wanted == FERRY_ENGINE_IO_URING)
        return status;
    fall_back(center);
    setup.use_ring = false;
    return engine_start(&setup, &place->engine);
}

/* Under the lock. The wait is for running voyages, which pause when they see that somebody waits.
 */
static void wait_for_engine(hub *center, space *const devices[2])
{
    uint64_t ticket = center->next_ticket++;
    while (ticket != center->serving || (!*find_berth(center, devices) && !make_room(center))) {
        center->waiting++;
        pthread_cond_wait(&center->changed, &center->lock);
        center->waiting--;
    }
    center->serving++;
    pthread_cond_broadcast(&center->changed);
}

static ferry_status board(hub *center, space *const devices[2], berth **boarded)
{
    wait_for_engine(center, devices);
    berth **link = find_berth(center, devices), *place = *link;
    if (place) {
        *link = place->next;
    } else {
        if (!(place = malloc(sizeof *place)))
            return fail_no_memory();
        *place = (berth){.devices = {devices[0], devices[1]}};
        ferry_status status = start_engine(center, place);
        if (status != FERRY_OK) {
            free(place);
            return status;
        }
    }
    place->users++;
    place->next = center->berths;
    *boarded = center->berths = place;
    return FERRY_OK;
}

static ferry_status take_turn(hub *center, voyage *trip)
{
    space *from = trip->moves->from.memory.space, *to = trip->moves->to.memory.space;
    space *devices[2] = {from ? from : to, from ? to : NULL};
    berth *place = NULL;
    pthread_mutex_lock(&center->lock);
    ferry_status status = board(center, devices, &place);
    pthread_mutex_unlock(&center->lock);
    TRY(status);

    status = engine_run(place->engine, trip, &hub_counters(center, trip->kind)->bytes);

    pthread_mutex_lock(&center->lock);
    if (--place->users == 0)
        pthread_cond_broadcast(&center->changed);
    pthread_mutex_unlock(&center->lock);
    return status;
}

ferry_status hub_run(hub *center, voyage *trip)
{
    ferry_status status = FERRY_NOT_READY;
    while (status == FERRY_NOT_READY)
        status = take_turn(center, trip);
    hub_counters(center, trip->kind)->transfers += status == FERRY_OK;
    return status;
}

ferry_traffic hub_traffic(const hub *center, ferry_route kind)
{
    ferry_traffic sum = {sizeof sum, 0, 0};
    for (size_t i = 0; i < SHARDS; i++) {
        sum.bytes += center->traffic[i].routes[kind].bytes;
        sum.transfers += center->traffic[i].routes[kind].transfers;
    }
    return sum;
}

/* An engine's slots serve when the pinned pool is at its limit. */
ferry_status hub_stage(hub *center, const transfer *move, pool *pinned)
{
    if (center->crews.limit != budget_of(center))
        center->crews.limit = budget_of(center);
    ferry_status status = crew_run(move, &(crew_setup){center->force, pinned, &center->crews});
    if (status == FERRY_NOT_READY)
        return hub_run(center, &(voyage){.moves = move, .count = 1, .kind = FERRY_ROUTE_STAGED});
    if (status == FERRY_OK)
        hub_count(center, FERRY_ROUTE_STAGED, transfer_bytes(move), 1);
    return status;
}

const char *ferry_engine_name(ferry_engine kind)
{
    if (kind == FERRY_ENGINE_IO_URING)
        return "io_uring";
    return kind == FERRY_ENGINE_THREADS ? "threads" : NULL;
}
