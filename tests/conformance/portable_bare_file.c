/* Kernels from a file that includes no header of the C library's, and whose char is unsigned. */
#include "portable_launch.h"
#include "support/check.h"

/* clang-format off */
static double abs(double number) { return number < 0 ? -number : number; }
static double round(double number) { return (int)number; }
static double y0(double number) { return number + 1; }

FERRY_KERNEL(own_abs, ONE_RESULT, out[0] = abs(v););
FERRY_KERNEL(own_round, ONE_RESULT, out[0] = round(v););
FERRY_KERNEL(own_bessel, ONE_RESULT, out[0] = y0(v););
FERRY_KERNEL(plain_char, ONE_RESULT, out[0] = (char)(int)(4 * v) + (signed char)(int)(4 * v););
FERRY_KERNEL(high_letter, ONE_RESULT, out[0] = v + '\xff';);
/* clang-format on */

void a_bare_files_kernels_keep_their_meaning(const target *on)
{
    check_creation_fails(&own_abs, "the function `abs`");
    check_creation_fails(&own_round, "the function `round`");
    check_creation_fails(&own_bessel, "the function `y0`");
    check_creation_fails(&high_letter, "past ASCII");
    if (!lacks_doubles(on))
        CHECK(result_of(on, &plain_char, NULL) == 253 - 3);
}
