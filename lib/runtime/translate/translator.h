/*
 * The state of one kernel's translation: its place in the text, the names in scope and its output.
 *
 * The text has passed the host's compiler, so the parser need not check what that has. It refuses
 * whatever it does not know. A refusal or a lack of memory jumps back to translate_kernel, or to
 * the start of a definition, which is safe because everything is in one arena.
 */
#ifndef FERRY_RUNTIME_TRANSLATE_TRANSLATOR_H
#define FERRY_RUNTIME_TRANSLATE_TRANSLATOR_H

#include "base/arena.h"
#include "runtime/translate/token.h"

#include <ferry/program.h>
#include <setjmp.h>

typedef struct c_type c_type;

typedef enum symbol_kind {
    SYMBOL_VARIABLE,
    SYMBOL_TABLE,    /* a constant array or struct of the file's */
    SYMBOL_CONSTANT, /* It has only its `value`, and no storage. */
    SYMBOL_TYPE,
    SYMBOL_TAG,
    SYMBOL_HELPER,
} symbol_kind;

/* A scope is a list of symbols, from the newest to the oldest. */
typedef struct symbol {
    struct symbol *older;
    symbol_kind kind;
    text name;
    const char *device_name;
    const c_type *type; /* A helper has that of its result. */
    const char *value;  /* If not NULL, this expression stands for it wherever it is read. */
    bool is_computed;   /* Its value is no constant expression. */
    bool uses_double;
    int64_t enumerator;        /* An enumerator's value is a name, and this is its number. */
    const char *braces;        /* A table has its translated initializer here. */
    const char *body;          /* This is a defined helper's, or a constant's initializer. */
    const char *refusal;       /* If not NULL, its definition cannot be used, for this reason. */
    struct symbol *parameters; /* A helper's are in their order, so `older` is the next one. */
} symbol;

/* A helper is translated anew for each call, since its pointers may lead elsewhere each time. */
typedef struct helper_call {
    struct helper_call *next;
    const struct helper_call *caller; /* This is NULL for a call by the kernel. */
    const symbol *helper;
    const char *device_name;
    const c_type *result;
    symbol *parameters;
} helper_call;

typedef struct translator {
    arena *memory;
    const ferry_portable *code;
    size_t *names; /* This counts the names that the whole program has been given. */
    jmp_buf escape;
    const char *refusal; /* what the kernel cannot use, and where */

    const char *source; /* The text that is being read starts here. */
    token next;
    symbol *scope;
    text_builder out; /* Declarations and statements go here, and expressions are returned. */
    const helper_call *inside; /* This is NULL in the kernel's own body. */
    helper_call *first_call, **last_call;
    size_t call_count;
    struct address_space *spaces;
    struct record *records;
    bool in_definitions, in_table;
    size_t private_bytes; /* of the variables of the kernel, and of each call of a helper */

    /* An expression is constant if this count of reads and calls is the same after it. */
    size_t computed;
    bool uses_double, uses_atomics, uses_long_atomics;

    /* Types have expressions in them and the other way round, so expression.c is reached here. */
    const char *(*parse_number)(struct translator *t);
} translator;

/* The format completes "a portable kernel cannot use". */
_Noreturn void refuse(translator *t, const char *format, ...) __attribute__((format(printf, 2, 3)));
_Noreturn void refuse_next(translator *t);

void *translator_allocate(translator *t, size_t bytes);
#define FORMAT(t, ...) arena_text((t)->memory, __VA_ARGS__)

/* The first begins a new text, and the second moves within it. */
void read_source(translator *t, const char *source);
void read_from(translator *t, const char *position);
token take(translator *t);
token take_word(translator *t);

/* These take a list of tokens, as token_is does. */
bool next_is(const translator *t, const char *list);
bool take_if(translator *t, const char *list);
void expect(translator *t, const char *list);

/* Takes the comma after an item of a list, unless the `end` of the list is next. */
void end_item(translator *t, const char *end);

/* The token after the next. */
token peek(const translator *t);

/* Moves past the bracket that is next and all that it holds, and gives the last word in there. */
token skip_brackets(translator *t);

/* No two names on a device are equal, and none is a device's keyword, macro or built-in. */
const char *device_name(translator *t, text name);

symbol *symbol_add(translator *t, symbol_kind kind, text name, const c_type *type);

/* Tags have names of their own. This gives NULL for a name that is not in scope. */
symbol *symbol_in_scope(const translator *t, text name, bool is_tag);

/* Likewise, but it refuses a name whose definition was refused. */
symbol *symbol_find(translator *t, text name, bool is_tag);

#endif
