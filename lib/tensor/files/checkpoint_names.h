/*
 * The files of a checkpoint that is saved to DIRECTORY/STEM.safetensors:
 *
 *     STEM.safetensors.index.json
 *     STEM-00001-of-00002.safetensors
 *     .STEM.safetensors.save-ID-00001.safetensors   a shard while it is written
 *     .STEM.safetensors.save-ID-rank-0              says that a rank's bytes are durable
 *     .STEM.safetensors.save-lock                   is locked by the rank that publishes
 *
 * Loaders that list a directory pass over the hidden ones.
 */
#ifndef FERRY_TENSOR_FILES_CHECKPOINT_NAMES_H
#define FERRY_TENSOR_FILES_CHECKPOINT_NAMES_H

#include "base/arena.h"

#include <ferry/types.h>

#define INDEX_ENDING ".index.json"

typedef struct checkpoint_names {
    const char *directory; /* absolute, with a slash at its end */
    const char *single;    /* STEM.safetensors */
    const char *stem, *index;
    const char *any_save, *own_save; /* how the hidden names start */
    size_t shard_count;
} checkpoint_names;

bool is_checkpoint_path(const char *path);

ferry_status checkpoint_names_make(checkpoint_names *names, arena *memory, const char *path,
                                   uint64_t save_id);

/* Shards count from 0. As with arena_text, these give "" without memory. */
const char *shard_name(const checkpoint_names *names, arena *memory, size_t shard, bool hidden);
const char *rank_mark_name(const checkpoint_names *names, arena *memory, unsigned rank);
const char *checkpoint_path(const checkpoint_names *names, arena *memory, const char *name);

/* Whether it is the final name of a shard, of this save or any other to the same path. */
bool is_shard_name(const checkpoint_names *names, const char *name);

/* Waits until the context has no checkpoint on its way to `path`. */
ferry_status checkpoint_wait(ferry_context *context, const char *path);

#endif
