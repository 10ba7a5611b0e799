#include "runtime/kernel/portable.h"

#include "base/options.h"

#include <ctype.h>
#include <string.h>

/* A portable kernel ends with the extents of its grid, which the program does not pass. */
#define HIDDEN_ARGS 3

const signature *portable_find(const sources *read, const char *name)
{
    for (size_t i = 0; i < read->portable_count; i++)
        if (!strcmp(read->portable[i].name, name))
            return &read->portable[i];
    return NULL;
}

static bool is_in_word(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

/* OpenCL's `long long` has 128 bits, and `long` has 64 everywhere. The text keeps its length. */
static void shorten_long_long(char *code)
{
    for (char *word = code, *end; *word; word = end + (end == word)) {
        for (end = word; is_in_word(*end);)
            end++;
        if (!strncmp(word, "long long", 9) && !is_in_word(word[9]))
            memset(word, ' ', 4);
        char *suffix = isdigit((unsigned char)*word) ? word + strcspn(word, "lL") : end;
        if (suffix + 1 < end && suffix[0] == suffix[1]) {
            memmove(suffix, suffix + 1, (size_t)(end - suffix - 1));
            end[-1] = ' ';
        }
    }
}

/* Each ends in a comma. */
static const char *spell_parameters(arena *memory, const ferry_portable *code)
{
    const char *list = "";
    for (size_t i = 0; i < code->parameter_count; i++) {
        const ferry_parameter *each = &code->parameters[i];
        list = each->is_array
                   ? arena_text(memory, "%sFERRY_GLOBAL %s *%s, ", list, each->type, each->name)
                   : arena_text(memory, "%s%s %s, ", list, each->type, each->name);
    }
    return list;
}

/* The backends' preludes define the macros. */
static const char *spell_kernel(arena *memory, const char *before, const ferry_portable *code,
                                const char *symbol)
{
    return arena_text(
        memory,
        "%s#line 1 \"%s\"\n"
        "FERRY_ENTRY void %s(%s uint64_t ferry_width, uint64_t ferry_height, uint64_t ferry_depth) "
        "{ "
        "const size_t ferry_x = FERRY_INDEX(x, 0), ferry_y = FERRY_INDEX(y, 1), "
        "ferry_z = FERRY_INDEX(z, 2); "
        "if (ferry_x >= ferry_width || ferry_y >= ferry_height || ferry_z >= ferry_depth) return;\n"
        "%s }\n",
        before, code->name, symbol, spell_parameters(memory, code), code->body);
}

static ferry_status add_portable(sources *read, const ferry_portable *given,
                                 ferry_host_kernel *function, const char **code)
{
    ferry_portable kernel;
    TRY(options_read(&kernel, sizeof kernel, given));
    if (!kernel.name || !kernel.host || !kernel.parameters || !kernel.body ||
        kernel.parameter_count > FERRY_MAX_ARGS - HIDDEN_ARGS)
        return fail(FERRY_INVALID_ARGUMENT, "portable kernel %zu is not from FERRY_KERNEL",
                    read->portable_count);
    if (portable_find(read, kernel.name))
        return fail(FERRY_INVALID_ARGUMENT, "two portable kernels are named `%s`", kernel.name);

    signature *added = &read->portable[read->portable_count++];
    TRY(signature_read(&kernel, &read->memory, added));
    *function = (ferry_host_kernel){added->symbol, kernel.host};
    *code = spell_kernel(&read->memory, *code, &kernel, added->symbol);
    return FERRY_OK;
}

ferry_status portable_read(sources *read, const ferry_source *given)
{
    ferry_host_kernel *functions = NULL;
    const char *code = "";
    ARENA_NEW(&read->memory, functions, given->portable_count);
    ARENA_NEW(&read->memory, read->portable, given->portable_count);
    for (size_t i = 0; i < given->portable_count; i++)
        TRY(add_portable(read, given->portable[i], &functions[i], &code));

    for (ferry_backend id = FERRY_BACKEND_HOST; id < BACKEND_LIMIT; id++) {
        const backend *ops = backend_get(id);
        recipe *plan = &read->recipes[id][PORTABLE_CODE];
        if (!ops || !ops->prelude) {
            *plan = (recipe){.functions = functions, .function_count = given->portable_count};
            continue;
        }
        ferry_code *input = NULL;
        ARENA_NEW(&read->memory, input, 1);
        char *whole = (char *)arena_text(&read->memory, "%s%s", ops->prelude, code);
        shorten_long_long(whole);
        *input = (ferry_code){ops->language, "portable", whole, strlen(whole)};
        *plan = (recipe){.inputs = input, .input_count = 1};
    }
    return FERRY_OK;
}
