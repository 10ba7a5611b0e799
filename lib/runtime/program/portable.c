#include "runtime/program/portable.h"

#include "base/embed.h"
#include "base/options.h"
#include "runtime/program/translate.h"

#include <math.h>
#include <string.h>

EMBED_TEXT(common_prelude, "lib/runtime/program/prelude.inc");
EMBED_TEXT(reduction_prelude, "lib/runtime/program/reduction.inc");

/* A portable kernel ends with the extents of its grid, and up to two arguments for reductions. */
#define HIDDEN_ARGS 5

#define EXTENTS "unsigned long width, unsigned long height, unsigned long depth"

/* Each parameter is followed by a comma, since the hidden ones come after them. */
static const char *translate_parameters(translation *kernel)
{
    text_builder list = TEXT_BUILDER(kernel->memory);
    for (size_t i = 0; i < kernel->code->parameter_count; i++) {
        const ferry_parameter *each = &kernel->code->parameters[i];
        const char *type = translate(kernel, each->type), *name = translate(kernel, each->name);
        text_append(&list, each->is_array ? "FERRY_GLOBAL %s *%s, " : "%s %s, ", type, name);
    }
    return list.string;
}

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

/* The body becomes a function for one item, which reduction.inc calls in a loop. */
static const char *write_reducing(translation *kernel, const signature *of, const char *parameters,
                                  const char *body)
{
    static const char *const combine[] = {"", "ferry_sum", "ferry_min", "ferry_max"};
    arena *memory = kernel->memory;
    text_builder taken = TEXT_BUILDER(memory), given = taken, results = taken, shares = taken,
                 ending = taken;
    bool only_reads = true;
    for (size_t i = 0, number = 0; i < of->arg_count; i++) {
        const parameter *each = &of->parameters[i];
        const char *type = translate(kernel, each->declared.type),
                   *name = translate(kernel, each->declared.name);
        if (!each->traits.reduction) {
            bool is_array = each->declared.is_array;
            text_append(&taken, is_array ? "FERRY_GLOBAL %s *%s, " : "%s %s, ", type, name);
            text_append(&given, "%s, ", name);
            only_reads &= !is_array || each->is_const;
            continue;
        }
        const char *how = combine[each->traits.reduction], *start = start_of(each, type, memory);
        text_append(&taken, "%s *result_%zu, ", type, number);
        text_append(&given, "&result_%zu, ", number);
        text_append(&results, " f(%zu, %s, %s, %s, %s)", number, type, how, start, name);
        /* A compiler drops the addition of a negative zero, and not that of a positive one. */
        text_append(&shares, "%s %s = %s%s; ", type, name,
                    each->traits.reduction == FERRY_REDUCTION_SUM ? "-" : "", start);
        text_append(&ending, "*result_%zu = %s(*result_%zu, %s); ", number, how, number, name);
        number++;
    }
    return arena_text(
        memory,
        "FERRY_FUNCTION void %sitem(%sunsigned long own_ferry_x, unsigned long own_ferry_y, "
        "unsigned long own_ferry_z) { %s\n"
        "#define return goto end\n{ %s }\n#undef return\n"
        "goto end; end: %s}\n"
        "#define FERRY_ITEM(x, y, z) %sitem(%sx, y, z)\n"
        "#define FERRY_RESULTS(f)%s\n"
        "FERRY_ENTRY void %s(%s" EXTENTS ", FERRY_REDUCTION_PARAMETERS) { FERRY_REDUCE(%d) }\n"
        "#undef FERRY_ITEM\n#undef FERRY_RESULTS\n",
        of->host.name, taken.string, shares.string, body, ending.string, of->host.name,
        given.string, results.string, of->host.name, parameters, only_reads);
}

static const char *write_plain(translation *kernel, const signature *of, const char *parameters,
                               const char *body)
{
    return arena_text(
        kernel->memory,
        "FERRY_ENTRY void %s(%s" EXTENTS ") { "
        "const unsigned long own_ferry_x = FERRY_INDEX(x, 0), own_ferry_y = FERRY_INDEX(y, 1), "
        "own_ferry_z = FERRY_INDEX(z, 2); "
        "if (own_ferry_x >= width || own_ferry_y >= height || own_ferry_z >= depth) return;\n"
        "%s }\n",
        of->host.name, parameters, body);
}

/*
 * The preludes define the FERRY_ macros. A kernel that cannot be translated becomes an #error and
 * does not fail here, because it may still run on the host, or have a version for the device that
 * replaces it.
 */
static void append_kernel(text_builder *to, const ferry_portable *code, const signature *of)
{
    translation kernel = {.memory = to->memory, .code = code};
    const char *parameters = translate_parameters(&kernel), *body = translate(&kernel, code->body);
    if (kernel.refusal) {
        text_append(to, "#line 1 \"%s\"\n#error \"a portable kernel cannot use %s\"\n", code->name,
                    kernel.refusal);
        return;
    }
    text_append(
        to,
        "#if %d && !FERRY_HAS_DOUBLE\n"
        "#error \"`%s` needs doubles, which this device lacks; write 0.5f for 0.5, sqrtf for "
        "sqrt\"\n"
        "#endif\n"
        "#line 1 \"%s\"\n%s",
        kernel.uses_double, code->name, code->name,
        (of->reduces.count ? write_reducing : write_plain)(&kernel, of, parameters, body));
}

/* C leaves these values to the host's library. */
static const char *define_host_constants(arena *memory)
{
    return arena_text(
        memory,
        "#define FERRY_ILOGB_OF_ZERO (int)%dL\n"
        "#define FERRY_ILOGB_OF_NAN (int)%dL\n"
        "#define ferry_fpclassify(a) ferry_builtin_fpclassify(%d, %d, %d, %d, %d, a)\n",
        FP_ILOGB0, FP_ILOGBNAN, FP_NAN, FP_INFINITE, FP_NORMAL, FP_SUBNORMAL, FP_ZERO);
}

static ferry_status add_portable(portable_kernels *read, const ferry_portable *given, size_t index,
                                 arena *memory)
{
    ferry_portable kernel;
    TRY(options_read(&kernel, sizeof kernel, given));
    if (!kernel.name || !kernel.host || !kernel.parameters || !kernel.body ||
        kernel.parameter_count > FERRY_MAX_ARGS - HIDDEN_ARGS)
        return fail(FERRY_INVALID_ARGUMENT, "portable kernel %zu is not from FERRY_KERNEL", index);
    if (name_map_find(&read->signatures, kernel.name))
        return fail(FERRY_INVALID_ARGUMENT, "two portable kernels are named `%s`", kernel.name);

    signature *added = NULL;
    ARENA_NEW(memory, added, 1);
    TRY(signature_read(&kernel, memory, added));
    append_kernel(&read->code, &kernel, added);
    TRY(name_map_add(&read->functions, added->host.name, &added->host));
    return name_map_add(&read->signatures, added->name, added);
}

ferry_status portable_read(portable_kernels *read, const ferry_source *given, arena *memory)
{
    read->code = TEXT_BUILDER(memory);
    for (size_t i = 0; i < given->portable_count; i++)
        TRY(add_portable(read, given->portable[i], i, memory));
    return FERRY_OK;
}

ferry_status portable_make_spec(const portable_kernels *read, const backend *ops, arena *memory,
                                program_spec *spec)
{
    if (!ops || !ops->prelude) {
        spec->functions = &read->functions;
        return FERRY_OK;
    }
    ferry_code *input = NULL;
    ARENA_NEW(memory, input, 1);
    const char *whole =
        arena_text(memory, "%s%s%s%s%s", ops->prelude, define_host_constants(memory),
                   common_prelude, reduction_prelude, read->code.string);
    *input = (ferry_code){ops->language, "portable", whole, strlen(whole)};
    *spec = (program_spec){.inputs = input, .input_count = 1, .is_portable = true};
    return FERRY_OK;
}
