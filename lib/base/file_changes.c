#include "base/file_changes.h"

#include <time.h>

#define NANOSECONDS 1000000000
#define LONGEST_TICK 10000000 /* of the clock that Linux timestamps files with, in nanoseconds */

/* A time that is far ahead comes from a file server's clock, and is not worth waiting for. */
static bool is_in_current_tick(struct timespec time)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    double ahead =
        difftime(time.tv_sec, now.tv_sec) * NANOSECONDS + (double)(time.tv_nsec - now.tv_nsec);
    return ahead >= 0 && ahead <= LONGEST_TICK;
}

/*
 * Two writes within one clock tick leave the same time. So if the file was just written, this waits
 * for the next tick, after which any further write shows.
 */
void wait_for_file_tick(const struct stat *facts)
{
    while (is_in_current_tick(facts->st_ctim))
        nanosleep(&(struct timespec){.tv_nsec = LONGEST_TICK / 50}, NULL);
}

static bool same_time(struct timespec one, struct timespec other)
{
    return one.tv_sec == other.tv_sec && one.tv_nsec == other.tv_nsec;
}

/*
 * Inode numbers are reused and programs can set st_mtim, so st_ctim is compared too. That also
 * moves when an open file is deleted or replaced, which leaves its bytes as they were.
 */
ferry_status check_file_unchanged(int descriptor, const char *path, const struct stat *then)
{
    struct stat now;
    if (fstat(descriptor, &now))
        return fail_system(FERRY_FILE_ERROR, "fstat", errno, path, "cannot use %s", path);
    bool same_file = now.st_dev == then->st_dev && now.st_ino == then->st_ino;
    if (same_file && now.st_size < then->st_size)
        return fail_system(FERRY_OUT_OF_RANGE, NULL, 0, path,
                           "%s has shrunk since its header was read; open it again", path);
    if (same_file && now.st_size == then->st_size && same_time(now.st_mtim, then->st_mtim) &&
        (same_time(now.st_ctim, then->st_ctim) || !now.st_nlink))
        return FERRY_OK;
    return fail_system(FERRY_FILE_ERROR, NULL, 0, path,
                       "%s was changed or replaced after its header was read; open it again", path);
}
