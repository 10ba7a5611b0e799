#include "tools/json.h"

#include "tools/terminal.h"

#include <stdlib.h>
#include <string.h>

#define SCHEMA_VERSION 1
#define REPLACEMENT "\xef\xbf\xbd"

/* The length of the UTF-8 character at `text`, or 0 if there is none. */
static size_t character_length(const unsigned char *text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text[0] < 0x80)
        return 1;
    if (text[0] < 0xc0 || text[0] >= 0xf8)
        return 0;
    size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    uint32_t point = text[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (text[i] & 0x3f);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point >= least[length] && point <= 0x10ffff && !surrogate ? length : 0;
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    char *clean = malloc(strlen(text) * strlen(REPLACEMENT) + 1);
    if (!clean)
        return NULL;
    char *end = clean;
    while (*text) {
        size_t length = character_length((const unsigned char *)text);
        end = length ? mempcpy(end, text, length) : stpcpy(end, REPLACEMENT);
        text += length ? length : 1;
    }
    json_t *string = json_stringn(clean, (size_t)(end - clean));
    free(clean);
    return string;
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

bool print_json(json_t *fields)
{
    json_t *document = json_pack("{s:i}", "schema", SCHEMA_VERSION);
    bool complete = json_object_update(document, fields) == 0;
    if (complete) {
        json_dumpf(document, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
        putchar('\n');
    }
    json_decref(document);
    json_decref(fields);
    return complete || report_error("out of memory");
}
