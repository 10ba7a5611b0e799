/* A file's handle. Queued commands hold it too, so it can outlast the program's last release. */
#ifndef FERRY_RUNTIME_FILE_FILE_H
#define FERRY_RUNTIME_FILE_FILE_H

#include "file/draft.h"
#include "runtime/file/inode.h"

/* What a file from ferry_file_replace has besides. The open file's lock guards the draft. */
typedef struct replacement {
    draft draft;
    ferry_file *file;
    timepoint commit;    /* queued_commits.c sets this, under its lock. */
    bool placed_by_step; /* The draft only stands for a file that a host step writes. */
} replacement;

struct ferry_file {
    refcount users;
    refcount references; /* All users together hold one, and so does each queued command. */
    ferry_context *context;
    open_file opened;
    inode *node;
    /* The commit that gives the file its path, if that was still queued when it was opened. */
    timepoint opened_behind;
    failure_holds held;       /* This has that commit, and the file's own. */
    replacement *replacement; /* This is NULL unless it is to replace another file. */
    atomic_bool committed;    /* Its commit is queued. */
    /* See tensor_support.h for these three, which are otherwise zeros. */
    struct stat required_facts;
    uint64_t reserved_on_write;
    bool reported_by_step;
    char path[];
};

/* Takes over the descriptor, also when it fails. */
ferry_status file_create(ferry_context *context, int descriptor, const char *path,
                         ferry_file **file);
void file_drop_reference(ferry_file *file);

/* Whether the handle allows that now. Only under the tracker's lock is the answer final. */
ferry_status file_check_access(const ferry_file *file, bool writes);

/* Refuses a file that is not from ferry_file_replace, or is committed. */
ferry_status file_check_draft(const ferry_file *file);

#endif
