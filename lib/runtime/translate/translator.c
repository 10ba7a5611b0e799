#include "runtime/translate/translator.h"

#include <stdarg.h>
#include <stdio.h>

void refuse(translator *t, const char *format, ...)
{
    char what[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    const char *where =
        t->inside ? FORMAT(t, " in `%.*s`", TEXT_ARGS(t->inside->helper->name)) : "";
    const char *rest = t->next.spelling.start;
    t->refusal = FORMAT(t, "the portable kernel `%s`%s cannot use %s%s", t->code->name, where, what,
                        rest && *rest ? FORMAT(t, " (before `%.40s`)", rest) : "");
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

symbol *symbol_find(const translator *t, text name, bool is_tag)
{
    symbol *each = t->scope;
    while (each && ((each->kind == SYMBOL_TAG) != is_tag || !text_equals(each->name, name)))
        each = each->older;
    return each;
}
