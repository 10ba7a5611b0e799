#include "runtime/translate/function.h"

#include "base/util.h"

#include <ferry/portable_math.h>
#include <stdio.h>
#include <string.h>

#define LISTED(name) #name " "

#define OF_STDLIB "abs labs llabs"
#define BESSEL "j0 j1 jn y0 y1 yn j0f j1f jnf y0f y1f ynf"

/* The devices lack these, or give other results, so prelude.inc defines them as ferry_NAME. */
#define REPLACED OF_STDLIB " ilogb llrint llround lrint lround nearbyint scalbn"

/*
 * Each letter of `parameters` is the type of one:
 *   r   float if the name has the suffix f; else double in C, and overloaded in C++
 *   d   float if the name has the suffix f, else double
 *   i   int          l   long          a   int in C, and overloaded in C++
 */
static const struct {
    const char *parameters, *names;
} signatures[] = {
    {"r", FERRY_OF_ONE_REAL_(LISTED)},
    {"rr", FERRY_OF_TWO_REALS_(LISTED)},
    {"rrr", FERRY_OF_THREE_REALS_(LISTED)},
    {"ri", FERRY_OF_REAL_AND_INT_(LISTED)},
    {"d", "exp10 j0 j1 y0 y1"},
    {"id", "jn yn"},
    {"a", "abs"},
    {"l", "labs llabs"},
};

/* These take their arguments as they are, and prelude.inc defines all of them. */
#define CLASSIFICATIONS                                                                  \
    "isfinite isinf isnan isnormal signbit isgreater isgreaterequal isless islessequal " \
    "islessgreater isunordered"

/* These are treated the same way. Most are what the macros of the host's <math.h> expand to. */
#define OTHERS                                                                                 \
    "fpclassify __builtin_fpclassify __builtin_isinf_sign __builtin_inff __builtin_huge_valf " \
    "__builtin_huge_val __builtin_nanf __builtin_expect"

static void name_in_prelude(token name, device_call *call)
{
    while (text_skip(&name.spelling, "_"))
        continue;
    snprintf(call->name, sizeof call->name, "ferry_%.*s", TEXT_ARGS(name.spelling));
}

static const char *conversion(char parameter, bool is_float, bool is_overloaded)
{
    if (parameter == 'i' || parameter == 'a')
        return parameter == 'a' && is_overloaded ? NULL : "(int)";
    if (parameter == 'l')
        return "(long)";
    if (parameter == 'r' && is_overloaded)
        return "ferry_real";
    return is_float ? "(float)" : "(double)";
}

static bool find_in_table(token name, bool is_float, bool is_overloaded, device_call *call)
{
    size_t row = 0;
    while (row < COUNT_OF(signatures) && !token_is(name, signatures[row].names))
        row++;
    if (row == COUNT_OF(signatures) || (is_float && token_is(name, OF_STDLIB)))
        return false;

    const char *parameters = signatures[row].parameters;
    for (size_t i = 0; parameters[i]; i++) {
        const char *chosen = conversion(parameters[i], is_float, is_overloaded);
        call->conversions[i] = chosen;
        call->uses_double |= chosen && !strcmp(chosen, "(double)");
    }
    if (token_is(name, "pow"))
        call->square = is_float ? "ferry_squaref" : "ferry_square";
    if (token_is(name, REPLACED))
        name_in_prelude(name, call);
    else if (is_overloaded && !strncmp(parameters, "rr", 2))
        snprintf(call->name, sizeof call->name, "FERRY_MIXED(%.*s)", TEXT_ARGS(name.spelling));
    else
        snprintf(call->name, sizeof call->name, "%.*s", TEXT_ARGS(name.spelling));
    return true;
}

static bool may_be_user_defined(token name, const ferry_portable *code)
{
    if (token_is(name, OF_STDLIB))
        return code->may_define_abs;
    return token_is(name, BESSEL) ? code->may_define_bessel : code->may_define_math;
}

bool function_find(token name, const ferry_portable *code, device_call *call)
{
    *call = (device_call){.uses_double = token_is(name, "__builtin_huge_val")};
    token plain = name;
    bool is_builtin = text_skip(&plain.spelling, "__builtin_");
    if (!is_builtin && may_be_user_defined(name, code))
        return false;
    call->is_classification = token_is(plain, CLASSIFICATIONS);
    if (call->is_classification || token_is(name, OTHERS)) {
        name_in_prelude(call->is_classification ? plain : name, call);
        return true;
    }
    if (find_in_table(plain, false, !is_builtin && !code->is_c, call))
        return true;
    if (token_end(plain)[-1] != 'f')
        return false;
    plain.spelling.length--;
    return find_in_table(plain, true, false, call);
}
