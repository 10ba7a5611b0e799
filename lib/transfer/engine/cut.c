#include "transfer/engine/cut.h"

#include <assert.h>

/* Reading through a gap this small costs less than another request. */
#define READ_THROUGH (8 * KIB)
/* Smaller transfers are better off sharing a request than having one each. */
#define LEAST_WITHOUT_SLOT (64 * KIB)
/* A chunk of many parts keeps one eighth of its slot for a gather table. */
#define TABLE_FRACTION 8

#define MOST_PARTS 1024
/* Each interleaved transfer needs a part. With a device, the parts should fit the gather table. */
#define MOST_INTERLEAVED_PARTS 8192
#define MOST_INTERLEAVED_HOST_READS 65536

typedef struct cutter {
    engine_chunk *into;
    group_run *run;
    size_t room, used; /* The bytes of the slot that the chunk may use, and has used. */
    size_t page;
    size_t request_first_part; /* the index of the latest request's first part */
} cutter;

static const region *memory_end(const transfer *copy)
{
    return copy->to.file ? &copy->from.memory : &copy->to.memory;
}

bool cut_needs_no_slot(const group_run *run)
{
    const region *memory = memory_end(group_run_next_transfer(run));
    if (!run->file || memory->space || !box_is_range(&memory->box))
        return false;
    bool equally_aligned =
        ((size_t)region_address(memory) - run->cursors->shape->offset) % DIRECT_ALIGNMENT == 0;
    return (run->group->transfers.count == 1 || memory->box.width >= LEAST_WITHOUT_SLOT) &&
           (equally_aligned || !run->bypasses_cache);
}

static void advance(cutter *cut, size_t end)
{
    cut->into->bytes += end - cut->run->cursors->packed_offset;
    group_run_advance(cut->run, end);
}

/* The packed offset at which the next transfer reaches `offset` in the file, or the run pauses. */
static size_t end_before(const group_run *run, size_t offset)
{
    return box_packed_offset(run->cursors->shape, min_size(offset, run->stop_offset));
}

static file_request *add_request(cutter *cut, char *data, size_t offset)
{
    file_request *added = &cut->into->requests[cut->into->request_count++];
    *added = (file_request){cut->into, data, offset, .direct = cut->run->bypasses_cache};
    cut->request_first_part = cut->into->chunk.parts.count;
    return added;
}

static void take_without_slot(cutter *cut)
{
    const box_cursor *next = cut->run->cursors;
    char *memory = region_address(memory_end(group_run_next_transfer(cut->run)));
    size_t end = end_before(cut->run, round_down(next->offset, cut->page) + cut->room);
    file_request *request = add_request(cut, memory + next->packed_offset, next->offset);
    request->needed = request->bytes = end - next->packed_offset;
    advance(cut, end);
}

/* Adds the next transfer's bytes up to `end`. The caller has reserved the part. */
static void add_part(cutter *cut, size_t end, size_t slot_offset)
{
    chunk *base = &cut->into->chunk;
    box_cursor *next = cut->run->cursors;
    assert(base->parts.count < base->parts.capacity);
    next->tag = base->parts.count++;
    base->parts.items[next->tag] =
        (chunk_part){group_run_next_transfer(cut->run), next->packed_offset, end, slot_offset};
}

/* This and take_file_range return false once the slot is full. */
static bool take_packed(cutter *cut)
{
    const box_cursor *next = cut->run->cursors;
    size_t bytes = min_size(box_bytes(next->shape) - next->packed_offset, cut->room - cut->used);
    add_part(cut, next->packed_offset + bytes, cut->used);
    advance(cut, next->packed_offset + bytes);
    cut->used += bytes;
    return cut->used < cut->room;
}

/* The packed offset at which the box next has a gap of more than `gap` bytes. */
static size_t dense_until(const box_cursor *next, size_t gap)
{
    const box *shape = next->shape;
    size_t slice_span = (shape->height - 1) * shape->row_pitch + shape->width;
    if (shape->height > 1 && shape->row_pitch - shape->width > gap)
        return round_down(next->packed_offset, shape->width) + shape->width;
    if (shape->depth > 1 && shape->slice_pitch - slice_span > gap)
        return box_packed_offset(
            shape, shape->offset + round_up(next->offset + 1 - shape->offset, shape->slice_pitch));
    return box_bytes(shape);
}

/* The request that is to hold the byte at `offset`: the latest or a new one. NULL if none fits. */
static file_request *request_for(cutter *cut, size_t offset, size_t gap, bool whole_pages)
{
    engine_chunk *into = cut->into;
    if (into->request_count) {
        file_request *latest = &into->requests[into->request_count - 1];
        assert(offset >= latest->offset);
        size_t slot_offset = (size_t)(latest->data - into->chunk.slot) + (offset - latest->offset);
        if (offset <= latest->offset + latest->needed + gap)
            return slot_offset < cut->room ? latest : NULL;
    }
    size_t start = round_up(cut->used, cut->page), in_page = offset % cut->page;
    if (into->request_count == MAX_REQUESTS || start >= cut->room)
        return NULL;
    return whole_pages ? add_request(cut, into->chunk.slot + start, offset - in_page)
                       : add_request(cut, into->chunk.slot + start + in_page, offset);
}

/* The part that the next transfer already has in the latest request, or NULL. */
static chunk_part *earlier_part(const cutter *cut)
{
    const chunk *base = &cut->into->chunk;
    size_t index = cut->run->cursors->tag; /* This may be left over from an earlier chunk. */
    bool is_own = index >= cut->request_first_part && index < base->parts.count &&
                  base->parts.items[index].transfer == group_run_next_transfer(cut->run);
    return is_own ? &base->parts.items[index] : NULL;
}

/* A write's request has no gaps, since it must not touch bytes outside the transfers. */
static bool take_file_range(cutter *cut)
{
    const box_cursor *next = cut->run->cursors;
    bool reads = group_run_next_transfer(cut->run)->from.file;
    bool whole_pages = reads && cut->run->bypasses_cache;
    size_t gap = reads ? READ_THROUGH : 0;
    file_request *request = request_for(cut, next->offset, gap, whole_pages);
    if (!request)
        return false;

    /*
     * If other transfers have filled the gap after this one's previous row, as neighbouring columns
     * do, they are likely to fill its later gaps too. Its part then takes all those rows at once.
     */
    chunk_part *earlier = reads ? earlier_part(cut) : NULL;
    if (earlier)
        gap = max_size(gap, next->offset - box_offset_of(next->shape, earlier->end - 1));
    size_t start = (size_t)(request->data - cut->into->chunk.slot);
    size_t end =
        min_size(dense_until(next, gap), end_before(cut->run, request->offset + cut->room - start));
    if (earlier)
        earlier->end = end;
    else
        add_part(cut, end, start + (next->offset - request->offset));

    request->needed =
        max_size(request->needed, box_offset_of(next->shape, end - 1) + 1 - request->offset);
    request->bytes = whole_pages ? round_up(request->needed, cut->page) : request->needed;
    cut->used = start + request->needed;
    advance(cut, end);
    return true;
}

/* A chunk for whose parts there is no more memory is simply full. */
static bool reserve_part(chunk *base, const group_run *run)
{
    bool reads_to_host = !run->group->to && run->group->transfers.items->from.file;
    size_t most = !run->interleaved ? MOST_PARTS
                  : reads_to_host   ? MOST_INTERLEAVED_HOST_READS
                                    : MOST_INTERLEAVED_PARTS;
    return base->parts.count < most &&
           VECTOR_RESERVE(&base->parts, base->parts.count + 1) == FERRY_OK;
}

static bool may_have_many_parts(const group_run *run)
{
    const box_cursor *next = run->cursors;
    if (run->file && !box_is_range(next->shape))
        return true;
    return run->group->transfers.count > 1 &&
           (run->interleaved || !run->file ||
            box_bytes(next->shape) - next->packed_offset < run->chunk_bytes);
}

void cut_chunk(engine_chunk *into, group_run *run)
{
    assert(group_run_has_more(run) && run->chunk_bytes <= into->slot_bytes);
    chunk *base = &into->chunk;
    cutter cut = {.into = into, .run = run, .room = run->chunk_bytes, .page = page_size()};
    into->run = run;
    into->bytes = into->request_count = base->parts.count = 0;
    base->table = NULL;
    if (cut_needs_no_slot(run)) {
        take_without_slot(&cut);
        return;
    }
    if (may_have_many_parts(run)) {
        size_t data_bytes =
            round_down(into->slot_bytes - into->slot_bytes / TABLE_FRACTION, cut.page);
        base->table = (gather_entry *)(void *)(base->slot + data_bytes);
        base->table_capacity = (into->slot_bytes - data_bytes) / sizeof(gather_entry);
        cut.room = min_size(cut.room, data_bytes);
    }
    while ((run->file ? take_file_range(&cut) : take_packed(&cut)) && group_run_has_more(run) &&
           !cut_needs_no_slot(run) && reserve_part(base, run))
        continue;
    assert(into->bytes && cut.used <= cut.room);
}
