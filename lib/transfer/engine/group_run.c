#include "transfer/engine/group_run.h"

#include "base/clock.h"

static const box *box_in_file(const transfer_group *group, size_t index)
{
    return &transfer_file_end(&group->transfers.items[index])->memory.box;
}

ferry_status group_run_init(group_run *run, const transfer_group *group)
{
    size_t count = group->transfers.count;
    *run = (group_run){.group = group,
                       .file = transfer_file_end(group->transfers.items)->file,
                       .stop_offset = SIZE_MAX,
                       .cursors = &run->only_cursor};
    clock_cond_init(&run->changed);
    for (size_t i = 1; run->file && i < count; i++)
        run->interleaved |= box_in_file(group, i)->offset < box_end(box_in_file(group, i - 1));
    run->cursor_count = run->interleaved ? count : 1;
    if (run->interleaved && !(run->cursors = calloc(count, sizeof *run->cursors)))
        return fail_no_memory();
    for (size_t i = 0; i < run->cursor_count; i++)
        run->cursors[i] = box_cursor_at_start(box_in_file(group, i), i);
    box_heap_build(run->cursors, run->cursor_count);
    return FERRY_OK;
}

void group_run_free(group_run *run)
{
    if (run->interleaved)
        free(run->cursors);
    file_mapping_close(&run->mapping);
}

void group_run_advance(group_run *run, size_t end)
{
    size_t following = run->cursors->index + 1;
    run->cursor_count = box_heap_advance(run->cursors, run->cursor_count, end);
    if (!run->cursor_count && !run->interleaved && following < run->group->transfers.count)
        run->cursors[run->cursor_count++] =
            box_cursor_at_start(box_in_file(run->group, following), following);
}
