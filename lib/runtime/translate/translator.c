#include "runtime/translate/translator.h"

#include <stdarg.h>
#include <stdio.h>

#define QUOTED_BYTES 32 /* on each side of the place of a refusal */

/* The whole tokens around the place. */
static text surroundings(const translator *t)
{
    const char *place = t->next.spelling.start;
    token first = token_at(t->source), last = t->next;
    while (first.kind != TOKEN_END && place - first.spelling.start > QUOTED_BYTES)
        first = token_at(token_end(first));
    for (token each = last; each.kind != TOKEN_END && token_end(each) - place <= QUOTED_BYTES;
         each = token_at(token_end(each)))
        last = each;
    return (text){first.spelling.start, (size_t)(token_end(last) - first.spelling.start)};
}

void refuse(translator *t, const char *format, ...)
{
    char what[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    text near = surroundings(t);
    t->refusal = FORMAT(t, near.length ? "%s (in `%.*s`)" : "%s%.*s", what, TEXT_ARGS(near));
    longjmp(t->escape, 1);
}

void refuse_next(translator *t)
{
    if (t->next.kind == TOKEN_END)
        refuse(t, "a declaration or statement that does not end");
    token unknown = take(t);
    refuse(t, "`%.*s` in this place", TEXT_ARGS(unknown.spelling));
}

void *translator_allocate(translator *t, size_t bytes)
{
    void *made = arena_array(t->memory, 1, bytes);
    if (!made)
        longjmp(t->escape, 1);
    return made;
}

void read_source(translator *t, const char *source)
{
    read_from(t, t->source = source);
}

void read_from(translator *t, const char *position)
{
    t->next = token_at(position);
}

token take(translator *t)
{
    token taken = t->next;
    t->next = peek(t);
    return taken;
}

token take_word(translator *t)
{
    if (t->next.kind != TOKEN_WORD)
        refuse_next(t);
    return take(t);
}

bool next_is(const translator *t, const char *list)
{
    return token_is(t->next, list);
}

bool take_if(translator *t, const char *list)
{
    bool found = next_is(t, list);
    if (found)
        take(t);
    return found;
}

void expect(translator *t, const char *list)
{
    if (!take_if(t, list))
        refuse_next(t);
}

void end_item(translator *t, const char *end)
{
    if (!next_is(t, end))
        expect(t, ",");
}

token peek(const translator *t)
{
    return token_at(token_end(t->next));
}

token skip_brackets(translator *t)
{
    token last_word = {0};
    expect(t, "( [ {");
    for (size_t depth = 1; depth; take(t)) {
        if (t->next.kind == TOKEN_END)
            refuse_next(t);
        depth += next_is(t, "( [ {");
        depth -= next_is(t, ") ] }");
        last_word = t->next.kind == TOKEN_WORD ? t->next : last_word;
    }
    return last_word;
}

const char *device_name(translator *t, text name)
{
    return FORMAT(t, "own%zu_%.*s", ++*t->names, TEXT_ARGS(name));
}

symbol *symbol_add(translator *t, symbol_kind kind, text name, const c_type *type)
{
    symbol *added = translator_allocate(t, sizeof *added);
    *added = (symbol){.older = t->scope, .kind = kind, .name = name, .type = type};
    if (kind == SYMBOL_VARIABLE || kind == SYMBOL_TABLE)
        added->device_name = device_name(t, name);
    return t->scope = added;
}

symbol *symbol_in_scope(const translator *t, text name, bool is_tag)
{
    symbol *each = t->scope;
    while (each && ((each->kind == SYMBOL_TAG) != is_tag || !text_equals(each->name, name)))
        each = each->older;
    return each;
}

symbol *symbol_find(translator *t, text name, bool is_tag)
{
    symbol *found = symbol_in_scope(t, name, is_tag);
    if (!found || !found->refusal)
        return found;
    t->refusal = FORMAT(t, "`%.*s`, whose definition has %s", TEXT_ARGS(name), found->refusal);
    longjmp(t->escape, 1);
}
