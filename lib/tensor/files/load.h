/* Queueing the work of a load, for ferry_archive_load and for streams. */
#ifndef FERRY_TENSOR_FILES_LOAD_H
#define FERRY_TENSOR_FILES_LOAD_H

#include "tensor/files/archive_io.h"
#include "tensor/files/load_part.h"

/* The parts have their targets. */
ferry_status load_queue(archive_io *io, ferry_archive *archive, const load_part *parts,
                        size_t count);

#endif
