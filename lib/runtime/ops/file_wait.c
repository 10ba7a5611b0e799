/* Waiting until a path has what the context has queued for it. */
#include "runtime/file/queued_commits.h"
#include "runtime/file/truncation.h"
#include "runtime/submit/fence.h"

static ferry_status wait_for_all(const dependencies *waits)
{
    if (waits->count)
        TRY(thread_check_may_block());
    return dependencies_wait(waits, NEVER);
}

static ferry_status wait_for_commit(ferry_context *context, const char *path, dependencies *waits)
{
    ferry_file *committing = NULL;
    TRY(queued_commits_find(context, path, &committing));
    if (!committing)
        return FERRY_OK;
    timepoint commit = committing->replacement->commit;
    file_drop_reference(committing);
    TRY(dependencies_add(waits, commit, false));
    return wait_for_all(waits);
}

/* This joins the order as a reader of the whole file would, so earlier truncations happen too. */
static ferry_status wait_for_writes(inode *node, dependencies *waits)
{
    file_generation generation = {0};
    data_access whole = {&node->tracker.map, box_range(0, INT64_MAX), HOST_STORAGE,
                         ACCESS_ORDER_AS_READ};
    pthread_mutex_lock(&node->tracker.lock);
    ferry_status status = coherence_prepare(&whole, 1, waits);
    if (status == FERRY_OK)
        status = file_generation_join(node, waits, &generation);
    pthread_mutex_unlock(&node->tracker.lock);
    if (status == FERRY_OK)
        status = wait_for_all(waits);
    if (status == FERRY_OK)
        status = file_generation_start(generation);
    file_generation_leave(generation);
    return status;
}

ferry_status ferry_file_wait(ferry_context *context, const char *path)
{
    REQUIRE(context);
    REQUIRE(path);
    TRY(context_check(context));
    DEPENDENCIES(waits);
    struct stat facts;
    TRY(wait_for_commit(context, path, &waits));
    if (stat(path, &facts))
        return fail_to_open("stat", errno, path);
    if (S_ISDIR(facts.st_mode)) {
        TRY(queued_commits_list(context, file_id_of(&facts), &waits));
        return wait_for_all(&waits);
    }
    inode *node = inode_find(context, file_id_of(&facts));
    ferry_status status = node ? wait_for_writes(node, &waits) : FERRY_OK;
    inode_release(context, node);
    return status;
}
