#include "runtime/program/entry.h"

#include <string.h>

/* The lists that an entry point is made of. In the first three, a comma follows each parameter. */
typedef struct entry_parts {
    text_builder declared;      /* the entry point's parameters */
    text_builder taken, given;  /* the item's parameters, and the arguments for them */
    text_builder results;       /* the list FERRY_RESULTS of reduction.inc */
    text_builder before, after; /* the body */
    bool only_reads;
} entry_parts;

static const char *start_of(const parameter *reduced, const char *type, arena *memory)
{
    bool is_min = reduced->traits.reduction == FERRY_REDUCTION_MIN;
    if (reduced->traits.reduction == FERRY_REDUCTION_SUM)
        return arena_text(memory, "(%s)0", type);
    if (reduced->is_float)
        return arena_text(memory, "(%s)%sferry_builtin_inff()", type, is_min ? "" : "-");
    bool is_signed = reduced->traits.type_class == FERRY_TYPE_SIGNED;
    return arena_text(memory, "(%s)%s(%dUL << %zu)", type, is_min ? "~" : "", is_signed,
                      8 * reduced->declared.bytes - 1);
}

static void add_reduction(entry_parts *parts, const parameter *each, const translated_parameter *as,
                          size_t number)
{
    static const char *const combine[] = {"", "ferry_sum", "ferry_min", "ferry_max"};
    const char *how = combine[each->traits.reduction];
    const char *start = start_of(each, as->type, parts->results.memory);
    text_append(&parts->declared, "FERRY_GLOBAL %s *%s, ", as->type, as->name);
    text_append(&parts->taken, "%s *result_%zu, ", as->type, number);
    text_append(&parts->given, "&result_%zu, ", number);
    text_append(&parts->results, " f(%zu, %s, %s, %s, %s)", number, as->type, how, start, as->name);
    /* A compiler drops the addition of a negative zero, and not that of a positive one. */
    text_append(&parts->before, "%s = %s%s; ", as->declaration,
                each->traits.reduction == FERRY_REDUCTION_SUM ? "-" : "", start);
    text_append(&parts->after, "*result_%zu = %s(*result_%zu, %s); ", number, how, number,
                as->name);
}

static void add_parameter(entry_parts *parts, const parameter *each, const translated_parameter *as)
{
    bool is_array = each->declared.is_array;
    if (!is_array && !strcmp(as->type, "bool")) /* OpenCL's kernels take no bool. */
        text_append(&parts->declared, "unsigned char %s, ", as->name);
    else
        text_append(&parts->declared, "%s%s, ", each->is_const ? "const " : "", as->declaration);
    text_append(&parts->taken, "%s, ", as->declaration);
    if (is_array)
        text_append(&parts->given, "(%s)", as->type);
    text_append(&parts->given, "%s, ", as->name);
    parts->only_reads &= !is_array || each->is_const;
}

/* What only some devices lack shows when they compile the kernel. */
static void write_needs(text_builder *to, const char *name, const translation *kernel)
{
    if (kernel->uses_double)
        text_append(to,
                    "#if !FERRY_HAS_DOUBLE\n#error \"`%s` needs doubles, which this device lacks; "
                    "write 0.5f for 0.5, sqrtf for sqrt\"\n#endif\n",
                    name);
    if (kernel->uses_long_atomics)
        text_append(to,
                    "#if !FERRY_HAS_LONG_ATOMICS\n#error \"`%s` needs atomics of 8 bytes, which "
                    "this device lacks\"\n#endif\n",
                    name);
}

void entry_write(text_builder *to, const signature *of, const translation *kernel, arena *scratch)
{
    text_builder none = TEXT_BUILDER(scratch);
    entry_parts parts = {none, none, none, none, none, none, true};
    for (size_t i = 0, reduced = 0; i < of->arg_count; i++)
        if (of->parameters[i].traits.reduction)
            add_reduction(&parts, &of->parameters[i], &kernel->parameters[i], reduced++);
        else
            add_parameter(&parts, &of->parameters[i], &kernel->parameters[i]);

    const char *symbol = of->host.name;
    write_needs(to, of->name, kernel);
    text_append(to,
                "#line 1 \"%s\"\n%s"
                "FERRY_ITEM_FUNCTION void %sitem(%sunsigned long own_ferry_x, "
                "unsigned long own_ferry_y, unsigned long own_ferry_z)\n"
                "{ %s{\n%s}\ngoto end; end: %s; }\n",
                of->name, kernel->definitions, symbol, parts.taken.string, parts.before.string,
                kernel->body, parts.after.string);
    text_append(to,
                "#define FERRY_ITEM(x, y, z) %sitem(%sx, y, z)\n"
                "#define FERRY_RESULTS(f)%s\n"
                "FERRY_ENTRY void %s(%sunsigned long width, unsigned long height, "
                "unsigned long depth",
                symbol, parts.given.string, parts.results.string, symbol, parts.declared.string);
    if (of->reduces.count)
        text_append(to, ", FERRY_REDUCTION_PARAMETERS) { FERRY_START; FERRY_REDUCE(%d) }\n",
                    parts.only_reads);
    else
        text_append(to, ") { FERRY_START; FERRY_RUN_ONE_ITEM }\n");
    text_append(to, "#undef FERRY_ITEM\n#undef FERRY_RESULTS\n");
}
