/* Reads numbers, characters and strings, and spells them so that each has the host's value. */
#ifndef FERRY_RUNTIME_TRANSLATE_LITERAL_H
#define FERRY_RUNTIME_TRANSLATE_LITERAL_H

#include "runtime/translate/translator.h"

/* gcc spells DBL_MAX and its kind as long doubles, which pass only if they are cast at once. */
const char *parse_numeral(translator *t, bool is_cast_to_double);

const char *parse_quoted(translator *t);

#endif
