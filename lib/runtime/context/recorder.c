#include "runtime/context/recorder.h"

#include "base/process.h"

static _Thread_local recorder *current;

static void forget_parent(void)
{
    current = NULL;
}
RUN_IN_FORKED_CHILD(forget_parent)

recorder *recorder_current(void)
{
    return current;
}

void recorder_set(recorder *active)
{
    current = active;
}

ferry_status check_not_recording(const char *call)
{
    if (current && current->record)
        return fail(FERRY_UNSUPPORTED, "%s cannot be recorded; call it outside the recording",
                    call);
    return FERRY_OK;
}
