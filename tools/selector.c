#include "tools/selector.h"

#include "tools/terminal.h"

exit_code open_selected(const command *self, ferry_context *context, const char *selector,
                        ferry_device **device)
{
    ferry_status status = ferry_device_open(context, selector, device);
    if (status == FERRY_INVALID_ARGUMENT)
        return usage_error(self, "%s", ferry_last_error()->message);
    return succeeded(status) ? EXIT_OK : EXIT_FAILED;
}
