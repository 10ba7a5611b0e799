/* Finding two ends of a copy list that share a byte, of which at least one is a destination. */
#include "runtime/copy/copy_list.h"

/* With more ends than this open at once, the sweep starts again modulo their pitch. */
#define CROWD 128

/* One end of an entry, from its first byte to its last. */
typedef struct reach {
    memory_position start;
    size_t end;
    const copy_entry *entry;
    bool writes;
} reach;

typedef VECTOR(reach) reach_list;

static reach reach_of(const copy_entry *each, bool writes)
{
    const copy_end *end = writes ? &each->to : &each->from;
    memory_position start = copy_end_start(end);
    return (reach){start, start.position + box_span(&end->at.memory.box).width, each, writes};
}

static bool precedes(memory_position a, memory_position b)
{
    return a.owner != b.owner ? a.owner < b.owner : a.position < b.position;
}

static memory_position end_of(const reach *bytes)
{
    return (memory_position){bytes->start.owner, bytes->end};
}

static int by_start(const void *left, const void *right)
{
    const reach *a = left, *b = right;
    return precedes(b->start, a->start) - precedes(a->start, b->start);
}

static box box_of(const reach *bytes)
{
    const copy_end *end = bytes->writes ? &bytes->entry->to : &bytes->entry->from;
    box shape = end->at.memory.box;
    shape.offset = copy_end_start(end).position;
    return box_simplify(shape);
}

/* Interleaved boxes, such as the columns of a matrix, lie apart when seen modulo their pitch. */
static void fold_reaches(reach_list *all, size_t pitch)
{
    VECTOR_EACH (each, all) {
        box shape = box_of(each);
        size_t begin = shape.offset % pitch, length = box_reach_modulo(&shape, pitch);
        bool wraps = length > pitch - begin;
        each->start.position = wraps ? 0 : begin;
        each->end = wraps ? pitch : begin + length;
    }
}

static ferry_status refuse(const reach *a, const reach *b, const char *item)
{
    if (!item)
        return fail(FERRY_INVALID_ARGUMENT, "the source and the destination of the copy overlap");
    return fail(FERRY_INVALID_ARGUMENT, "the %s of %s %zu overlaps the %s of %s %zu",
                a->writes ? "destination" : "source", item, a->entry->index,
                b->writes ? "destination" : "source", item, b->entry->index);
}

/* The first of `open` that `next` overlaps. Those that end before it starts are closed. */
static const reach *find_clash(reach_list *open, const reach *next)
{
    for (size_t i = open->count; i-- > 0;) {
        reach *earlier = &open->items[i];
        if (!precedes(next->start, end_of(earlier))) {
            *earlier = open->items[--open->count];
            continue;
        }
        box one = box_of(earlier), other = box_of(next);
        if (box_overlaps(&one, &other))
            return earlier;
    }
    return NULL;
}

/*
 * `open` holds the ends that reach as far as the sweep has come: the reads, and the writes. If
 * more than `crowd` are open, it stops with FERRY_NOT_READY and the pitch of the latest.
 */
static ferry_status sweep(reach_list *all, reach_list open[2], const char *item, size_t crowd,
                          size_t *pitch)
{
    qsort(all->items, all->count, sizeof(reach), by_start);
    open[false].count = open[true].count = 0;
    VECTOR_EACH (next, all) {
        const reach *clash = find_clash(&open[true], next);
        if (!clash && next->writes)
            clash = find_clash(&open[false], next);
        if (clash)
            return refuse(next, clash, item);
        TRY(VECTOR_PUSH(&open[next->writes], *next));
        box shape = box_of(next);
        *pitch = shape.row_pitch;
        if (open[true].count + (next->writes ? open[false].count : 0) > crowd && shape.height > 1)
            return FERRY_NOT_READY;
    }
    return FERRY_OK;
}

/* Most lists write in ascending order and read from elsewhere, which leaves nothing to sort. */
static ferry_status list_suspects(const copy_list *list, reach_list *suspects)
{
    memory_position lowest = {UINTPTR_MAX, SIZE_MAX}, highest = {0, 0};
    bool ascending = true;
    VECTOR_EACH (each, &list->entries) {
        reach written = reach_of(each, true);
        ascending &= !precedes(written.start, highest);
        lowest = precedes(written.start, lowest) ? written.start : lowest;
        highest = precedes(highest, end_of(&written)) ? end_of(&written) : highest;
    }
    VECTOR_EACH (each, &list->entries) {
        reach read = reach_of(each, false);
        if (precedes(read.start, highest) && precedes(lowest, end_of(&read)))
            TRY(VECTOR_PUSH(suspects, read));
    }
    if (!ascending || suspects->count)
        VECTOR_EACH (each, &list->entries)
            TRY(VECTOR_PUSH(suspects, reach_of(each, true)));
    return FERRY_OK;
}

ferry_status copy_list_check_overlap(const copy_list *list)
{
    reach_list suspects = {0}, open[2] = {0};
    size_t pitch = 1;
    ferry_status status = list_suspects(list, &suspects);
    if (status == FERRY_OK && suspects.count)
        status = sweep(&suspects, open, list->item, CROWD, &pitch);
    if (status == FERRY_NOT_READY) {
        fold_reaches(&suspects, pitch);
        status = sweep(&suspects, open, list->item, SIZE_MAX, &pitch);
    }
    VECTOR_FREE(&suspects);
    VECTOR_FREE(&open[false]);
    VECTOR_FREE(&open[true]);
    return status;
}
