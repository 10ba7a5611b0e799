#include "runtime/submit/failed_writes.h"

#include "base/process.h"
#include "base/thread.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A full disk can fail thousands of writes, which say nothing new. */
#define MOST_LINES 8

typedef struct failed_write {
    struct failed_write *next;
    const void *owner;
    failure *cause;
    char path[];
} failed_write;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static failed_write *oldest, **end = &oldest;
static size_t listed, left_by_sweep;

static void forget_parent(void)
{
    pthread_mutex_init(&lock, NULL);
    oldest = NULL;
    end = &oldest;
    listed = left_by_sweep = 0;
}
RUN_IN_FORKED_CHILD(forget_parent)

static void print_one(const char *path, const failure *cause)
{
    fprintf(stderr, "ferry: writing %s failed, and the program never collected the error: %s\n",
            path, failure_facts(cause)->message);
}

/* This needs the lock. */
static void remove_at(failed_write **link)
{
    failed_write *gone = *link;
    if (!(*link = gone->next))
        end = link;
    listed--;
    failure_release(gone->cause);
    free(gone);
}

/* This needs the lock. It sweeps only once the list has doubled, so each entry costs a constant. */
static void forget_reported(void)
{
    if (listed <= 2 * left_by_sweep)
        return;
    for (failed_write **link = &oldest; *link;) {
        if (failure_is_reported((*link)->cause))
            remove_at(link);
        else
            link = &(*link)->next;
    }
    left_by_sweep = listed;
}

void failed_writes_add(const void *owner, const char *path, failure *cause)
{
    if (failure_facts(cause)->status == FERRY_CANCELLED)
        return;
    size_t path_bytes = strlen(path) + 1;
    failed_write *added = malloc(sizeof *added + path_bytes);
    if (!added) { /* A line too many is better than a lost write that nobody hears of. */
        print_one(path, cause);
        return;
    }
    *added = (failed_write){.owner = owner, .cause = failure_retain(cause)};
    memcpy(added->path, path, path_bytes);
    LOCK_SCOPE(&lock);
    forget_reported();
    listed++;
    *end = added;
    end = &added->next;
}

void failed_writes_print(const void *owner)
{
    size_t count = 0;
    LOCK_SCOPE(&lock);
    for (failed_write **link = &oldest, *each; (each = *link);) {
        if (owner && each->owner != owner) {
            link = &each->next;
            continue;
        }
        /* Of a write, and the sync and commit that failed with it, only the last is printed. */
        const failed_write *next = each->next;
        bool repeated = next && next->cause == each->cause && !strcmp(next->path, each->path);
        if (!repeated && !failure_is_reported(each->cause) && count++ < MOST_LINES)
            print_one(each->path, each->cause);
        remove_at(link);
    }
    if (count > MOST_LINES)
        fprintf(stderr, "ferry: %zu more writes failed\n", count - MOST_LINES);
}
