/* Reads types: the specifiers that begin a declaration, and the declarator of each name in it. */
#ifndef FERRY_RUNTIME_TRANSLATE_DECLARATOR_H
#define FERRY_RUNTIME_TRANSLATE_DECLARATOR_H

#include "runtime/translate/type.h"

typedef struct specifiers {
    const c_type *type;
    bool is_typedef, is_static;
} specifiers;

/* Whether a type or a declaration begins with the token. */
bool begins_type(translator *t, token first);

/* The structs and enums that they define are written to the output. */
specifiers parse_specifiers(translator *t);

/* `*name` is empty if the declarator has none. A function's parameters are left unread. */
const c_type *parse_declarator(translator *t, const c_type *base, text *name);

/* A type as in a cast. */
const c_type *parse_type_name(translator *t);

/* Moves past attributes and other words that change no result, and tells if there were any. */
bool skip_hints(translator *t);

/* How a device spells the number of that class and size. */
const c_type *number_type(translator *t, ferry_type_class of, size_t bytes);

_Noreturn void refuse_unknown_name(translator *t, token name);

#endif
