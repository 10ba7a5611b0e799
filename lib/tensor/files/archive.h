/*
 * An archive is the tensors of one file, or of a checkpoint's shards. It does not change once it is
 * open, so any threads may use it without a lock.
 */
#ifndef FERRY_TENSOR_FILES_ARCHIVE_H
#define FERRY_TENSOR_FILES_ARCHIVE_H

#include "tensor/files/listing.h"

/*
 * A file whose header was read. A checkpoint can have more of them than a process may have open, so
 * a load may have to open it again, and must find it as it was.
 */
typedef struct shard_file {
    input_file file;      /* open or closed; its path is as the program gave it, for messages */
    const char *absolute; /* for opening it again, since the working directory may change */
} shard_file;

struct ferry_archive {
    refcount users;
    ferry_context *context;
    const char *path;
    listing found;
    name_map by_name; /* of the stored tensors */
    VECTOR(shard_file) shards;
    input_file index; /* closed; its path is NULL if the archive has none */
    /* An open file can be loaded even after it is replaced. With more than this, none stays open.
     */
    size_t open_limit;
    _Atomic(ferry_kernel *) converter; /* The first load that converts sets this, for good. */
};

/*
 * Adds the tensors of one file. If the file is JSON instead, it is parsed into `*index`, for the
 * caller to release, or refused if `index` is NULL. `path` must last as long as the archive.
 */
struct json_t;
ferry_status archive_add_file(ferry_archive *archive, const char *path, struct json_t **index);

#endif
