/* What portable kernels cannot use is refused when they are created, with or without a device. */
#undef NDEBUG
#include "portable_cases.h"
#include "portable_launch.h"
#include "support/support.h"

#include <assert.h>
#include <math.h>

/* clang-format off */
/* NOLINTBEGIN: all of this is at fault */

/* Each of these is also a device's, with another meaning. */
typedef double half;
enum { warpSize = 5 };
static const float M_PI_F = 3;
static double min(double a, double b) { return a < b ? b : a; }

struct outside { double a; };
static double undefined(double a) { return a; }

FERRY_DEFINITIONS(
    static const double SCALE = 2;
    static const double TABLE[] = {1, 2};
    static double undefined(double a);
    static double factorial(int n) { return n ? n * factorial(n - 1) : 1; }
    static double noisy(double a) { return a + rand(); }
    static const double *kept(void) { static const double one[] = {1}; return one; }
    typedef struct { double *cells; } field;
    typedef struct { bool is_on; } flags;
    typedef struct { int low : 3; } narrow;
    struct __attribute__((aligned(16))) roomy { float x; };
);

#define CASES_OF_BODIES(X)                                                                         \
    X(files_type, "`half`, unless", out[0] = sizeof(half) + v;)                                    \
    X(files_enum, "`warpSize`", out[0] = warpSize + v;)                                            \
    X(files_constant, "`M_PI_F`", out[0] = M_PI_F + v;)                                            \
    X(files_function, "the function `min`", out[0] = min(v, 1.0);)                                 \
    X(files_struct, "the struct `outside`", struct outside both; (void)both;)                      \
    X(bodiless, "`undefined`, whose body", out[0] = undefined(v);)                                 \
    X(recursive, "recursion", out[0] = factorial(3);)                                              \
    X(in_helper, "in `noisy` cannot use the function `rand`", out[0] = noisy(v);)                  \
    X(printing, "the function `printf`", printf("%f", v);)                                         \
    X(copying, "`memcpy`, which is neither", memcpy(out, &v, sizeof v);)                           \
    X(math_by_pointer, "the function `modf`", out[0] = modf(v, &v);)                               \
    X(asserting, "assert", assert(v < 0);)                                                         \
    X(wide_type, "long double", long const double sum = v; out[0] = (double)(sum + 1);)            \
    X(wide_constant, "the constant `1e30L`", out[0] = (double)(v + 1e30L - 1e30L);)                \
    X(complex_number, "`_Complex`", double _Complex z = v;)                                        \
    X(counter, "a static variable", static int calls; out[0] = v + ++calls;)                       \
    X(dangling, "a static constant", out[0] = *kept();)                                            \
    X(variable_length, "length is not constant", double t[ferry_x + 1];)                           \
    X(variable_rows, "length is not constant", int n = 2; double (*rows)[n] = (void *)out;)        \
    X(bit_field, "a bit-field", struct { int low : 3; } bits;)                                     \
    X(refused_type, "`narrow`, whose definition has a bit-field", narrow n;)                       \
    X(refused_tag, "`roomy`, whose definition has the attribute", struct roomy r;)                 \
    X(function_pointer, "a pointer to a function", double (*f)(double) = sqrt;)                    \
    X(array_or_local, "one pointer both", double *p = v < 0 ? out : &v;)                           \
    X(array_or_table, "one pointer both", const double *p = out; p = TABLE;)                       \
    X(local_atomic, "one pointer both", ferry_atomic_add(&v, 1);)                                  \
    X(constants_address, "the address of a constant", const double *p = &SCALE;)                   \
    X(alignment_test, "an address as a number", out[0] = (size_t)out % 64;)                        \
    X(nameless_array, "a compound literal", out[0] = (double[]){1, 2}[ferry_x];)                   \
    X(indexed_list, "an index in an initializer", double t[] = {[sizeof v] = 1};)                  \
    X(statement_value, "statements inside", out[0] = ({ v; });)                                    \
    X(type_of, "`__typeof__`", __typeof__(v) copy = v;)                                            \
    X(packed, "the attribute `packed`", struct __attribute__((packed)) { char c; int i; } s;)      \
    X(computed_enum, "an enum as a type", enum { FIRST = 1 - 2 } first = FIRST;)                   \
    X(derived_enum, "an enum as a type", enum { LOW = -1 }; enum { FIRST = LOW } first = FIRST;)   \
    X(bool_step, "on a bool", bool seen = false; seen++;)                                          \
    X(size_of_pointer, "sizeof on a pointer", out[0] = sizeof out;)                                \
    X(size_of_letter, "sizeof on", out[0] = v + sizeof 'a';)                                       \
    X(size_of_test, "sizeof on", out[0] = sizeof(v < 1);)                                          \
    X(size_of_class, "sizeof on", out[0] = sizeof(isnan(v));)

#define DEFINE(name, cause, ...) FERRY_KERNEL(name, ONE_RESULT, __VA_ARGS__);
#define CHECK_CASE(name, cause, ...) check_creation_fails(&name, cause);
CASES_OF_BODIES(DEFINE)

FERRY_KERNEL(pointer_inside, (FERRY_SCALAR(field, f)), f.cells[0] = 1;);
FERRY_KERNEL(bool_inside, (FERRY_SCALAR(flags, f)), (void)f;);
/* NOLINTEND */
/* clang-format on */

FERRY_KERNEL(plain, ONE_RESULT, out[0] = v;);

/* In a C++ file with these definitions, `body` is refused, and a kernel without it is not. */
static void check_definitions(const char *text, const char *body, const char *cause)
{
    const ferry_definitions block = {.text = text}, *list = &block;
    ferry_portable code = plain;
    code.definitions = &list;
    code.is_c = false;
    if (body) {
        new_portable(&code, NULL);
        code.body = body;
    }
    check_creation_fails(&code, cause);
}

static void each_is_refused_by_name(const target *host)
{
    (void)host;
    CASES_OF_BODIES(CHECK_CASE)
    check_creation_fails(&pointer_inside, "a pointer in the parameter `f`");
    check_creation_fails(&bool_inside, "a bool in the struct `f`");
    check_creation_fails(cplusplus_global, "`::`");
    check_creation_fails(cplusplus_reference, "a reference");
    check_creation_fails(cplusplus_auto, "`auto`");
    check_creation_fails(cplusplus_swap, "`std::swap`");
    check_definitions("static double step = 1;", "v = step;", "variable or pointer `step`");
    check_definitions("const double ROOTS[] = {sqrt(2)};", "v = ROOTS[0];", "in the table `ROOTS`");
    check_definitions("int f(int a) { return a; } int f(long a) { return 0; }", "f(1);",
                      "two helpers");
    check_definitions("int f(int &a) { return a; } int f(long a) { return 0; }", "f(1);",
                      "a reference");
    check_definitions("int f(int a) { return a; } namespace { int f(long a) { return 0; } }",
                      "f(1L);", "`namespace`");
    check_definitions("double round(double a) { return a; }", "round(v);",
                      "the standard function `round`");
    check_definitions("template <class T> T twice(T a) { return a + a; }", "twice(v);",
                      "`template`");
    check_definitions("typedef struct s alias; struct s { int a, b : 1; };", "alias x;",
                      "`s`, whose definition has a bit-field (in `");
    check_definitions("struct s { int a; }; s operator-(s x) { return x; }", "s x{1}; x = -x;",
                      "an overloaded operator");
    check_definitions("enum e { A }; int operator-(e x) { return 1; }", NULL,
                      "an overloaded operator");
    check_definitions("using namespace other;", NULL, "`using`");
    check_definitions("const int ALL[] = {1};", "for (int each : ALL) v += each;",
                      "a loop over a range (in `for (int each : ALL) v += each;`)");
}

/* Its version for one backend lets it be created, and other devices refuse it by the same name. */
static void without_its_replacement_it_is_refused(const target *on)
{
    const ferry_portable *const only = &counter;
    ferry_source source = {.size = sizeof source, .portable = &only, .portable_count = 1};
    source.cuda = "extern \"C\" __global__ void other(int *out) {}";
    source.opencl = "kernel void other(global int *out) {}";
    ferry_kernel *kernel = new_kernel(new_program(fixture_context(), &source), "counter");
    ferry_kernel_info info = {.size = sizeof info};
    if (is_host(on))
        MUST(ferry_kernel_query(kernel, on->device, &info));
    else
        REFUSES(FERRY_BUILD_FAILED, ferry_kernel_query(kernel, on->device, &info), "static");
}

TEST(portable, what_is_unsupported_is_refused_at_creation)
{
    ON_HOST(each_is_refused_by_name);
    ON_EACH_SAMPLE(without_its_replacement_it_is_refused);
    ON_EACH_SAMPLE(a_bare_files_kernels_keep_their_meaning);
}
