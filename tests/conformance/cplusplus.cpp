/* The headers, and what their macros expand to, are also C++ that draws no warning. */
#include <ferry/ferry.h>

#include <math.h>

/* Numerical codes have such macros of their own. */
#define SCALAR float
#define ARRAY SCALAR *

FERRY_KERNEL(clear, (FERRY_ARRAY(uint8_t, bytes)), bytes[ferry_x] = 0;);

/* clang-format off */
FERRY_KERNEL(blend, (FERRY_ARRAY(float, y), FERRY_ARRAY(const float, x), FERRY_SCALAR(SCALAR, a)),
    const bool skips = ferry_y > ferry_z;
    if (skips)
        return;
    y[ferry_x] = fmaf(a, x[ferry_x], y[ferry_x]);
);
/* clang-format on */

ferry_status launch_both(ferry_context *context, ferry_queue *queue, ferry_view y, ferry_view x)
{
    ferry_kernel *first = nullptr, *second = nullptr;
    ferry_kernel_create_portable(context, &clear, &first);
    ferry_kernel_create_portable(context, &blend, &second);
    const ferry_arg args[] = {ferry_inout(y), ferry_in(x), ferry_f32(2)};
    FERRY_LAUNCH(queue, first, ferry_grid(y.width), ferry_out(y));
    return ferry_launch(queue, second, ferry_grid(y.width / sizeof(float)), args, 3, nullptr);
}
