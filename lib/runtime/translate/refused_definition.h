/* Passes over a definition that no device can have, so that only its users are refused. */
#ifndef FERRY_RUNTIME_TRANSLATE_REFUSED_DEFINITION_H
#define FERRY_RUNTIME_TRANSLATE_REFUSED_DEFINITION_H

#include "runtime/translate/translator.h"

/*
 * Moves past the definition that is next, and gives `reason` to each name that it may declare. That
 * hides any helper or standard function which it overloads. This gives false for a definition that
 * may change the meaning of code which does not name it.
 */
bool skip_refused_definition(translator *t, const char *reason);

#endif
