#include "runtime/translate/refused_definition.h"

#include "runtime/translate/type.h"

/* These may stand where a declared name would. */
#define KEYWORDS                                                                            \
    "struct union enum class namespace const noexcept typeof __typeof __typeof__ decltype " \
    "_Atomic asm __asm__ static_assert _Static_assert void bool _Bool char short int long " \
    "signed unsigned float double"

static void refuse_name(translator *t, text name, bool is_tag, const char *reason)
{
    const symbol *declared = is_tag ? symbol_in_scope(t, name, true) : NULL;
    if (declared && declared->type && declared->type->record) /* A typedef may lead to it. */
        declared->type->record->members = NULL;
    if (is_tag)
        symbol_add(t, SYMBOL_TAG, name, NULL)->refusal = reason;
    if (!is_tag || !t->code->is_c)
        symbol_add(t, SYMBOL_TYPE, name, NULL)->refusal = reason;
}

/* Each use of an operator on a struct is refused, but one on an enum would go unnoticed. */
static bool skip_operator(translator *t)
{
    bool takes_struct = false;
    if (next_is(t, "& ,")) /* These have a meaning for structs already. */
        return false;
    for (; t->next.kind != TOKEN_END && !next_is(t, "{ ;"); take(t)) {
        const symbol *named = symbol_in_scope(t, t->next.spelling, false);
        takes_struct |=
            named && named->kind == SYMBOL_TYPE && (named->refusal || named->type->record);
    }
    return takes_struct;
}

static void skip_template_arguments(translator *t)
{
    for (int depth = 1; depth > 0 && t->next.kind != TOKEN_END; take(t))
        depth += next_is(t, "<") - next_is(t, ">") - 2 * next_is(t, ">>");
}

static void skip_initializer(translator *t)
{
    while (t->next.kind != TOKEN_END && !next_is(t, ", ; }"))
        (void)(next_is(t, "( [ {") ? skip_brackets(t) : take(t));
}

/* What the scan has met since the latest declaration began. */
typedef struct declaration {
    token previous;
    bool is_function;
    bool opens_scope; /* The names in its braces are visible outside them, or may be. */
} declaration;

/* Takes one token outside all brackets, and what belongs to it. */
static bool scan_token(translator *t, declaration *so_far, const char *reason)
{
    token before = so_far->previous, word = so_far->previous = take(t);
    if (token_is(word, "_Pragma") || (token_is(before, "using") && token_is(word, "namespace")))
        return false;
    so_far->opens_scope |= token_is(word, "namespace enum") || word.kind == TOKEN_QUOTED;
    if (token_is(word, "operator") && !t->code->is_c)
        return so_far->is_function = skip_operator(t);
    if (token_is(word, "<"))
        skip_template_arguments(t);
    if (token_is(word, "="))
        skip_initializer(t);
    if (word.kind == TOKEN_WORD && !token_is(word, KEYWORDS) && !token_is(before, "-> :") &&
        next_is(t, "( [ { } ; , = : __attribute__ asm __asm__")) {
        refuse_name(t, word.spelling, token_is(before, "struct union enum class"), reason);
        so_far->is_function |= next_is(t, "(") && !token_is(peek(t), "*");
    }
    return true;
}

bool skip_refused_definition(translator *t, const char *reason)
{
    declaration so_far = {0};
    for (size_t scopes = 0; t->next.kind != TOKEN_END;) {
        bool ends = next_is(t, ";") || (so_far.is_function && next_is(t, "{"));
        if (next_is(t, "{") && so_far.opens_scope && !ends) {
            take(t);
            scopes++;
            so_far = (declaration){0};
        } else if (next_is(t, "( [ {")) {
            skip_brackets(t);
            so_far.previous = (token){0};
        } else if (take_if(t, "__attribute__ _Alignas alignas")) { /* It may precede a tag. */
            skip_brackets(t);
        } else if (scopes && take_if(t, "}")) {
            scopes--;
            ends = !next_is(t, "; *") && !token_is(peek(t), "; , = ["); /* as after an enum */
        } else if (!scan_token(t, &so_far, reason)) {
            return false;
        }
        if (ends && !scopes)
            break;
        if (ends)
            so_far = (declaration){0};
    }
    return true;
}
