/* The entry point that a device runs for a portable kernel, around its translated body. */
#ifndef FERRY_RUNTIME_PROGRAM_ENTRY_H
#define FERRY_RUNTIME_PROGRAM_ENTRY_H

#include "runtime/program/signature.h"
#include "runtime/translate/translate.h"

/* The preludes define the FERRY_ macros in what this writes. `scratch` is for its parts. */
void entry_write(text_builder *to, const signature *of, const translation *kernel, arena *scratch);

#endif
