#include "base/team.h"

#include "base/util.h"

#include <criterion/criterion.h>
#include <semaphore.h>

#define WORKERS 8
#define ROUNDS 200

TestSuite(team, .timeout = 60);

static team *new_team(void)
{
    cpu_mask cpus = {0};
    team *workers = NULL;
    cr_assert_eq(sched_getaffinity(0, sizeof cpus, cpus.sets), 0);
    cr_assert_eq(team_create("test", &cpus, WORKERS, &workers), FERRY_OK);
    cr_assert_eq(team_start(workers), FERRY_OK);
    return workers;
}

static void meet(size_t index, void *barrier)
{
    (void)index;
    pthread_barrier_wait(barrier);
}

/* One post wakes only a few workers. It would hang if those did not wake the others. */
Test(team, every_worker_comes_whether_it_slept_or_spun)
{
    team *workers = new_team();
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, WORKERS);
    for (int round = 0; round < ROUNDS; round++)
        team_for(workers, WORKERS, round % 2, meet, &barrier);
    team_destroy(workers);
}

typedef struct visits {
    atomic_uint begun, ended;
    sem_t somebody_began;
} visits;

static void visit(size_t index, void *argument)
{
    (void)index;
    visits *seen = argument;
    seen->begun++;
    sem_post(&seen->somebody_began);
    sched_yield();
    seen->ended++;
}

static void wait_for_a_visit(void *argument)
{
    sem_wait(&((visits *)argument)->somebody_began);
}

Test(team, a_leader_waits_for_the_offers_that_were_taken_up)
{
    team *workers = new_team();
    for (int round = 0; round < ROUNDS; round++) {
        visits seen = {0};
        sem_init(&seen.somebody_began, 0, 0);
        team_lead(workers, WORKERS, visit, wait_for_a_visit, &seen);
        cr_assert_eq(seen.begun, WORKERS);
        cr_assert_eq(seen.ended, WORKERS);
        cr_assert_eq(team_backlog(workers), 0);
    }
    team_destroy(workers);
}

static pthread_barrier_t all_busy;

static void stay_busy(chore *self)
{
    (void)self;
    pthread_barrier_wait(&all_busy);
    pthread_barrier_wait(&all_busy);
}

static void do_nothing(void *argument)
{
    (void)argument;
}

Test(team, a_leader_withdraws_its_offers_from_busy_workers)
{
    team *workers = new_team();
    chore chores[WORKERS];
    visits seen = {0};
    sem_init(&seen.somebody_began, 0, 0);
    pthread_barrier_init(&all_busy, NULL, WORKERS + 1);
    for (size_t i = 0; i < WORKERS; i++) {
        chores[i] = (chore){.run = stay_busy};
        team_post(workers, &chores[i]);
    }
    pthread_barrier_wait(&all_busy);
    team_lead(workers, WORKERS, visit, do_nothing, &seen);
    cr_assert_eq(team_backlog(workers), 0);
    pthread_barrier_wait(&all_busy);
    team_destroy(workers);
    cr_assert_eq(seen.begun, 0);
}
