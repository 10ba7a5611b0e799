#include "support/gate.h"

#include "support/check.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static bool shut;
static bool passed;

static void wait_at_gate(ferry_status status, void *user)
{
    (void)status;
    (void)user;
    pthread_mutex_lock(&lock);
    while (shut)
        pthread_cond_wait(&changed, &lock);
    passed = true;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

void gate_shut(ferry_queue *queue)
{
    pthread_mutex_lock(&lock);
    shut = true;
    passed = false;
    pthread_mutex_unlock(&lock);
    MUST(ferry_queue_call(queue, wait_at_gate, NULL));
}

void gate_open(void)
{
    pthread_mutex_lock(&lock);
    shut = false;
    pthread_cond_broadcast(&changed);
    /* Otherwise the next gate could shut this one again. */
    while (!passed)
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
}
