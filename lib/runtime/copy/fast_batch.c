#include "runtime/copy/fast_batch.h"

#include "backends/gather.h"
#include "runtime/buffer/buffer.h"
#include "runtime/copy/sort_and_join.h"

/* A shorter list costs little either way, and a copy list may find a better route for it. */
#define LEAST_PIECES 256

/* The destinations of all pieces, or their sources. */
typedef struct side {
    ferry_context *context;
    pointer_cache *pointers;
    space *space;
    size_t begin, end;   /* The allocation or registration that holds the latest piece. */
    size_t lowest, past; /* All pieces so far lie between these addresses. */
    bool unordered;      /* Some piece starts before the end of an earlier one. */
} side;

static inline bool is_small_range(const ferry_view *view)
{
    return !view->buffer && view->plain && view->width <= LARGEST_GATHERED &&
           view_is_range_within(view, LARGEST_BUFFER);
}

static size_t address_of(const ferry_view *view)
{
    return (size_t)view->plain + view->offset;
}

/* The first piece decides which memory each side is in. */
static bool find_space(side *self, const ferry_view *first)
{
    if (!is_small_range(first) ||
        pointer_cache_resolve(self->context, self->pointers, address_of(first), 1) != FERRY_OK)
        return false;
    self->space = self->pointers->last.memory.space;
    return true;
}

/* Returns whether the range is in the side's memory, and pinned for the executor if on the host. */
static bool enter_allocation(side *self, space *executor, size_t start, size_t bytes)
{
    const resolved_pointer *found = &self->pointers->last;
    if (pointer_cache_resolve(self->context, self->pointers, start, bytes) != FERRY_OK ||
        found->memory.space != self->space)
        return false;
    range usable = {.begin = found->begin, .end = found->end};
    if (!self->space) {
        region wanted = region_on_host((void *)start, bytes);
        pointer_pin_for(found->pages, &wanted, executor);
        usable = pin_extent(executor, (void *)start, self->pointers->mode);
    }
    self->begin = max_size(found->begin, usable.begin);
    self->end = min_size(found->end, usable.end);
    return start + bytes <= self->end;
}

static inline bool accept_range(side *self, space *executor, size_t start, size_t bytes)
{
    self->unordered |= start < self->past;
    self->lowest = min_size(self->lowest, start);
    self->past = max_size(self->past, start + bytes);
    return (start >= self->begin && start < self->end && bytes <= self->end - start) ||
           enter_allocation(self, executor, start, bytes);
}

/* Returns false unless all pieces suit the short cut, and no source can overlap a destination. */
static bool read_rows(side *to, side *from, space *executor, const ferry_piece *pieces,
                      size_t count, gather_entry *row)
{
    for (const ferry_piece *each = pieces; each < pieces + count; each++, row++) {
        *row = (gather_entry){address_of(&each->to), address_of(&each->from), each->to.width};
        if (!is_small_range(&each->to) || !is_small_range(&each->from) ||
            each->from.width != row->bytes || !accept_range(to, executor, row->to, row->bytes) ||
            !accept_range(from, executor, row->from, row->bytes))
            return false;
    }
    return to->space != from->space || to->past <= from->lowest || from->past <= to->lowest;
}

static memory_position destination_of(const void *row)
{
    return (memory_position){0, ((const gather_entry *)row)->to};
}

/* Gives up if two destinations overlap, or if joined rows are long enough for a DMA. */
static size_t join_rows(void *first, size_t left)
{
    gather_entry *run = first;
    size_t taken = 1;
    while (taken < left && run[taken].to == run->to + run->bytes &&
           run[taken].from == run->from + run->bytes)
        run->bytes += run[taken++].bytes;
    bool overlaps_next = taken < left && run[taken].to < run->to + run->bytes;
    return overlaps_next || run->bytes > LARGEST_GATHERED ? 0 : taken;
}

bool fast_batch_plan(ferry_context *context, const ferry_piece *pieces, size_t count,
                     copy_payload *planned)
{
    if (count < LEAST_PIECES)
        return false;
    KEEP_LAST_ERROR();
    POINTER_CACHE(targets, FERRY_WRITE);
    POINTER_CACHE(sources, FERRY_READ);
    side to = {context, &targets, .lowest = SIZE_MAX},
         from = {context, &sources, .lowest = SIZE_MAX};
    if (!find_space(&to, &pieces->to) || !find_space(&from, &pieces->from))
        return false;
    space *on = to.space ? to.space : from.space;
    if (!on || !on->ops->has_pointers ||
        (to.space != from.space && ((to.space && from.space) || !on->can_alias)))
        return false;

    transfer_plan *plan = NULL;
    gather_entry *rows = reallocarray(NULL, count, sizeof *rows);
    bool suits =
        rows && transfer_plan_create(&plan) == FERRY_OK &&
        read_rows(&to, &from, on, pieces, count, rows) &&
        (!to.unordered || sort_items(&rows, count, sizeof *rows, destination_of) == FERRY_OK) &&
        transfer_plan_add_ranges(plan, to.space, from.space, rows,
                                 join_items(rows, count, sizeof *rows, join_rows));
    if (suits)
        *planned = (copy_payload){.count = count, .plan = plan, .route = transfer_plan_seal(plan)};
    else
        transfer_plan_release(plan);
    free(rows);
    return suits;
}
