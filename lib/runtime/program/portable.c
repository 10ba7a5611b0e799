#include "runtime/program/portable.h"

#include "base/embed.h"
#include "base/options.h"
#include "runtime/program/entry.h"

#include <math.h>
#include <string.h>

EMBED_TEXT(common_prelude, "lib/runtime/program/prelude.inc");
EMBED_TEXT(reduction_prelude, "lib/runtime/program/reduction.inc");
EMBED_TEXT(atomic_prelude, "lib/runtime/program/atomic.inc");

/* A portable kernel ends with the extents of its grid, and up to two arguments for reductions. */
#define HIDDEN_ARGS 5

/*
 * Without the translator's list, the element is cut at each multiple of its alignment. Padding is
 * shorter than that and follows a member, so each part starts with a byte that is none.
 */
static ferry_status keep_layout(parameter *array, const element_layout *found, arena *memory)
{
    size_t bytes = array->declared.bytes;
    size_t part = array->traits.alignment ? array->traits.alignment : bytes;
    bool is_known = found->count && found->bytes == bytes;
    element_layout *kept = &array->element;
    *kept = (element_layout){bytes, is_known ? found->count : bytes / part, NULL};
    ARENA_NEW(memory, kept->members, kept->count);
    for (size_t i = 0; i < kept->count; i++) {
        kept->members[i] = is_known
                               ? found->members[i]
                               : (element_member){"", i * part, part, array->traits.type_class};
        if (is_known)
            kept->members[i].path = arena_text(memory, "%s", found->members[i].path);
    }
    return FERRY_OK;
}

/* A kernel that is refused does not fail here, since versions for the devices may replace it. */
static ferry_status append_kernel(portable_kernels *read, const ferry_portable *code, signature *of)
{
    ON_SCOPE_EXIT(arena_free) arena scratch = {0};
    translation kernel = {0};
    TRY(translate_kernel(code, &read->names, &scratch, &kernel));
    if (kernel.refusal)
        of->refusal = arena_text(read->code.memory, "%s", kernel.refusal);
    else
        entry_write(&read->code, of, &kernel, &scratch);
    read->uses_atomics |= kernel.uses_atomics;
    of->private_bytes = kernel.private_bytes;
    for (size_t i = 0; i < of->arg_count; i++)
        if (of->parameters[i].declared.is_array)
            TRY(keep_layout(&of->parameters[i], &kernel.parameters[i].element, read->code.memory));
    return arena_check(&scratch);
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
    TRY(append_kernel(read, &kernel, added));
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
    const char *whole = arena_text(memory, "%s%s%s%s%s%s", ops->prelude,
                                   define_host_constants(memory), common_prelude, reduction_prelude,
                                   read->uses_atomics ? atomic_prelude : "", read->code.string);
    *input = (ferry_code){ops->language, "portable", whole, strlen(whole)};
    *spec = (program_spec){.inputs = input, .input_count = 1, .is_portable = true};
    return FERRY_OK;
}
