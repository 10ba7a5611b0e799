/*
 * Makes a module of a program's inputs, compiling those that are CUDA C and linking if there are
 * several.
 */
#include "backends/cuda/parts.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LOG_BYTES (3 * KIB)

/* The driver fills the log through the options, and writes to their values too. */
typedef struct jit {
    char log[LOG_BYTES];
    CUjit_option keys[2];
    void *values[2];
} jit;

typedef struct fatbin_header {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t body_bytes;
} fatbin_header;

static void jit_init(jit *options)
{
    *options = (jit){.keys = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES},
                     .values = {options->log, (void *)(LOG_BYTES - 1)}};
}

static bool is_driver_failure(CUresult result)
{
    return result == CUDA_ERROR_OPERATING_SYSTEM || result == CUDA_ERROR_JIT_COMPILER_NOT_FOUND ||
           result == CUDA_ERROR_NOT_PERMITTED || result == CUDA_ERROR_INVALID_CONTEXT;
}

/* Turns the driver's refusal of the code into FERRY_BUILD_FAILED, with the driver's log. */
static ferry_status check_build(ferry_status status, const char *name, const jit *options)
{
    if (status != FERRY_DRIVER_ERROR || is_driver_failure((CUresult)ferry_last_error()->code))
        return status;
    ferry_error facts = *ferry_last_error();
    facts.status = FERRY_BUILD_FAILED;
    error_describe(facts, "the driver refuses %s: %s%s%s", name, facts.message,
                   options->log[0] ? "\n" : "", options->log);
    return FERRY_BUILD_FAILED;
}

static bool contains_range(const ferry_code *input, uint64_t offset, uint64_t bytes)
{
    return offset <= input->bytes && bytes <= input->bytes - offset;
}

/* Some of NVIDIA's own types of section take no room in the file. */
static bool contains_sections(const ferry_code *input, const Elf64_Ehdr *header)
{
    Elf64_Shdr section;
    if (!contains_range(input, header->e_shoff, header->e_shnum * sizeof section))
        return false;
    const char *table = (const char *)input->data + header->e_shoff;
    for (size_t i = 0; i < header->e_shnum; i++) {
        memcpy(&section, table + i * sizeof section, sizeof section);
        bool is_stored = section.sh_type >= SHT_PROGBITS && section.sh_type <= SHT_RELA;
        if (is_stored && !contains_range(input, section.sh_offset, section.sh_size))
            return false;
    }
    return true;
}

static bool is_whole_cubin(const ferry_code *input)
{
    Elf64_Ehdr header;
    if (!contains_range(input, 0, sizeof header))
        return false;
    memcpy(&header, input->data, sizeof header);
    return !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_machine == EM_CUDA &&
           contains_sections(input, &header) &&
           contains_range(input, header.e_phoff, (uint64_t)header.e_phnum * header.e_phentsize);
}

static bool is_whole_fatbin(const ferry_code *input)
{
    fatbin_header header;
    if (!contains_range(input, 0, sizeof header))
        return false;
    memcpy(&header, input->data, sizeof header);
    return header.magic == FATBIN_MAGIC &&
           contains_range(input, header.header_bytes, header.body_bytes);
}

/* The driver takes a binary without its size, so it would read past the end of a truncated one. */
static ferry_status check_input(const ferry_code *input)
{
    bool cubin = input->kind == FERRY_CODE_CUBIN, fatbin = input->kind == FERRY_CODE_FATBIN;
    if ((cubin && !is_whole_cubin(input)) || (fatbin && !is_whole_fatbin(input)))
        return fail(FERRY_BUILD_FAILED, "%s is no %s, or is cut short", input->name,
                    cubin ? "cubin" : "fatbin");
    return FERRY_OK;
}

/* The image is the input itself, unless that has to be compiled. */
static ferry_status make_image(space *on, const program_spec *spec, const ferry_code *input,
                               arena *memory, ferry_code *image)
{
    TRY(check_input(input));
    *image = *input;
    if (input->kind != FERRY_CODE_CUDA_C)
        return FERRY_OK;
    return cuda_compile(cuda_device(on), input, spec->options, spec->input_count > 1, memory,
                        image);
}

static ferry_status add_image(space *on, CUlinkState linker, const ferry_code *image,
                              const jit *options)
{
    CUjitInputType type = image->kind == FERRY_CODE_PTX     ? CU_JIT_INPUT_PTX
                          : image->kind == FERRY_CODE_CUBIN ? CU_JIT_INPUT_CUBIN
                                                            : CU_JIT_INPUT_FATBINARY;
    ferry_status status =
        CUDA(on, cuLinkAddData, linker, type, (void *)image->data,
             image->bytes + (type == CU_JIT_INPUT_PTX), image->name, 0, NULL, NULL);
    return check_build(status, image->name, options);
}

static ferry_status link_images(space *on, CUlinkState linker, const ferry_code *images,
                                size_t count, const jit *options, cuda_program *made)
{
    for (size_t i = 0; i < count; i++)
        TRY(add_image(on, linker, &images[i], options));
    void *linked = NULL; /* the linker owns it */
    char *kept = NULL;
    TRY(check_build(CUDA(on, cuLinkComplete, linker, &linked, &made->image.bytes),
                    "to link the inputs", options));
    ARENA_NEW(&made->memory, kept, made->image.bytes + 1);
    made->image.data = memcpy(kept, linked, made->image.bytes);
    return FERRY_OK;
}

static ferry_status link_in_driver(space *on, const ferry_code *images, size_t count,
                                   cuda_program *made)
{
    if (!cuda.cuLinkCreate || !cuda.cuLinkAddData || !cuda.cuLinkComplete || !cuda.cuLinkDestroy)
        return fail(FERRY_UNSUPPORTED, "this CUDA driver cannot link");
    jit options;
    CUlinkState linker = NULL;
    jit_init(&options);
    TRY(CUDA(on, cuLinkCreate, COUNT_OF(options.keys), options.keys, options.values, &linker));
    ferry_status status = link_images(on, linker, images, count, &options, made);
    cuda.cuLinkDestroy(linker);
    return status;
}

/* These are the driver's answers to a cubin, and to PTX, from a newer toolkit than its own. */
static bool may_be_too_new(const ferry_error *refusal)
{
    return refusal->code == CUDA_ERROR_NO_BINARY_FOR_GPU ||
           refusal->code == CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
}

/* Without nvJitLink, it adds the remedy to the driver's refusal. */
static bool can_link_in_toolkit(void)
{
    char remedy[256];
    {
        KEEP_LAST_ERROR();
        if (cuda_jit_link_load() == FERRY_OK)
            return true;
        snprintf(remedy, sizeof remedy, "%s", ferry_last_error()->message);
    }
    error_describe(*ferry_last_error(), "%s\n%s", ferry_last_error()->message, remedy);
    return false;
}

static ferry_status link_image(space *on, const program_spec *spec, cuda_program *made)
{
    ON_SCOPE_EXIT(arena_free) arena scratch = {0};
    ferry_code *images = NULL;
    size_t count = spec->input_count;
    ARENA_NEW(&scratch, images, count);
    for (size_t i = 0; i < count; i++)
        TRY(make_image(on, spec, &spec->inputs[i], &scratch, &images[i]));
    made->image = (ferry_code){.kind = FERRY_CODE_CUBIN, .name = "the linked code"};
    ferry_status status = link_in_driver(on, images, count, made);
    if (status != FERRY_BUILD_FAILED || !may_be_too_new(ferry_last_error()) ||
        !can_link_in_toolkit())
        return status;
    return cuda_jit_link(cuda_device(on), images, count, spec->options, &made->memory,
                         &made->image);
}

static ferry_status build(space *on, const program_spec *spec, cuda_program *made)
{
    CUDA_ENTER(on);
    TRY(spec->input_count > 1 ? link_image(on, spec, made)
                              : make_image(on, spec, spec->inputs, &made->memory, &made->image));
    jit options;
    jit_init(&options);
    return check_build(CUDA(on, cuModuleLoadDataEx, &made->module, made->image.data,
                            COUNT_OF(options.keys), options.keys, options.values),
                       made->image.name, &options);
}

ferry_status cuda_program_build(space *on, const program_spec *spec, void **program)
{
    cuda_program *made = calloc(1, sizeof *made);
    if (!made)
        return fail_no_memory();
    made->is_portable = spec->is_portable;
    ferry_status status = build(on, spec, made);
    if (status == FERRY_OK)
        *program = made;
    else
        cuda_program_release(on, made);
    return status;
}

void cuda_program_release(space *on, void *program)
{
    cuda_program *built = program;
    CUDA_SCOPE(on->driver);
    if (built->module)
        cuda.cuModuleUnload(built->module);
    arena_free(&built->memory);
    free(built);
}

ferry_status cuda_program_binary(space *on, void *program, arena *memory, ferry_code *binary)
{
    (void)on, (void)memory;
    *binary = ((cuda_program *)program)->image;
    return FERRY_OK;
}
