/*
 * A buffer beside the bytes that it must hold. An operation that Ferry accepts is applied to those,
 * and one that it refuses is not. Whatever Ferry then lets anyone read has to be the same.
 */
#ifndef FERRY_FAULTS_TWIN_H
#define FERRY_FAULTS_TWIN_H

#include "trial.h"

#define MOST_TWIN_BYTES (2 * MIB + 64 * KIB)

typedef struct twin {
    ferry_buffer *buffer;
    ferry_view all;
    bool written;
    uint8_t *bytes;
} twin;

/* These give NULL or false if Ferry refuses. The trial releases the buffers. */
twin *twin_create(size_t bytes, ferry_placement placement);
twin *twin_holding_noise(ferry_queue *queue, size_t bytes);
bool twin_advance(ferry_queue *queue, twin *data); /* by a kernel */
bool twin_copy(ferry_queue *queue, twin *to, const twin *from);
bool twin_edit_in_lease(twin *data);

/* Records an accepted write of all of it. */
void twin_set(twin *data, const void *bytes);

/* These compare the buffer with its twin, if Ferry lets them read it. */
void twin_check_by_lease(const twin *data, size_t offset, size_t bytes);
void twin_check_by_copy(ferry_queue *queue, const twin *data);

/* Reads every buffer in every way. */
void twins_audit(void);
void twins_release(void);

#endif
