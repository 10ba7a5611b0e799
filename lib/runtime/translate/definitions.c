#include "runtime/translate/definitions.h"

#include "runtime/translate/declarator.h"
#include "runtime/translate/expression.h"
#include "runtime/translate/function.h"
#include "runtime/translate/refused_definition.h"
#include "runtime/translate/statement.h"

#include <string.h>

static symbol *parse_parameters(translator *t)
{
    symbol *outer = t->scope, *first = NULL, **last = &first;
    if (next_is(t, "void") && token_is(peek(t), ")"))
        take(t);
    for (; !take_if(t, ")"); end_item(t, ")")) {
        symbol *each = translator_allocate(t, sizeof *each);
        const c_type *type = parse_declarator(t, parse_specifiers(t).type, &each->name);
        each->type = type->kind == TYPE_ARRAY ? type_pointer(t, type->target, NULL) : type;
        symbol_add(t, SYMBOL_VARIABLE, each->name, each->type); /* as in (int n, double v[n]) */
        *last = each;
        last = &each->older;
    }
    t->scope = outer;
    return first;
}

/* Only notes where the body is, and tells whether there was one. */
static bool parse_helper(translator *t, const c_type *result, text name)
{
    if (function_find((token){TOKEN_WORD, name}, t->code, &(device_call){0}))
        refuse(t, "a helper with the name of the standard function `%.*s`", TEXT_ARGS(name));
    symbol *helper = symbol_find(t, name, false);
    if (!helper || helper->kind != SYMBOL_HELPER)
        helper = symbol_add(t, SYMBOL_HELPER, name, result);
    symbol *parameters = parse_parameters(t);
    skip_hints(t);
    if (helper->body && next_is(t, "{"))
        refuse(t, "two helpers named `%.*s`", TEXT_ARGS(name));
    if (!helper->body) {
        helper->type = result;
        helper->parameters = parameters;
    }
    if (!next_is(t, "{"))
        return false;
    helper->body = t->next.spelling.start;
    skip_brackets(t);
    return true;
}

/* A number has no storage on a device, so that it can be part of other constants everywhere. */
static void parse_constant(translator *t, const c_type *type, text name)
{
    if (!type->is_const || type_contains(type, type_is_pointer) ||
        (!take_if(t, "=") && !next_is(t, "{")))
        refuse(t, "the file's variable or pointer `%.*s`; pass it as an argument", TEXT_ARGS(name));
    if (symbol_find(t, name, false))
        refuse(t, "two definitions of `%.*s`", TEXT_ARGS(name));
    size_t before = t->computed;
    const char *body = t->next.spelling.start;
    bool is_table = t->in_table = type_is_aggregate(type);
    type_require_members(t, type);
    const char *value = parse_initializer(t, type);
    symbol *added = symbol_add(t, is_table ? SYMBOL_TABLE : SYMBOL_CONSTANT, name, type);
    added->is_computed = t->computed != before;
    added->body = body;
    added->braces = is_table ? value : NULL;
    if (!is_table)
        added->value = FORMAT(t, "((%s)%s)", type->spelling, value);
    else if (added->is_computed)
        refuse(t, "a call, a NaN or a part of another table in the table `%.*s`", TEXT_ARGS(name));
    else
        text_append(&t->out, "FERRY_TABLE %s = %s;\n", type_declare(t, type, added->device_name),
                    value);
}

static void parse_definition(translator *t)
{
    if (accept_minor_declaration(t))
        return;
    specifiers common = parse_specifiers(t);
    for (; !take_if(t, ";"); end_item(t, ";")) {
        text name;
        const c_type *type = parse_declarator(t, common.type, &name);
        const symbol *known = symbol_find(t, name, false);
        if (!name.length || (common.is_typedef && next_is(t, "(")))
            refuse_next(t);
        if (common.is_typedef && known && !t->code->is_c &&
            !text_equals(text_of(known->type->spelling), text_of(type->spelling)))
            refuse(t, "two definitions of `%.*s`", TEXT_ARGS(name)); /* from two namespaces */
        if (common.is_typedef)
            symbol_add(t, SYMBOL_TYPE, name, type);
        else if (!take_if(t, "("))
            parse_constant(t, type, name);
        else if (parse_helper(t, type, name))
            return;
    }
}

static bool try_definition(translator *t)
{
    jmp_buf outer;
    memcpy(outer, t->escape, sizeof outer);
    if (!setjmp(t->escape))
        parse_definition(t);
    else if (!t->refusal)
        longjmp(outer, 1);
    memcpy(t->escape, outer, sizeof outer);
    return !t->refusal;
}

static void parse_or_skip_definition(translator *t)
{
    symbol *scope = t->scope;
    token start = t->next;
    t->out = TEXT_BUILDER(t->memory);
    bool is_usable = try_definition(t);
    /* What a constant calls is called again wherever that is read. */
    t->first_call = NULL, t->last_call = &t->first_call, t->call_count = 0;
    t->in_table = false;
    if (is_usable)
        return;
    t->scope = scope, t->next = start, t->out = TEXT_BUILDER(t->memory);
    if (!skip_refused_definition(t, t->refusal))
        longjmp(t->escape, 1);
    t->refusal = NULL;
}

/* The blocks are listed as their constructors ran, which need not be as they were written. */
static const ferry_definitions *block_after(const ferry_definitions *all, int order)
{
    const ferry_definitions *found = NULL;
    for (; all; all = all->next)
        if (all->order > order && (!found || all->order < found->order))
            found = all;
    return found;
}

/* A definition that has a double must not keep the file's other kernels off a device without. */
const char *parse_definitions(translator *t)
{
    const ferry_definitions *all = t->code->definitions ? *t->code->definitions : NULL;
    text_builder whole = TEXT_BUILDER(t->memory);
    t->in_definitions = true;
    for (const ferry_definitions *block = block_after(all, -1); block;
         block = block_after(all, block->order))
        for (read_source(t, block->text); t->next.kind != TOKEN_END; t->uses_double = false) {
            const symbol *before = t->scope;
            parse_or_skip_definition(t);
            for (symbol *added = t->scope; added != before; added = added->older)
                added->uses_double = t->uses_double;
            if (t->out.length)
                text_append(&whole, t->uses_double ? "#if FERRY_HAS_DOUBLE\n%s\n#endif\n" : "%s\n",
                            t->out.string);
        }
    t->in_definitions = false;
    return whole.string;
}

const char *parse_called_helpers(translator *t, symbol *file_scope)
{
    text_builder prototypes = TEXT_BUILDER(t->memory);
    t->out = TEXT_BUILDER(t->memory);
    for (const helper_call *call = t->first_call; call; call = call->next) {
        if (!call->helper->body)
            refuse(t, "the function `%.*s`, whose body is not in FERRY_DEFINITIONS",
                   TEXT_ARGS(call->helper->name));
        t->inside = call;
        t->scope = file_scope;
        read_source(t, call->helper->body);
        text_builder list = TEXT_BUILDER(t->memory);
        for (const symbol *each = call->parameters; each; each = each->older) {
            const symbol *added = symbol_add(t, SYMBOL_VARIABLE, each->name, each->type);
            text_append(&list, "%s%s", type_declare(t, each->type, added->device_name),
                        each->older ? ", " : "");
        }
        const char *head = type_declare(
            t, call->result,
            FORMAT(t, "%s(%s)", call->device_name, list.length ? list.string : "void"));
        text_append(&prototypes, "FERRY_FUNCTION %s;\n", head);
        text_append(&t->out, "FERRY_FUNCTION %s\n", head);
        parse_statement(t);
    }
    t->inside = NULL;
    return FORMAT(t, "%s%s", prototypes.string, t->out.string);
}
