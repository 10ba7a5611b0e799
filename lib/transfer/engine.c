#include "transfer/engine.h"

#include "base/log.h"
#include "transfer/port.h"
#include "transfer/ring.h"

#include <semaphore.h>
#include <stdlib.h>

#define SLOT_COUNT 32
#define SMALLEST_CHUNK (256 * KIB)

typedef struct job {
    struct job *next;
    transfer move;
    size_t bytes, chunk_bytes;
    size_t started; /* the rank of the next chunk */
    unsigned in_flight;
    _Atomic uint64_t *moved;
    failure *error;
    sem_t over;
} job;

struct engine {
    engine_setup setup;
    team *workers;
    pages *slots;
    size_t slot_size;
    inbox inbox;
    pthread_t thread;
    sem_t ready;
    failure *start_error;

    pthread_mutex_t lock;
    port *ports[2][2]; /* by device, then by whether it drains */
    job *arrivals;
    bool announced; /* `notice` is in the inbox */
    bool stopping;
    letter notice;

    /* The loop's own. */
    ring *ring;
    job *turn, **last_turn; /* jobs with chunks left to start, which take turns */
    letter *idle;           /* the latest first: its slot is the likeliest to be in cache */
    chunk chunks[SLOT_COUNT];
};

static port **port_for(engine *motor, const space *device, bool draining)
{
    return &motor->ports[device == motor->setup.devices[1]][draining];
}

static void start_leg(engine *motor, chunk *part, bool draining)
{
    part->far = draining ? &part->job->move.to : &part->job->move.from;
    part->draining = draining;
    part->moved = 0;
    if (part->far->memory.space) {
        port_post(*port_for(motor, part->far->memory.space, draining), part);
    } else if (part->far->file && motor->ring) {
        ring_start_leg(motor->ring, part);
    } else {
        part->chore.run = part->far->file ? chunk_file_on_worker : chunk_copy_on_worker;
        team_post(motor->workers, &part->chore);
    }
}

/* A file and a plain range of host memory need no slot between them, and so only one leg. */
static bool meets_file(const endpoint *end, const endpoint *other)
{
    return other->file && !end->memory.space && box_is_range(&end->memory.box);
}

static void start_chunk(engine *motor, job *work, chunk *part)
{
    const endpoint *to = &work->move.to, *from = &work->move.from;
    part->job = work;
    part->begin = work->started;
    part->end = work->started = min_size(work->started + work->chunk_bytes, work->bytes);
    work->in_flight++;

    const endpoint *in_place = meets_file(to, from) ? to : meets_file(from, to) ? from : NULL;
    part->data = in_place ? region_address(&in_place->memory) + part->begin : part->slot;
    start_leg(motor, part, in_place == from);
}

static void queue_job(engine *motor, job *work)
{
    work->next = NULL;
    *motor->last_turn = work;
    motor->last_turn = &work->next;
}

/* The job's caller may return at once, so nothing touches it afterwards. */
static void end_if_over(job *work)
{
    if (work->started == work->bytes && !work->in_flight)
        sem_post(&work->over);
}

static void start_chunks(engine *motor)
{
    while (motor->turn && motor->idle) {
        job *work = motor->turn;
        motor->turn = work->next;
        if (!motor->turn)
            motor->last_turn = &motor->turn;
        if (work->error) {
            work->started = work->bytes;
            end_if_over(work);
            continue;
        }
        chunk *part = chunk_of(motor->idle);
        motor->idle = part->letter.next;
        start_chunk(motor, work, part);
        if (work->started < work->bytes)
            queue_job(motor, work);
    }
}

static void end_leg(engine *motor, chunk *part)
{
    job *work = part->job;
    bool arrived = part->draining || part->data != part->slot;
    if (!work->error)
        work->error = part->error;
    else
        failure_release(part->error);
    part->error = NULL;

    if (!arrived && !work->error) {
        start_leg(motor, part, true);
        return;
    }
    if (!work->error)
        *work->moved += part->end - part->begin;
    part->letter.next = motor->idle;
    motor->idle = &part->letter;
    work->in_flight--;
    end_if_over(work);
}

/* False when the engine is to stop. */
static bool take_arrivals(engine *motor)
{
    pthread_mutex_lock(&motor->lock);
    for (job *work; (work = motor->arrivals);) {
        motor->arrivals = work->next;
        queue_job(motor, work);
    }
    motor->announced = false;
    bool go_on = !motor->stopping;
    pthread_mutex_unlock(&motor->lock);
    return go_on;
}

static bool handle(engine *motor, letter *items)
{
    bool go_on = true;
    for (letter *next; items; items = next) {
        next = items->next;
        if (items == &motor->notice)
            go_on = take_arrivals(motor);
        else
            end_leg(motor, chunk_of(items));
    }
    return go_on;
}

static void *run_loop(void *argument)
{
    engine *motor = argument;
    if (motor->setup.use_ring && ring_open(SLOT_COUNT, &motor->inbox, motor->slots,
                                           team_cpus(motor->workers), &motor->ring) != FERRY_OK)
        motor->start_error = failure_capture();
    sem_post(&motor->ready);

    while (handle(motor, inbox_take(&motor->inbox))) {
        start_chunks(motor);
        if (motor->ring)
            handle(motor, ring_wait(motor->ring));
        else
            inbox_sleep(&motor->inbox);
    }
    ring_close(motor->ring);
    return NULL;
}

/* Under the lock. */
static void announce(engine *motor)
{
    if (!motor->announced)
        inbox_post(&motor->inbox, &motor->notice);
    motor->announced = true;
}

static void wait_for(sem_t *signal)
{
    while (sem_wait(signal))
        ;
}

/* Starts whoever does the legs at this end, here, where a failure is easy to return. */
static ferry_status staff(engine *motor, const endpoint *end, const endpoint *other, bool draining)
{
    space *device = end->memory.space;
    if (device) {
        port **gate = port_for(motor, device, draining);
        return *gate ? FERRY_OK : port_open(device, team_cpus(motor->workers), gate);
    }
    bool needs_workers = end->file ? !motor->setup.use_ring : !meets_file(end, other);
    return needs_workers ? team_start(motor->workers) : FERRY_OK;
}

/* Every slot gets a share of a short transfer, so that its legs overlap too. */
static size_t chunk_size(const engine *motor, size_t bytes)
{
    size_t share = round_up(divide_up(bytes, SLOT_COUNT), 4 * KIB);
    return min_size(max_size(share, SMALLEST_CHUNK), motor->slot_size);
}

ferry_status engine_run(engine *motor, const transfer *move, _Atomic uint64_t *moved)
{
    job work = {.move = *move, .bytes = box_bytes(&move->to.memory.box), .moved = moved};
    work.move.to.memory.box = box_simplify(move->to.memory.box);
    work.move.from.memory.box = box_simplify(move->from.memory.box);
    work.chunk_bytes = chunk_size(motor, work.bytes);
    sem_init(&work.over, 0, 0);

    pthread_mutex_lock(&motor->lock);
    ferry_status status = staff(motor, &work.move.from, &work.move.to, false);
    if (status == FERRY_OK)
        status = staff(motor, &work.move.to, &work.move.from, true);
    if (status == FERRY_OK) {
        work.next = motor->arrivals;
        motor->arrivals = &work;
        announce(motor);
    }
    pthread_mutex_unlock(&motor->lock);
    TRY(status);

    wait_for(&work.over);
    status = work.error ? failure_raise(work.error) : FERRY_OK;
    failure_release(work.error);
    return status; /* NOLINT(clang-analyzer-core.StackAddressEscape): the loop has let go of it */
}

static ferry_status make_slots(engine *motor)
{
    const engine_setup *setup = &motor->setup;
    int node = setup->devices[0] ? setup->devices[0]->node : NO_NODE;
    TRY(workforce_team(setup->force, node, &motor->workers));
    TRY(pages_reserve(setup->force, prefer_node(node), setup->slot_bytes, &motor->slots));
    for (int i = 0; i < 2 && setup->devices[i]; i++) {
        TRY(pages_commit(motor->slots, 0, setup->slot_bytes));
        if (pages_pin(motor->slots, setup->devices[i], 0, setup->slot_bytes) != FERRY_OK)
            log_note("staging through unpinned slots: %s", ferry_last_error()->message);
    }

    motor->slot_size = round_down(setup->slot_bytes / SLOT_COUNT, 4 * KIB);
    for (size_t i = SLOT_COUNT; i-- > 0;) {
        motor->chunks[i] = (chunk){.letter = {motor->idle},
                                   .home = &motor->inbox,
                                   .slot = motor->slots->base + i * motor->slot_size};
        motor->idle = &motor->chunks[i].letter;
    }
    return FERRY_OK;
}

static ferry_status start_loop(engine *motor)
{
    TRY(make_slots(motor));
    TRY(inbox_open(&motor->inbox));
    ferry_status status =
        thread_start(&motor->thread, "ferry-engine", team_cpus(motor->workers), run_loop, motor);
    if (status == FERRY_OK)
        wait_for(&motor->ready);
    else
        inbox_close(&motor->inbox);
    return status;
}

ferry_status engine_start(const engine_setup *setup, engine **started)
{
    engine *motor = calloc(1, sizeof *motor);
    if (!motor)
        return fail_no_memory();
    motor->setup = *setup;
    motor->last_turn = &motor->turn;
    pthread_mutex_init(&motor->lock, NULL);
    sem_init(&motor->ready, 0, 0);
    ferry_status status = start_loop(motor);
    if (status != FERRY_OK) {
        pages_destroy(motor->slots);
        free(motor);
    } else if (motor->start_error) {
        status = failure_raise(motor->start_error);
        engine_stop(motor);
    } else {
        *started = motor;
    }
    return status;
}

void engine_stop(engine *motor)
{
    pthread_mutex_lock(&motor->lock);
    motor->stopping = true;
    announce(motor);
    pthread_mutex_unlock(&motor->lock);
    pthread_join(motor->thread, NULL);
    for (int i = 0; i < 4; i++)
        port_close(motor->ports[i / 2][i % 2]);
    inbox_close(&motor->inbox);
    pages_destroy(motor->slots);
    failure_release(motor->start_error);
    free(motor);
}
