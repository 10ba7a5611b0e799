#include "runtime/check/kernel_check.h"

#include "base/arena.h"
#include "runtime/check/poison.h"
#include "runtime/check/shadow.h"

#include <string.h>

/* Shorter runs of unwritten bytes may be a struct's padding. */
#define PAST_PADDING 8
/* A shorter view may be a single struct, which can end with padding. */
#define SHORTEST_ARRAY 64

/* A launch whose views have moved to shadows. Views that overlap have the same one. */
typedef struct trial {
    const checked_launch *about;
    const launch *real;
    launch call;
    launch_arg args[FERRY_MAX_ARGS];
    shadow *shadow_of[FERRY_MAX_ARGS]; /* This is NULL for what is passed as it is. */
    shadow shadows[FERRY_MAX_ARGS];
    size_t shadow_count;
    /* The rest is for a portable kernel. A shadow's poison has the type of one of its views. */
    struct typed_poison {
        poison poison;
        const element_layout *element;
        double *largest;
    } poisons[FERRY_MAX_ARGS];
    arena memory;
    space *host;
    void *kernel;
} trial;

#define EACH_SHADOW(each, self)                                                              \
    for (shadow * (each) = (self)->shadows; (each) < (self)->shadows + (self)->shadow_count; \
         (each)++)

static size_t start_of(const trial *self, size_t arg)
{
    return (size_t)launch_arg_pointer(&self->real->args[arg]);
}

static size_t end_of(const trial *self, size_t arg)
{
    return start_of(self, arg) + self->real->args[arg].memory.box.width;
}

static box accessed_by(const trial *self, size_t arg)
{
    box accessed = self->real->args[arg].accessed;
    accessed.offset += start_of(self, arg);
    return accessed;
}

/* A function may also reach plain memory by the program's own pointer, so that stays in place. */
static bool needs_shadow(const trial *self, size_t arg)
{
    return self->real->args[arg].mode && start_of(self, arg) && !self->shadow_of[arg] &&
           (self->about->is_portable || self->about->args[arg].buffer[0]);
}

/* Gives a new shadow to the argument, and to all that overlap it, directly or through others. */
static void add_shadow(trial *self, size_t first)
{
    shadow *made = &self->shadows[self->shadow_count++];
    *made = (shadow){.begin = start_of(self, first), .end = end_of(self, first)};
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t i = first; i < self->about->arg_count; i++) {
            if (!needs_shadow(self, i) || start_of(self, i) >= made->end ||
                end_of(self, i) <= made->begin)
                continue;
            made->begin = min_size(made->begin, start_of(self, i));
            made->end = max_size(made->end, end_of(self, i));
            self->shadow_of[i] = made;
            grew = true;
        }
    }
}

static ferry_status trial_open(trial *self)
{
    self->call = *self->real;
    self->call.args =
        memcpy(self->args, self->real->args, self->call.arg_count * sizeof *self->args);
    for (size_t i = 0; i < self->about->arg_count; i++)
        if (needs_shadow(self, i))
            add_shadow(self, i);
    EACH_SHADOW (each, self)
        TRY(shadow_open(each));
    for (size_t i = 0; i < self->about->arg_count; i++) {
        shadow *copy = self->shadow_of[i];
        if (!copy)
            continue;
        /* Plain memory keeps its contents whatever the mode, so it has no mere outputs. */
        box accessed = accessed_by(self, i);
        shadow_declare(copy, &accessed,
                       self->args[i].mode | (self->about->args[i].buffer[0] ? 0 : FERRY_READ));
        self->args[i].memory = region_on_host(copy->bytes + shadow_index(copy, start_of(self, i)),
                                              self->args[i].memory.box.width);
    }
    return FERRY_OK;
}

static void trial_close(trial *self)
{
    EACH_SHADOW (each, self)
        shadow_close(each);
    arena_free(&self->memory);
}

/* A place in an argument. Only a portable kernel has findings without a position. */
typedef struct spot {
    size_t arg, position;
    const char *member; /* This is NULL if it names none. */
} spot;

static const spot no_spot = {.position = NOWHERE};

static ferry_status report(const trial *self, spot at, const char *mistake, const char *remedy)
{
    const checked_arg *about = &self->about->args[at.arg];
    ptrdiff_t byte = (ptrdiff_t)(at.position - start_of(self, at.arg));
    ptrdiff_t size = (ptrdiff_t)about->element.bytes;
    char place[3 * CHECK_NAME_BYTES];
    if (!size)
        snprintf(place, sizeof place, "byte %td of argument %zu", byte, at.arg);
    else if (at.position == NOWHERE)
        snprintf(place, sizeof place, "%s", about->parameter);
    else
        snprintf(place, sizeof place, "%s[%td]%s", about->parameter,
                 (byte < 0 ? byte - size + 1 : byte) / size, at.member ? at.member : "");
    return fail_check("%s `%s` %s: %s, in %s; %s",
                      self->about->is_native ? "native call" : "kernel", self->about->name, mistake,
                      place, about->buffer[0] ? about->buffer : "plain memory", remedy);
}

/* Of the shadow's arguments, the first that has this mode, or else the first. */
static size_t arg_with(const trial *self, const shadow *copy, unsigned mode)
{
    size_t found = 0;
    bool has_mode = false;
    for (size_t i = self->about->arg_count; i-- > 0;) {
        if (self->shadow_of[i] != copy || (has_mode && self->args[i].mode != mode))
            continue;
        found = i;
        has_mode = self->args[i].mode == mode;
    }
    return found;
}

static bool is_declared(const shadow *copy, size_t position)
{
    return copy->modes[shadow_index(copy, position)];
}

static spot find_stray_write(trial *self)
{
    EACH_SHADOW (each, self) {
        size_t at = shadow_find_stray_write(each);
        if (at != NOWHERE)
            return (spot){arg_with(self, each, is_declared(each, at) ? FERRY_READ : FERRY_WRITE),
                          at, NULL};
    }
    return no_spot;
}

static ferry_status report_stray_write(const trial *self, spot at)
{
    if (at.position == NOWHERE)
        return FERRY_OK;
    return is_declared(self->shadow_of[at.arg], at.position)
               ? report(self, at, "writes an input", "pass it with ferry_inout")
               : report(self, at, "writes outside its view",
                        "widen the view, or mend the index or the grid");
}

/* This is given a member of an element, at an index of the shadow. */
typedef bool member_test(const shadow *copy, size_t index, const element_member *member,
                         void *user);

/* The first member within the accessed view that passes. All its rows start alike in an element. */
static inline spot find_member(const trial *self, size_t arg, member_test *passes, void *user)
{
    const shadow *copy = self->shadow_of[arg];
    const element_layout *element = &self->about->args[arg].element;
    box all = accessed_by(self, arg);
    size_t phase = (all.offset - start_of(self, arg)) % element->bytes;
    for (size_t i = 0; all.width && i < all.height * all.depth; i++) {
        size_t begin = box_row(&all, i).offset, end = begin + all.width;
        for (size_t start = begin - phase; start < end; start += element->bytes)
            for (size_t m = 0; m < element->count; m++) {
                const element_member *each = &element->members[m];
                size_t at = start + each->offset;
                if (at >= begin && at + each->bytes <= end &&
                    passes(copy, shadow_index(copy, at), each, user))
                    return (spot){arg, at, each->path};
            }
    }
    return no_spot;
}

static spot find_in_outputs(const trial *self, member_test *passes)
{
    spot found = no_spot;
    for (size_t i = 0; i < self->about->arg_count && found.position == NOWHERE; i++)
        if (self->shadow_of[i] && (self->args[i].mode & FERRY_WRITE))
            found = find_member(self, i, passes, NULL);
    return found;
}

/* Whether the bytes were left as they were, in the first run and in the latest. */
static bool are_unchanged(const shadow *copy, size_t index, size_t bytes)
{
    return !memcmp(copy->bytes + index, copy->before + index, bytes) &&
           !memcmp(copy->first + index, copy->before_first + index, bytes);
}

/* Whether it kept two different poisons. */
static bool is_unwritten(const shadow *copy, size_t index, const element_member *member, void *user)
{
    (void)user;
    return memcmp(copy->bytes + index, copy->first + index, member->bytes) != 0 &&
           are_unchanged(copy, index, member->bytes);
}

/* Padding may be copied from anywhere, so it can differ in a kernel that is right. */
static bool differs(const shadow *copy, size_t index, const element_member *member, void *user)
{
    (void)user;
    size_t bytes = member->type_class == FERRY_TYPE_OTHER ? 1 : member->bytes;
    return memcmp(copy->bytes + index, copy->first + index, bytes) != 0 &&
           !are_unchanged(copy, index, bytes);
}

static bool results_differ(const trial *self)
{
    return find_in_outputs(self, differs).position != NOWHERE;
}

static bool note_magnitude(const shadow *copy, size_t index, const element_member *member,
                           void *user)
{
    struct typed_poison *typed = user;
    double *largest = &typed->largest[member - typed->element->members];
    double found = poison_magnitude(member, (const uint8_t *)(copy->origin + index));
    *largest = found > *largest ? found : *largest;
    return false;
}

static ferry_status prepare_poison(trial *self, const shadow *copy, struct typed_poison *made)
{
    size_t arg = arg_with(self, copy, FERRY_READ);
    made->element = &self->about->args[arg].element;
    made->poison = (poison){.period = made->element->bytes, .start = start_of(self, arg)};
    ARENA_NEW(&self->memory, made->poison.of_outputs, made->element->bytes);
    ARENA_NEW(&self->memory, made->poison.of_outside, made->element->bytes);
    ARENA_NEW(&self->memory, made->largest, made->element->count);
    if (self->args[arg].mode & FERRY_READ)
        find_member(self, arg, note_magnitude, made);
    return FERRY_OK;
}

enum {
    IN_OUTPUTS = 1,
    IN_OUTSIDE = 2
};

/* The round's poison goes in these parts of one shadow, or of all. The rest has the first's. */
static ferry_status run_trial(trial *self, unsigned round, const shadow *only, unsigned parts)
{
    EACH_SHADOW (each, self) {
        const struct typed_poison *typed = &self->poisons[each - self->shadows];
        unsigned own = !only || each == only ? parts : 0;
        poison_element(typed->poison.of_outputs, typed->element, own & IN_OUTPUTS ? round : 0, true,
                       typed->largest);
        poison_element(typed->poison.of_outside, typed->element, own & IN_OUTSIDE ? round : 0,
                       false, typed->largest);
        shadow_fill(each, &typed->poison);
    }
    return self->host->ops->launch(self->host, NULL, self->kernel, &self->call);
}

static ferry_status run_first_trial(trial *self)
{
    TRY(run_trial(self, 0, NULL, 0));
    EACH_SHADOW (each, self)
        shadow_keep(each);
    return FERRY_OK;
}

/*
 * Changes one part of the poison at a time, to learn which the kernel depends on. A new stray write
 * shows that too, unless it is into that part, where it may have stored just the first poison.
 */
static ferry_status report_read(trial *self, unsigned round, bool always_strays)
{
    TRY(run_trial(self, 0, NULL, 0));
    if (results_differ(self)) /* They differ even with the same poison, so nothing can be learnt. */
        return FERRY_OK;
    EACH_SHADOW (each, self) {
        for (unsigned part = IN_OUTPUTS; part <= IN_OUTSIDE; part++) {
            TRY(run_trial(self, round, each, part));
            spot stray = always_strays ? no_spot : find_stray_write(self);
            bool is_led_astray = stray.position != NOWHERE &&
                                 (part == IN_OUTPUTS || self->shadow_of[stray.arg] != each);
            if (!is_led_astray && !results_differ(self))
                continue;
            spot whole = {arg_with(self, each, FERRY_WRITE), NOWHERE, NULL};
            return part == IN_OUTPUTS ? report(self, whole, "reads an output before writing it",
                                               "pass it with ferry_inout")
                                      : report(self, whole, "reads outside its view",
                                               "widen the view, or mend the index or the grid");
        }
    }
    return FERRY_OK;
}

/* Poison that was read can cause the other mistakes, so that is reported first. */
static ferry_status diagnose(trial *self)
{
    TRY(run_first_trial(self));
    spot first_stray = find_stray_write(self);
    bool always_strays = first_stray.position != NOWHERE;
    for (unsigned round = 1; round < POISON_ROUNDS; round++) {
        TRY(run_trial(self, round, NULL, IN_OUTPUTS | IN_OUTSIDE));
        spot stray = always_strays ? first_stray : find_stray_write(self);
        spot unwritten = round == 1 ? find_in_outputs(self, is_unwritten) : no_spot;
        if (results_differ(self) || stray.position != first_stray.position)
            TRY(report_read(self, round, always_strays));
        TRY(report_stray_write(self, stray));
        if (unwritten.position != NOWHERE)
            return report(self, unwritten, "leaves part of an output unwritten",
                          "pass it with ferry_inout, or narrow the view");
    }
    return FERRY_OK;
}

ferry_status check_portable(const checked_launch *about, const launch *call, space *host,
                            void *kernel)
{
    ON_SCOPE_EXIT(trial_close) trial self = {about, call, .host = host, .kernel = kernel};
    TRY(trial_open(&self));
    EACH_SHADOW (each, &self)
        TRY(prepare_poison(&self, each, &self.poisons[each - self.shadows]));
    TRY(run_first_trial(&self));
    bool is_suspect = find_stray_write(&self).position != NOWHERE;
    for (unsigned round = 1; round < POISON_ROUNDS && !is_suspect; round++) {
        TRY(run_trial(&self, round, NULL, IN_OUTPUTS | IN_OUTSIDE));
        is_suspect = find_stray_write(&self).position != NOWHERE || results_differ(&self) ||
                     (round == 1 && find_in_outputs(&self, is_unwritten).position != NOWHERE);
    }
    /* Atomics make the results depend on the order of the items, so only one thread can be sure. */
    self.call.on_one_thread = true;
    return is_suspect ? diagnose(&self) : FERRY_OK;
}

/* The start of the first `length` bytes in a row of the view that kept their poison, or NOWHERE. */
static size_t find_unwritten_run(const trial *self, size_t arg, size_t length)
{
    const shadow *copy = self->shadow_of[arg];
    box all = accessed_by(self, arg);
    for (size_t i = 0; all.width && i < all.height * all.depth; i++) {
        size_t start = box_row(&all, i).offset, first = shadow_index(copy, start), run = 0;
        /* Every such run has a byte at one of these steps, so the others are seldom looked at. */
        for (size_t x = length - 1; x < all.width; x += length - run) {
            size_t at = first + x;
            for (run = 0; copy->modes[at] == FERRY_WRITE && copy->bytes[at] == copy->before[at];
                 at--)
                if (++run == length)
                    return start + x + 1 - length;
        }
    }
    return NOWHERE;
}

/*
 * After a single run, a few bytes may equal their poison by chance, or be padding. So a lone word
 * counts only at either end of the view, where a wrong bound leaves one.
 */
static size_t find_unwritten_bytes(const trial *self, size_t arg)
{
    if (!self->shadow_of[arg] || self->args[arg].mode != FERRY_WRITE)
        return NOWHERE;
    size_t at = find_unwritten_run(self, arg, PAST_PADDING);
    if (at != NOWHERE || (at = find_unwritten_run(self, arg, 4)) == NOWHERE)
        return at;
    box all = accessed_by(self, arg);
    return at == all.offset || (at + 4 == box_end(&all) && box_bytes(&all) >= SHORTEST_ARRAY)
               ? at
               : NOWHERE;
}

ferry_status check_function(const checked_launch *about, const launch *call,
                            ferry_status (*run)(const launch_arg *args, void *user), void *user)
{
    static _Atomic uint64_t launches;
    ON_SCOPE_EXIT(trial_close) trial self = {.about = about, .real = call};
    const poison untyped = {.seed = hash_word(++launches)};
    TRY(trial_open(&self));
    EACH_SHADOW (each, &self)
        shadow_fill(each, &untyped);
    TRY(run(self.args, user));
    TRY(report_stray_write(&self, find_stray_write(&self)));
    for (size_t arg = 0; arg < about->arg_count; arg++) {
        spot unwritten = {arg, find_unwritten_bytes(&self, arg), NULL};
        if (unwritten.position != NOWHERE)
            return report(&self, unwritten, "leaves part of an output unwritten, or reads it first",
                          "pass it with ferry_inout, or narrow the view");
    }
    EACH_SHADOW (each, &self)
        shadow_write_back(each);
    return FERRY_OK;
}
