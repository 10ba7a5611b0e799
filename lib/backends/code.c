/* The kinds of code, which are known even where their backend is left out of the build. */
#include "backends/code.h"

#include "base/text.h"
#include "base/util.h"

#include <elf.h>
#include <string.h>

static const struct {
    ferry_backend backend;
    bool is_text;
    const char *suffix; /* or NULL */
} kinds[] = {
    [FERRY_CODE_CUDA_C] = {FERRY_BACKEND_CUDA, true, ".cu"},
    [FERRY_CODE_PTX] = {FERRY_BACKEND_CUDA, true, ".ptx"},
    [FERRY_CODE_CUBIN] = {FERRY_BACKEND_CUDA, false, NULL},
    [FERRY_CODE_FATBIN] = {FERRY_BACKEND_CUDA, false, NULL},
    [FERRY_CODE_OPENCL_C] = {FERRY_BACKEND_OPENCL, true, ".cl"},
    [FERRY_CODE_OPENCL_BINARY] = {FERRY_BACKEND_OPENCL, false, NULL},
};

ferry_backend code_backend(ferry_code_kind kind)
{
    return (size_t)kind < COUNT_OF(kinds) ? kinds[kind].backend : FERRY_BACKEND_NONE;
}

bool code_is_text(ferry_code_kind kind)
{
    return (size_t)kind < COUNT_OF(kinds) && kinds[kind].is_text;
}

bool code_starts_with(const ferry_code *input, const void *magic, size_t bytes)
{
    return input->bytes >= bytes && !memcmp(input->data, magic, bytes);
}

ferry_code_kind code_guess_kind(const ferry_code *input)
{
    if (code_starts_with(input, &(uint32_t){FATBIN_MAGIC}, sizeof(uint32_t)))
        return FERRY_CODE_FATBIN;
    if (code_starts_with(input, ELFMAG, SELFMAG))
        return FERRY_CODE_CUBIN;
    text suffix = text_of(strrchr(input->name, '.'));
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        if (kinds[kind].suffix && text_is(suffix, kinds[kind].suffix))
            return (ferry_code_kind)kind;
    bool is_ptx = strstr(input->data, ".version") && strstr(input->data, ".address_size");
    return is_ptx ? FERRY_CODE_PTX : FERRY_CODE_AUTO;
}
