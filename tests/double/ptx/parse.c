/* Parses a module: its header, and each kernel's parameters and registers. */
#include "forms.h"
#include "statement.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void parse_header(struct scanner *scanner)
{
    scan_expect(scanner, ".version");
    scan_word(scanner);
    scan_expect(scanner, ".target");
    struct word target = scan_word(scanner);
    if (strncmp(target.text, "sm_", 3) != 0 ||
        strtol(target.text + 3, NULL, 10) > gpu_architecture())
        scan_fail(scanner, "'%s' does not run on sm_%d", target.text, gpu_architecture());
    scan_expect(scanner, ".address_size");
    scan_expect(scanner, "64");
}

static unsigned parse_type_bits(struct scanner *scanner)
{
    struct word name = scan_word(scanner);
    struct type type = type_named(name.text);
    if (type.kind)
        return type.bits;
    scan_fail(scanner, "the type '%s' is not modelled", name.text);
    return 64;
}

static void parse_parameters(struct scope *scope)
{
    struct scanner *scanner = scope->scanner;
    if (!scan_accept(scanner, "(") || scan_accept(scanner, ")"))
        return;
    do {
        scan_expect(scanner, ".param");
        unsigned bits = parse_type_bits(scanner);
        if (bits == 1)
            scan_fail(scanner, "a predicate cannot be a parameter");
        scope_add_parameter(scope, scan_word(scanner).text, bits);
    } while (scan_accept(scanner, ","));
    scan_expect(scanner, ")");
}

/* %r<3> declares %r0, %r1 and %r2. */
static void parse_numbered_registers(struct scope *scope, const char *stem, unsigned bits)
{
    uint64_t count = scan_integer(scope->scanner);
    scan_expect(scope->scanner, ">");
    for (unsigned i = 0; i < count && !scope->scanner->failed; i++) {
        char name[MAX_NAME + 16];
        snprintf(name, sizeof name, "%s%u", stem, i);
        scope_add_register(scope, name, bits);
    }
}

static void parse_registers(struct scope *scope)
{
    struct scanner *scanner = scope->scanner;
    unsigned bits = parse_type_bits(scanner);
    do {
        struct word name = scan_word(scanner);
        if (scan_accept(scanner, "<"))
            parse_numbered_registers(scope, name.text, bits);
        else
            scope_add_register(scope, name.text, bits);
    } while (scan_accept(scanner, ","));
    scan_expect(scanner, ";");
}

static void parse_body(struct scope *scope)
{
    struct scanner *scanner = scope->scanner;
    scan_expect(scanner, "{");
    while (!scanner->failed && !scan_accept(scanner, "}")) {
        if (scan_accept(scanner, ".reg"))
            parse_registers(scope);
        else
            parse_statement(scope);
    }
    scope_check_labels(scope);
}

static void parse_kernel(struct scanner *scanner, struct ptx_module *module)
{
    scan_accept(scanner, ".visible");
    scan_expect(scanner, ".entry");
    struct word name = scan_word(scanner);
    if (ptx_find(module, name.text))
        scan_fail(scanner, "'%s' is defined twice", name.text);

    struct ptx_kernel *kernel = allocate(sizeof *kernel);
    memcpy(kernel->name, name.text, sizeof kernel->name);
    kernel->entry.parameters = kernel->parameters;
    kernel->next = module->kernels;
    module->kernels = kernel;

    struct scope *scope = scope_create(scanner, kernel);
    parse_parameters(scope);
    parse_body(scope);
    free(scope);
}

struct ptx_module *ptx_parse(const char *text, char log[PTX_LOG_BYTES])
{
    struct scanner scanner;
    scan_start(&scanner, text, log);
    parse_header(&scanner);
    struct ptx_module *module = allocate(sizeof *module);
    while (!scan_at_end(&scanner))
        parse_kernel(&scanner, module);
    if (!scanner.failed)
        return module;
    ptx_free(module);
    return NULL;
}

void ptx_free(struct ptx_module *module)
{
    while (module->kernels) {
        struct ptx_kernel *kernel = module->kernels;
        module->kernels = kernel->next;
        free(kernel);
    }
    free(module);
}

const struct kernel_entry *ptx_find(const struct ptx_module *module, const char *name)
{
    for (const struct ptx_kernel *kernel = module->kernels; kernel; kernel = kernel->next)
        if (strcmp(kernel->name, name) == 0)
            return &kernel->entry;
    return NULL;
}
