/* Reads the statements and declarations of a function's body, and writes them to the output. */
#ifndef FERRY_RUNTIME_TRANSLATE_STATEMENT_H
#define FERRY_RUNTIME_TRANSLATE_STATEMENT_H

#include "runtime/translate/translator.h"

/* In the kernel's own body, a `return` becomes a jump to the label `end`. */
void parse_statement(translator *t);

/* Takes a static assertion, a `using` or a lone semicolon if one is next. A file has these too. */
bool accept_minor_declaration(translator *t);

#endif
