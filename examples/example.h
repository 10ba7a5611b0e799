/* The chores that the examples share, so that each can get on with its subject. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <err.h>
#include <ferry/ferry.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static inline void check(ferry_status status)
{
    if (status != FERRY_OK)
        errx(EXIT_FAILURE, "%s", ferry_last_error()->message);
}

/* A CPU and a GPU differ most, then two backends; after that, prefer two drivers to the host. */
static inline int difference(const ferry_hardware *a, const ferry_hardware *b)
{
    bool both_driven = a->backend != FERRY_BACKEND_HOST && b->backend != FERRY_BACKEND_HOST;
    return 4 * (a->type != b->type) + 2 * (a->backend != b->backend) + both_driven;
}

/* The selectors of the two most different devices here: "host" twice if there is no other. */
static inline void pick_two_devices(ferry_context *context, const char *selectors[2])
{
    const ferry_hardware *all[64];
    size_t count = 0;
    for (ferry_backend backend = FERRY_BACKEND_HOST; ferry_backend_name(backend); backend++) {
        const ferry_backend_info *info;
        check(ferry_backend_query(context, backend, &info));
        for (size_t i = 0; i < info->hardware_count && count < COUNT(all); i++)
            all[count++] = info->hardware[i];
    }

    int best = 0;
    selectors[0] = selectors[1] = "host";
    for (size_t a = 0; a < count; a++) {
        for (size_t b = a + 1; b < count; b++) {
            if (difference(all[a], all[b]) > best) {
                best = difference(all[a], all[b]);
                selectors[0] = all[a]->selector;
                selectors[1] = all[b]->selector;
            }
        }
    }
}

/* The first two of `arguments` if there are any, else the two most different devices. */
static inline void choose_two_devices(ferry_context *context, char **arguments,
                                      const char *selectors[2])
{
    if (arguments[0]) {
        selectors[0] = arguments[0];
        selectors[1] = arguments[1];
    } else {
        pick_two_devices(context, selectors);
    }
}

#endif
