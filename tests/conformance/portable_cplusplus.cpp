/* Portable kernels from C++. With only these headers, the global names are not overloaded. */
#include "portable_cases.h"
#include "portable_reductions.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdlib>

using std::fpclassify;
using std::isfinite;
using std::isgreater;
using std::isgreaterequal;
using std::isinf;
using std::isless;
using std::islessequal;
using std::islessgreater;
using std::isnan;
using std::isnormal;
using std::isunordered;
using std::signbit;

DEFINE_CASES(cplusplus_cases, CASES);
DEFINE_CASES(cplusplus_integer_cases, INTEGER_CASES);

#define ONE_RESULT (FERRY_ARRAY(double, out), FERRY_SCALAR(double, v))
FERRY_KERNEL(absolute, ONE_RESULT, out[0] = abs(v) + abs(2U - 7U) + abs(2UL - 1'007UL) - 1'010;);
FERRY_KERNEL(root, ONE_RESULT, out[0] = v * sqrt(2););
FERRY_KERNEL(global, ONE_RESULT, out[0] = ::abs(v););
FERRY_KERNEL(reference, ONE_RESULT, double &first = out[0]; first = v;);
FERRY_KERNEL(deduced, ONE_RESULT, auto copy = v; out[0] = copy;);
FERRY_KERNEL(exchange, ONE_RESULT, std::swap(out[0], v););

const ferry_portable *const cplusplus_survey = &survey;
const ferry_portable *const cplusplus_abs = &absolute;
const ferry_portable *const cplusplus_root = &root;
const ferry_portable *const cplusplus_global = &global;
const ferry_portable *const cplusplus_reference = &reference;
const ferry_portable *const cplusplus_auto = &deduced;
const ferry_portable *const cplusplus_swap = &exchange;

/* Neither the file's functions of a standard name nor its packing may reach the host alone. */
namespace
{
#pragma pack(push, 1)
[[maybe_unused]] double labs(double)
{
    return 40;
}
[[maybe_unused]] float sqrtf(float)
{
    return 50;
}
[[maybe_unused]] float exp10(float)
{
    return 60;
}
[[maybe_unused]] int signbit(double)
{
    return 70;
}
FERRY_KERNEL(
    shadowed, ONE_RESULT,
    struct {
        char a;
        double b;
    } both = {0, v};
    out[0] = labs(v) + sqrtf(0) + (long)exp10(-1.0F) - signbit(v) * both.b + sizeof both - 16;);
#pragma pack(pop)
} // namespace

const ferry_portable *const cplusplus_shadowed = &shadowed;
