/* Small host blocks share a granule, which is backed and pinned once for all of them. */
#include "memory/pool/parts.h"

#include <stdlib.h>

ferry_status slab_carve(pool *blocks, block *slab, size_t size, block **taken)
{
    pthread_mutex_lock(&blocks->lock);
    block_push(&blocks->slabs, slab);
    blocks->idle_slabs++;
    block **list = list_for(blocks, size), *part = NULL;
    for (size_t i = slab->bytes / size; i-- > 0 && (part = malloc(sizeof *part));) {
        *part = (block){.pool = blocks,
                        .bytes = size,
                        .handle = (char *)slab->handle + i * size,
                        .pages = slab->pages,
                        .slab = slab};
        block_push(list, part);
    }
    blocks->slack_bytes += slab->bytes;
    if ((part = block_pop(list)))
        note_taken(blocks, part);
    pthread_mutex_unlock(&blocks->lock);
    if (!part)
        return fail_no_memory();
    *taken = part;
    return FERRY_OK;
}

void slabs_take_idle(pool *blocks, block **idle)
{
    for (size_t i = 0; i < CLASS_COUNT; i++) {
        for (block **link = &blocks->small[i]; *link;) {
            if ((*link)->slab->parts_taken)
                link = &(*link)->next;
            else
                free(block_pop(link));
        }
    }
    for (block **link = &blocks->slabs; *link;) {
        if ((*link)->parts_taken) {
            link = &(*link)->next;
            continue;
        }
        blocks->slack_bytes -= (*link)->bytes;
        block_push(idle, block_pop(link));
    }
    blocks->idle_slabs = 0;
}
