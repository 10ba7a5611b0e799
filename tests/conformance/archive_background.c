/* Loads and saves with the option `done`, and tensor calls during a recording. */
#include "archive_samples.h"
#include "file_faults.h"
#include "support/dlpack_standard.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

static ferry_event *save_later(const target *on, const char *path, const sample *contents,
                               const ferry_tensor *tensor, progress_log *log)
{
    ferry_event *done = NULL;
    MUST(ferry_save_safetensors(
        on->queue, path, &(ferry_save_item){contents->name, tensor}, 1, NULL, 0,
        ARCHIVE(.done = &done, .progress = log ? log_progress : NULL, .user = log)));
    return own_event(done);
}

static void a_save_leaves_its_source_and_queue_free(const target *on)
{
    for (area_kind kind = 0; kind < AREA_KINDS; kind++) {
        note_case("%s", area_kind_name(kind));
        sample array = new_sample("a", NULL, FERRY_UINT8, SHAPE(300000));
        ferry_view area = new_area(kind, on, array.bytes);
        ferry_tensor *tensor = new_tensor_over(area, FERRY_UINT8, SHAPE(300000), NULL);
        MUST(ferry_copy_in(on->queue, area, array.data, NULL));
        const char *path = new_path();
        progress_log *log = new_progress_log();
        log->holds = true;
        ferry_event *done = save_later(on, path, &array, tensor, log);
        if (kind == PAGEABLE_AREA || kind == PINNED_AREA)
            memset(address_of(area), 1, array.bytes);
        MUST(ferry_tensor_fill(on->reopened->queue, tensor, 2, NULL));
        MUST(finish(on->reopened));
        progress_await_call(log);
        MUST(finish(on));
        CHECK(!ferry_event_settled(done, 0) && access(path, F_OK) != 0);
        progress_unblock(log);
        check_archive(on, path, &array, 1); /* Opening waits for the save. */
        MUST(ferry_event_wait(done));
        CHECK_EQ(log->done, file_size(path));
    }
}

static void saves_to_one_path_keep_their_order(const target *on)
{
    sample first = new_sample("a", NULL, FERRY_UINT8, SHAPE(99)),
           second = new_sample("b", NULL, FERRY_UINT8, SHAPE(9));
    const char *path = new_path();
    progress_log *log = new_progress_log();
    log->holds = true;
    ferry_event *earlier = save_later(on, path, &first, new_holding(on, &first), log);
    progress_await_call(log);
    ferry_event *later = save_later(on->reopened, path, &second, new_holding(on, &second), NULL);
    CHECK(!ferry_event_settled(later, 0.01));
    progress_unblock(log);
    MUST(ferry_event_wait(later));
    MUST(ferry_event_wait(earlier));
    check_archive(on, path, &second, 1);
}

static void a_failed_save_leaves_the_old_file(const target *on)
{
    sample array = new_sample("a", NULL, FERRY_UINT8, SHAPE(100000));
    ferry_tensor *tensor = new_holding(on, &array);
    const char *path = write_text(new_path(), "old");
    struct rlimit usual;
    CHECK(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    signal(SIGXFSZ, SIG_IGN);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, usual.rlim_max}) == 0);
    ferry_status status = ferry_event_wait(save_later(on, path, &array, tensor, NULL));
    CHECK(setrlimit(RLIMIT_FSIZE, &usual) == 0);
    REFUSES(FERRY_TRANSFER_FAILED, status, path);

    /* What failed earlier in the queue may have been meant to write the tensor. */
    ferry_event *failed = NULL, *done = NULL;
    queue_failing_read(on->queue, new_area(PAGEABLE_AREA, on, KiB), &failed);
    GIVES(FERRY_OUT_OF_RANGE, ferry_save_npy(on->queue, path, tensor, ARCHIVE(.done = &done)));
    CHECK(done == NULL);
    GIVES(FERRY_OUT_OF_RANGE, ferry_event_wait(failed));
    MUST(ferry_file_wait(fixture_context(), path));
    CHECK_FILE(path, 0, "old", 3);
}

static void the_last_release_finishes_a_save(const target *on)
{
    sample array = new_sample("a", NULL, FERRY_UINT8, SHAPE(3000000));
    const char *path = new_path();
    size_t owned = owned_count();
    ferry_context *context = new_context(NULL);
    ferry_queue *queue = new_queue(new_device(context, "host"), NULL);
    ferry_tensor *tensor = NULL;
    MUST(ferry_tensor_over(context, ferry_plain(array.data, array.bytes), FERRY_UINT8,
                           SHAPE(3000000), NULL, &tensor));
    save_later(&(target){.queue = queue}, path, &array, own_tensor(tensor), NULL);
    release_down_to(owned);
    check_archive(on, path, &array, 1);
}

TEST(archive, saves_in_the_background)
{
    ON_EACH_SAMPLE(a_save_leaves_its_source_and_queue_free);
    ON_EACH_SAMPLE(saves_to_one_path_keep_their_order);
    ON_EACH_SAMPLE(a_failed_save_leaves_the_old_file);
    ON_HOST(the_last_release_finishes_a_save);
}

static void a_load_returns_before_it_has_read(const target *on)
{
    const sample samples[] = {new_sample("a", "F32", FERRY_FLOAT32, SHAPE(300, 7)),
                              new_sample("b", ">i2", FERRY_INT16, SHAPE(5, 3))};
    const char *directory = new_directory();
    write_safetensors(path_in(directory, "a.safetensors"), samples, 1, NULL);
    write_npy(path_in(directory, "b.npy"), 1, &samples[1]);
    for (size_t i = 0; i < COUNT(samples); i++) {
        ferry_archive *archive = new_archive(path_in(directory, i ? "b.npy" : "a.safetensors"));
        ferry_event *done = NULL;
        ferry_tensor *loaded = NULL;
        progress_log *log = new_progress_log();
        pause_queue(on->queue);
        MUST(ferry_archive_load(on->queue, archive, NULL, 1, ARCHIVE(.done = &done, LOGGED_IN(log)),
                                &loaded));
        release_now(archive);
        CHECK(!ferry_event_settled(own_event(done), 0));
        resume_queue();
        check_part(on->reopened, own_tensor(loaded), &samples[i], NULL, NULL);
        MUST(ferry_event_wait(done));
        CHECK_EQ(log->done, samples[i].bytes);
    }
}

static void a_file_that_changes_fails_the_load_and_its_readers(const target *on)
{
    for (int shrinks = 0; shrinks < 2; shrinks++) {
        sample array = new_sample("a", "U8", FERRY_UINT8, SHAPE(100000));
        const char *path = write_safetensors(new_path(), &array, 1, NULL);
        ferry_archive *archive = new_archive(path);
        ferry_event *done = NULL;
        ferry_tensor *loaded = NULL;
        pause_queue(on->queue);
        MUST(ferry_archive_load(on->queue, archive, NULL, 1, ARCHIVE(.done = &done), &loaded));
        if (shrinks)
            CHECK(truncate(path, 5000) == 0);
        else
            write_file(path, 5000, "other", 5);
        resume_queue();
        ferry_status expected = shrinks ? FERRY_OUT_OF_RANGE : FERRY_FILE_ERROR;
        REFUSES(expected, ferry_event_wait(own_event(done)), path);
        ferry_lease *lease = NULL;
        GIVES(expected, ferry_map(span_of(own_tensor(loaded)), FERRY_READ, &lease));
    }
}

TEST(archive, loads_in_the_background)
{
    ON_EACH_SAMPLE(a_load_returns_before_it_has_read);
    ON_EACH_SAMPLE(a_file_that_changes_fails_the_load_and_its_readers);
}

#define NOT_RECORDED(call, ...) \
    REFUSES(FERRY_UNSUPPORTED, call(__VA_ARGS__), #call " cannot be recorded")

static void tensor_calls_are_refused(const target *on)
{
    sample array = new_sample("a", "U8", FERRY_UINT8, SHAPE(4, 4));
    ferry_tensor *source = new_holding(on, &array), *made = NULL, *turned = NULL;
    ferry_tensor *zeros = new_tensor(FERRY_UINT8, SHAPE(4, 4));
    MUST(ferry_tensor_fill(on->queue, zeros, 0, NULL));
    MUST(ferry_tensor_permute(source, (const size_t[]){1, 0}, &turned));
    own_tensor(turned);
    ferry_archive *archive = new_archive(write_safetensors(new_path(), &array, 1, NULL));
    const char *path = new_path();
    struct DLManagedTensorVersioned *versioned = &(struct DLManagedTensorVersioned){0};
    struct DLManagedTensor *unversioned = &(struct DLManagedTensor){0};
    ferry_queue *queue = on->queue;

    ferry_tensor_stream *stream = NULL;
    MUST(ferry_archive_stream(queue, archive, NULL, 1, 0, NULL, &stream));

    MUST(ferry_recording_begin(queue));
    NOT_RECORDED(ferry_archive_stream, queue, archive, NULL, 1, 0, NULL, &stream);
    NOT_RECORDED(ferry_tensor_stream_next, stream, &(size_t){0}, &made);
    ferry_tensor_stream_release(stream);
    NOT_RECORDED(ferry_tensor_copy, queue, zeros, source, NULL);
    NOT_RECORDED(ferry_tensor_fill, queue, zeros, 1, NULL);
    NOT_RECORDED(ferry_tensor_fill_with, queue, zeros, "\1", NULL);
    NOT_RECORDED(ferry_tensor_resize, queue, source, AXES(5, 5), NULL, &made);
    NOT_RECORDED(ferry_tensor_to_dlpack, queue, source, FERRY_READ, &versioned);
    NOT_RECORDED(ferry_tensor_to_dlpack_unversioned, queue, source, FERRY_READ, &unversioned);
    NOT_RECORDED(ferry_tensor_from_dlpack, queue, versioned, &made);
    NOT_RECORDED(ferry_tensor_from_dlpack_unversioned, queue, unversioned, &made);
    NOT_RECORDED(ferry_archive_load, queue, archive, &(ferry_load_item){"a", .into = zeros}, 1,
                 NULL, NULL);
    NOT_RECORDED(ferry_save_npy, queue, path, turned, NULL);
    NOT_RECORDED(ferry_save_safetensors, queue, path, &(ferry_save_item){"t", turned}, 1, NULL, 0,
                 NULL);
    NOT_RECORDED(ferry_save_checkpoint, queue, path,
                 &(ferry_checkpoint_item){"t", .tensor = turned}, 1, NULL, 0, NULL, NULL);
    ferry_recording *recording = NULL;
    MUST(ferry_recording_end(queue, &recording));
    ferry_status replayed = ferry_replay(recording, NULL);
    ferry_recording_release(recording);
    MUST(replayed);
    CHECK_BYTES(read_tensor(on, zeros), new_pageable(16), 16);
    CHECK(made == NULL && access(path, F_OK) != 0);
}

TEST(archive, tensor_calls_cannot_be_recorded)
{
    ON_EACH_SAMPLE(tensor_calls_are_refused);
}
