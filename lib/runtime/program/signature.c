#include "runtime/program/signature.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

static bool has_word(const char *type, const char *word)
{
    return text_list_has(text_of(type), ' ', text_of(word));
}

/* The value that changes no result, in the first bytes of what this gives. */
static uint64_t start_of(const parameter *reduced)
{
    uint64_t start = 0;
    size_t bytes = reduced->declared.bytes;
    bool is_min = reduced->traits.reduction == FERRY_REDUCTION_MIN;
    if (reduced->traits.reduction == FERRY_REDUCTION_SUM)
        return start;
    double infinity = is_min ? INFINITY : -INFINITY;
    uint64_t sign = reduced->traits.type_class == FERRY_TYPE_SIGNED ? 1ULL << (8 * bytes - 1) : 0;
    uint64_t extreme = is_min ? ~sign : sign;
    if (reduced->is_float)
        memcpy(&start, bytes == 4 ? (void *)&(float){(float)infinity} : &infinity, bytes);
    else
        memcpy(&start, bytes == 4 ? (void *)&(uint32_t){(uint32_t)extreme} : &extreme, bytes);
    return start;
}

static ferry_status add_reduction(signature *read, size_t index)
{
    const parameter *each = &read->parameters[index];
    size_t bytes = each->declared.bytes;
    if ((unsigned)each->traits.reduction > FERRY_REDUCTION_MAX || !read->reduces.combine)
        return fail(FERRY_INVALID_ARGUMENT, "the kernel `%s` is not from FERRY_KERNEL", read->name);
    if (!each->traits.type_class || (bytes != 4 && bytes != 8))
        return fail(FERRY_INVALID_ARGUMENT,
                    "the kernel `%s` cannot reduce `%s %s`, which is no number of 4 or 8 bytes",
                    read->name, each->declared.type, each->declared.name);
    read->reduces.args[read->reduces.count++] = (struct reduced_arg){index, bytes, start_of(each)};
    return FERRY_OK;
}

ferry_status signature_read(const ferry_portable *code, arena *memory, signature *read)
{
    *read = (signature){.name = arena_text(memory, "%s", code->name),
                        .host = {arena_text(memory, "ferry_%s_", code->name), code->host},
                        .arg_count = code->parameter_count,
                        .reduces.combine = code->combine};
    ARENA_NEW(memory, read->parameters, code->parameter_count);
    ARENA_NEW(memory, read->reduces.args, code->parameter_count);
    for (size_t i = 0; i < code->parameter_count; i++) {
        const ferry_parameter *given = &code->parameters[i];
        if (!given->type || !given->name || !given->bytes)
            return fail(FERRY_INVALID_ARGUMENT, "the kernel `%s` is not from FERRY_KERNEL",
                        code->name);
        ferry_parameter_traits traits =
            code->traits ? code->traits[i] : (ferry_parameter_traits){0};
        read->parameters[i] =
            (parameter){{arena_text(memory, "%s", given->type),
                         arena_text(memory, "%s", given->name), given->bytes, given->is_array},
                        traits,
                        has_word(given->type, "const"),
                        traits.type_class == FERRY_TYPE_FLOATING ||
                            has_word(given->type, "float") || has_word(given->type, "double"),
                        {0}};
        if (traits.reduction)
            TRY(add_reduction(read, i));
    }
    return FERRY_OK;
}

/* These give what is wrong with the argument, or NULL. */

/* An array of numbers may stand for one of structs, and the other way round. */
static const char *fault_of_elements(const parameter *expected, const ferry_arg *arg)
{
    bool takes_numbers = expected->element.count == 1 && expected->element.members->type_class &&
                         !*expected->element.members->path;
    if (!arg->value_bytes || takes_numbers != (arg->kind != FERRY_VALUE_BYTES))
        return NULL;
    if (arg->kind == (expected->is_float ? FERRY_VALUE_INTEGER : FERRY_VALUE_FLOAT))
        return expected->is_float ? "has integers" : "has floating-point numbers";
    if (arg->value_bytes != expected->declared.bytes)
        return arg->value_bytes < expected->declared.bytes ? "has smaller elements"
                                                           : "has larger elements";
    return NULL;
}

static const char *fault_of_array(const parameter *expected, const ferry_arg *arg)
{
    if (!arg->mode)
        return "is no view";
    const char *fault = fault_of_elements(expected, arg);
    if (fault)
        return fault;
    const ferry_view *part = &arg->accessed;
    if (expected->traits.reduction &&
        (arg->mode != FERRY_WRITE || memcmp(&arg->view, part, sizeof *part) != 0 ||
         part->width != expected->declared.bytes || part->height != 1 || part->depth != 1))
        return "is the result of a reduction; give one element with ferry_out";
    if (expected->is_const && arg->mode != FERRY_READ)
        return "is declared as written; give it with ferry_in";
    if (!expected->is_const && arg->mode == FERRY_READ)
        return "is declared as only read; give it with ferry_inout or ferry_out, or make it const";
    size_t start = (arg->view.buffer ? 0 : (size_t)arg->view.plain) + arg->view.offset;
    bool is_view =
        arg->view.width && arg->view.offset != SIZE_MAX; /* else a later check says more */
    size_t alignment = expected->traits.alignment;
    return is_view && (start & ((alignment ? alignment : expected->declared.bytes) - 1))
               ? "starts inside an element; offsets count bytes"
               : NULL;
}

static const char *fault_of_scalar(const parameter *expected, const ferry_arg *arg)
{
    if (arg->mode || arg->kind == FERRY_VALUE_SCRATCH)
        return "is no value";
    bool is_integer = arg->kind == FERRY_VALUE_INTEGER || arg->kind == FERRY_VALUE_INTEGER_VARIABLE;
    bool is_float = arg->kind == FERRY_VALUE_FLOAT || arg->kind == FERRY_VALUE_FLOAT_VARIABLE;
    if (expected->is_float ? is_integer : is_float)
        return expected->is_float ? "is an integer" : "is a floating-point number";
    if (arg->value_bytes != expected->declared.bytes)
        return arg->value_bytes < expected->declared.bytes ? "has too few bytes"
                                                           : "has too many bytes";
    return NULL;
}

ferry_status signature_check(const signature *expected, const ferry_arg *args, size_t count)
{
    TRY(launch_check_count(count, expected->name, expected->arg_count));
    for (size_t i = 0; i < count; i++) {
        const parameter *each = &expected->parameters[i];
        const char *fault = each->declared.is_array ? fault_of_array(each, &args[i])
                                                    : fault_of_scalar(each, &args[i]);
        if (fault)
            return fail(FERRY_INVALID_ARGUMENT,
                        "argument %zu of the kernel `%s`, for `%s %s%s`, %s", i, expected->name,
                        each->declared.type, each->declared.is_array ? "*" : "",
                        each->declared.name, fault);
    }
    return FERRY_OK;
}
