#ifndef FERRY_RUNTIME_FILE_FILE_H
#define FERRY_RUNTIME_FILE_FILE_H

#include "runtime/buffer/tracker.h"
#include "runtime/context/context.h"
#include "transfer/draft.h"

struct ferry_file {
    refcount users;
    refcount references; /* one for all users, and one for each queued task */
    ferry_context *context;
    open_file opened;

    tracker tracker;
    draft *draft;          /* if it is to replace another; under the open file's lock */
    atomic_bool committed; /* the commit is queued */
    char path[];
};

void file_drop_reference(ferry_file *file);

/* Whether the handle allows that now. Only under the tracker's lock is the answer final. */
ferry_status file_check_access(const ferry_file *file, bool writes);

/* Refuses a file that is not from ferry_file_replace, or is committed. */
ferry_status file_check_draft(const ferry_file *file);

#endif
