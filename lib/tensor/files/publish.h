/*
 * Making the hidden shards of a save the checkpoint at its path. Each rank does this once its own
 * bytes are durable, on a thread of Ferry's. It leaves a mark, and the last to do so publishes.
 */
#ifndef FERRY_TENSOR_FILES_PUBLISH_H
#define FERRY_TENSOR_FILES_PUBLISH_H

#include "tensor/files/checkpoint_names.h"

typedef struct saved_tensor {
    const char *name;
    size_t shard;
    uint64_t whole; /* its fingerprint; see coverage.h */
} saved_tensor;

/* It borrows all that it points to. */
typedef struct publication {
    checkpoint_names names;
    unsigned rank, ranks;
    saved_tensor *tensors;
    size_t count;
    uint64_t total_bytes;
    /* The fingerprint of this rank's part of each tensor, and then a hash of the headers. */
    uint64_t *mark;
    bool removes_files; /* No other rank uses the hidden files, and no index names them. */
} publication;

/* These take a publication, as the `run` and `finish` of a host step. */
ferry_status publish_if_last(void *data);
void publication_clean_up(void *data);

#endif
