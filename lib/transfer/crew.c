#include "transfer/crew.h"

#include "base/spin.h"

#include <semaphore.h>

#define MOST_SLOTS ((size_t)2 * MOST_HANDS)
/* With this many workers at it, the leader would hold them up by copying too. */
#define ENOUGH_HELPERS 4
/* When the leader copies, it attends to the others after every so many bytes. */
#define LEADER_STEP (128 * KIB)
/* Waking a hand would cost the leader as long as a chunk's DMA takes. */
#define SPIN_MICROSECONDS 500
/* How long a transfer keeps the workers while other work waits for them. */
#define TURN_NANOSECONDS 2000000u
#define CLOSED (SIZE_MAX / 2)

typedef struct slot {
    struct slot *next;
    char *memory;
    size_t begin, end; /* the ranks of its chunk */
    bool away;         /* from its hand, until that has taken `landed` */
    sem_t landed;
    void *fence;
} slot;

typedef struct hand {
    _Alignas(64) slot slots[2];
    bool turn; /* the slot that is filled next */
    bool leads;
    char *memory;
    size_t at; /* where in that the next slot goes */
} hand;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps the threads' lines apart */
typedef struct shift {
    const crew *job;
    atomic_size_t next;    /* the rank of the first byte that no hand has taken, or CLOSED */
    atomic_size_t helpers; /* that have come */
    atomic_int leader_cpu;
    _Atomic(slot *) ready; /* for their device legs, the latest first */
    sem_t bell;            /* rung for each of those */
    _Atomic(failure *) error;

    /* The leader's own. */
    _Alignas(64) slot *flying[MOST_SLOTS];
    size_t departures, arrivals; /* index that ring */
    size_t settled;              /* bytes whose device legs are over */

    hand hands[MOST_HANDS];
} shift;

static transfer leg_of(const crew *job, const slot *own, const piece *part, bool drains, size_t at)
{
    region far = region_part(drains ? &job->move->to.memory : &job->move->from.memory, part);
    region near = {NULL, own->memory, box_packed(&far.box, at)};
    box_simplify_pair(&far.box, &near.box);
    return drains ? transfer_between(far, near) : transfer_between(near, far);
}

/* Copies some of a chunk's ranks between its slot and the device, or the program's memory. */
static ferry_status copy_leg(const crew *job, const slot *own, bool on_device, size_t begin,
                             size_t end)
{
    piece pieces[BOX_MAX_PIECES];
    size_t count = box_cut(&job->move->to.memory.box, begin, end, pieces);
    for (size_t i = 0, at = begin - own->begin; i < count; i++) {
        transfer leg = leg_of(job, own, &pieces[i], on_device == job->uploads, at);
        at += transfer_bytes(&leg);
        if (on_device)
            TRY((job->mapped ? space_copy_mapped : space_copy)(job->device, job->stream,
                                                               leg.to.memory, leg.from.memory));
        else
            host_leg_copy(&leg, job->streams);
    }
    return FERRY_OK;
}

static void note_status(shift *work, ferry_status status)
{
    if (status != FERRY_OK && !work->error)
        work->error = failure_capture();
}

static void hand_back(shift *work, slot *own)
{
    work->settled += own->end - own->begin;
    sem_post(&own->landed);
}

static ferry_status enqueue(const crew *job, slot *own)
{
    TRY(space_check(job->device));
    TRY(copy_leg(job, own, true, own->begin, own->end));
    return job->device->ops->fence_record(job->device, job->stream, false, &own->fence);
}

static void depart(shift *work, slot *own)
{
    if (!work->error)
        note_status(work, enqueue(work->job, own));
    if (!work->error) {
        work->flying[work->departures++ % MOST_SLOTS] = own;
        return;
    }
    space_finish(work->job->device, work->job->stream); /* some pieces may be queued */
    hand_back(work, own);
}

static bool depart_all(shift *work)
{
    slot *oldest = NULL;
    for (slot *each = work->ready ? atomic_exchange(&work->ready, NULL) : NULL, *next; each;
         each = next) {
        next = each->next;
        each->next = oldest;
        oldest = each;
    }
    for (slot *each = oldest, *next; each; each = next) {
        next = each->next;
        depart(work, each);
    }
    return oldest != NULL;
}

static bool see_arrival(shift *work, bool waits)
{
    if (work->arrivals == work->departures)
        return false;
    space *device = work->job->device;
    slot *own = work->flying[work->arrivals % MOST_SLOTS];
    void *fence = own->fence;
    ferry_status status = space_fence_wait(device, work->job->stream, fence, waits);
    if (status == FERRY_NOT_READY)
        return false;
    note_status(work, status);
    work->arrivals++;
    hand_back(work, own);
    device->ops->fence_release(device, fence);
    return true;
}

/* Tells whether anything happened. */
static bool attend(shift *work)
{
    bool departed = depart_all(work);
    return see_arrival(work, false) || departed;
}

/* Some chunk must be in flight, or be bound to come. */
static void attend_or_wait(shift *work)
{
    bool happened = false;
    if (work->helpers)
        SPIN_AT_MOST(SPIN_MICROSECONDS, happened = attend(work));
    if (happened || see_arrival(work, true))
        return;
    while (!sem_trywait(&work->bell))
        continue;
    if (!depart_all(work))
        sem_wait(&work->bell);
}

static void copy_on_host(shift *work, const hand *own, const slot *part)
{
    bool attends = own->leads && work->job->hand_count > 1;
    size_t step = attends ? LEADER_STEP : work->job->chunk_bytes;
    for (size_t begin = part->begin; begin < part->end; begin += step) {
        copy_leg(work->job, part, false, begin, min_size(begin + step, part->end));
        if (attends)
            attend(work);
    }
}

static void take_back(shift *work, const hand *own, slot *part)
{
    if (!part->away)
        return;
    bool landed = false;
    while (own->leads && !(landed = !sem_trywait(&part->landed)))
        attend_or_wait(work);
    SPIN_AT_MOST(SPIN_MICROSECONDS, landed || (landed = !sem_trywait(&part->landed)));
    while (!landed)
        landed = !sem_wait(&part->landed);
    part->away = false;
    if (!work->job->uploads && !work->error)
        copy_on_host(work, own, part);
}

static void take_both_back(shift *work, hand *own)
{
    take_back(work, own, &own->slots[own->turn]);
    take_back(work, own, &own->slots[!own->turn]);
}

static void send_to_leader(shift *work, slot *part)
{
    slot *latest = work->ready;
    do
        part->next = latest;
    while (!atomic_compare_exchange_weak(&work->ready, &latest, part));
    sem_post(&work->bell);
}

/* False if no chunk was left. */
static bool take_chunk(shift *work, hand *own)
{
    const crew *job = work->job;
    slot *part = &own->slots[own->turn];
    take_back(work, own, part);
    part->begin = atomic_fetch_add(&work->next, job->chunk_bytes);
    if (part->begin >= job->bytes)
        return false;
    part->end = min_size(part->begin + job->chunk_bytes, job->bytes);
    own->at = own->at + job->chunk_bytes <= job->block_bytes ? own->at : 0;
    part->memory = own->memory + own->at;
    own->at += job->chunk_bytes;
    own->turn = !own->turn;
    if (job->uploads)
        copy_on_host(work, own, part);
    part->away = true;
    (own->leads ? depart : send_to_leader)(work, part);
    return true;
}

/* When all other CPUs are busy, the kernel wakes a worker on the leader's, where it adds nothing.
 */
static void help(size_t index, void *argument)
{
    shift *work = argument;
    hand *own = &work->hands[index + 1];
    const cpu_mask *cpus = team_cpus(work->job->workers);
    bool moved = false;
    work->helpers++;
    spin_afresh();
    do
        moved |= thread_leave_cpu(cpus, work->leader_cpu);
    while (take_chunk(work, own));
    take_both_back(work, own);
    if (moved)
        thread_bind(cpus);
}

static bool must_make_way(const shift *work, uint64_t turn_ends)
{
    size_t offers = work->job->hand_count - 1;
    return offers && team_backlog(work->job->workers) > offers - work->helpers &&
           clock_now() > turn_ends;
}

static void lead(void *argument)
{
    shift *work = argument;
    const crew *job = work->job;
    uint64_t turn_ends = job->workers ? clock_now() + TURN_NANOSECONDS : NEVER;
    while (work->next < job->bytes && !work->error && !must_make_way(work, turn_ends)) {
        if (work->helpers < ENOUGH_HELPERS) {
            take_chunk(work, work->hands);
        } else {
            take_both_back(work, work->hands);
            if (work->settled < job->bytes)
                attend_or_wait(work);
        }
        if (work->helpers && work->leader_cpu != sched_getcpu())
            work->leader_cpu = sched_getcpu();
    }
    size_t taken = min_size(atomic_exchange(&work->next, CLOSED), job->bytes);
    take_both_back(work, work->hands);
    while (work->settled < taken)
        attend_or_wait(work);
}

/* Several hands start where those of the last transfer ended, in lines that have left the caches.
 */
static size_t first_place(const crew *job)
{
    if (job->hand_count == 1)
        return 0;
    size_t share = job->bytes / job->hand_count + job->chunk_bytes;
    size_t place = atomic_fetch_add(&job->device->staged_bytes, share) % job->block_bytes;
    return round_down(place, job->chunk_bytes);
}

static void begin_shift(shift *work, const crew *job)
{
    work->job = job;
    atomic_init(&work->ready, NULL);
    atomic_init(&work->error, NULL);
    sem_init(&work->bell, 0, 0);
    work->departures = work->arrivals = work->settled = 0;
    for (size_t i = 0, at = first_place(job); i < job->hand_count; i++) {
        work->hands[i] = (hand){.leads = !i, .memory = job->memory[i], .at = at};
        sem_init(&work->hands[i].slots[0].landed, 0, 0);
        sem_init(&work->hands[i].slots[1].landed, 0, 0);
    }
}

static ferry_status queue_all(const crew *job, const slot *all)
{
    TRY(space_check(job->device));
    for (size_t begin = 0, end; begin < job->bytes; begin = end) {
        end = min_size(begin + job->chunk_bytes, job->bytes);
        if (job->uploads)
            copy_leg(job, all, false, begin, end);
        TRY(copy_leg(job, all, true, begin, end));
    }
    return FERRY_OK;
}

/* Where no slot is used twice and nothing waits for a chunk, fences would only cost time. */
static ferry_status run_without_fences(const crew *job)
{
    const slot all = {.memory = job->memory[0], .end = job->bytes};
    ferry_status status = queue_all(job, &all);
    TRY(space_finish(job->device, job->stream));
    return status != FERRY_OK || job->uploads ? status : copy_leg(job, &all, false, 0, job->bytes);
}

ferry_status crew_run(const crew *job)
{
    if (job->hand_count == 1 && job->bytes <= (job->uploads ? job->block_bytes : job->chunk_bytes))
        return run_without_fences(job);
    shift work;
    begin_shift(&work, job);
    while (work.settled < job->bytes && !work.error) {
        atomic_init(&work.next, work.settled);
        atomic_init(&work.helpers, 0);
        atomic_init(&work.leader_cpu, sched_getcpu());
        team_lead(job->workers, job->hand_count - 1, help, lead, &work);
    }
    ferry_status status = work.error ? failure_raise(work.error) : FERRY_OK;
    failure_release(work.error);
    return status;
}
