#include "runtime/buffer/submit.h"

#include "runtime/buffer/dma_buf.h"

static ferry_status prepare_and_submit(lane *on, task *work, const use *uses, size_t count,
                                       dependencies *waits, stamp *at)
{
    task *bracketed = NULL;
    TRY(coherence_prepare(uses, count, waits));
    TRY(dma_buf_bracket(work, uses, count, &bracketed));
    ferry_status status = lane_submit(on, bracketed ? bracketed : work, waits, at);
    free(bracketed);
    return status;
}

ferry_status submit_uses(lane *on, task *work, const use *uses, size_t count, stamp supplier,
                         stamp *at)
{
    dependencies waits;
    dependencies_init(&waits);
    ferry_status status = dependencies_add(&waits, supplier, true);
    if (status == FERRY_OK)
        status = prepare_and_submit(on, work, uses, count, &waits, at);
    dependencies_free(&waits);
    return status;
}

ferry_status submit_and_commit(lane *on, task *work, const use *uses, size_t count, stamp *at)
{
    TRY(submit_uses(on, work, uses, count, (stamp){0}, at));
    coherence_commit(uses, count, *at);
    return FERRY_OK;
}
