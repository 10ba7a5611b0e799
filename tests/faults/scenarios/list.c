/* The scenarios, with the devices and the kinds of fault that each is run with. */
#include "scenarios.h"

#define RESOURCES (KIND(MEMORY) | KIND(THREAD))
#define IO (KIND(SYSTEM) | KIND(SHORT) | KIND(INTERRUPT))
#define GPU (KIND(DRIVER) | KIND(LOSS))

#define RING .engine = FERRY_ENGINE_IO_URING
#define THREADS .engine = FERRY_ENGINE_THREADS
#define FILES .prepare = prepare_files, .inspect = inspect_files

/* Where two scenarios would fail the same calls in the same state, only one sweeps that kind. */
/* clang-format off */
const scenario scenarios[] = {
    {"host-ring", run_pipeline, "host", NULL, {.backends = "host"},
     .kinds = RESOURCES | IO, .from_start = true, FILES},
    {"host-threads", run_pipeline, "host", NULL, {.backends = "host", THREADS},
     .kinds = KIND(THREAD) | IO, FILES},
    {"gpu-ring", run_pipeline, "cuda:0", NULL, {.backends = "cuda", RING},
     .kinds = RESOURCES | KIND(SYSTEM) | KIND(SHORT) | GPU, .from_start = true, FILES},
    {"gpu-threads", run_pipeline, "cuda:0", NULL, {.backends = "cuda", THREADS},
     .kinds = KIND(THREAD) | KIND(SYSTEM) | KIND(SHORT), FILES},
    {"direct-ring", run_direct_files, "cuda:0", NULL, {.backends = "cuda", RING},
     .kinds = RESOURCES | KIND(SYSTEM) | KIND(SHORT), FILES},
    {"direct-threads", run_direct_files, "host", NULL, {.backends = "host", THREADS},
     .kinds = KIND(SYSTEM) | KIND(SHORT), FILES},
    {"reopened", run_reopened_files, "host", NULL, {.backends = "host", THREADS},
     .kinds = KIND(MEMORY) | KIND(SYSTEM), FILES},
    {"pageable", run_pageable_copy, "cuda:0", NULL, {.backends = "cuda", .staging_bytes = 8 * MIB},
     .kinds = RESOURCES | GPU},
    {"list", run_list, "cuda:0", NULL, {.backends = "cuda"}, .kinds = KIND(MEMORY) | GPU},
    {"pieces", run_pieces, "cuda:0", NULL, {.backends = "cuda"}, .kinds = RESOURCES | KIND(DRIVER)},
    {"eviction", run_eviction, "cuda:0", NULL, {.backends = "cuda"}, .kinds = KIND(MEMORY) | GPU},
    {"padding", run_padding, "cuda:0", NULL, {.backends = "cuda"},
     .kinds = KIND(MEMORY) | KIND(DRIVER)},
    {"spill", run_spill, "cuda:0", NULL, {.backends = "cuda"}, .kinds = KIND(MEMORY) | KIND(DRIVER)},
    {"relay", run_exchange, "cuda:0", "cuda:1", {.backends = "cuda", .no_peers = true},
     .kinds = RESOURCES | GPU},
    {"peer", run_exchange, "cuda:0", "cuda:1", {.backends = "cuda"}, .kinds = GPU},
    {"callback", run_callback, "cuda:0", "host", {.backends = "cuda"}, .kinds = RESOURCES},
    {"recording", run_recording, "cuda:0", NULL, {.backends = "cuda"}, .kinds = KIND(MEMORY) | GPU},
    {"opencl", run_round_trip, "opencl:0", NULL, {.backends = "opencl"},
     .kinds = KIND(MEMORY) | KIND(DRIVER), .from_start = true},
    {"tensors", run_tensors, "host", NULL, {.backends = "host"},
     .kinds = RESOURCES | IO, .prepare = prepare_tensors, .inspect = inspect_tensors},
    {"checkpoint", run_checkpoint, "host", NULL, {.backends = "host", THREADS},
     .kinds = RESOURCES | KIND(SYSTEM) | KIND(SHORT), .prepare = prepare_tensors},
    {"machine", run_machine, NULL, NULL, {.backends = "host"},
     .kinds = KIND(MEMORY) | IO, .prepare = prepare_machine},
    {"placement", run_placement, NULL, NULL, {.backends = "host"},
     .kinds = KIND(SYSTEM), .live = true, .from_start = true},
    {"traced", run_round_trip, "host", NULL, {.backends = "host", .trace = "trace.json"},
     .kinds = RESOURCES, .from_start = true},
    {0},
};
/* clang-format on */
