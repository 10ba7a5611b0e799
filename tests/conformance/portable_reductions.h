/* Kernels with reductions, which a C file and a C++ file each compile. */
#ifndef FERRY_TESTS_PORTABLE_REDUCTIONS_H
#define FERRY_TESTS_PORTABLE_REDUCTIONS_H

#include <ferry/ferry.h>

#ifdef __cplusplus
extern "C" {
#endif
extern const ferry_portable *const cplusplus_survey;
#ifdef __cplusplus
}
#endif

/* clang-format off */
/* It counts its visits to each item. An item whose value is zero has no share in any result. */
FERRY_KERNEL(survey,
    (FERRY_SUM(double, sum), FERRY_MIN(double, least), FERRY_MAX(float, most),
     FERRY_SUM(uint32_t, count), FERRY_MIN(int32_t, least_int), FERRY_MAX(int64_t, most_long),
     FERRY_MIN(uint64_t, first), FERRY_MAX(uint32_t, last),
     FERRY_ARRAY(uint8_t, visits), FERRY_ARRAY(const double, values), FERRY_SCALAR(uint64_t, row),
     FERRY_SCALAR(uint64_t, slice)),
{
    slice *= ferry_z; /* Each item has its own copy. */
    const size_t i = slice + ferry_y * row + ferry_x;
    visits[i]++;
    if (values[i] == 0)
        return;
    const double value = values[i];
    sum += value;
    least = value;
    most = (float)value;
    count++;
    first = i + 0x8000000000000000;
    last = (uint32_t)i + 0x7fffffff;
    if (value != value)
        return;
    if (value < least_int)
        least_int = (int32_t)value;
    most_long = (int64_t)value * 0x100000000;
});
/* clang-format on */

#endif
