#include "tensor/files/json.h"

#include "base/input_file.h"
#include "base/utf8.h"

#include <string.h>

ferry_status json_parse_object(const tensor_file *file, text source, json_t **object)
{
    /* Jansson would skip one that follows a number. */
    const char *nul = memchr(source.start, '\0', source.length);
    if (nul)
        return fail_format(file, "has damaged JSON: byte %td of it is a NUL", nul - source.start);
    json_error_t error;
    json_t *parsed = json_loadb(source.start, source.length, JSON_REJECT_DUPLICATES, &error);
    if (json_is_object(parsed)) {
        *object = parsed;
        return FERRY_OK;
    }
    if (parsed) {
        json_decref(parsed);
        return fail_format(file, "has JSON that is no object");
    }
    switch (json_error_code(&error)) {
    case json_error_out_of_memory:
        return fail_no_memory();
    case json_error_premature_end_of_input:
        return fail_format(file, "has JSON that is truncated, as by an unfinished download");
    case json_error_duplicate_key:
        return fail_format(file, "has a duplicate name: %s", error.text);
    case json_error_numeric_overflow:
        return fail_format(file, "has a number that overflows: %s", error.text);
    case json_error_null_character:
    case json_error_null_byte_in_key:
        return fail_format(file, "has a NUL character in a name or value, which C cannot pass on");
    default:
        return fail_format(file, "has damaged JSON at byte %d of it: %s", error.position,
                           error.text);
    }
}

/* Takes the character off the front, if it is there, with the white space around it. */
static bool take_mark(text *rest, char mark)
{
    bool taken = false;
    for (; rest->length; rest->start++, rest->length--) {
        if (*rest->start == mark && !taken)
            taken = true;
        else if (!strchr(" \t\r\n", *rest->start))
            break;
    }
    return taken;
}

/* Takes a value off the front, or returns NULL. */
static json_t *take_value(text *rest)
{
    json_error_t error;
    json_t *value =
        json_loadb(rest->start, rest->length,
                   JSON_REJECT_DUPLICATES | JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &error);
    if (value)
        *rest = (text){rest->start + error.position, rest->length - (size_t)error.position};
    return value;
}

/* Parsing all of the text names its fault. If it has none, an allocation has failed. */
static ferry_status fail_to_parse(const tensor_file *file, text source)
{
    json_auto_t *object = NULL;
    TRY(json_parse_object(file, source, &object));
    return fail_no_memory();
}

ferry_status json_read_members(const tensor_file *file, text source, json_member_reader *read,
                               listing *found)
{
    ON_SCOPE_EXIT(arena_free) arena scratch = {0};
    ON_SCOPE_EXIT(name_map_free) name_map keys = {0};
    text rest = source;
    if (memchr(source.start, '\0', source.length) || !take_mark(&rest, '{'))
        return fail_to_parse(file, source);
    while (!take_mark(&rest, '}')) {
        json_auto_t *key = !keys.count || take_mark(&rest, ',') ? take_value(&rest) : NULL;
        json_auto_t *value =
            json_is_string(key) && take_mark(&rest, ':') ? take_value(&rest) : NULL;
        if (!value || name_map_find(&keys, json_string_value(key)))
            return fail_to_parse(file, source);
        char *name = arena_copy(&scratch, json_string_value(key), json_string_length(key) + 1);
        TRY(arena_check(&scratch));
        TRY(name_map_add(&keys, name, name));
        TRY(read(file, name, value, found));
    }
    return rest.length ? fail_to_parse(file, source) : FERRY_OK;
}

ferry_status json_list_metadata(const tensor_file *file, json_t *object, listing *found)
{
    if (object && !json_is_null(object) && !json_is_object(object))
        return fail_format(file, "has metadata that is no object");
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value) {
        if (name_map_find(&found->metadata_keys, key))
            continue;
        char *spelled =
            json_is_string(value) ? NULL : json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
        if (!spelled && !json_is_string(value))
            return fail_no_memory();
        ferry_metadata pair = {
            arena_text(&found->memory, "%s", key),
            arena_text(&found->memory, "%s", spelled ? spelled : json_string_value(value))};
        free(spelled);
        TRY(VECTOR_PUSH(&found->metadata, pair));
        TRY(name_map_add(&found->metadata_keys, pair.key, pair.value));
    }
    return arena_check(&found->memory);
}

bool is_utf8(const char *string)
{
    uint32_t code;
    for (size_t bytes = 1; *string; string += bytes)
        if (!(bytes = utf8_decode(string, &code)))
            return false;
    return true;
}

ferry_status json_parse_file_if_it_contains(const char *path, const char *word, json_t **object)
{
    ON_SCOPE_EXIT(arena_free) arena scratch = {0};
    ON_SCOPE_EXIT(input_file_close) input_file input;
    ferry_status status = input_file_open(path, &input);
    if (status != FERRY_OK) /* it may be a dangling link */
        return status == FERRY_FILE_NOT_FOUND ? FERRY_OK : status;
    if (!S_ISREG(input.facts.st_mode) || input.facts.st_size > LARGEST_HEADER)
        return FERRY_OK;
    text source;
    input.if_unreadable = FERRY_TRANSFER_FAILED;
    TRY(input_file_read_all(&input, LARGEST_HEADER, &scratch, &source));
    if (!memmem(source.start, source.length, word, strlen(word)))
        return FERRY_OK;
    text_skip(&source, BOM);
    return json_parse_object(&(tensor_file){.path = path}, source, object);
}
