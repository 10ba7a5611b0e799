/* The tokens of C that has been preprocessed, so that it has no comments or directives. */
#ifndef FERRY_RUNTIME_TRANSLATE_TOKEN_H
#define FERRY_RUNTIME_TRANSLATE_TOKEN_H

#include "base/text.h"

typedef enum token_kind {
    TOKEN_END,
    TOKEN_WORD, /* a keyword or an identifier */
    TOKEN_NUMBER,
    TOKEN_QUOTED, /* a character or a string */
    TOKEN_PUNCTUATOR,
} token_kind;

typedef struct token {
    token_kind kind;
    text spelling;
} token;

/* The first token at or after `position`. */
token token_at(const char *position);

static inline const char *token_end(token item)
{
    return item.spelling.start + item.spelling.length;
}

/* Whether it is one of `list`, whose entries are separated by spaces. */
bool token_is(token item, const char *list);

#endif
