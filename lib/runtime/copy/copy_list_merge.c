/* Joining a copy list's entries into fewer and larger ones. */
#include "runtime/copy/copy_list.h"

#include "base/sort.h"

/* Fewer repeats gain nothing from being a box. */
#define LEAST_REPEATS 16
/* A box needs memory from its first byte to its last, and windows are rounded to this anyway. */
#define LONGEST_STRIDE GRANULE

static sort_key key_of(const copy_entry *each, size_t index)
{
    memory_position start = copy_end_start(each->from.at.file ? &each->from : &each->to);
    return (sort_key){{start.position, start.owner}, index};
}

static bool is_sorted(const copy_list *list)
{
    sort_key previous = {{0, 0}, 0};
    VECTOR_EACH (each, &list->entries) {
        sort_key key = key_of(each, 0);
        int word = key.words[1] != previous.words[1];
        if (key.words[word] < previous.words[word])
            return false;
        previous = key;
    }
    return true;
}

/* Puts the entry that order[i] names at i, by following each cycle. */
static void permute(copy_entry *entries, sort_key *order, size_t count)
{
    for (size_t start = 0; start < count; start++) {
        if (order[start].index == start)
            continue;
        copy_entry displaced = entries[start];
        for (size_t at = start, next; (next = order[at].index) != at; at = next) {
            entries[at] = next == start ? displaced : entries[next];
            order[at].index = at;
        }
    }
}

ferry_status copy_list_sort(copy_list *list)
{
    size_t count = list->entries.count;
    if (count < 2 || is_sorted(list))
        return FERRY_OK;
    sort_key *keys = reallocarray(NULL, 2 * count, sizeof *keys);
    if (!keys)
        return fail_no_memory();
    for (size_t i = 0; i < count; i++)
        keys[i] = key_of(&list->entries.items[i], i);
    permute(list->entries.items, sort_keys(keys, keys + count, count), count);
    free(keys);
    return FERRY_OK;
}

/* How far on `next` starts, or 0 if it is not further on in the same allocation. */
static size_t stride(const copy_end *first, const copy_end *next)
{
    const region *a = &first->at.memory, *b = &next->at.memory;
    memory_position here = copy_end_start(first), there = copy_end_start(next);
    bool together = here.owner == there.owner && a->space == b->space &&
                    (a->handle == b->handle || (first->pageable && next->pageable && !a->space));
    return together && there.position > here.position ? there.position - here.position : 0;
}

static bool continues(const copy_end *first, const copy_end *next)
{
    return box_is_range(&first->at.memory.box) && box_is_range(&next->at.memory.box) &&
           stride(first, next) == first->at.memory.box.width;
}

static size_t join_ranges(copy_entry *run, size_t left)
{
    size_t taken = 1;
    for (; taken < left && continues(&run->to, &run[taken].to) &&
           continues(&run->from, &run[taken].from);
         taken++) {
        size_t bytes = run->to.at.memory.box.width + run[taken].to.at.memory.box.width;
        run->to.at.memory.box = box_range(run->to.at.memory.box.offset, bytes);
        run->from.at.memory.box = box_range(run->from.at.memory.box.offset, bytes);
    }
    return taken;
}

static bool repeats(const copy_end *previous, const copy_end *next, size_t step)
{
    const box *a = &previous->at.memory.box, *b = &next->at.memory.box;
    return box_same_extents(a, b) && a->row_pitch == b->row_pitch && stride(previous, next) == step;
}

static bool can_repeat(const copy_end *end, size_t step)
{
    const box *shape = &end->at.memory.box;
    return shape->depth == 1 && step >= box_span(shape).width && step <= LONGEST_STRIDE;
}

static void add_dimension(box *shape, size_t count, size_t step)
{
    if (shape->height == 1)
        *shape = (box){shape->offset, shape->width, count, 1, step, step * count};
    else
        *shape = (box){shape->offset, shape->width, shape->height, count, shape->row_pitch, step};
}

static size_t join_repeats(copy_entry *run, size_t left)
{
    if (left < LEAST_REPEATS)
        return 1;
    size_t to_step = stride(&run->to, &run[1].to), from_step = stride(&run->from, &run[1].from);
    if (!can_repeat(&run->to, to_step) || !can_repeat(&run->from, from_step))
        return 1;
    size_t count = 1;
    while (count < left && repeats(&run[count - 1].to, &run[count].to, to_step) &&
           repeats(&run[count - 1].from, &run[count].from, from_step))
        count++;
    if (count < LEAST_REPEATS)
        return 1;
    add_dimension(&run->to.at.memory.box, count, to_step);
    add_dimension(&run->from.at.memory.box, count, from_step);
    return count;
}

/* `join` folds a run into its first entry and returns its length. True if any was folded. */
static bool compact(copy_list *list, size_t (*join)(copy_entry *run, size_t left))
{
    copy_entry *entries = list->entries.items;
    size_t count = list->entries.count, kept = 0;
    for (size_t at = 0, taken; at < count; at += taken, kept++) {
        taken = join(&entries[at], count - at);
        if (kept != at)
            entries[kept] = entries[at];
    }
    list->entries.count = kept;
    return kept < count;
}

void copy_list_merge(copy_list *list)
{
    compact(list, join_ranges);
    if (compact(list, join_repeats)) /* pieces into rows, and then rows into slices */
        compact(list, join_repeats);
}
