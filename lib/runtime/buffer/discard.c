/*
 * ferry_discard forgets part of a buffer, and frees the memory that held nothing else. Host pages
 * that work still uses are freed by a command on a service lane, whose thread takes the buffer's
 * lock.
 */
#include "runtime/buffer/replica.h"
#include "runtime/context/recorder.h"
#include "runtime/submit/fence.h"
#include "runtime/submit/submit.h"

/* A buffer's pages in one of the host's storages. */
typedef struct host_pages {
    ferry_buffer *buffer;
    unsigned storage;
} host_pages;

typedef struct page_drop {
    host_pages from;
    box extent;
} page_drop;

static pages *pages_of(host_pages in)
{
    return in.storage == SPILL_STORAGE ? in.buffer->spill : in.buffer->host.pages;
}

static bool holds_nothing(host_pages in, size_t begin, size_t end)
{
    box extent = box_range(begin, end - begin);
    cell_map *map = &in.buffer->tracker.map;
    return !coherence_find_held(map, &extent, in.storage, &(size_t){0}) &&
           !(in.buffer->lease_count && coherence_is_leased(map, &extent));
}

/* Grows a range to the registrations or granules at its ends if those are empty, or shrinks it. */
static box freeable_extent(host_pages in, const box *extent)
{
    size_t begin = extent->offset, end = box_end(extent);
    size_t lower = pages_unit_around(pages_of(in), begin).begin;
    size_t upper = min_size(pages_unit_around(pages_of(in), end - 1).end, in.buffer->size);
    begin = holds_nothing(in, lower, begin) ? lower : round_up(begin, GRANULE);
    end = holds_nothing(in, end, upper) ? upper : round_down(end, GRANULE);
    return box_range(begin, end - min_size(begin, end));
}

/* Whether no operation but `own` has these pages to use, now or later. */
static bool is_unused(host_pages in, const box *extent, timepoint own)
{
    DEPENDENCIES(waits);
    bool idle =
        holds_nothing(in, extent->offset, box_end(extent)) &&
        coherence_list_busy(&in.buffer->tracker.map, extent, in.storage, &waits) == FERRY_OK;
    for (size_t i = 0; idle && i < waits.count; i++) {
        timepoint at = waits.items[i].on;
        idle = timepoint_equals(at, own) || timepoint_wait(at, AT_ONCE);
    }
    return idle;
}

/*
 * An operation that has come since the discard counts on the pins that it found, and wants its
 * pages anyway. Halving closes in on those, so that the rest is freed.
 */
static void free_unused(host_pages in, size_t begin, size_t end, timepoint own)
{
    box extent = box_range(begin, end - begin);
    if (is_unused(in, &extent, own)) {
        pages_free(pages_of(in), begin, extent.width);
        return;
    }
    range unit = pages_unit_around(pages_of(in), begin + extent.width / 2);
    size_t middle = unit.begin > begin ? unit.begin : unit.end;
    if (middle >= end || !pages_are_in_use(pages_of(in), begin, extent.width))
        return;
    free_unused(in, begin, middle, own);
    free_unused(in, middle, end, own);
}

static ferry_status run_drop(command *self, lane *on)
{
    const page_drop *work = self->data;
    LOCK_SCOPE(&work->from.buffer->tracker.lock);
    free_unused(work->from, work->extent.offset, box_end(&work->extent),
                (timepoint){&on->line, self->number});
    return FERRY_OK;
}

static ferry_status drop_pages(host_pages from, const box *shape)
{
    if (!box_is_range(shape) && !holds_nothing(from, shape->offset, box_end(shape)))
        return FERRY_OK; /* Its rows share their pages with bytes that are still wanted. */
    page_drop work = {from, freeable_extent(from, shape)};
    if (!work.extent.width || is_unused(from, &work.extent, (timepoint){0})) {
        pages_free(pages_of(from), work.extent.offset, work.extent.width);
        return FERRY_OK;
    }
    lane *on = NULL;
    TRY(device_service_lane(context_host(from.buffer->context), client_of(NULL), &on));
    data_access claimed = {&from.buffer->tracker.map, work.extent, from.storage,
                           ACCESS_ORDER_AS_WRITE};
    command drop = {.kind = COMMAND_HOST_FUNCTION,
                    .accesses = &claimed,
                    .access_count = 1,
                    .data = &work,
                    .data_bytes = sizeof work,
                    .host_function.run = run_drop};
    TRY(command_submit(on, &drop, NULL, &(timepoint){0}));
    pages_expect(pages_of(from), work.extent.offset, work.extent.width);
    return FERRY_OK;
}

static void free_memory(ferry_buffer *buffer, const box *shape)
{
    KEEP_LAST_ERROR(); /* Memory that cannot be freed now goes with the buffer. */
    replica_drop_empty(buffer, shape);
    if (buffer->contiguous)
        return;
    const pages *own = buffer->host.pages;
    if (own && own->pins_on_demand && !own->shared)
        drop_pages((host_pages){buffer, HOST_STORAGE}, shape);
    if (buffer->spill)
        drop_pages((host_pages){buffer, SPILL_STORAGE}, shape);
}

ferry_status ferry_discard(ferry_view view)
{
    REQUIRE(view.buffer);
    ferry_buffer *buffer = view.buffer;
    TRY(context_check(ferry_buffer_context(view.buffer)));
    TRY(check_not_recording(__func__));
    box shape;
    TRY(view_check(&view, buffer->context, &shape));
    shape = box_simplify(shape);
    LOCK_SCOPE(&buffer->tracker.lock);
    TRY(buffer_check_usable(buffer));
    if (buffer->read_only)
        return fail(FERRY_INVALID_ARGUMENT, "the buffer is read-only, so it cannot be discarded");
    if (!shape.width || buffer->keeps_no_copies)
        return FERRY_OK;
    TRY(coherence_check(&buffer->tracker.map, &shape, FERRY_WRITE, 0, &(box_state){0}));
    TRY(coherence_discard(&buffer->tracker.map, &shape));
    buffer->host.fresh = false;
    free_memory(buffer, &shape);
    return FERRY_OK;
}
