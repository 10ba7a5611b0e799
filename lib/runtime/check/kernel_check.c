#include "runtime/check/kernel_check.h"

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
    poison poison;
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
    static _Atomic uint64_t launches;
    self->poison = (poison){hash_word(++launches), .for_single_run = !self->about->is_portable};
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
}

/* Only a portable kernel, whose parameters have names, has findings without a position. */
static ferry_status report(const trial *self, size_t arg, size_t position, const char *mistake,
                           const char *remedy)
{
    const checked_arg *about = &self->about->args[arg];
    ptrdiff_t byte = (ptrdiff_t)(position - start_of(self, arg));
    ptrdiff_t size = (ptrdiff_t)about->element_bytes;
    char place[2 * CHECK_NAME_BYTES];
    if (!size)
        snprintf(place, sizeof place, "byte %td of argument %zu", byte, arg);
    else if (position == NOWHERE)
        snprintf(place, sizeof place, "%s", about->parameter);
    else
        snprintf(place, sizeof place, "%s[%td]", about->parameter,
                 (byte < 0 ? byte - size + 1 : byte) / size);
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

static ferry_status check_writes(trial *self)
{
    EACH_SHADOW (each, self) {
        size_t at = shadow_find_stray_write(each);
        if (at != NOWHERE && each->modes[shadow_index(each, at)])
            return report(self, arg_with(self, each, FERRY_READ), at, "writes an input",
                          "pass it with ferry_inout");
        if (at != NOWHERE)
            return report(self, arg_with(self, each, FERRY_WRITE), at, "writes outside its view",
                          "widen the view, or mend the index or the grid");
    }
    return FERRY_OK;
}

/* After two runs, the poison of the first was the complement of the second's. */
static bool kept_its_poison(const trial *self, const shadow *copy, size_t index)
{
    return copy->modes[index] == FERRY_WRITE && copy->bytes[index] == copy->before[index] &&
           (self->poison.for_single_run ||
            (copy->earlier[index] ^ copy->before[index]) == UINT8_MAX);
}

/* Whether an output's byte came out differently in two runs, and not just as different poison. */
static bool differs(const trial *self, const shadow *copy, size_t index)
{
    return (copy->modes[index] & FERRY_WRITE) && copy->bytes[index] != copy->earlier[index] &&
           !kept_its_poison(self, copy, index);
}

/* The start of the first run of `length` bytes in a row of the view that all pass, or NOWHERE. */
static inline size_t find_run(const trial *self, size_t arg, size_t length,
                              bool (*passes)(const trial *, const shadow *, size_t))
{
    const shadow *copy = self->shadow_of[arg];
    box all = accessed_by(self, arg);
    for (size_t i = 0; all.width && i < all.height * all.depth; i++) {
        size_t start = box_row(&all, i).offset, first = shadow_index(copy, start), run = 0;
        /* Every such run has a byte at one of these steps, so the others are seldom looked at. */
        for (size_t x = length - 1; x < all.width; x += length - run) {
            for (run = 0; passes(self, copy, first + x - run);)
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
static size_t find_unwritten_end(const trial *self, size_t arg)
{
    box all = accessed_by(self, arg);
    size_t at = find_run(self, arg, 4, kept_its_poison);
    if (at == NOWHERE)
        return NOWHERE;
    return at == all.offset || (at + 4 == box_end(&all) && box_bytes(&all) >= SHORTEST_ARRAY)
               ? at
               : NOWHERE;
}

static size_t find_unwritten(const trial *self, size_t arg)
{
    size_t element = self->about->args[arg].element_bytes;
    if (!self->shadow_of[arg] || self->args[arg].mode != FERRY_WRITE)
        return NOWHERE;
    size_t at = find_run(self, arg, element ? min_size(element, PAST_PADDING) : PAST_PADDING,
                         kept_its_poison);
    return at == NOWHERE && !element ? find_unwritten_end(self, arg) : at;
}

/* A struct's padding may be copied from anywhere, so it can differ in a kernel that is right. */
static bool results_differ(const trial *self)
{
    for (size_t i = 0; i < self->about->arg_count; i++) {
        const checked_arg *about = &self->about->args[i];
        size_t length = about->may_have_padding ? min_size(about->element_bytes, PAST_PADDING) : 1;
        if (self->shadow_of[i] && (self->args[i].mode & FERRY_WRITE) &&
            find_run(self, i, length, differs) != NOWHERE)
            return true;
    }
    return false;
}

static bool leaves_unwritten(const trial *self, size_t *arg, size_t *position)
{
    for (*arg = 0; *arg < self->about->arg_count; ++*arg)
        if ((*position = find_unwritten(self, *arg)) != NOWHERE)
            return true;
    return false;
}

/* Flips the poison in one shadow, or in all if `only` is NULL. */
static ferry_status run_trial(trial *self, const shadow *only, unsigned flips)
{
    EACH_SHADOW (each, self) {
        self->poison.flips = !only || each == only ? flips : 0;
        shadow_fill(each, self->poison);
    }
    TRY(self->host->ops->launch(self->host, NULL, self->kernel, &self->call));
    return check_writes(self);
}

static ferry_status run_with_both_poisons(trial *self)
{
    TRY(run_trial(self, NULL, 0));
    EACH_SHADOW (each, self)
        shadow_keep(each);
    return run_trial(self, NULL, FLIP_OUTPUTS | FLIP_OUTSIDE);
}

/* Flips one part of the poison at a time, to learn which the results depend on. */
static ferry_status report_read(trial *self)
{
    TRY(run_trial(self, NULL, 0));
    if (results_differ(self)) /* They differ even with the same poison, so nothing can be learnt. */
        return FERRY_OK;
    EACH_SHADOW (each, self) {
        for (unsigned flip = FLIP_OUTPUTS; flip <= FLIP_OUTSIDE; flip++) {
            TRY(run_trial(self, each, flip));
            if (!results_differ(self))
                continue;
            size_t arg = arg_with(self, each, FERRY_WRITE);
            return flip == FLIP_OUTPUTS
                       ? report(self, arg, NOWHERE, "reads an output before writing it",
                                "pass it with ferry_inout")
                       : report(self, arg, NOWHERE, "reads outside its view",
                                "widen the view, or mend the index or the grid");
        }
    }
    return FERRY_OK;
}

ferry_status check_portable(const checked_launch *about, const launch *call, space *host,
                            void *kernel)
{
    ON_SCOPE_EXIT(trial_close) trial self = {about, call, .host = host, .kernel = kernel};
    size_t arg = 0, at = 0;
    TRY(trial_open(&self));
    TRY(run_with_both_poisons(&self));
    if (!leaves_unwritten(&self, &arg, &at) && !results_differ(&self))
        return FERRY_OK;

    /* Atomics make the results depend on the order of the items, so only one thread can be sure. */
    self.call.on_one_thread = true;
    TRY(run_with_both_poisons(&self));
    if (leaves_unwritten(&self, &arg, &at))
        return report(&self, arg, at, "leaves part of an output unwritten",
                      "pass it with ferry_inout, or narrow the view");
    return results_differ(&self) ? report_read(&self) : FERRY_OK;
}

ferry_status check_function(const checked_launch *about, const launch *call,
                            ferry_status (*run)(const launch_arg *args, void *user), void *user)
{
    ON_SCOPE_EXIT(trial_close) trial self = {.about = about, .real = call};
    size_t arg = 0, at = 0;
    TRY(trial_open(&self));
    EACH_SHADOW (each, &self)
        shadow_fill(each, self.poison);
    TRY(run(self.args, user));
    TRY(check_writes(&self));
    if (leaves_unwritten(&self, &arg, &at))
        return report(&self, arg, at, "leaves part of an output unwritten, or reads it first",
                      "pass it with ferry_inout, or narrow the view");
    EACH_SHADOW (each, &self)
        shadow_write_back(each);
    return FERRY_OK;
}
