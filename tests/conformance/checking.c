/* FERRY_CHECK finds each kind of mistake, and lets correct programs be. */
#include "support/support.h"

#include <ferry/portable.h>
#include <math.h>

#define N 1000
#define BYTES (N * sizeof(float))

/* What a kernel or a native call does to `y`, with `x` as its input. */
typedef enum deed {
    COPIES,
    WRITES_THEN_READS,
    SKIPS_THE_LAST,
    SKIPS_THE_FIRST,
    SKIPS_SOME,
    ADDS,
    KEEPS_THE_LARGER,
    WRITES_THE_INPUT,
    WRITES_PAST_THE_END,
    ADDS_BEFORE_THE_START,
    READS_PAST_THE_END,
} deed;

/* A portable kernel cannot name the constants above, so it has their numbers. */
FERRY_KERNEL(act, (FERRY_ARRAY(float, y), FERRY_ARRAY(const float, x), FERRY_SCALAR(int, what)), {
    size_t i = ferry_x;
    if ((what == 2 && i == N - 1) || (what == 3 && i == 0) || (what == 4 && i / 2 == 250))
        return;
    y[i] = what == 5 ? y[i] + x[i] : what == 6 ? fmaxf(y[i], x[i]) : x[i + (what == 10)];
    if (what == 1)
        y[i] += y[i] - x[i];
    if (what == 7 && i == 17)
        *(float *)&x[i] = 0;
    if (what == 8 && i == N - 1)
        y[N] = 0;
    if (what == 9 && i == 0)
        y[-1] += 1;
});

FERRY_KERNEL(number_rows, (FERRY_ARRAY(uint8_t, to), FERRY_SCALAR(uint32_t, pitch)),
             { to[ferry_y * pitch + ferry_x] = (uint8_t)(ferry_x + ferry_y); });

FERRY_KERNEL(add, (FERRY_ARRAY(float, y), FERRY_ARRAY(const float, x)),
             { y[ferry_x] += x[ferry_x]; });

FERRY_KERNEL(add_up, (FERRY_SUM(float, total), FERRY_ARRAY(const float, x)),
             { total += x[ferry_x]; });

static void open_checked(void)
{
    setenv("FERRY_CHECK", "1", 1);
    fixture_open(NULL);
}

static ferry_kernel *new_portable(const ferry_portable *code)
{
    ferry_kernel *made = NULL;
    MUST(ferry_kernel_create_portable(fixture_context(), code, &made));
    return own_kernel(made);
}

static ferry_view new_named(const char *name, size_t bytes)
{
    ferry_buffer *made = NULL;
    ferry_buffer_options options = {.size = sizeof options, .name = name};
    MUST(ferry_buffer_create(fixture_context(), bytes, &options, &made));
    return ferry_whole(own_buffer(made));
}

/* The middle of a buffer whose elements count from 1. */
static ferry_view new_ramp(const char *name)
{
    ferry_view all = new_named(name, 3 * BYTES);
    ferry_lease *lease = new_map(all, FERRY_WRITE);
    for (int i = 0; i < 3 * N; i++)
        ((float *)ferry_lease_pointer(lease))[i] = (float)(i + 1);
    release_now(lease);
    return ferry_slice(all.buffer, BYTES, BYTES);
}

static float float_at(ferry_buffer *buffer, size_t index)
{
    ferry_lease *lease = new_map(ferry_slice(buffer, index * sizeof(float), 4), FERRY_READ);
    float value = *(float *)ferry_lease_pointer(lease);
    release_now(lease);
    return value;
}

static int act_natively(const ferry_native_call *call)
{
    void *args[] = {call->args[0].pointer, call->args[1].pointer, call->args[2].pointer};
    act.host(&(ferry_tile){{0, 0, 0}, {N, 1, 1}}, args);
    ++*(int *)call->user;
    return 0;
}

typedef enum way {
    PORTABLE,
    HOST_KERNEL,
    NATIVE,
    INLINE
} way;

static ferry_status perform(const target *on, way how, ferry_arg y, ferry_view x, deed what)
{
    ferry_arg args[] = {y, ferry_in(x), ferry_i32((int32_t)what)};
    ferry_host_kernel host = {"act", act.host};
    ferry_source source = {.size = sizeof source, .host = &host, .host_count = 1};
    int calls = 0;
    ferry_status status = FERRY_OK;
    note_case("way %d, deed %d", how, what);
    if (how == NATIVE || how == INLINE) {
        status = (how == NATIVE ? ferry_launch_native : ferry_launch_inline)(
            on->queue, "act", act_natively, &calls, args, 3, NULL);
    } else {
        ferry_kernel *kernel = how == PORTABLE
                                   ? new_portable(&act)
                                   : new_kernel(new_program(fixture_context(), &source), "act");
        status = ferry_launch(on->queue, kernel, ferry_grid(N), args, 3, NULL);
    }
    if (status == FERRY_OK)
        status = finish(on);
    CHECK_EQ(calls, how >= NATIVE);
    return status;
}

static void each_mistake_is_named(const target *on)
{
    static const struct {
        deed what;
        const char *buffer, *of_portable, *of_others;
    } mistakes[] = {
        {SKIPS_THE_LAST, "`out`", "unwritten: y[999]", "unwritten, or reads it first: byte 3996"},
        {SKIPS_THE_FIRST, "`out`", "unwritten: y[0]", "unwritten, or reads it first: byte 0"},
        {SKIPS_SOME, "`out`", "unwritten: y[500]", "unwritten, or reads it first: byte 2000"},
        {ADDS, "`out`", "reads an output before writing it: y,", "or reads it first"},
        {KEEPS_THE_LARGER, "`out`", "reads an output", NULL},
        {WRITES_THE_INPUT, "`in`", "writes an input: x[17]", "writes an input: byte 69"},
        {WRITES_PAST_THE_END, "`out`", "outside its view: y[1000]", "outside its view: byte 4000"},
        {ADDS_BEFORE_THE_START, "`out`", "outside its view: y[-1]", "outside its view: byte -"},
        {READS_PAST_THE_END, "`in`", "reads outside its view: x,", NULL},
    };
    for (way how = PORTABLE; how <= INLINE; how++) {
        for (size_t i = 0; i < COUNT(mistakes); i++) {
            const char *words = how == PORTABLE ? mistakes[i].of_portable : mistakes[i].of_others;
            ferry_view y = new_ramp("out"), x = new_ramp("in");
            if (!words)
                continue;
            REFUSES(FERRY_INVALID_ARGUMENT, perform(on, how, ferry_out(y), x, mistakes[i].what),
                    words);
            CHECK_MENTIONS(ferry_last_error()->message,
                           how >= NATIVE ? "call `act`" : "kernel `act`");
            CHECK_MENTIONS(ferry_last_error()->message, mistakes[i].buffer);
            CHECK(float_at(y.buffer, N - 1) == N && float_at(y.buffer, (size_t)2 * N) == 2 * N + 1);
            CHECK(float_at(x.buffer, N + 17) == N + 18);
        }
    }
}

static void correct_uses_give_their_results(const target *on)
{
    for (way how = PORTABLE; how <= INLINE; how++) {
        ferry_view y = new_named("fresh", BYTES), x = new_ramp("in");
        MUST(perform(on, how, ferry_out(y), x, WRITES_THEN_READS));
        MUST(perform(on, how, ferry_inout(y), x, ADDS));
        CHECK(float_at(y.buffer, 5) == 2 * (N + 6));
        MUST(perform(on, how, ferry_inout(y), x, SKIPS_THE_LAST));
        CHECK(float_at(y.buffer, 5) == N + 6 && float_at(y.buffer, N - 1) == 4 * N);
        MUST(perform(on, how, ferry_out(x), x, ADDS)); /* It reads what it declares as an input. */
        CHECK(float_at(x.buffer, N) == 2 * (N + 1));

        ferry_view most = ferry_slice(y.buffer, 0, BYTES - sizeof(float));
        MUST(perform(on, how, ferry_part(y, most, FERRY_WRITE), x, SKIPS_THE_LAST));
        CHECK(float_at(y.buffer, N - 1) == 4 * N);
        REFUSES(FERRY_INVALID_ARGUMENT,
                perform(on, how, ferry_part(y, most, FERRY_WRITE), x, COPIES),
                "writes outside its view");

        float *plain = (float *)new_pageable(BYTES);
        MUST(perform(on, how, ferry_out(ferry_plain(plain, BYTES)), x, SKIPS_SOME));
        CHECK(plain[0] == 2 * (N + 1) && plain[500] == 0);
    }
}

static ferry_status number(const target *on, ferry_view rows, size_t width, size_t height)
{
    MUST(FERRY_LAUNCH(on->queue, new_portable(&number_rows), ferry_grid2(width, height),
                      ferry_out(rows), ferry_u32((uint32_t)rows.row_pitch)));
    return finish(on);
}

static void rows_are_checked_to_the_byte(const target *on)
{
    ferry_view rows = ferry_rows(new_named(NULL, MiB).buffer, 3, 301, 9, 20000);
    MUST(number(on, rows, 301, 9));
    REFUSES(FERRY_INVALID_ARGUMENT, number(on, rows, 300, 9), "unwritten: to[300]");
    REFUSES(FERRY_INVALID_ARGUMENT, number(on, rows, 302, 9), "outside its view: to[301]");
    REFUSES(FERRY_INVALID_ARGUMENT, number(on, rows, 301, 10), "outside its view: to[180000]");
    CHECK_MENTIONS(ferry_last_error()->message, "an unnamed buffer of 1048576 bytes");
}

static void reductions_are_checked_too(const target *on)
{
    ferry_view total = new_named("total", sizeof(float)), x = new_ramp("in");
    ferry_kernel *kernel = new_portable(&add_up);
    MUST(FERRY_LAUNCH(on->queue, kernel, ferry_grid(0), ferry_out(total), ferry_in(x)));
    CHECK(float_at(total.buffer, 0) == 0);
    MUST(FERRY_LAUNCH(on->queue, kernel, ferry_grid(N), ferry_out(total), ferry_in(x)));
    CHECK(float_at(total.buffer, 0) == 1500500);
    MUST(FERRY_LAUNCH(on->queue, kernel, ferry_grid(N + 1), ferry_out(total), ferry_in(x)));
    REFUSES(FERRY_INVALID_ARGUMENT, finish(on), "reads outside its view: x,");
}

static void a_replay_is_checked_with_its_present_buffers(const target *on)
{
    ferry_view y = new_ramp("out"), x = new_ramp("in");
    ferry_kernel *kernel = new_portable(&act);
    ferry_recording *step = NULL;
    int32_t what = COPIES;
    MUST(ferry_recording_begin(on->queue));
    MUST(FERRY_LAUNCH(on->queue, kernel, ferry_grid(N), ferry_out(y), ferry_in(x),
                      ferry_variable(&what, sizeof what)));
    MUST(ferry_recording_end(on->queue, &step));
    MUST(ferry_replay(step, NULL));
    MUST(finish(on));
    what = SKIPS_THE_LAST;
    MUST(ferry_recording_swap(step, x.buffer, y.buffer));
    MUST(ferry_replay(step, NULL));
    REFUSES(FERRY_INVALID_ARGUMENT, finish(on), "y[999], in buffer `in`");
    ferry_recording_release(step);
}

typedef struct padded {
    double real;
    int32_t whole;
} padded;

static int write_fields(const ferry_native_call *call)
{
    volatile padded *items = call->args[0].pointer;
    for (size_t i = 0; i < *(uint32_t *)call->args[1].pointer; i++) {
        items[i].real = NAN;
        items[i].whole = INT32_MAX;
    }
    return 0;
}

static void padding_and_odd_values_are_no_mistake(const target *on)
{
    for (uint32_t count = 1; count <= 1000; count *= 10) {
        ferry_arg args[] = {ferry_out(new_named("items", count * sizeof(padded))),
                            ferry_u32(count)};
        MUST(ferry_launch_inline(on->queue, "fields", write_fields, NULL, args, 2, NULL));
    }
}

/* Each uses what it reads of `in` as an index, a loop's bound or a divisor. */
#define INDEXED(type) \
    (FERRY_ARRAY(float, y), FERRY_ARRAY(const type, in), FERRY_ARRAY(const float, x))
/* clang-format off */
FERRY_KERNEL(sum_rows, INDEXED(int), y[ferry_x] = 0;
             for (int k = in[ferry_x]; k < in[ferry_x + 1]; k++) y[ferry_x] += x[k];);
FERRY_KERNEL(gather, INDEXED(int), y[ferry_x] = x[in[ferry_x + 1]];);
FERRY_KERNEL(divide, INDEXED(int), int share = N / in[ferry_x + 1]; y[ferry_x] = x[0] + share;);
FERRY_KERNEL(clip, (FERRY_ARRAY(float, y)), y[ferry_x] = fmaxf(y[ferry_x], 1););
FERRY_KERNEL(orbit, INDEXED(size_t), y[ferry_x] = 0;
             for (size_t k = 0; k < in[ferry_x + 1]; k++) y[ferry_x] = y[ferry_x] / 2 + x[0];);
FERRY_KERNEL(sample, INDEXED(double), y[ferry_x] = x[(int)in[ferry_x + 1]];);
FERRY_KERNEL(append, (FERRY_ARRAY(int, list), FERRY_ARRAY(int, count)),
             list[ferry_atomic_add(count, 1)] = (int)ferry_x;);
FERRY_KERNEL(raise_to, (FERRY_ARRAY(int, top)), ferry_atomic_max(top, 1000 + (int)ferry_x););
FERRY_KERNEL(mark, (FERRY_ARRAY(int, y), FERRY_SCALAR(int, value)), y[ferry_x] = value;);
/* clang-format on */

static void poison_does_no_harm_as_an_index(const target *on)
{
    const ferry_portable *const users[] = {&sum_rows, &gather, &divide, &orbit, &sample};
    ferry_view y = new_named("y", 100 * sizeof(float)), x = new_named("x", 102 * sizeof(float));
    MUST(ferry_fill(on->queue, x, &(float){1}, sizeof(float), NULL));
    for (size_t i = 0; i < COUNT(users); i++) {
        note_case("%s", users[i]->name);
        size_t bytes = users[i]->parameters[1].bytes;
        ferry_view in = new_named("indexes", 101 * bytes);
        ferry_lease *lease = new_map(in, FERRY_WRITE);
        for (size_t k = 0, whole = 1; k <= 100; k++, whole++)
            memcpy((char *)ferry_lease_pointer(lease) + k * bytes,
                   users[i] == &sample ? (void *)&(double){(double)whole} : &whole, bytes);
        release_now(lease);
        ferry_kernel *kernel = new_portable(users[i]);
        MUST(FERRY_LAUNCH(on->queue, kernel, ferry_grid(100), ferry_out(y), ferry_in(in),
                          ferry_in(x)));
        MUST(finish(on));
        in.width -= bytes;
        MUST(FERRY_LAUNCH(on->queue, kernel, ferry_grid(100), ferry_out(y), ferry_in(in),
                          ferry_in(x)));
        REFUSES(FERRY_INVALID_ARGUMENT, finish(on),
                "reads outside its view: in, in buffer `indexes`");
    }
    note_case("counters");
    ferry_arg count = ferry_out(new_named("count", sizeof(int)));
    MUST(FERRY_LAUNCH(on->queue, new_portable(&append), ferry_grid(100), ferry_out(y), count));
    REFUSES(FERRY_INVALID_ARGUMENT, finish(on), "before writing it: count, in buffer `count`");
    MUST(FERRY_LAUNCH(on->queue, new_portable(&raise_to), ferry_grid(100), count));
    REFUSES(FERRY_INVALID_ARGUMENT, finish(on), "before writing it: top");
    MUST(FERRY_LAUNCH(on->queue, new_portable(&clip), ferry_grid(100), ferry_out(y)));
    REFUSES(FERRY_INVALID_ARGUMENT, finish(on), "before writing it: y");
    for (int value = 0; value < 3; value++) {
        note_case("a value of %d, like the poison", value);
        MUST(FERRY_LAUNCH(on->queue, new_portable(&mark), ferry_grid(100), ferry_out(y),
                          ferry_i32(value)));
        MUST(finish(on));
        MUST(FERRY_LAUNCH(on->queue, new_portable(&mark), ferry_grid(101), ferry_out(y),
                          ferry_i32(value)));
        REFUSES(FERRY_INVALID_ARGUMENT, finish(on), "writes outside its view: y[100]");
    }
}

/* clang-format off */
FERRY_DEFINITIONS(
    enum { AXES = 3 };
    typedef struct { bool is_on; struct { float x, y, z; } at; double mass; short cell[AXES];
                     union { char small; int large; } either; } body;);
FERRY_KERNEL(place, (FERRY_ARRAY(body, all), FERRY_SCALAR(int, skipped)), {
    body *own = &all[ferry_x];
    const int skips = ferry_x == 5 ? skipped : 0;
    own->at.x = own->at.y = 0, own->mass = 0;
    own->cell[0] = own->cell[1] = 1, own->either.small = 0;
    if (skips != 1) own->is_on = true;
    if (skips != 2) own->at.z = 0;
    if (skips != 3) own->cell[2] = 2;
});
/* clang-format on */

static void members_are_told_from_padding(const target *on)
{
    static const char *const places[] = {NULL, "all[5].is_on,", "all[5].at.z,", "all[5].cell[2],"};
    for (int i = 0; i < (int)COUNT(places); i++) {
        MUST(FERRY_LAUNCH(on->queue, new_portable(&place), ferry_grid(10),
                          ferry_out(new_named("bodies", 10 * sizeof(body))), ferry_i32(i)));
        if (places[i])
            REFUSES(FERRY_INVALID_ARGUMENT, finish(on), places[i]);
        else
            MUST(finish(on));
    }
}

TEST(checking, finds_the_mistakes_of_kernels_and_native_calls)
{
    open_checked();
    ON_HOST(each_mistake_is_named);
    ON_HOST(correct_uses_give_their_results);
    ON_HOST(rows_are_checked_to_the_byte);
    ON_HOST(reductions_are_checked_too);
    ON_HOST(a_replay_is_checked_with_its_present_buffers);
    ON_HOST(poison_does_no_harm_as_an_index);
    ON_HOST(members_are_told_from_padding);
    ON_HOST(padding_and_odd_values_are_no_mistake);
}

static ferry_view wrap(const target *on, float *memory)
{
    ferry_buffer *made = NULL;
    ferry_buffer_options options = {.size = sizeof options, .name = "field"};
    MUST(ferry_buffer_wrap(on->device, memory, BYTES, &options, &made));
    return ferry_whole(own_buffer(made));
}

static ferry_status total_of(const target *on, ferry_view view, float *sum)
{
    ferry_view total = new_named("total", sizeof(float));
    ferry_status status = FERRY_LAUNCH(on->queue, new_portable(&add_up), ferry_grid(view.width / 4),
                                       ferry_out(total), ferry_in(view));
    *sum = status == FERRY_OK ? float_at(total.buffer, 0) : NAN;
    return status;
}

static void an_undeclared_write_refuses_its_reader(const target *on)
{
    float *memory = (float *)new_pageable(BYTES), sum = 0;
    const float one = 1;
    ferry_view field = wrap(on, memory);
    memory[0] = 1; /* Nothing has a copy yet. */
    MUST(total_of(on, field, &sum));
    memory[600] = 2;
    REFUSES(FERRY_INVALID_ARGUMENT, total_of(on, field, &sum), "kernel `add_up` reads wrapped");
    CHECK_MENTIONS(ferry_last_error()->message, "byte 2403 of buffer `field`");
    REFUSES(FERRY_INVALID_ARGUMENT, ferry_copy(on->queue, new_named(NULL, BYTES), field, NULL),
            "ferry_copy reads wrapped");
    MUST(total_of(on, ferry_slice(field.buffer, 0, 2400), &sum));
    MUST(ferry_declare_write(ferry_slice(field.buffer, 2400, 4)));
    MUST(total_of(on, field, &sum));
    CHECK(sum == 3);

    note_case("after Ferry has written it");
    memory[1] = 5; /* It is overwritten, so it does not matter. */
    MUST(ferry_fill(on->queue, field, &one, sizeof one, NULL));
    MUST(is_host(on) ? finish(on) : ferry_publish(field));
    memory[2] = 5;
    REFUSES(FERRY_INVALID_ARGUMENT, total_of(on, field, &sum), "ferry_declare_write");
}

/* On CUDA, the third replay would be a graph. */
static void a_replay_is_refused_too(const target *on)
{
    float *memory = (float *)new_pageable(BYTES);
    ferry_view field = wrap(on, memory), y = new_ramp("out");
    ferry_kernel *kernel = new_portable(&add);
    ferry_recording *step = NULL;
    MUST(ferry_recording_begin(on->queue));
    for (int i = 0; i < 2; i++)
        MUST(FERRY_LAUNCH(on->queue, kernel, ferry_grid(N), ferry_inout(y), ferry_in(field)));
    MUST(ferry_recording_end(on->queue, &step));
    for (int i = 0; i < 3; i++)
        MUST(ferry_replay(step, NULL));
    MUST(finish(on));
    memory[0] = 1;
    REFUSES(FERRY_INVALID_ARGUMENT, ferry_replay(step, NULL), "kernel `add` reads wrapped");
    ferry_recording_release(step);
}

static void write_seven(ferry_status status, void *memory)
{
    (void)status;
    *(float *)memory = 7;
}

static void declared_and_queued_writes_are_no_mistake(const target *on)
{
    float *memory = (float *)new_pageable(BYTES), sum = 0;
    ferry_view field = wrap(on, memory), first = ferry_slice(field.buffer, 0, 4);
    ferry_view ramp = new_ramp("in");
    MUST(total_of(on, field, &sum));
    ferry_lease *lease = new_map(first, FERRY_READ_WRITE);
    *(float *)ferry_lease_pointer(lease) = 4;
    release_now(lease);
    MUST(total_of(on, field, &sum));
    CHECK(sum == 4);

    MUST(ferry_queue_call(fixture_host()->queue, write_seven, memory));
    MUST(ferry_declare_write_on(fixture_host()->queue, first));
    MUST(total_of(on, field, &sum));
    CHECK(sum == 7);

    ferry_kernel *kernel = new_portable(&add);
    for (int i = 0; i < 20; i++)
        MUST(FERRY_LAUNCH(i % 3 ? on->queue : fixture_host()->queue, kernel, ferry_grid(N),
                          ferry_inout(field), ferry_in(ramp)));
    MUST(total_of(on, first, &sum));
    CHECK(sum == 7 + 20 * (N + 1));

    note_case("with zeros in place of discarded bytes");
    MUST(ferry_publish(field));
    MUST(ferry_discard(ferry_slice(field.buffer, 4, BYTES - 4)));
    MUST(total_of(fixture_host(), field, &sum));
    CHECK(sum == 7 + 20 * (N + 1));

    note_case("without copies");
    ferry_view open = wrap(on, memory = (float *)new_pageable(BYTES));
    MUST(ferry_buffer_keep_copies(open.buffer, false));
    MUST(total_of(on, open, &sum));
    memory[0] = 1;
    MUST(total_of(on, open, &sum));
}

TEST(checking, finds_undeclared_writes_on_every_device)
{
    open_checked();
    ON_EACH_SAMPLE(an_undeclared_write_refuses_its_reader);
    ON_EACH_SAMPLE(a_replay_is_refused_too);
    ON_EACH_SAMPLE(declared_and_queued_writes_are_no_mistake);
}

static void a_mistake_goes_through(const target *on)
{
    MUST(perform(on, PORTABLE, ferry_out(new_ramp("out")), new_ramp("in"), SKIPS_THE_LAST));
}

TEST(checking, is_off_by_default)
{
    unsetenv("FERRY_CHECK");
    ON_HOST(a_mistake_goes_through);
}
