#include "runtime/translate/translate.h"

#include "runtime/translate/declarator.h"
#include "runtime/translate/definitions.h"
#include "runtime/translate/expression.h"
#include "runtime/translate/layout.h"
#include "runtime/translate/statement.h"

#include <string.h>

/* The host's compiler has said what kind of number a parameter is, so its typedef is known too. */
static void learn_typedef(translator *t, const ferry_parameter *given, ferry_type_class of)
{
    for (read_source(t, given->type); take_if(t, "const volatile");)
        continue;
    if (of && t->next.kind == TOKEN_WORD && !begins_type(t, t->next))
        symbol_add(t, SYMBOL_TYPE, t->next.spelling, number_type(t, of, given->bytes));
}

static const c_type *parse_parameter_type(translator *t, const ferry_parameter *given)
{
    read_source(t, given->type);
    const c_type *type = parse_type_name(t);
    if (t->next.kind != TOKEN_END)
        refuse_next(t);
    type_require_members(t, type);
    if (type_contains(type, type_is_pointer))
        refuse(t, "a pointer in the parameter `%s`; pass each array by itself", given->name);
    if (!given->is_array && type->record && type_contains(type, type_is_bool))
        refuse(t, "a bool in the struct `%s`, which OpenCL cannot pass; use an int", given->name);
    if (type->record) /* The host's compiler may have had options that pack it. */
        text_append(&t->out, "typedef char %s[sizeof(%s) == %zu ? 1 : -1];\n",
                    device_name(t, text_of("struct_has_the_hosts_size")), type->spelling,
                    given->bytes);
    return type;
}

/* A parameter may have the name of another's type, so all types are read first. */
static void parse_parameters(translator *t, translation *made)
{
    const ferry_portable *code = t->code;
    const c_type *types[FERRY_MAX_ARGS] = {0};
    for (size_t i = 0; i < code->parameter_count; i++) {
        if (code->traits)
            learn_typedef(t, &code->parameters[i], code->traits[i].type_class);
        types[i] = parse_parameter_type(t, &code->parameters[i]);
    }
    for (size_t i = 0; i < code->parameter_count; i++) {
        bool is_array =
            code->parameters[i].is_array && !(code->traits && code->traits[i].reduction);
        const c_type *type = is_array ? type_pointer(t, types[i], &global_space) : types[i];
        const char *name =
            symbol_add(t, SYMBOL_VARIABLE, text_of(code->parameters[i].name), type)->device_name;
        made->parameters[i] = (translated_parameter){
            name, type_declare(t, type, ""), type_declare(t, type, name), layout_of(t, types[i])};
    }
}

static const char *parse_body(translator *t)
{
    static const char *const indexes[] = {"own_ferry_x", "own_ferry_y", "own_ferry_z"};
    for (size_t i = 0; i < COUNT_OF(indexes); i++)
        symbol_add(t, SYMBOL_VARIABLE, text_of(indexes[i] + strlen("own_")),
                   number_type(t, FERRY_TYPE_UNSIGNED, 8))
            ->device_name = indexes[i];
    read_source(t, "");
    if (strstr(t->code->body, "__assert_fail"))
        refuse(t, "assert");
    t->out = TEXT_BUILDER(t->memory);
    for (read_source(t, t->code->body); t->next.kind != TOKEN_END;)
        parse_statement(t);
    return t->out.string;
}

static void parse_kernel(translator *t, translation *made)
{
    const char *definitions = parse_definitions(t);
    symbol *file_scope = t->scope;
    t->out = TEXT_BUILDER(t->memory);
    parse_parameters(t, made);
    const char *checks = t->out.string;
    made->body = parse_body(t);
    const char *helpers = parse_called_helpers(t, file_scope);
    read_source(t, "");
    for (const record *each = t->records; each; each = each->older)
        if (!each->members && each->is_used)
            refuse_incomplete(t, each);
    made->definitions = FORMAT(t, "%s%s%s%s", type_define_spaces(t), definitions, checks, helpers);
}

ferry_status translate_kernel(const ferry_portable *code, size_t *names, arena *memory,
                              translation *made)
{
    translator *t = NULL;
    ARENA_NEW(memory, t, 1);
    *t = (translator){.memory = memory,
                      .code = code,
                      .names = names,
                      .last_call = &t->first_call,
                      .parse_number = parse_number};
    if (!setjmp(t->escape))
        parse_kernel(t, made);
    const char *where =
        t->inside ? FORMAT(t, " in `%.*s`", TEXT_ARGS(t->inside->helper->name)) : "";
    if (t->refusal)
        made->refusal =
            FORMAT(t, "the portable kernel `%s`%s cannot use %s", code->name, where, t->refusal);
    made->private_bytes = t->private_bytes;
    made->uses_double = t->uses_double;
    made->uses_atomics = t->uses_atomics;
    made->uses_long_atomics = t->uses_long_atomics;
    return arena_check(memory);
}
