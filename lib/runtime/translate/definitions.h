/* The types, constants and helper functions that a kernel's file has in FERRY_DEFINITIONS. */
#ifndef FERRY_RUNTIME_TRANSLATE_DEFINITIONS_H
#define FERRY_RUNTIME_TRANSLATE_DEFINITIONS_H

#include "runtime/translate/translator.h"

/* Brings all of them into scope, and gives the C of the types and tables. One that no device can
 * have refuses only the kernels that name it. */
const char *parse_definitions(translator *t);

/* Gives the C of the helpers that have been called, and of those that they call. */
const char *parse_called_helpers(translator *t, symbol *file_scope);

#endif
