#include "findings.h"

#include <string.h>

json_t *finding_in(const outcome *result, const char *name)
{
    json_t *checks = array_field(json_of(result), "checks");
    for (size_t i = 0; i < json_array_size(checks); i++)
        if (strcmp(text_field(json_array_get(checks, i), "name"), name) == 0)
            return json_array_get(checks, i);
    cr_assert_fail("no check '%s' in:\n%s", name, result->out);
    return NULL;
}

void expect_finding(const outcome *result, const char *name, const char *status, const char *detail)
{
    json_t *found = finding_in(result, name);
    cr_assert_str_eq(text_field(found, "status"), status, "%s is not %s:\n%s", name, status,
                     result->out);
    expect_mention(text_field(found, "detail"), detail);
    cr_assert_eq(text_or_null_field(found, "remedy") == NULL, strcmp(status, "ok") == 0);
}
