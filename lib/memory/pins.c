#include "memory/pins.h"

#include "base/log.h"
#include "base/process.h"
#include "base/read_mostly.h"
#include "memory/fork_guard.h"
#include "memory/headroom.h"
#include "memory/residency.h"

#include <stdlib.h>

typedef struct domain {
    struct domain *next;
    const void *key;
    range_map registrations;
} domain;

/* Ranges are exact: pinning a neighbour's share of a page would break the program's own copies. */
typedef struct registration {
    range range;
    domain *domain;
    size_t references;
    bool (*unpin)(void *token);
    void *token;
    atomic_bool forked; /* The process has forked since it was made; see usable_extent. */
} registration;

struct pin {
    pin *next;
    registration *target;
};

/* Pinning is slow, so it holds only `changing`; look-ups wait just for the edit of the maps. */
static pthread_mutex_t changing = PTHREAD_MUTEX_INITIALIZER;
static read_mostly maps = READ_MOSTLY_INITIALIZER;
static domain *domains;
static _Atomic uint64_t epoch;

static void forget_parent(void)
{
    pthread_mutex_init(&changing, NULL);
    maps = (read_mostly)READ_MOSTLY_INITIALIZER;
    domains = NULL;
}
RUN_IN_FORKED_CHILD(forget_parent)

static domain **find_domain(const void *key)
{
    domain **link = &domains;
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    return link;
}

static range *registration_from(const space *on, size_t address)
{
    const domain *known = *find_domain(on->pin_domain);
    return known ? range_map_from(&known->registrations, address) : NULL;
}

/*
 * A page that it covers in part may have been written by another thread during a fork, before the
 * guard could keep it with the parent. So after one, devices use only its whole pages.
 */
static range usable_extent(const registration *held, size_t address)
{
    size_t unit = held->forked ? page_size() : 1;
    range usable = {.begin = round_up(held->range.begin, unit),
                    .end = round_down(held->range.end, unit)};
    bool within = address >= usable.begin && address < usable.end;
    return within ? usable : (range){.begin = address, .end = address};
}

static location locate(const space *on, size_t address)
{
    return on->ops->locate ? on->ops->locate((const void *)address) : (location){0};
}

static range extent_by_driver(const space *on, size_t address, ferry_mode mode)
{
    location found = locate(on, address);
    bool usable = found.kind == FERRY_MEMORY_PINNED && !(found.read_only && (mode & FERRY_WRITE)) &&
                  (!found.piecewise || on->ops->may_access(on, (const void *)address, mode));
    return usable ? (range){.begin = found.begin, .end = found.end}
                  : (range){.begin = address, .end = address};
}

static bool add_registration(const space *on, registration *made)
{
    read_mostly_begin_write(&maps);
    domain **link = find_domain(on->pin_domain);
    if (!*link && (*link = calloc(1, sizeof **link)))
        (*link)->key = on->pin_domain;
    made->domain = *link;
    if (made->domain)
        range_map_insert(&made->domain->registrations, &made->range);
    read_mostly_end_write(&maps);
    return made->domain != NULL;
}

/* False if the driver keeps it. */
static bool end_registration(registration *unused)
{
    read_mostly_begin_write(&maps);
    range_map_remove(&unused->domain->registrations, &unused->range);
    if (!unused->domain->registrations.root) {
        *find_domain(unused->domain->key) = unused->domain->next;
        free(unused->domain);
    }
    read_mostly_end_write(&maps);
    epoch++;
    bool ended = unused->unpin(unused->token);
    free(unused);
    return ended;
}

/* Leaves `*added` NULL if the program has registered some of the range itself. */
static ferry_status try_register(space *on, size_t begin, size_t end, registration **added)
{
    registration *made = malloc(sizeof *made);
    if (!made)
        return fail_no_memory();
    *made = (registration){.range = {.begin = begin, .end = end}, .unpin = on->ops->unpin};
    ferry_status status = on->ops->pin(on, (void *)begin, end - begin, &made->token);
    if (made->token && !add_registration(on, made)) {
        made->unpin(made->token);
        status = fail_no_memory();
    }
    if (status == FERRY_OK && made->token)
        *added = made;
    else
        free(made);
    return status;
}

/*
 * Registers from `*at` towards `end`, and moves `*at` on. A driver does not say where in a range
 * the program's own registration starts, so halving closes in on it.
 */
static ferry_status register_from(space *on, size_t *at, size_t end, registration **added)
{
    for (size_t bytes = end - *at; bytes; bytes /= 2) {
        ferry_status status = try_register(on, *at, *at + bytes, added);
        if (status != FERRY_OK || *added) {
            *at += bytes;
            return status;
        }
    }
    log_note("leaving a page unpinned, since the program has registered part of it");
    *at = round_up(*at + 1, 4 * KIB);
    return FERRY_OK;
}

static ferry_status hold(registration *target, pin **held)
{
    pin *link = malloc(sizeof *link);
    if (!link) {
        if (!target->references)
            end_registration(target);
        return fail_no_memory();
    }
    target->references++;
    *link = (pin){*held, target};
    *held = link;
    return FERRY_OK;
}

static ferry_status hold_all(space *on, size_t at, size_t end, pin **held)
{
    while (at < end) {
        range *next = registration_from(on, at);
        registration *target = NULL;
        location foreign;
        if (next && next->begin <= at) {
            target = CONTAINER_OF(next, registration, range);
            at = next->end;
        } else if ((foreign = locate(on, at)).kind == FERRY_MEMORY_PINNED) {
            at = foreign.end;
        } else {
            TRY(register_from(on, &at, next ? min_size(next->begin, end) : end, &target));
        }
        if (target)
            TRY(hold(target, held));
    }
    return FERRY_OK;
}

static bool release_until(pin *link, const pin *stop)
{
    bool ended = true;
    for (pin *next; link != stop; link = next) {
        next = link->next;
        if (--link->target->references == 0)
            ended &= end_registration(link->target);
        free(link);
    }
    return ended;
}

/* No pin begins or ends during a fork. */
static void before_fork(void)
{
    KEEP_LAST_ERROR();
    pthread_mutex_lock(&changing);
    for (const domain *each = domains; each; each = each->next) {
        RANGE_MAP_EACH (pinned, &each->registrations, 0, SIZE_MAX) {
            fork_guard_add(pinned->begin, pinned->end);
            CONTAINER_OF(pinned, registration, range)->forked = true;
        }
    }
    epoch++; /* so that prepared batches choose their routes again */
    fork_guard_begin();
}

static void after_fork_in_parent(void)
{
    fork_guard_end_in_parent();
    pthread_mutex_unlock(&changing);
}

static void guard_forks(void)
{
    if (fork_guard_is_needed())
        pthread_atfork(before_fork, after_fork_in_parent, fork_guard_end_in_child);
}

ferry_status pin_acquire(space *on, void *pointer, size_t bytes, pin **held)
{
    if (!on->pin_domain)
        return FERRY_OK;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_forks);
    /* Pinning touches the pages, unless they are pinned already. */
    if (!headroom_allows(on->machine->cgroups, bytes) &&
        !pin_allows(on, pointer, bytes, FERRY_READ))
        TRY(headroom_make(on->machine->cgroups, pointer, bytes, NULL));
    pin *extended = *held;
    LOCK_SCOPE(&changing);
    ferry_status status = hold_all(on, (size_t)pointer, (size_t)pointer + bytes, &extended);
    if (status == FERRY_OK)
        *held = extended;
    else
        release_until(extended, *held);
    return status;
}

void pin_release(pin *held)
{
    if (!held)
        return;
    LOCK_SCOPE(&changing);
    release_until(held, NULL);
}

bool pin_release_within(pin **held, const void *pointer, size_t bytes)
{
    bool ended = true;
    LOCK_SCOPE(&changing);
    while (*held) {
        pin *link = *held;
        const range *extent = &link->target->range;
        if (extent->begin >= (size_t)pointer && extent->end <= (size_t)pointer + bytes) {
            *held = link->next;
            ended &= release_until(link, link->next);
        } else {
            held = &link->next;
        }
    }
    return ended;
}

const range *pin_listed(const pin *held, const void *pointer)
{
    while (held && ((size_t)pointer < held->target->range.begin ||
                    (size_t)pointer >= held->target->range.end))
        held = held->next;
    return held ? &held->target->range : NULL;
}

uint64_t pin_epoch(void)
{
    return epoch;
}

/* Whether one of Ferry's registrations has the address. If so, `usable` gets its usable_extent. */
static bool is_pinned_by_ferry(const space *on, size_t address, range *usable)
{
    reader_shard *shard = read_mostly_begin_read(&maps);
    const range *next = registration_from(on, address);
    bool found = next && next->begin <= address;
    if (found)
        *usable = usable_extent(CONTAINER_OF(next, const registration, range), address);
    read_mostly_end_read(shard);
    return found;
}

range pin_extent(const space *on, const void *pointer, ferry_mode mode)
{
    range usable = {.begin = 0, .end = SIZE_MAX};
    bool known = !on->pin_domain || is_pinned_by_ferry(on, (size_t)pointer, &usable);
    return known ? usable : extent_by_driver(on, (size_t)pointer, mode);
}

bool pin_allows(const space *on, const void *pointer, size_t bytes, ferry_mode mode)
{
    for (size_t at = (size_t)pointer, end = at + bytes, next; at < end; at = next) {
        next = pin_extent(on, (const void *)at, mode).end;
        if (next == at)
            return false;
    }
    return true;
}

bool pin_holds(const pin *held, const space *on, const void *pointer, size_t bytes, ferry_mode mode)
{
    for (size_t at = (size_t)pointer, end = at + bytes, reach = 0; on->pin_domain && at < end;
         at += reach) {
        const pin *link = held;
        while (link && (link->target->domain->key != on->pin_domain ||
                        at < link->target->range.begin || at >= link->target->range.end))
            link = link->next;
        reach = link                                      ? usable_extent(link->target, at).end - at
                : is_pinned_by_ferry(on, at, &(range){0}) ? 0
                                                          : extent_by_driver(on, at, mode).end - at;
        if (!reach)
            return false;
    }
    return true;
}
