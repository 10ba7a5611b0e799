/* A recorded call that owns what it points to, and can be made again. */
#ifndef FERRY_RUNTIME_RECORDING_CALL_H
#define FERRY_RUNTIME_RECORDING_CALL_H

#include "base/arena.h"
#include "runtime/buffer/buffer_map.h"
#include "runtime/context/recorder.h"

typedef VECTOR(ferry_buffer *) buffer_list;

/*
 * Copies the call, on other buffers if `replaced` is not NULL. The copy retains its kernel or
 * batch, but not the buffers of its arguments.
 */
ferry_status call_copy(recorded_call *copy, const recorded_call *call, const buffer_map *replaced,
                       arena *memory);
void call_release(recorded_call *call);

/* Adds the buffers that it names, with repeats. */
ferry_status call_list_buffers(const recorded_call *call, buffer_list *buffers);

bool call_names_plain_memory(const recorded_call *call);

/* Its kernel's or native call's name, or else the public function's. */
const char *call_name(const recorded_call *call);

/* Makes the public call. */
ferry_status call_make(const recorded_call *call, ferry_queue *queue);

#endif
