#include "tools/json.h"

#include "lib/base/utf8.h"
#include "tools/terminal.h"

#include <stdlib.h>
#include <string.h>

#define REPLACEMENT "\xef\xbf\xbd"

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    char *clean = malloc(strlen(text) * strlen(REPLACEMENT) + 1);
    if (!clean)
        return NULL;
    char *end = clean;
    while (*text) {
        uint32_t point;
        size_t length = utf8_decode(text, &point);
        end = length ? mempcpy(end, text, length) : stpcpy(end, REPLACEMENT);
        text += length ? length : 1;
    }
    json_t *string = json_stringn(clean, (size_t)(end - clean));
    free(clean);
    return string;
}

json_t *json_text_unless(const char *text, const char *unknown)
{
    return json_text(strcmp(text, unknown) == 0 ? NULL : text);
}

/* A machine's file can give infinity, for which json_real returns NULL. */
json_t *json_measure(double value)
{
    json_t *number = value > 0 ? json_real(value) : NULL;
    return number ? number : json_null();
}

json_t *json_numbers(const unsigned *numbers, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_push(&array, json_integer(numbers[i]));
    return array;
}

json_t *json_object_of(const json_field *fields)
{
    json_t *object = json_object();
    for (; fields->key; fields++) {
        if (json_object_set_new(object, fields->key, fields->value) != 0) {
            json_decref(object);
            object = NULL;
        }
    }
    return object;
}

void json_push(json_t **array, json_t *item)
{
    if (json_array_append_new(*array, item) != 0) {
        json_decref(*array);
        *array = NULL;
    }
}

char *json_document(json_t *fields)
{
    json_t *document = json_pack("{s:i}", "schema", SCHEMA_VERSION);
    char *text = json_object_update(document, fields) == 0
                     ? json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(9))
                     : NULL;
    json_decref(document);
    json_decref(fields);
    return text;
}

bool print_json(json_t *fields)
{
    char *text = json_document(fields);
    if (!text)
        return report_error("out of memory");
    puts(text);
    free(text);
    return true;
}
