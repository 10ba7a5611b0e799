#include "runtime/translate/expression.h"

#include "base/util.h"
#include "runtime/translate/declarator.h"
#include "runtime/translate/function.h"
#include "runtime/translate/integer.h"
#include "runtime/translate/literal.h"

#include <string.h>

#define MOST_HELPER_CALLS 4096
#define MOST_DESIGNATED_INDEX 65535

typedef struct value {
    const char *text;
    const c_type *type;
    address_space *where; /* This is NULL unless it has an address. */
    const char *variable; /* If its text is a constant's value, this is the constant's name. */
    /* Its type is another in C++ than in C, as a comparison's is. Only sizeof can tell. */
    bool is_typed_by_language;
} value;

static value parse_commas(translator *t);
static value parse_assignment(translator *t);
static value parse_unary(translator *t);

static value number(const char *spelled)
{
    return (value){.text = spelled, .type = &some_number};
}

static value condition(const char *spelled)
{
    return (value){.text = spelled, .type = &some_number, .is_typed_by_language = true};
}

static const c_type *pointer_to(translator *t, value object, const c_type *target)
{
    if (!object.where)
        refuse(t, "the address of a constant of the file's, or of a temporary value");
    return type_pointer(t, target, object.where);
}

/* An array becomes a pointer to its first element. */
static value decay(translator *t, value from)
{
    if (from.type->kind != TYPE_ARRAY)
        return from;
    return (value){.text = from.text, .type = pointer_to(t, from, from.type->target)};
}

/* Conversions are written out, since C++ makes fewer by itself than C does. */
static value convert(translator *t, value from, const c_type *to)
{
    from = decay(t, from);
    bool is_null = strspn(from.text, "(0L)") == strlen(from.text);
    bool loses_pointer = type_is_pointer(from.type) && to->kind == TYPE_NUMBER && !type_is_bool(to);
    if (loses_pointer || (type_is_pointer(to) && !type_is_pointer(from.type) && !is_null))
        refuse(t, "an address as a number");
    if (type_is_aggregate(to))
        return (value){.text = from.text, .type = to};
    type_unify(t, to, from.type);
    return (value){.text = FORMAT(t, "(%s)(%s)", type_declare(t, to, ""), from.text), .type = to};
}

static const member *find_member(translator *t, const c_type *type)
{
    token name = take_word(t);
    type_require_members(t, type);
    for (const member *each = type->record ? type->record->members : NULL; each; each = each->next)
        if (text_equals(each->name, name.spelling))
            return each;
    refuse(t, "the member `%.*s`, unless its struct is in FERRY_DEFINITIONS",
           TEXT_ARGS(name.spelling));
}

/*
 * An element that is an aggregate may lack its braces. The device then spreads the values as the
 * host does, which is safe to leave to it as long as there is no pointer among them.
 */
static const char *parse_element(translator *t, const c_type *type, bool *lacks_braces)
{
    if (next_is(t, "{") || (!*lacks_braces && !type_is_aggregate(type)))
        return parse_initializer(t, type);
    value given = parse_assignment(t);
    *lacks_braces |= !type_is_aggregate(given.type) || given.type->record != type->record;
    if (*lacks_braces && (type_is_pointer(given.type) || *given.text == '{'))
        refuse(t, "a pointer or a constant struct in an initializer that lacks inner braces");
    while (type->kind == TYPE_ARRAY)
        type = type->target;
    bool is_cast = type->kind == TYPE_NUMBER && given.type->kind == TYPE_NUMBER;
    return is_cast ? convert(t, given, type).text : given.text;
}

/* A list in braces, or a place in one. It has either a text or parts, or else it is zero. */
typedef struct slot {
    const char *text;
    struct slot *parts;
    size_t count, room;
} slot;

static slot *slot_part(translator *t, slot *whole, size_t index)
{
    if (whole->text)
        refuse(t, "a designator within what already has a value");
    if (index >= whole->room) {
        slot *grown = translator_allocate(t, (whole->room = 2 * index + 1) * sizeof *grown);
        for (size_t i = 0; i < whole->count; i++)
            grown[i] = whole->parts[i];
        whole->parts = grown;
    }
    whole->count = max_size(whole->count, index + 1);
    return &whole->parts[index];
}

static const c_type *type_of_part(translator *t, const c_type *whole, size_t index)
{
    if (whole->kind == TYPE_ARRAY)
        return whole->target;
    type_require_members(t, whole);
    const member *each = whole->record->members;
    for (size_t i = 0; each && i < index; i++)
        each = each->next;
    if (!each || (index && whole->record->is_union))
        refuse(t, "an initializer for a member of a union but the first");
    return each->type;
}

/* Reads `.name` or `[index]`, and gives the index of that part. */
static size_t parse_designator(translator *t, const c_type *whole)
{
    int64_t index = 0;
    if (token_is(take(t), ".")) {
        const member *named = find_member(t, whole);
        for (const member *each = whole->record->members; each != named; each = each->next)
            index++;
        return (size_t)index;
    }
    index = integer_value(t, parse_number(t));
    if (whole->kind != TYPE_ARRAY || index < 0 || index > MOST_DESIGNATED_INDEX)
        refuse(t, "an index in an initializer, unless it is simple arithmetic and at most %d",
               MOST_DESIGNATED_INDEX);
    expect(t, "]");
    return (size_t)index;
}

/* C++ has no designators, so the parts are put in their order, with zeros for those left out. */
static const char *spell_parts(translator *t, const slot *whole, const c_type *type)
{
    text_builder list = TEXT_BUILDER(t->memory);
    for (size_t i = 0; i < whole->count; i++) {
        const slot *each = &whole->parts[i];
        const c_type *of_part = type_of_part(t, type, i);
        if (!each->text && type_is_aggregate(of_part))
            text_append(&list, "{%s}, ", spell_parts(t, each, of_part));
        else
            text_append(&list, "%s, ", each->text ? each->text : "0");
    }
    return list.length ? list.string : "0";
}

static const char *parse_list(translator *t, const c_type *type)
{
    slot all = {0};
    bool lacks_braces = false;
    for (size_t index = 0; !lacks_braces && !next_is(t, "}"); index++) {
        bool is_designated = next_is(t, ". [");
        index = is_designated ? parse_designator(t, type) : index;
        const c_type *of_place = type_of_part(t, type, index);
        slot *place = slot_part(t, &all, index);
        bool is_nested = next_is(t, ". [");
        while (next_is(t, ". [")) {
            size_t inner = parse_designator(t, of_place);
            of_place = type_of_part(t, of_place, inner);
            place = slot_part(t, place, inner);
        }
        if (is_designated)
            expect(t, "=");
        *place = (slot){.text = parse_element(t, of_place, &lacks_braces)};
        end_item(t, "}");
        if (lacks_braces && (is_nested || index + 1 < all.count))
            refuse(t, "designators in an initializer that lacks inner braces");
        if (is_nested && !next_is(t, ". [ }"))
            refuse(t, "a value without a designator after a nested designator");
    }
    text_builder rest = TEXT_BUILDER(t->memory);
    for (; !take_if(t, "}"); end_item(t, "}"))
        text_append(&rest, "%s, ",
                    parse_element(t, type->record ? type : type->target, &lacks_braces));
    return FORMAT(t, "{%s%s}", spell_parts(t, &all, type), rest.string);
}

const char *parse_initializer(translator *t, const c_type *type)
{
    if (!take_if(t, "{"))
        return convert(t, parse_assignment(t), type).text;
    if (type_is_aggregate(type))
        return parse_list(t, type);
    const char *only = next_is(t, "}") ? "0" : parse_initializer(t, type);
    take_if(t, ",");
    expect(t, "}");
    return only;
}

/* This is (T){...} in C and T{...} in C++. NVRTC has only the second, which no array can have. */
static value parse_compound_literal(translator *t, const c_type *type)
{
    if (type->kind == TYPE_ARRAY)
        refuse(t, "an array as a compound literal; give it a name");
    const char *braces = parse_initializer(t, type);
    return (value){.text = type->record ? FORMAT(t, "(FERRY_LITERAL(%s, %s)%s)", type->spelling,
                                                 type->record->device_name, braces)
                                        : FORMAT(t, "((%s)%s)", type_declare(t, type, ""), braces),
                   .type = type};
}

static value parse_cast(translator *t, const c_type *to, value (*parse_operand)(translator *t))
{
    bool is_to_double = to->spelling && !strcmp(to->spelling, "double");
    bool is_bare =
        t->next.kind == TOKEN_NUMBER && (parse_operand == parse_unary || token_is(peek(t), ")"));
    if (is_to_double && is_bare)
        return convert(t, number(parse_numeral(t, true)), to);
    value from = parse_operand(t);
    bool is_null = type_is_pointer(to) && to->target->kind == TYPE_VOID && !strcmp(from.text, "0");
    return is_null ? from : convert(t, from, to);
}

/* The casts of C++, after their type: double(i), static_cast<double>(i) and pair{a, b}. */
static value parse_functional_cast(translator *t, const c_type *to)
{
    if (next_is(t, "{"))
        return parse_compound_literal(t, to);
    expect(t, "(");
    value cast = parse_cast(t, to, parse_assignment);
    expect(t, ")");
    cast.text = FORMAT(t, "(%s)", cast.text);
    return cast;
}

static _Noreturn void refuse_function(translator *t, token name)
{
    const ferry_portable with_all_headers = {0};
    if (function_find(name, &with_all_headers, &(device_call){0}))
        refuse(t, "the function `%.*s`, unless its standard header is included before the kernel",
               TEXT_ARGS(name.spelling));
    refuse(
        t,
        "the function `%.*s`, which is neither in FERRY_DEFINITIONS nor one that portable.h allows",
        TEXT_ARGS(name.spelling));
}

static value parse_library_call(translator *t, token name)
{
    device_call call;
    if (!function_find(name, t->code, &call))
        refuse_function(t, name);
    t->uses_double |= call.uses_double;
    if (t->in_table && token_is(name, "__builtin_inff __builtin_huge_valf __builtin_huge_val")) {
        skip_brackets(t);
        return number(call.uses_double ? "((double)FERRY_INFINITY)" : "(FERRY_INFINITY)");
    }
    t->computed++;
    text_builder list = TEXT_BUILDER(t->memory);
    expect(t, "(");
    for (size_t i = 0; !take_if(t, ")"); i++) {
        if (i)
            expect(t, ",");
        /* The host's compiler multiplies too. A device's may not, and its pow is far slower. */
        if (i && call.square && next_is(t, "2 2. 2.0") && token_is(peek(t), ")")) {
            take(t), take(t);
            t->uses_double |= !strcmp(call.square, "ferry_square");
            return number(FORMAT(t, "%s(%s)", call.square, list.string));
        }
        const char *conversion = i < FUNCTION_MAX_ARGS ? call.conversions[i] : NULL;
        text_append(&list, "%s%s(%s)", i ? ", " : "", conversion ? conversion : "",
                    parse_assignment(t).text);
    }
    value result = number(FORMAT(t, "%s(%s)", call.name, list.string));
    result.is_typed_by_language = call.is_classification;
    return result;
}

/* std::min or std::max of two numbers, which have one type unless that is given. */
static value parse_extreme(translator *t, token name)
{
    const c_type *given = take_if(t, "<") ? parse_type_name(t) : NULL;
    if (given)
        expect(t, ">");
    const char *operands[2];
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        expect(t, i ? "," : "(");
        value operand = parse_assignment(t);
        if (operand.type->kind != TYPE_NUMBER)
            refuse(t, "`std::%.*s` of what is no number", TEXT_ARGS(name.spelling));
        operands[i] = given ? convert(t, operand, given).text : operand.text;
    }
    expect(t, ")");
    t->computed++;
    return condition(
        FORMAT(t, "ferry_std_%.*s(%s, %s)", TEXT_ARGS(name.spelling), operands[0], operands[1]));
}

/* `operation` begins with add, min or max. atomic.inc has a function for each of them and type. */
static value parse_atomic(translator *t, text operation)
{
    expect(t, "(");
    value place = decay(t, parse_assignment(t));
    expect(t, ",");
    const char *operand = parse_assignment(t).text;
    expect(t, ")");
    if (!type_is_pointer(place.type) || place.type->target->kind != TYPE_NUMBER)
        refuse(t, "an atomic operation on what is no number");
    const c_type *element = place.type->target;
    type_unify(t, place.type, type_pointer(t, element, &global_space));
    text name = text_of(element->spelling);
    const char *sign = text_skip(&name, "unsigned ") ? "u" : "";
    t->uses_atomics = true;
    t->uses_long_atomics |= text_is(name, "long") || text_is(name, "double");
    t->computed++;
    return number(FORMAT(t, "ferry_atomic_%.3s_%s%s(%s, %s)", operation.start, sign, name.start,
                         place.text, operand));
}

static helper_call *add_call(translator *t, const symbol *helper)
{
    for (const helper_call *outer = t->inside; outer; outer = outer->caller)
        if (outer->helper == helper)
            refuse(t, "recursion, through `%.*s`", TEXT_ARGS(helper->name));
    if (++t->call_count > MOST_HELPER_CALLS)
        refuse(t, "more than %d calls of helpers, counting each way to reach one",
               MOST_HELPER_CALLS);
    helper_call *call = translator_allocate(t, sizeof *call);
    *call = (helper_call){.caller = t->inside,
                          .helper = helper,
                          .device_name = device_name(t, helper->name),
                          .result = type_renew(t, helper->type)};
    *t->last_call = call;
    t->last_call = &call->next;
    t->computed++;
    return call;
}

static value parse_helper_call(translator *t, const symbol *helper)
{
    if (!take_if(t, "("))
        refuse(t, "a pointer to a function");
    helper_call *call = add_call(t, helper);
    text_builder list = TEXT_BUILDER(t->memory);
    symbol **last = &call->parameters;
    for (const symbol *each = helper->parameters; each; each = each->older) {
        symbol *own = translator_allocate(t, sizeof *own);
        *own = (symbol){.name = each->name, .type = type_renew(t, each->type)};
        *last = own;
        last = &own->older;
        value given = own->type->record && next_is(t, "{")
                          ? parse_compound_literal(t, own->type)
                          : convert(t, parse_assignment(t), own->type);
        text_append(&list, "%s%s", given.text, each->older ? ", " : "");
        if (each->older)
            expect(t, ",");
    }
    expect(t, ")");
    return (value){.text = FORMAT(t, "%s(%s)", call->device_name, list.string),
                   .type = call->result};
}

/* A constant that calls something is read anew, so that only its users need what it calls. */
static value read_computed_constant(translator *t, const symbol *named)
{
    symbol *scope = t->scope;
    const char *source = t->source;
    token next = t->next;
    t->scope = named->older;
    read_source(t, named->body);
    const char *computed = parse_initializer(t, named->type);
    t->scope = scope, t->source = source, t->next = next;
    return (value){.text = FORMAT(t, "((%s)%s)", named->type->spelling, computed),
                   .type = named->type};
}

static value read_symbol(translator *t, const symbol *named)
{
    if (named->is_computed)
        return read_computed_constant(t, named);
    /* No device's table can read another, so that one is written out again. */
    if (t->in_table && named->braces && named->type->record && next_is(t, ", } ;"))
        return (value){.text = named->braces, .type = named->type};
    t->computed += !named->value;
    return (value){.text = named->value ? named->value : named->device_name,
                   .type = named->type,
                   .where = named->kind == SYMBOL_VARIABLE ? &private_space
                            : named->kind == SYMBOL_TABLE  ? &constant_space
                                                           : NULL,
                   .variable = named->device_name};
}

static value parse_name(translator *t)
{
    if (begins_type(t, t->next))
        return parse_functional_cast(t, parse_specifiers(t).type);
    token name = take(t);
    if (token_is(name, "std") && take_if(t, "::")) {
        name = take_word(t);
        if (token_is(name, "min max"))
            return parse_extreme(t, name);
        if (!next_is(t, "(") || !function_find(name, t->code, &(device_call){0}))
            refuse(t, "`std::%.*s`", TEXT_ARGS(name.spelling));
        return parse_library_call(t, name);
    }
    const symbol *found = symbol_find(t, name.spelling, false);
    if (found) {
        t->uses_double |= found->uses_double;
        return found->kind == SYMBOL_HELPER ? parse_helper_call(t, found) : read_symbol(t, found);
    }
    if (token_is(name, "true false"))
        return condition(FORMAT(t, "%.*s", TEXT_ARGS(name.spelling)));
    if (token_is(name, "nullptr __null"))
        return number("0");
    if (token_is(name, "static_cast const_cast reinterpret_cast") && take_if(t, "<")) {
        const c_type *to = parse_type_name(t);
        expect(t, ">");
        return parse_functional_cast(t, to);
    }
    /* In C, the macro ferry_atomic_add has become a choice among functions named like it. */
    text called = token_is(name, "_Generic") ? skip_brackets(t).spelling : name.spelling;
    if (text_skip(&called, "ferry_atomic_"))
        return parse_atomic(t, called);
    if (!next_is(t, "(") || token_is(name, "_Generic typeof __typeof __typeof__ decltype"))
        refuse_unknown_name(t, name);
    return parse_library_call(t, name);
}

/* What is in parentheses, after the first of them. */
static value parse_parenthesized(translator *t)
{
    if (next_is(t, "{"))
        refuse(t, "statements inside an expression");
    token name = t->next, closing = peek(t);
    if (token_is(closing, ")") && token_is(token_at(token_end(closing)), "(") &&
        !symbol_find(t, name.spelling, false)) { /* as in (sqrt)(x) */
        read_from(t, token_end(closing));
        return parse_library_call(t, name);
    }
    value inner = parse_commas(t);
    expect(t, ")");
    inner.text = FORMAT(t, "(%s)", inner.text);
    return inner;
}

static value parse_primary(translator *t)
{
    if (t->next.kind == TOKEN_NUMBER)
        return number(parse_numeral(t, false));
    if (t->next.kind == TOKEN_WORD)
        return parse_name(t);
    if (*t->next.spelling.start == '\'')
        return condition(parse_quoted(t));
    if (t->next.kind == TOKEN_QUOTED) {
        ferry_type_class of = t->code->has_unsigned_char ? FERRY_TYPE_UNSIGNED : FERRY_TYPE_SIGNED;
        c_type letters = {.kind = TYPE_ARRAY, .target = number_type(t, of, 1), .length = ""};
        return (value){
            .text = parse_quoted(t), .type = type_new(t, letters), .where = &constant_space};
    }
    expect(t, "(");
    return parse_parenthesized(t);
}

/* What a pointer or an array leads to. */
static value target_of(translator *t, value from, const char *spelled)
{
    if (!from.type->target)
        refuse(t, "`%.60s` as a pointer", from.text);
    return (value){.text = spelled,
                   .type = from.type->target,
                   .where = type_is_pointer(from.type) ? from.type->space : from.where};
}

/* The host has found an overloaded operator for it. */
static void require_no_struct(translator *t, value operand)
{
    if (operand.type->record)
        refuse(t, "an overloaded operator");
}

static value step(translator *t, value changed, const char *spelled)
{
    require_no_struct(t, changed);
    if (type_is_bool(changed.type))
        refuse(t, "++ or -- on a bool");
    return (value){.text = spelled, .type = changed.type};
}

static value parse_postfixes(translator *t, value left)
{
    while (next_is(t, "[ . -> ++ --")) {
        token sign = take(t);
        if (token_is(sign, "[")) {
            value index = parse_commas(t);
            expect(t, "]");
            left = target_of(t, index.type->target ? index : left,
                             FORMAT(t, "%s[%s]", left.text, index.text));
        } else if (token_is(sign, "++ --")) {
            left = step(t, left, FORMAT(t, "%s%.2s", left.text, sign.spelling.start));
        } else {
            value whole = token_is(sign, ".") ? left : target_of(t, left, left.text);
            const member *found = find_member(t, whole.type);
            left = (value){.text = FORMAT(t, "%s%.*sown_%.*s", left.text, TEXT_ARGS(sign.spelling),
                                          TEXT_ARGS(found->name)),
                           .type = found->type,
                           .where = whole.where};
        }
    }
    return left;
}

/* Takes a type in parentheses if one is next, and else gives NULL. (double(i) + 1) is none. */
static const c_type *accept_type(translator *t)
{
    if (!next_is(t, "(") || !begins_type(t, peek(t)))
        return NULL;
    token opening = take(t);
    const c_type *type = parse_type_name(t);
    if (take_if(t, ")"))
        return type;
    t->next = opening;
    return NULL;
}

static value parse_sizeof(translator *t)
{
    size_t before = t->computed;
    bool in_table = t->in_table;
    t->in_table = false;
    const c_type *type = accept_type(t);
    value of = type ? (value){.text = FORMAT(t, "(%s)", type_declare(t, type, "")), .type = type}
                    : parse_unary(t);
    if (of.is_typed_by_language)
        refuse(t, "sizeof on a condition, a comma or a character: C and C++ differ there");
    if (type_contains(of.type, type_is_pointer))
        refuse(t, "sizeof on a pointer, whose size differs between devices");
    t->computed = before;
    t->in_table = in_table;
    /* A device's size_t may have 32 bits. */
    return number(FORMAT(t, "((unsigned long)sizeof %s)", of.text));
}

static value parse_unary(translator *t)
{
    take_if(t, "__extension__");
    if (take_if(t, "sizeof"))
        return parse_sizeof(t);
    const c_type *type = accept_type(t);
    if (type)
        return next_is(t, "{") ? parse_postfixes(t, parse_compound_literal(t, type))
                               : parse_cast(t, type, parse_unary);
    if (!next_is(t, "+ - ~ ! * & ++ --"))
        return parse_postfixes(t, parse_primary(t));
    token sign = take(t);
    value operand = parse_unary(t);
    if (token_is(sign, "&") && operand.variable)
        operand.text = operand.variable;
    const char *spelled = FORMAT(t, "%.*s %s", TEXT_ARGS(sign.spelling), operand.text);
    if (token_is(sign, "&"))
        return (value){.text = spelled, .type = pointer_to(t, operand, operand.type)};
    if (token_is(sign, "*"))
        return target_of(t, operand, spelled);
    if (token_is(sign, "++ --"))
        return step(t, operand, spelled);
    require_no_struct(t, operand);
    return token_is(sign, "!") ? condition(spelled) : number(spelled);
}

/* From the operators that bind least. */
static const char *const binary_operators[] = {"||",    "&&",        "|",     "^",   "&",
                                               "== !=", "< > <= >=", "<< >>", "+ -", "* / %"};

static value parse_binary(translator *t, size_t level)
{
    if (level == COUNT_OF(binary_operators))
        return parse_unary(t);
    value left = parse_binary(t, level + 1);
    text_builder chain = TEXT_BUILDER(t->memory);
    while (next_is(t, binary_operators[level])) {
        token sign = take(t);
        left = decay(t, left);
        value right = decay(t, parse_binary(t, level + 1));
        require_no_struct(t, left);
        require_no_struct(t, right);
        text_append(&chain, "%s %.*s %s", chain.length ? "" : left.text, TEXT_ARGS(sign.spelling),
                    right.text);
        if (!token_is(sign, "&& ||"))
            type_unify(t, left.type, right.type);
        const c_type *pointer = type_is_pointer(left.type) ? left.type : right.type;
        if (token_is(sign, "&& || == != < > <= >="))
            left = condition(chain.string);
        else if (type_is_pointer(left.type) == type_is_pointer(right.type))
            left = number(chain.string);
        else if (pointer->target->kind == TYPE_VOID)
            refuse(t, "arithmetic on a void pointer");
        else
            left = (value){.text = chain.string, .type = pointer};
    }
    return left;
}

static value parse_conditional(translator *t)
{
    value test = parse_binary(t, 0);
    if (!take_if(t, "?"))
        return test;
    value first = decay(t, parse_commas(t));
    expect(t, ":");
    value second = decay(t, parse_assignment(t));
    type_unify(t, first.type, second.type);
    value chosen = condition(FORMAT(t, "%s ? %s : %s", test.text, first.text, second.text));
    const c_type *type = first.type->kind == TYPE_NUMBER ? second.type : first.type;
    chosen.type = type->kind == TYPE_NUMBER ? &some_number : type;
    return chosen;
}

static value parse_assignment(translator *t)
{
    value left = parse_conditional(t);
    if (!next_is(t, "= += -= *= /= %= &= |= ^= <<= >>="))
        return left;
    token sign = take(t);
    if (!left.where)
        refuse(t, "an assignment to what is no variable");
    value right = next_is(t, "{") ? parse_compound_literal(t, left.type) : parse_assignment(t);
    if (!token_is(sign, "=")) {
        require_no_struct(t, left);
        require_no_struct(t, right);
    }
    if (type_is_pointer(left.type) && token_is(sign, "="))
        right = convert(t, right, left.type);
    return (value){.text = FORMAT(t, "%s %.*s %s", left.text, TEXT_ARGS(sign.spelling), right.text),
                   .type = left.type};
}

static value parse_commas(translator *t)
{
    value left = parse_assignment(t);
    while (take_if(t, ",")) {
        value right = decay(t, parse_assignment(t));
        left = condition(FORMAT(t, "%s, %s", left.text, right.text));
        left.type = right.type;
    }
    return left;
}

const char *parse_expression(translator *t)
{
    return parse_commas(t).text;
}

const char *parse_number(translator *t)
{
    return parse_conditional(t).text;
}

const char *parse_result(translator *t, const c_type *type)
{
    if (next_is(t, "{"))
        return parse_compound_literal(t, type).text;
    return convert(t, parse_commas(t), type).text;
}
