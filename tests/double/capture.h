/*
 * Stream capture, as far as it gets in the way of other calls. A refused call invalidates the
 * capture.
 */
#ifndef FERRY_DOUBLE_CAPTURE_H
#define FERRY_DOUBLE_CAPTURE_H

#include "entry.h"
#include "graph.h"

bool capture_is_on(CUstream stream);

/* If so, the node has been added to the stream's graph, and its work must not run. */
bool capture_takes(CUstream stream, const struct CUgraphNode_st *node);

CUresult capture_permits_wait(CUstream stream);
CUresult captures_permit_legacy_stream(void);

/* Whether this thread's capture mode lets it make the call now. */
CUresult captures_permit(const char *call);

#endif
