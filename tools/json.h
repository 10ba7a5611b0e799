/*
 * The output of --json, whose fields abi/command.txt lists. A field is always there, and null if it
 * is unknown or was not asked for.
 */
#ifndef TOOLS_JSON_H
#define TOOLS_JSON_H

#include <jansson.h>
#include <stdbool.h>

#define SCHEMA_VERSION 1

/* A string with U+FFFD for each byte that is not UTF-8, as a file's name may have. NULL is null. */
json_t *json_text(const char *text);

/* Like json_text, but null if `text` equals `unknown`, the library's placeholder. */
json_t *json_text_unless(const char *text, const char *unknown);

/* Null unless it is positive and finite. */
json_t *json_measure(double value);

json_t *json_numbers(const unsigned *numbers, size_t count);

typedef struct json_field {
    const char *key;
    json_t *value;
} json_field;

/* Consumes the values of `fields`, which end with a zeroed one. NULL if any is missing. */
json_t *json_object_of(const json_field *fields);

/* Appends and consumes `item`. If either is missing the array becomes NULL, and stays so. */
void json_push(json_t **array, json_t *item);

/* Consumes `fields`, and gives their text after the schema's version, to be freed; or NULL. */
char *json_document(json_t *fields);

/* Prints that text. NULL is reported as a failure. */
bool print_json(json_t *fields);

#endif
