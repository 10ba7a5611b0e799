/* One run. Measured or saved, it is kept as its JSON, so every output treats the two alike. */
#ifndef TOOLS_BENCH_RECORD_H
#define TOOLS_BENCH_RECORD_H

#include "bench/bench.h"
#include "tools/short_text.h"

#include <jansson.h>

/* A checked view of one result. A text that it lacks is "". */
typedef struct result_row {
    json_t *fields; /* holds the texts */
    char *identity; /* the same for the same measurement, in any run and on any device */
    const char *name, *variant, *from, *to, *unit, *baseline_name;
    uint64_t bytes;
    bench_spread ferry, baseline;
    double ratio; /* 0 without a baseline */
} result_row;

/* Start it zeroed. */
typedef struct record {
    json_t *machine;
    json_t *skipped, *failed; /* [{case, reason}] */
    bool quick;
    result_row *rows;
    size_t row_count;
} record;

/* Start it zeroed. */
typedef struct run_list {
    record *runs;
    size_t count;
} run_list;

/* Adds a zeroed record, and may move the others. Reports a failure. */
record *run_list_add(run_list *list);
void run_list_close(run_list *list);

/* Consumes `machine`. Reports a failure. */
bool record_open(record *run, json_t *machine, bool quick);
void record_close(record *run);

/* Takes a reference to `fields`, or says what is wrong with them. */
bool record_add(record *run, json_t *fields, short_text *problem);

/* Whether the run has results of the case. */
bool has_results_of(const record *run, const char *name);

/* Its rank on its machine, or -1 if it was measured outside a parallel job. */
long rank_of(const record *run);

/* "" unless the object has a string there. */
const char *text_at(const json_t *object, const char *key);

/* Whether its unit is a time, of which less is better. */
bool is_duration(const result_row *row);

/* Where the neighbouring rows of the same case as row `first` end. */
size_t end_of_case(const record *run, size_t first);

#endif
