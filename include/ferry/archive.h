/*
 * Tensors in .npy and safetensors files. They move through the file engine, with no copy of the
 * whole on the host. A header has at most 100 MB, and a tensor at most 64 axes.
 */
#ifndef FERRY_ARCHIVE_H
#define FERRY_ARCHIVE_H

#include <ferry/file.h>
#include <ferry/tensor.h>

/*
 * Opens tensor files, and reads and checks their headers only. The format is told from the content.
 * `path` may also be a sharded checkpoint's *.index.json, or a directory. A directory gives the
 * weights that transformers or diffusers would load, without variants such as fp16 or adapters. One
 * without their names gives its safetensors index, else its *.safetensors, else its *.npy. A
 * *.safetensors that does not exist stands for the index of that name, if there is one.
 *
 * Ownership: the caller releases `*archive`, which keeps its files open if they are few.
 * Blocking: on the file system, and as ferry_file_wait for each file. Threads: safe.
 * Errors: FERRY_FILE_NOT_FOUND, for a shard too; FERRY_FILE_ERROR for what cannot be opened, or is
 * no regular file or directory; FERRY_TRANSFER_FAILED if a header cannot be read; FERRY_BAD_FORMAT,
 * with what it is, for a file that is damaged or of another format.
 */
FERRY_API ferry_status ferry_archive_open(ferry_context *context, const char *path,
                                          ferry_archive **archive);

/*
 * Adds a reference to the archive.
 *
 * Ownership: the caller releases it once more. Blocking: no. Threads: safe. Errors: none.
 */
FERRY_API void ferry_archive_retain(ferry_archive *archive);

/*
 * Drops a reference to the archive. Loaded tensors stay.
 *
 * Ownership: ends the caller's. Blocking: no. Threads: safe. Errors: none.
 */
FERRY_API void ferry_archive_release(ferry_archive *archive);

/* Immutable, and owned by the archive. */
typedef struct ferry_archive_entry {
    size_t size;
    const char *name; /* of a .npy file's one tensor, the file's without its extension */
    ferry_dtype dtype;
    size_t ndim;
    const int64_t *shape;
    uint64_t bytes;
    bool fortran_order; /* the first axis is the fastest */
    bool byte_swapped;  /* in the file; loading puts that right */
    const char *path;   /* of the file that holds it */
    uint64_t offset;
    /*
     * As the file has them, by NumPy's names. They differ from the above only for elements of 4 or
     * 6 bits, which load packed: the last axis counts bytes or, if its elements do not fill whole
     * bytes, is the only one.
     */
    const char *stored_dtype;
    size_t stored_ndim;
    const int64_t *stored_shape;
} ferry_archive_entry;

/*
 * How many tensors the archive has.
 *
 * Ownership: none. Blocking: no. Threads: safe. Errors: none.
 */
FERRY_API size_t ferry_archive_count(const ferry_archive *archive);

/*
 * One of the archive's tensors. They count from 0, in the order of the files and of the bytes in
 * them; NULL past the last.
 *
 * Ownership: borrowed from the archive. Blocking: no. Threads: safe. Errors: none.
 */
FERRY_API const ferry_archive_entry *ferry_archive_at(const ferry_archive *archive, size_t index);

/*
 * The archive's tensor with a given name, or NULL.
 *
 * Ownership: borrowed from the archive. Blocking: no. Threads: safe. Errors: none.
 */
FERRY_API const ferry_archive_entry *ferry_archive_find(const ferry_archive *archive,
                                                        const char *name);

typedef struct ferry_metadata {
    const char *key, *value;
} ferry_metadata;

/*
 * One of the archive's keys and its value. They count from 0, an index's before its shards', and
 * the first with a key wins; NULL past the last.
 *
 * Ownership: borrowed from the archive. Blocking: no. Threads: safe. Errors: none.
 */
FERRY_API const ferry_metadata *ferry_archive_metadata(const ferry_archive *archive, size_t index);

typedef struct ferry_load_item {
    const char *name;
    const int64_t *begin, *end; /* for each axis, the indexes to take; NULL for all of them */
    ferry_tensor *into; /* of the file's dtype and the shape taken, at any strides; or NULL */
} ferry_load_item;

typedef struct ferry_archive_options {
    size_t size;
    const ferry_buffer_options *buffers; /* for new tensors */
    ferry_caching caching;
    /*
     * Called on the calling thread, about 20 times a second and at the end. It may block. With
     * `done`, it is called as file.h says instead, one call at a time, until that event settles.
     */
    ferry_progress progress;
    void *user;
    /*
     * If not NULL, the load or save goes on in the background, and this receives its event, which
     * the caller releases. The event has the failures that the call could not know yet.
     */
    ferry_event **done;

    /* Saves refuse the rest. Loads convert between real floating types, and leave the others. */
    ferry_dtype dtype; /* of new tensors, or 0 for the file's */
    bool convert;      /* an `into` may have another floating type than the file's */
    /*
     * Makes the new tensor for an item, as in another library's allocator. It must have the dtype
     * and shape of `form`, and loads fastest at its strides. This is called on the calling thread,
     * and the reference that it returns is the one that the load hands out, or releases if it
     * fails. NULL fails the load with FERRY_OUT_OF_MEMORY.
     */
    ferry_tensor *(*allocate)(size_t item, const ferry_tensor_info *form, void *user);
} ferry_archive_options;

/*
 * Loads tensors from an archive to the queue's device, as one batch for each file. Only the bytes
 * taken are read. NULL for `items` stands for all of the archive in its order, and `count` must
 * then be ferry_archive_count, or 0 to load nothing. After a failure, what the items load `into`
 * may be partly written.
 *
 * For an item without `into`, loaded[i] receives a new tensor, in the file's order of axes and
 * 512-byte aligned in its buffer; for any other item, NULL. Small ones share a buffer of up to 16
 * MiB, which lasts as long as any of them. `loaded` may be NULL if no tensor is new, or if
 * the option `allocate` makes them.
 *
 * With the option `done` the load is queued, and its tensors may be used in further operations at
 * once. Those that read the tensors of a file that failed, or changed, fail too.
 *
 * Ownership: the caller releases the new tensors; plain memory must last until the load is over.
 * Blocking: until the bytes are there. With `done`, as an operation, and while more files wait to
 * be read than an archive keeps open.
 * Threads: safe.
 * Errors: as ferry_file_read; FERRY_INVALID_ARGUMENT for a name that the archive lacks, or an
 * `into` that does not match; FERRY_OUT_OF_RANGE unless 0 <= begin <= end <= the extent;
 * FERRY_CANCELLED if `progress` returns false. If a file has changed since the archive was opened:
 * FERRY_OUT_OF_RANGE if it shrank, FERRY_FILE_NOT_FOUND if it is gone, else FERRY_FILE_ERROR.
 */
FERRY_API ferry_status ferry_archive_load(ferry_queue *queue, ferry_archive *archive,
                                          const ferry_load_item *items, size_t count,
                                          const ferry_archive_options *options,
                                          ferry_tensor **loaded);

/*
 * Starts to load tensors one after another, in the order of the files and of the bytes in them. It
 * takes the items and options of ferry_archive_load, but for `done` and `progress`. So for all
 * tensors, pass NULL and ferry_archive_count; with a `count` of 0 the stream is empty.
 *
 * Besides the tensor that is next, the stream holds at most `read_ahead_bytes` of tensors and
 * temporaries; 0 stands for 1 GiB. It reads on queues of its own, so `queue` can compute meanwhile.
 * A read into plain memory follows the work that `queue` has when that read is started.
 *
 * Ownership: the caller releases `*stream`; `user` and plain memory must last until then.
 * Blocking: as an operation. Threads: safe. Errors: as ferry_archive_load.
 */
FERRY_API ferry_status ferry_archive_stream(ferry_queue *queue, ferry_archive *archive,
                                            const ferry_load_item *items, size_t count,
                                            size_t read_ahead_bytes,
                                            const ferry_archive_options *options,
                                            ferry_tensor_stream **stream);

/*
 * Gives the stream's next tensor, which is new or its item's `into`, and the index of that item.
 * `item` may be NULL. After the last, `*tensor` is NULL.
 *
 * Ownership: the caller releases `*tensor`. Blocking: until its bytes are there.
 * Threads: one at a time for each stream.
 * Errors: as ferry_archive_load, also for a tensor further on. Every later call repeats the error.
 */
FERRY_API ferry_status ferry_tensor_stream_next(ferry_tensor_stream *stream, size_t *item,
                                                ferry_tensor **tensor);

/*
 * Ends the stream, and cancels what it was reading ahead. Tensors that it has handed out stay.
 *
 * Ownership: ends the caller's; a stream has one owner.
 * Blocking: until its reads have stopped, except in a callback.
 * Threads: any, but not during another call on this stream. Errors: none.
 */
FERRY_API void ferry_tensor_stream_release(ferry_tensor_stream *stream);

typedef struct ferry_save_item {
    const char *name; /* UTF-8 */
    const ferry_tensor *tensor;
} ferry_save_item;

/*
 * Saves tensors as a safetensors file, or one as a .npy file. It replaces `path` atomically and
 * durably, as ferry_file_commit does. Tensors may have any strides.
 *
 * If `path` had a sharded checkpoint, as ferry_save_checkpoint names it, its index and numbered
 * shards are then removed. If that index has `path` itself as a shard, only that file changes.
 *
 * With the option `done`, it copies the tensors to pinned host memory, in the queue's order. They
 * may be written or freed when it returns, and the disk holds up neither the queue nor the caller.
 * A context's saves to one path take effect in call order, and a normal exit finishes them.
 *
 * Ownership: none.
 * Blocking: until the file is in its place. With `done`, until the tensors are copied, and while
 * earlier snapshots fill the context's snapshot_bytes.
 * Threads: safe.
 * Errors: as ferry_file_replace, ferry_file_write and ferry_file_commit; FERRY_UNSUPPORTED for a
 * dtype that the format lacks; FERRY_INVALID_ARGUMENT for a name or key that comes twice, or text
 * that is not UTF-8; FERRY_OUT_OF_RANGE for a header past 100 MB; FERRY_CANCELLED if `progress`
 * returns false.
 */
FERRY_API ferry_status ferry_save_safetensors(ferry_queue *queue, const char *path,
                                              const ferry_save_item *items, size_t count,
                                              const ferry_metadata *metadata, size_t metadata_count,
                                              const ferry_archive_options *options);
FERRY_API ferry_status ferry_save_npy(ferry_queue *queue, const char *path,
                                      const ferry_tensor *tensor,
                                      const ferry_archive_options *options);

typedef struct ferry_checkpoint_item {
    const char *name;           /* UTF-8 */
    const ferry_tensor *tensor; /* this rank's part, or NULL if it writes none */
    /* Of the whole. With a dtype of 0, the tensor is the whole and these three are not read. */
    ferry_dtype dtype;
    size_t ndim;
    const int64_t *shape;
    const int64_t *begin; /* for each axis, where the part starts in the whole; NULL for zeros */
} ferry_checkpoint_item;

typedef struct ferry_sharding {
    size_t size;
    uint64_t shard_bytes; /* the most data in a shard, but for one larger tensor: 5 GB */
    unsigned rank, ranks; /* by default one process saves all */
    /*
     * Several ranks need this. It is the same on all, not 0, and was never used for this path, also
     * not by a job that was killed. Have one rank draw it at random; a step's number will not do.
     */
    uint64_t save_id;
} ferry_sharding;

/*
 * Saves tensors as safetensors shards with an index, named as transformers does. For the `path`
 * out/model.safetensors they are out/model-00001-of-00002.safetensors and so on, and
 * out/model.safetensors.index.json. Shards take the items in order, and each has the metadata.
 *
 * The checkpoint replaces the one at `path` whole or not at all, even if processes are killed. The
 * older shards are removed, and so is a single file of that name.
 *
 * Ranks that share the directory save together. All give the same names, dtypes, whole shapes and
 * metadata in the same order, and exactly one gives each element. None waits for another: the last
 * to finish puts the checkpoint in place, so it is there once the saves of all have succeeded.
 *
 * Ownership: none.
 * Blocking: for the context's earlier save to `path`, and then until this rank's bytes are durable.
 * With `done`, as ferry_save_safetensors, and while more shards wait than an archive keeps open.
 * Threads: safe, but one at a time for each path.
 * Errors: as ferry_save_safetensors; FERRY_INVALID_ARGUMENT unless `path` ends in .safetensors, for
 * a part that does not match its whole, or a `save_id` that the rank is found to have used;
 * FERRY_OUT_OF_RANGE for a part that leaves its whole. The last rank gives FERRY_INVALID_ARGUMENT
 * if the ranks disagree, or their parts leave a gap or overlap. Any rank may give
 * FERRY_TRANSFER_FAILED if another save to `path` finishes meanwhile.
 */
FERRY_API ferry_status ferry_save_checkpoint(ferry_queue *queue, const char *path,
                                             const ferry_checkpoint_item *items, size_t count,
                                             const ferry_metadata *metadata, size_t metadata_count,
                                             const ferry_sharding *sharding,
                                             const ferry_archive_options *options);

#endif
