/* A file in the page cache to the device's own memory. */
#include "bench/case.h"
#include "bench/pattern.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The baseline's one buffer: reused, so it pays no page faults, and large against a call's cost. */
#define CHUNK_BYTES ((size_t)64 << 20)
#define CACHING_ATTEMPTS 5

typedef struct cached_file {
    int descriptor;
    size_t bytes;
    ferry_file *file;
    void *chunk;
} cached_file;

static size_t chunk_at(const cached_file *cached, size_t offset)
{
    size_t left = cached->bytes - offset;
    return left < CHUNK_BYTES ? left : CHUNK_BYTES;
}

static bool write_pattern(const cached_file *cached)
{
    for (size_t offset = 0, bytes; (bytes = chunk_at(cached, offset)); offset += bytes) {
        pattern_write(cached->chunk, offset, bytes);
        for (size_t done = 0; done < bytes;) {
            ssize_t count = write(cached->descriptor, (char *)cached->chunk + done, bytes - done);
            if (count < 0)
                return false;
            done += (size_t)count;
        }
    }
    /* Otherwise the kernel writes the pages back in the middle of the measurement. */
    return fdatasync(cached->descriptor) == 0;
}

static bool create_file(cached_file *cached)
{
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder)
        folder = "/tmp";
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/ferry-bench-XXXXXX", folder);
    cached->descriptor = mkstemp(path);
    if (cached->descriptor >= 0 && unlink(path) == 0 && write_pattern(cached))
        return true;
    return bench_fail("cannot write %zu bytes in %s: %s; set TMPDIR or try a smaller --size",
                      cached->bytes, folder, strerror(errno));
}

static bool is_cached(const cached_file *cached)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), pages = (cached->bytes + page - 1) / page;
    void *mapping = mmap(NULL, cached->bytes, PROT_READ, MAP_SHARED, cached->descriptor, 0);
    if (mapping == MAP_FAILED)
        return false;
    unsigned char *states = calloc(pages, 1);
    size_t resident = 0;
    if (states && mincore(mapping, cached->bytes, states) == 0)
        for (size_t i = 0; i < pages; i++)
            resident += states[i] & 1;
    free(states);
    munmap(mapping, cached->bytes);
    return resident == pages;
}

static void read_through(const cached_file *cached)
{
    off_t offset = 0;
    for (ssize_t count;
         (count = pread(cached->descriptor, cached->chunk, CHUNK_BYTES, offset)) > 0;)
        offset += count;
}

/* Some hosts reclaim the page cache even with memory to spare. */
static bool keep_cached(const bench_side *side)
{
    const cached_file *cached = side->state;
    for (int attempt = 0; !is_cached(cached); attempt++) {
        if (attempt == CACHING_ATTEMPTS)
            return bench_fail("the file does not stay in the page cache; try a smaller --size");
        read_through(cached);
    }
    return true;
}

/* The prefetch moves nothing, which the counters confirm: the bytes are on the device by then. */
static bool read_with_ferry(const bench_side *side)
{
    const cached_file *cached = side->state;
    ferry_queue *queue = side->to->rig->queue;
    ferry_view view = ferry_whole(side->to->buffer);
    return bench_ok(ferry_file_read(queue, cached->file, 0, view, NULL)) &&
           bench_ok(ferry_prefetch(queue, view, NULL)) && bench_ok(ferry_queue_wait(queue));
}

static bool read_with_pread(const bench_side *side)
{
    const cached_file *cached = side->state;
    const bench_rig *rig = side->to->rig;
    for (size_t offset = 0; offset < cached->bytes;) {
        ssize_t count =
            pread(cached->descriptor, cached->chunk, chunk_at(cached, offset), (off_t)offset);
        if (count <= 0)
            return bench_fail("the baseline's pread failed: %s",
                              count ? strerror(errno) : "the file ends early");
        if (!rig->driver->write(rig->raw, RAW_BLOCKING, side->to->raw, offset, cached->chunk,
                                (size_t)count))
            return false;
        offset += (size_t)count;
    }
    return rig->driver->finish(rig->raw, RAW_BLOCKING);
}

static bool compare(bench_run *run, cached_file *cached)
{
    bench_rig *rig = run->rig;
    bench_memory *buffer = bench_alloc(run, rig, MEMORY_FERRY_BUFFER);
    bench_memory *raw = bench_alloc(run, rig, MEMORY_RAW_DEVICE);
    if (!buffer || !raw)
        return false;
    const bench_contest contest = {
        .ferry = {.move = read_with_ferry, .to = buffer, .state = cached},
        .baseline = {.move = read_with_pread, .to = raw, .state = cached},
        .baseline_name = rig->driver->file_name,
        .prepare = keep_cached,
        .route = FERRY_ROUTE_FILE,
        .engine = ferry_context_engine(rig->context),
    };
    return bench_compare(run, &contest);
}

static bool measure(bench_run *run)
{
    cached_file cached = {.descriptor = -1, .bytes = run->bytes, .chunk = malloc(CHUNK_BYTES)};
    if (!cached.chunk)
        return bench_fail("out of memory");
    bool measured = create_file(&cached) &&
                    bench_ok(ferry_file_adopt(run->rig->context, cached.descriptor,
                                              "the benchmark's file", &cached.file)) &&
                    compare(run, &cached);
    ferry_file_release(cached.file);
    if (cached.descriptor >= 0)
        close(cached.descriptor);
    free(cached.chunk);
    return measured;
}

const bench_case bench_file_cached = {
    .name = "file-cached",
    .summary = "a file in the page cache to the device",
    .bytes = 2 * BENCH_GIB,
    .measure = measure,
};
