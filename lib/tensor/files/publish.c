/*
 * The new shards may have the names of the old ones, and no call renames several files at once. So
 * an index that names the hidden shards replaces the old checkpoint in one step. The shards then
 * get their final names as hard links, and a second index names those. Wherever the process dies,
 * the index in place names the shards of one whole save.
 */
#include "tensor/files/publish.h"

#include "tensor/files/coverage.h"
#include "tensor/files/index.h"
#include "tensor/files/json.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

typedef struct publisher {
    publication *work;
    const checkpoint_names *names;
    arena memory;
    name_list listed;      /* the directory's entries, sorted */
    const char *lock_path; /* NULL unless it holds `lock` */
    int lock;
} publisher;

static void publisher_free(publisher *self)
{
    if (self->lock_path) {
        unlink(self->lock_path);
        /* Closing would not unlock it while a forked child has the descriptor. */
        fcntl(self->lock, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
        close(self->lock);
    }
    VECTOR_FREE(&self->listed);
    arena_free(&self->memory);
}

static const char *path_of(publisher *self, const char *name)
{
    return checkpoint_path(self->names, &self->memory, name);
}

static const char *hidden_path(publisher *self, const char *ending)
{
    return path_of(self, arena_text(&self->memory, "%s%s", self->names->own_save, ending));
}

/* A path is empty if there was no memory for it. */
static ferry_status fail_on(publisher *self, const char *call, const char *path)
{
    int error = errno;
    TRY(arena_check(&self->memory));
    return fail_system(FERRY_TRANSFER_FAILED, call, error, path,
                       "cannot finish the checkpoint at %s", path);
}

/* This closes the descriptor. Some file systems cannot sync a directory, and say EINVAL. */
static ferry_status sync_and_close(publisher *self, int descriptor, const char *path)
{
    int result = fsync(descriptor);
    while (result && errno == EINTR)
        result = fsync(descriptor);
    ferry_status status = result && errno != EINVAL ? fail_on(self, "fsync", path) : FERRY_OK;
    return close(descriptor) && status == FERRY_OK ? fail_on(self, "close", path) : status;
}

static ferry_status sync_directory(publisher *self)
{
    const char *path = self->names->directory;
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return directory < 0 ? fail_on(self, "open", path) : sync_and_close(self, directory, path);
}

static ferry_status write_new_file(publisher *self, const char *path, text contents)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return fail_on(self, "open", path);
    for (size_t done = 0; done < contents.length;) {
        ssize_t written = write(descriptor, contents.start + done, contents.length - done);
        if (written < 0 && errno != EINTR) {
            ferry_status status = fail_on(self, "write", path);
            close(descriptor);
            return status;
        }
        done += written > 0 ? (size_t)written : 0;
    }
    return sync_and_close(self, descriptor, path);
}

/* The file appears whole. Its name is durable only after sync_directory. */
static ferry_status put_file(publisher *self, const char *name, text contents)
{
    const char *path = path_of(self, name);
    const char *draft = hidden_path(self, arena_text(&self->memory, "new-%u", self->work->rank));
    TRY(arena_check(&self->memory));
    TRY(write_new_file(self, draft, contents));
    return rename(draft, path) ? fail_on(self, "rename", path) : FERRY_OK;
}

static ferry_status remove_file(publisher *self, const char *name)
{
    const char *path = path_of(self, name);
    TRY(arena_check(&self->memory));
    return unlink(path) && errno != ENOENT ? fail_on(self, "unlink", path) : FERRY_OK;
}

/* Opening the directory also makes NFS forget what it has cached of other ranks' files. */
static ferry_status list_directory(publisher *self)
{
    const char *path = self->names->directory;
    DIR *entries = opendir(path);
    if (!entries)
        return fail_on(self, "opendir", path);
    ferry_status status = FERRY_OK;
    self->listed.count = 0;
    for (const struct dirent *each; status == FERRY_OK && (errno = 0, each = readdir(entries));)
        status = VECTOR_PUSH(&self->listed, arena_text(&self->memory, "%s", each->d_name));
    if (status == FERRY_OK && errno)
        status = fail_on(self, "readdir", path);
    closedir(entries);
    names_sort_distinct(&self->listed);
    return status == FERRY_OK ? arena_check(&self->memory) : status;
}

static ferry_status find_all_marks(publisher *self, bool *found)
{
    TRY(list_directory(self));
    *found = self->listed.count;
    for (unsigned rank = 0; *found && rank < self->work->ranks; rank++)
        *found = names_contain(&self->listed, rank_mark_name(self->names, &self->memory, rank));
    return arena_check(&self->memory);
}

/*
 * Several ranks may find all marks, and the one that creates this file publishes. A rank that comes
 * after the publisher has removed that again finds the marks gone.
 */
static ferry_status elect(publisher *self, bool *elected)
{
    TRY(find_all_marks(self, elected));
    if (!*elected || self->work->ranks == 1)
        return FERRY_OK;
    const char *path = hidden_path(self, "winner");
    TRY(arena_check(&self->memory));
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0) {
        *elected = false;
        return errno == EEXIST ? FERRY_OK : fail_on(self, "open", path);
    }
    close(descriptor);
    TRY(find_all_marks(self, elected));
    if (!*elected)
        unlink(path);
    return FERRY_OK;
}

/*
 * Saves that publish at once would remove and mix each other's shards. A holder removes the lock's
 * file, so a lock counts only if its file is still there. Some file systems have no locks.
 */
static ferry_status take_lock(publisher *self)
{
    const char *path = path_of(self, arena_text(&self->memory, "%slock", self->names->any_save));
    TRY(arena_check(&self->memory));
    for (;;) {
        self->lock = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
        if (self->lock < 0)
            return fail_on(self, "open", path);
        struct stat held, named;
        bool locked = !fcntl(self->lock, F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK});
        bool again = !locked && errno == EINTR;
        if (locked && (fstat(self->lock, &held) || stat(path, &named)))
            again = errno == ENOENT || errno == ESTALE;
        else if (locked)
            again = held.st_ino != named.st_ino;
        if (!again) {
            self->lock_path = path;
            return FERRY_OK;
        }
        fcntl(self->lock, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
        close(self->lock);
    }
}

/* A save that has overtaken this one has taken its files for those of a killed save. */
static ferry_status check_not_overtaken(publisher *self)
{
    const checkpoint_names *names = self->names;
    bool whole = false;
    TRY(find_all_marks(self, &whole));
    for (size_t i = 0; whole && i < names->shard_count; i++)
        whole = names_contain(&self->listed, shard_name(names, &self->memory, i, true));
    TRY(arena_check(&self->memory));
    return whole ? FERRY_OK
                 : fail(FERRY_TRANSFER_FAILED, "another save to %s%s has overtaken this one",
                        names->directory, names->single);
}

static bool is_earlier(struct timespec one, struct timespec other)
{
    return one.tv_sec != other.tv_sec ? one.tv_sec < other.tv_sec : one.tv_nsec < other.tv_nsec;
}

/* Adds a rank's fingerprints to `sums`, and lowers `*first` to the time of its mark. */
static ferry_status add_mark(publisher *self, unsigned rank, uint64_t *sums, struct timespec *first)
{
    const publication *work = self->work;
    const char *path = path_of(self, rank_mark_name(self->names, &self->memory, rank));
    TRY(arena_check(&self->memory));
    ON_SCOPE_EXIT(arena_free) arena scratch = {0};
    ON_SCOPE_EXIT(input_file_close) input_file input;
    TRY(input_file_open(path, &input));
    input.if_unreadable = FERRY_TRANSFER_FAILED;
    uint64_t *mark = NULL;
    size_t bytes = (work->count + 1) * sizeof *mark, got = 0;
    ARENA_NEW(&scratch, mark, work->count + 1);
    TRY(input_file_read(&input, 0, mark, bytes, &got));
    if (got != bytes || mark[work->count] != work->mark[work->count])
        return fail(FERRY_INVALID_ARGUMENT,
                    "ranks %u and %u save %s%s with different items, metadata or sharding", rank,
                    work->rank, self->names->directory, self->names->single);
    for (size_t i = 0; i < work->count; i++)
        sums[i] = fingerprint_add(sums[i], mark[i]);
    if (!rank || is_earlier(input.facts.st_mtim, *first))
        *first = input.facts.st_mtim;
    return FERRY_OK;
}

static ferry_status check_marks(publisher *self, struct timespec *first)
{
    const publication *work = self->work;
    uint64_t *sums = NULL;
    ARENA_NEW(&self->memory, sums, work->count);
    for (unsigned rank = 0; rank < work->ranks; rank++)
        TRY(add_mark(self, rank, sums, first));
    for (size_t i = 0; i < work->count; i++)
        if (sums[i] != work->tensors[i].whole)
            return fail(FERRY_INVALID_ARGUMENT,
                        "the ranks' parts of `%.*s` leave a gap or overlap; exactly one rank must "
                        "give each element",
                        NAME_ARGS(work->tensors[i].name));
    return FERRY_OK;
}

static ferry_status put_index(publisher *self, bool hidden)
{
    const publication *work = self->work;
    json_auto_t *map = json_object();
    const char *shard = NULL;
    for (size_t i = 0; i < work->count; i++) {
        if (!i || work->tensors[i].shard != work->tensors[i - 1].shard)
            shard = shard_name(self->names, &self->memory, work->tensors[i].shard, hidden);
        if (json_object_set_new(map, work->tensors[i].name, json_string(shard)))
            return fail_no_memory();
    }
    json_auto_t *index = json_pack("{s:{s:I},s:O}", "metadata", "total_size",
                                   (json_int_t)work->total_bytes, "weight_map", map);
    char *spelled = json_dumps(index, JSON_INDENT(2));
    ferry_status status =
        spelled ? put_file(self, self->names->index, text_of(spelled)) : fail_no_memory();
    free(spelled);
    TRY(status);
    self->work->removes_files = false;
    return sync_directory(self);
}

/* A single file would be loaded in preference to the index, so it goes first. */
static ferry_status remove_older_shards(publisher *self)
{
    TRY(remove_file(self, self->names->single));
    VECTOR_EACH (name, &self->listed)
        if (is_shard_name(self->names, *name))
            TRY(remove_file(self, *name));
    return FERRY_OK;
}

static ferry_status link_shards(publisher *self, bool *linked)
{
    *linked = true;
    for (size_t i = 0; *linked && i < self->names->shard_count; i++) {
        const char *hidden = path_of(self, shard_name(self->names, &self->memory, i, true));
        const char *final = path_of(self, shard_name(self->names, &self->memory, i, false));
        *linked = !linkat(AT_FDCWD, hidden, AT_FDCWD, final, 0);
        if (!*linked && errno != EPERM && errno != EOPNOTSUPP && errno != ENOSYS)
            return fail_on(self, "linkat", final);
    }
    return sync_directory(self);
}

static bool starts_with(const char *name, const char *start)
{
    return !strncmp(name, start, strlen(start));
}

/*
 * A rank starts its next save only after it has left its mark. So a hidden file that is older than
 * every mark is of a save that was killed or has been replaced, and not of one that is under way.
 */
static void remove_earlier_saves(publisher *self, struct timespec first_mark)
{
    struct stat facts;
    VECTOR_EACH (name, &self->listed)
        if (starts_with(*name, self->names->any_save) &&
            strcmp(*name, basename(self->lock_path)) != 0 &&
            !starts_with(*name, self->names->own_save) && !lstat(path_of(self, *name), &facts) &&
            is_earlier(facts.st_mtim, first_mark))
            unlink(path_of(self, *name));
}

ferry_status publish_if_last(void *data)
{
    publication *work = data;
    ON_SCOPE_EXIT(publisher_free) publisher self = {.work = work, .names = &work->names};
    text mark = {(const char *)work->mark, (work->count + 1) * sizeof *work->mark};
    bool elected = false, linked = false;
    struct timespec first_mark = {0};
    TRY(put_file(&self, rank_mark_name(self.names, &self.memory, work->rank), mark));
    TRY(elect(&self, &elected));
    if (!elected)
        return FERRY_OK;
    work->removes_files = true;
    TRY(take_lock(&self));
    TRY(check_not_overtaken(&self));
    TRY(check_marks(&self, &first_mark));
    TRY(put_index(&self, true));
    TRY(remove_older_shards(&self));
    TRY(link_shards(&self, &linked));
    /* Without hard links the shards stay hidden, and the marks keep their id from being reused. */
    if (linked)
        TRY(put_index(&self, false));
    work->removes_files = linked;
    remove_earlier_saves(&self, first_mark);
    return FERRY_OK;
}

/*
 * The names sort as shards, marks and then the winner's file, which is the order that `elect`
 * needs. What cannot be removed is left to the next save.
 */
void publication_clean_up(void *data)
{
    KEEP_LAST_ERROR();
    publication *work = data;
    ON_SCOPE_EXIT(publisher_free) publisher self = {.work = work, .names = &work->names};
    if (!work->removes_files || list_directory(&self) != FERRY_OK)
        return;
    VECTOR_EACH (name, &self.listed)
        if (starts_with(*name, self.names->own_save) && remove_file(&self, *name) != FERRY_OK)
            break;
}
