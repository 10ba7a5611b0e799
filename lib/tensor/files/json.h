/* The JSON in safetensors headers and indexes. */
#ifndef FERRY_TENSOR_FILES_JSON_H
#define FERRY_TENSOR_FILES_JSON_H

#include "tensor/files/listing.h"

#include <jansson.h>

/* Parses an object that has no key twice, at any depth. The caller releases it. */
ferry_status json_parse_object(const tensor_file *file, text source, json_t **object);

/*
 * The same checks, but it hands over one member at a time. A tree of a large header would take
 * three times as long to build and free, and ten times its text's memory.
 */
typedef ferry_status json_member_reader(const tensor_file *file, const char *key, json_t *value,
                                        listing *found);
ferry_status json_read_members(const tensor_file *file, text source, json_member_reader *read,
                               listing *found);

/*
 * Parses a JSON file only if it contains `word`, and otherwise leaves `*object` NULL. That keeps
 * most files unparsed, which matters because Python writes Infinity and NaN into a config.json, and
 * those are not JSON.
 */
ferry_status json_parse_file_if_it_contains(const char *path, const char *word, json_t **object);

/*
 * Adds an object's members to the metadata, or nothing for null. A value that is no string is added
 * as its JSON. Shards repeat each other's metadata, so a key keeps its first value.
 */
ferry_status json_list_metadata(const tensor_file *file, json_t *object, listing *found);

/* JSON can hold no other text. */
bool is_utf8(const char *string);

#endif
