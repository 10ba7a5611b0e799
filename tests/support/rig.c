#include "support/rig.h"

#include "support/check.h"
#include "support/kernels.h"
#include "support/own.h"

#include <criterion/criterion.h>
#include <linux/io_uring.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_TARGETS 64

static struct {
    ferry_context *context;
    target targets[MAX_TARGETS];
    target twins[MAX_TARGETS];
    size_t count;
} rig;

static target open_target(const ferry_hardware *hardware, const target *twin)
{
    ferry_device *device = new_device(rig.context, hardware->selector);
    return (target){hardware->selector, hardware->backend, device, new_queue(device, NULL), twin};
}

static void open_backend(ferry_backend backend)
{
    const ferry_backend_info *info;
    note_step("opening %s", ferry_backend_name(backend));
    MUST(ferry_backend_query(rig.context, backend, &info));
    for (size_t i = 0; i < info->hardware_count; i++, rig.count++) {
        note_step("opening %s", info->hardware[i]->selector);
        CHECK(rig.count < MAX_TARGETS);
        rig.targets[rig.count] = open_target(info->hardware[i], &rig.twins[rig.count]);
        rig.twins[rig.count] = open_target(info->hardware[i], &rig.targets[rig.count]);
    }
}

static void require_backend(const char *name)
{
    ferry_backend backend = FERRY_BACKEND_HOST;
    while (ferry_backend_name(backend) && strcmp(ferry_backend_name(backend), name) != 0)
        backend++;
    if (!ferry_backend_name(backend))
        check_fail(HERE("FERRY_TEST_REQUIRE"), "names \"%s\", which is no backend", name);

    const ferry_backend_info *info;
    MUST(ferry_backend_query(rig.context, backend, &info));
    if (info->hardware_count == 0) {
        check_fail(HERE("FERRY_TEST_REQUIRE"), "names %s, which has no device: %s", name,
                   info->unavailable ? info->unavailable : "none was listed");
    }
}

static void require_backends(void)
{
    const char *required = getenv("FERRY_TEST_REQUIRE");
    if (!required)
        return;
    char *list = own(strdup(required), free);
    char *rest;
    for (char *name = strtok_r(list, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest))
        require_backend(name);
}

void rig_open(const ferry_context_options *options)
{
    CHECK(rig.context == NULL);
    rig.context = new_context(options);
    if (!options || !options->backends)
        require_backends();
    for (ferry_backend backend = FERRY_BACKEND_HOST; ferry_backend_name(backend); backend++)
        open_backend(backend);
    CHECK(rig.count > 0 && is_host(&rig.targets[0]));
    kernels_open(rig.context);
    note_step("between steps");
}

void rig_close(void)
{
    note_step("releasing the context");
    release_down_to(0);
    memset(&rig, 0, sizeof rig);
}

ferry_context *rig_context(void)
{
    if (!rig.context)
        rig_open(NULL);
    return rig.context;
}

size_t rig_count(void)
{
    rig_context();
    return rig.count;
}

const target *rig_target(size_t index)
{
    CHECK(index < rig_count());
    return &rig.targets[index];
}

const target *rig_host(void)
{
    return rig_target(0);
}

void rig_need(ferry_backend backend)
{
    for (size_t i = 0; i < rig_count(); i++) {
        if (rig.targets[i].backend == backend)
            return;
    }
    rig_close();
    cr_skip_test("this machine has no %s device", ferry_backend_name(backend));
}

void rig_finish(void)
{
    for (size_t i = 0; i < 2 * rig.count; i++) {
        const target *on = i < rig.count ? &rig.targets[i] : &rig.twins[i - rig.count];
        ferry_status status = finish(on);
        if (status != FERRY_OK)
            check_status(HERE(on->name), status, FERRY_OK, FERRY_OK);
    }
}

void rig_run(const char *name, device_step *step, const target *on)
{
    size_t owned = owned_count();
    note_step("%s on %s", name, on->name);
    step(on);
    rig_finish();
    release_down_to(owned);
}

void rig_each_device(const char *name, device_step *step, ferry_backend only)
{
    for (size_t i = 0; i < rig_count(); i++) {
        if (only == FERRY_BACKEND_NONE || only == rig.targets[i].backend)
            rig_run(name, step, &rig.targets[i]);
    }
}

void rig_each_but_host(const char *name, device_step *step)
{
    if (rig_count() == 1) {
        rig_close();
        cr_skip_test("this machine has no device with memory of its own");
    }
    for (size_t i = 1; i < rig.count; i++)
        rig_run(name, step, &rig.targets[i]);
}

void rig_each_sample(const char *name, device_step *step)
{
    for (size_t i = 0; i < rig_count(); i++) {
        const target *on = &rig.targets[i];
        if (i == 0 || on->backend != rig.targets[i - 1].backend || is_real_gpu(on))
            rig_run(name, step, on);
    }
}

void rig_each_pair(const char *name, pair_step *step)
{
    for (size_t i = 0; i < rig_count(); i++) {
        for (size_t j = 0; j < rig.count; j++) {
            const target *from = &rig.targets[i];
            const target *to = i == j ? from->twin : &rig.targets[j];
            size_t owned = owned_count();
            note_step("%s from %s to %s", name, from->name, to->name);
            step(from, to);
            rig_finish();
            release_down_to(owned);
        }
    }
}

ferry_status finish(const target *on)
{
    return ferry_queue_wait_for(on->queue, PATIENCE_SECONDS);
}

bool is_host(const target *on)
{
    return on->backend == FERRY_BACKEND_HOST;
}

bool is_gpu(const target *on)
{
    return ferry_device_hardware(on->device)->type == FERRY_HARDWARE_GPU;
}

bool is_real_gpu(const target *on)
{
    return is_gpu(on) && !strstr(ferry_device_hardware(on->device)->name, "Test Double");
}

bool same_memory(const target *one, const target *other)
{
    return (is_host(one) && is_host(other)) || strcmp(one->name, other->name) == 0;
}

ferry_engine default_engine(void)
{
    const char *asked = getenv("FERRY_ENGINE");
    if (!BUILT_WITH_URING || (asked && strcmp(asked, "threads") == 0))
        return FERRY_ENGINE_THREADS;
    struct io_uring_params params = {0};
    int ring = (int)syscall(SYS_io_uring_setup, 1, &params);
    if (ring < 0)
        return FERRY_ENGINE_THREADS;
    close(ring);
    return FERRY_ENGINE_IO_URING;
}
