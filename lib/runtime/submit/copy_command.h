/* Building a copy command from transfers between plain addresses, and executing it. */
#ifndef FERRY_RUNTIME_SUBMIT_COPY_COMMAND_H
#define FERRY_RUNTIME_SUBMIT_COPY_COMMAND_H

#include "runtime/submit/command.h"
#include "runtime/submit/lane_state.h"

ferry_status copy_payload_add(copy_payload *copy, const transfer *move);

/* Chooses the routes, once all transfers are added. */
void copy_payload_route(copy_payload *copy);

/*
 * Sets `kind` and `blocks` of a command whose payload is routed, for a lane of the space `on`. It
 * blocks unless that lane's stream can carry all of it. The plan must last until the command is
 * done.
 */
void copy_command_bind(command *work, space *on);

ferry_status copy_command_execute(command *work, lane *on);

/* The group after `last`, or the first if that is NULL. A lone transfer's group is made in `lone`.
 */
static inline const transfer_group *
copy_next_group(const copy_payload *copy, const transfer_group *last, transfer_group *lone)
{
    if (!copy->plan && !last)
        *lone = transfer_group_of((transfer *)&copy->only, copy->route);
    if (!copy->plan)
        return last ? NULL : lone;
    size_t next = last ? (size_t)(last - copy->plan->groups.items) + 1 : 0;
    return next < copy->plan->groups.count ? &copy->plan->groups.items[next] : NULL;
}

#define COPY_GROUPS_EACH(group, copy)                                                              \
    for (const transfer_group *(group) = copy_next_group(copy, NULL, &(transfer_group){0}); group; \
         (group) = copy_next_group(copy, group, NULL))

/* Adds a group that the lane's stream has taken to the context's traffic. */
void copy_group_count(lane *on, const transfer_group *group);

#endif
