#include "model/program.h"

#include "model/step.h"
#include "model/traffic.h"

#include <inttypes.h>
#include <stdlib.h>

#define OPERATIONS 4000
#define WINDOWED_OPERATIONS 1000 /* each new window costs a driver far more than a step */
#define LARGE_ONE_IN 100
#define LIGHT_OPERATIONS 80000
/* In light programs, costly steps and changes of queue are this many times rarer. */
#define LIGHT_FACTOR 12

enum traits {
    NEVER_LARGE = 1,
    TAKES_STORE = 2, /* it locks every zone of its store */
    COSTLY = 4,
};

static const struct operation {
    const char *name;
    void (*run)(step *now);
    unsigned weight;
    store_kind to, from;
    unsigned traits;
} operations[] = {
    {"generate", do_generate, 70, BUFFER, 0, NEVER_LARGE},
    {"scramble", do_scramble, 130, BUFFER, 0, NEVER_LARGE},
    {"derive", do_derive, 90, BUFFER, BUFFER, NEVER_LARGE},
    {"fill", do_fill, 70, MEMORY, 0, 0},
    {"prefetch", do_prefetch, 80, BUFFER, 0, 0},
    {"discard", do_discard, 25, BUFFER, 0, 0},
    {"discard all", do_discard_all, 3, BUFFER, 0, TAKES_STORE | COSTLY},
    {"upload", do_upload, 50, MEMORY, 0, COSTLY},
    {"check", do_check, 80, MEMORY, 0, COSTLY},
    {"copy", do_copy, 120, MEMORY, MEMORY, COSTLY},
    {"memcpy", do_memcpy, 20, PLAIN, PLAIN, COSTLY},
    {"batch of rows", do_cut_list, 30, MEMORY, MEMORY, COSTLY},
    {"scattered batch", do_scattered_list, 10, MEMORY, MEMORY, COSTLY},
    {"plain batch", do_scattered_list, 3, PLAIN, PLAIN, COSTLY},
    {"file read", do_copy, 20, MEMORY, IN_FILE, COSTLY},
    {"file write", do_copy, 20, IN_FILE, MEMORY, COSTLY},
    {"read of extents", do_scattered_list, 3, MEMORY, IN_FILE, COSTLY},
    {"write of extents", do_cut_list, 3, IN_FILE, MEMORY, COSTLY},
    {"failing read", do_failing_transfer, 8, BUFFER, IN_FILE, NEVER_LARGE | COSTLY},
    {"failing write", do_failing_transfer, 4, IN_FILE, BUFFER, NEVER_LARGE | COSTLY},
    {"publish", do_publish, 20, BUFFER, 0, COSTLY},
    {"outside write", do_outside_write, 12, BUFFER, 0, COSTLY},
    {"empty file", do_empty_file, 3, IN_FILE, 0, TAKES_STORE | NEVER_LARGE | COSTLY},
    {"brief lease", do_brief_lease, 80, BUFFER, 0, COSTLY},
    {"lasting lease", do_lasting_lease, 35, BUFFER, 0, 0},
    {"recording", do_recording, 8, BUFFER, BUFFER, NEVER_LARGE | COSTLY},
    {"event", do_event, 40, 0, 0, 0},
    {"callback", do_callback, 5, 0, 0, COSTLY},
    {"new queue", do_renew_queue, 4, 0, 0, COSTLY},
    {"new store", do_renew_store, 8, MEMORY | IN_FILE, 0, TAKES_STORE | NEVER_LARGE | COSTLY},
    {"trim", do_trim, 1, 0, 0, COSTLY},
};

typedef struct test_thread {
    step now;
    unsigned number;
    uint64_t steps, goal;
    pthread_t thread;
} test_thread;

static const struct operation *any_operation(random_state *random)
{
    unsigned total = 0;
    for (size_t i = 0; i < COUNT(operations); i++)
        total += operations[i].weight;
    const struct operation *found = operations;
    for (size_t left = random_below(random, total); left >= found->weight; found++)
        left -= found->weight;
    return found;
}

static const struct operation *choose_operation(step *now)
{
    for (;;) {
        const struct operation *found = any_operation(&now->random);
        if (!now->shared->is.light || !(found->traits & COSTLY) ||
            one_in(&now->random, LIGHT_FACTOR))
            return found;
    }
}

static void take_queue(step *now)
{
    if (one_in(&now->random, now->shared->is.light ? LIGHT_FACTOR : 2) || !now->slot)
        now->slot = &now->shared->slots[random_below(&now->random, QUEUE_SLOTS)];
    pthread_mutex_lock(&now->slot->lock);
    now->queue = now->slot->queue;
    ferry_queue_retain(now->queue);
    pthread_mutex_unlock(&now->slot->lock);
    now->leases_ended = now->shared->leases_ended;
}

/* The step's event stays with the slot, for any thread to use. */
static void leave_queue(step *now)
{
    if (now->event) {
        pthread_mutex_lock(&now->slot->lock);
        ferry_event *older = now->slot->event;
        now->slot->event = now->event;
        pthread_mutex_unlock(&now->slot->lock);
        ferry_event_release(older);
        now->event = NULL;
    }
    ferry_queue_release(now->queue);
}

/* Locks are taken in the order of their addresses, which prevents deadlock. */
static void for_each_lock(const step *now, unsigned traits, int (*action)(pthread_mutex_t *lock))
{
    zone *one = now->to.zone, *other = now->from.zone;
    if (traits & TAKES_STORE) {
        for (size_t i = 0; i < one->store->zone_count; i++)
            action(&one->store->zones[i].lock);
        return;
    }
    action(other && other < one ? &other->lock : &one->lock);
    if (other)
        action(other < one ? &one->lock : &other->lock);
}

static void run_on_bytes(test_thread *self, const struct operation *chosen)
{
    step *now = &self->now;
    bool large = now->shared->is.large && !(chosen->traits & NEVER_LARGE) &&
                 one_in(&now->random, LARGE_ONE_IN);
    choose_zones(now, chosen->to, chosen->from, large);
    for_each_lock(now, chosen->traits, pthread_mutex_lock);
    choose_views(now);
    ferry_view to = now->to.view;
    note_activity("step %" PRIu64 ": %s on %s, %zu x %zu x %zu at %zu of store %td (at %zu of %td)",
                  self->steps, chosen->name, now->slot->on->hardware->selector, to.width, to.height,
                  to.depth, to.offset, now->to.store - now->shared->stores, now->from.view.offset,
                  now->from.store ? now->from.store - now->shared->stores : -1);
    chosen->run(now);
    for_each_lock(now, chosen->traits, pthread_mutex_unlock);
}

static void *run_steps(void *argument)
{
    test_thread *self = argument;
    step *now = &self->now;
    note_thread(self->number);
    for (; self->steps < self->goal; self->steps++) {
        const struct operation *chosen = choose_operation(now);
        take_queue(now);
        if (chosen->to) {
            run_on_bytes(self, chosen);
        } else {
            note_activity("step %" PRIu64 ": %s on %s", self->steps, chosen->name,
                          now->slot->on->hardware->selector);
            chosen->run(now);
        }
        leave_queue(now);
    }
    return NULL;
}

/* Until the threads together have taken `steps` steps. */
static void run_round(test_thread *threads, unsigned count, uint64_t steps)
{
    for (unsigned i = 0; i < count; i++) {
        threads[i].goal = (steps + i) / count;
        if (pthread_create(&threads[i].thread, NULL, run_steps, &threads[i]))
            fail_run("cannot start a thread");
    }
    for (unsigned i = 0; i < count; i++)
        pthread_join(threads[i].thread, NULL);
}

/* A budget has room for the plain blocks, two buffers, and OpenCL's aligned copies of them. */
static program_traits choose_traits(random_state *random, const program_options *options)
{
    uint64_t most_threads = options->most_threads;
    size_t kind = random_below(random, 16),
           several = 2 + random_below(random, most_threads > 1 ? most_threads - 1 : 1);
    program_traits is = {.threads = one_in(random, 3) || most_threads == 1 ? 1 : (unsigned)several,
                         .exact = kind < 6,
                         .large = kind == 0 || kind == 6,
                         .windowed = kind >= 13,
                         .light = options->light && kind != 0 && kind != 6 && kind < 13};
    if (kind >= 9 && kind != 13)
        is.budget = is.windowed ? 5 * WINDOW_BYTES : 6 * STORE_BYTES;
    return is;
}

static void add_stores(shared_state *all, store_kind kind, size_t count, bool large)
{
    for (; count; count--) {
        store *added = &all->stores[all->store_count++];
        *added = (store){.kind = kind,
                         .zone_count = large ? 1 : MOST_ZONES,
                         .zone_bytes = large ? LARGE_ZONE_BYTES : ZONE_BYTES};
        for (size_t i = 0; i < added->zone_count; i++) {
            added->zones[i].store = added;
            pthread_mutex_init(&added->zones[i].lock, NULL);
        }
    }
}

static void add_all_stores(shared_state *all, random_state *random)
{
    add_stores(all, BUFFER, all->is.budget && !all->is.windowed ? 10 : 3 + random_below(random, 4),
               false);
    add_stores(all, ON_DEVICE, 1, false);
    for (store_kind kind = BUFFER; kind <= IN_FILE; kind *= 2) {
        add_stores(all, kind, kind != BUFFER, false);
        add_stores(all, kind, all->is.large, true);
    }
}

/* A few devices, so that some have several queues and bytes come back to where they were. */
static void open_queues(shared_state *all, random_state *random)
{
    size_t spread = 1 + random_from_one_to(random, 3);
    for (size_t i = 0; i < QUEUE_SLOTS; i++) {
        queue_slot *slot = &all->slots[i];
        pthread_mutex_init(&slot->lock, NULL);
        slot->on = i < spread ? &all->machine->devices[random_below(random, all->machine->count)]
                              : all->slots[i - spread].on;
        MUST(ferry_queue_create(slot->on->device, NULL, &slot->queue));
    }
}

static void for_each_store(step *now, void (*action)(step *now, store *each))
{
    size_t count = now->shared->store_count, first = random_below(&now->random, count);
    for (size_t i = 0; i < count; i++) {
        take_queue(now);
        action(now, &now->shared->stores[(first + i) % count]);
        leave_queue(now);
    }
}

static void open_shared_state(step *now)
{
    shared_state *all = now->shared;
    note_activity("making the stores");
    machine_limit(all->machine, all->is.budget);
    open_queues(all, &now->random);
    add_all_stores(all, &now->random);
    for_each_store(now, store_open);
}

static void close_shared_state(step *now)
{
    shared_state *all = now->shared;
    note_activity("checking and releasing the stores");
    for_each_store(now, store_close);
    for (queue_slot *slot = all->slots; slot < all->slots + QUEUE_SLOTS; slot++) {
        ferry_queue_release(slot->queue);
        if (slot->event)
            MUST(ferry_event_wait(slot->event));
        ferry_event_release(slot->event);
    }
    machine_drain(all->machine);
    if (all->callbacks_run != all->callbacks_queued)
        fail_run("%" PRIu64 " callbacks ran, not %" PRIu64, (uint64_t)all->callbacks_run,
                 (uint64_t)all->callbacks_queued);
    await_empty_pools(all->machine);
}

static void run_all_rounds(step *main_step, const traffic_counts *start, uint64_t steps,
                           uint64_t check_every)
{
    shared_state *all = main_step->shared;
    test_thread threads[MOST_THREADS];
    for (unsigned i = 0; i < all->is.threads; i++)
        threads[i] = (test_thread){{.shared = all, .random = {random_word(&main_step->random)}},
                                   .number = i + 1};
    for (uint64_t taken = 0; taken < steps;) {
        taken += steps - taken < check_every ? steps - taken : check_every;
        run_round(threads, all->is.threads, taken);
        note_activity("checking the traffic after %" PRIu64 " steps", taken);
        check_traffic(all, start);
    }
}

static void add_up(run_totals *total, const shared_state *all, const traffic_counts *start,
                   uint64_t steps)
{
    traffic_counts end = read_traffic_counts(all->machine);
    total->programs++;
    total->operations += steps;
    total->threaded += all->is.threads > 1 ? steps : 0;
    total->exact += all->is.exact ? steps : 0;
    total->budgeted += all->is.budget ? steps : 0;
    total->windowed += all->is.windowed ? steps : 0;
    total->light += all->is.light ? steps : 0;
    total->refusals += all->refusals;
    total->failures += all->failures;
    total->evictions += end.evictions - start->evictions;
    total->moved_bytes += end.moved_bytes - start->moved_bytes;
}

void run_program(const test_machine *machine, const program_options *options, run_totals *total)
{
    shared_state *all = allocate(1, sizeof *all);
    step main_step = {.shared = all, .random = {options->seed}};
    all->machine = machine;
    all->seed = random_word(&main_step.random);
    all->is = choose_traits(&main_step.random, options);
    uint64_t steps = all->is.light      ? LIGHT_OPERATIONS
                     : all->is.windowed ? WINDOWED_OPERATIONS
                                        : OPERATIONS;
    steps = steps < options->most_operations ? steps : options->most_operations;

    traffic_counts start = read_traffic_counts(machine);
    open_shared_state(&main_step);
    run_all_rounds(&main_step, &start, steps, options->check_every);
    close_shared_state(&main_step);
    check_traffic(all, &start);
    add_up(total, all, &start, steps);
    free(all);
}
