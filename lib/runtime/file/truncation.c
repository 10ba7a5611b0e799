#include "runtime/file/truncation.h"

#include "runtime/file/write_results.h"
#include "runtime/submit/failed_writes.h"

typedef struct truncation {
    struct truncation *next;
    ferry_file *file;     /* It holds a reference to the handle that asked for it. */
    uint64_t generation;  /* It follows this generation, */
    size_t unfinished;    /* of which so many commands are unfinished. */
    dependencies earlier; /* These are all of the commands that precede it. */
    uint64_t reserved;    /* The file gets this size afterwards. */
} truncation;

/* This needs the inode's lock, and takes over `cause`, which is NULL after a success. */
static void note_truncated(inode *node, failure *cause)
{
    write_results_clear(node);
    failure_release(node->truncation_error);
    node->truncation_error = cause;
}

/*
 * This needs the inode's lock. It carries out those that wait for no command, or precede
 * `generation`.
 */
static void carry_out_due(inode *node, uint64_t generation)
{
    for (truncation *due;
         (due = node->oldest) && (!due->unfinished || due->generation < generation);) {
        KEEP_LAST_ERROR();
        ferry_status status = open_file_truncate(&due->file->opened);
        if (status == FERRY_OK && due->reserved)
            status = open_file_reserve(&due->file->opened, 0, due->reserved, true);
        note_truncated(node, status == FERRY_OK ? NULL : failure_capture());
        if (status != FERRY_OK)
            failed_writes_add(due->file->context, due->file->path, node->truncation_error);
        if (!(node->oldest = due->next))
            node->newest = NULL;
        file_drop_reference(due->file);
        dependencies_free(&due->earlier);
        free(due);
    }
}

/* This needs the inode's lock. */
static ferry_status list_earlier_generations(const inode *node, dependencies *waits)
{
    for (size_t i = 0; node->newest && i < node->newest->earlier.count; i++)
        TRY(dependencies_add(waits, node->newest->earlier.items[i].on, false));
    return FERRY_OK;
}

/* This needs both of the inode's locks. */
static ferry_status defer_truncation(ferry_file *file)
{
    inode *node = file->node;
    truncation *made = malloc(sizeof *made);
    if (!made)
        return fail_no_memory();
    *made =
        (truncation){.file = file, .generation = node->generation, .unfinished = node->unfinished};
    dependencies_init(&made->earlier);
    ferry_status status = list_earlier_generations(node, &made->earlier);
    if (status == FERRY_OK)
        status = coherence_list_pending(&node->tracker.map, &made->earlier);
    if (status != FERRY_OK) {
        dependencies_free(&made->earlier);
        free(made);
        return status;
    }
    ref_take(&file->references);
    *(node->newest ? &node->newest->next : &node->oldest) = made;
    node->newest = made;
    node->generation++;
    node->unfinished = 0;
    return FERRY_OK;
}

ferry_status file_truncate(ferry_file *file)
{
    inode *node = file->node;
    if (!S_ISREG(file->opened.type))
        return FERRY_OK;
    LOCK_SCOPE(&node->tracker.lock);
    pthread_mutex_lock(&node->lock);
    bool idle = !node->unfinished && !node->oldest;
    ferry_status status = idle ? open_file_truncate(&file->opened) : defer_truncation(file);
    if (status == FERRY_OK && idle)
        note_truncated(node, NULL);
    /* Later operations need not know of earlier ones, even those that failed. */
    if (status == FERRY_OK)
        cell_map_destroy(&node->tracker.map);
    pthread_mutex_unlock(&node->lock);
    return status;
}

ferry_status file_generation_join(inode *node, dependencies *waits, file_generation *generation)
{
    LOCK_SCOPE(&node->lock);
    TRY(list_earlier_generations(node, waits));
    node->unfinished++;
    *generation = (file_generation){node, node->generation};
    return FERRY_OK;
}

/*
 * An earlier command that still counts as unfinished has no bytes, or is being refused. Nobody
 * waits for such a command, so the truncation must not either.
 */
ferry_status file_generation_start(file_generation generation)
{
    inode *node = generation.node;
    LOCK_SCOPE(&node->lock);
    carry_out_due(node, generation.generation);
    return node->truncation_error ? failure_report(node->truncation_error) : FERRY_OK;
}

void file_generation_leave(file_generation generation)
{
    inode *node = generation.node;
    if (!node)
        return;
    LOCK_SCOPE(&node->lock);
    node->unfinished -= generation.generation == node->generation;
    for (truncation *each = node->oldest; each && each->generation <= generation.generation;
         each = each->next)
        each->unfinished -= each->generation == generation.generation;
    carry_out_due(node, 0);
}

/* This and the next treat a deferred truncation as if it had happened. */
ferry_status ferry_file_size(ferry_file *file, uint64_t *bytes)
{
    REQUIRE(file);
    REQUIRE(bytes);
    TRY(context_check(file->context));
    inode *node = file->node;
    pthread_mutex_lock(&node->lock);
    bool pending = node->newest;
    if (pending)
        *bytes = node->newest->reserved;
    pthread_mutex_unlock(&node->lock);
    return pending ? FERRY_OK : open_file_size(&file->opened, bytes);
}

ferry_status ferry_file_reserve(ferry_file *file, uint64_t bytes)
{
    REQUIRE(file);
    TRY(context_check(file->context));
    TRY(file_check_access(file, true));
    bytes = min_size(bytes, INT64_MAX);
    inode *node = file->node;
    pthread_mutex_lock(&node->lock);
    bool pending = node->newest;
    if (pending)
        node->newest->reserved = max_size(node->newest->reserved, bytes);
    pthread_mutex_unlock(&node->lock);
    return pending || !bytes ? FERRY_OK : open_file_reserve(&file->opened, 0, bytes, true);
}
