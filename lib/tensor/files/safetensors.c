/* The safetensors header: JSON that gives each tensor a dtype, a shape and a range of the data. */
#include "tensor/files/json.h"

#include <inttypes.h>
#include <string.h>

#define METADATA_KEY "__metadata__"
#define LENGTH_BYTES sizeof(uint64_t)

typedef struct stored_type {
    const char *code;
    ferry_dtype dtype;
    unsigned bits;    /* of an element that is packed; else 0 */
    const char *name; /* of such an element */
} stored_type;

static const stored_type types[] = {
    {"BOOL", FERRY_BOOL, 0, NULL},
    {"I8", FERRY_INT8, 0, NULL},
    {"I16", FERRY_INT16, 0, NULL},
    {"I32", FERRY_INT32, 0, NULL},
    {"I64", FERRY_INT64, 0, NULL},
    {"U8", FERRY_UINT8, 0, NULL},
    {"U16", FERRY_UINT16, 0, NULL},
    {"U32", FERRY_UINT32, 0, NULL},
    {"U64", FERRY_UINT64, 0, NULL},
    {"F16", FERRY_FLOAT16, 0, NULL},
    {"BF16", FERRY_BFLOAT16, 0, NULL},
    {"F32", FERRY_FLOAT32, 0, NULL},
    {"F64", FERRY_FLOAT64, 0, NULL},
    {"C64", FERRY_COMPLEX64, 0, NULL},
    {"F8_E4M3", FERRY_FLOAT8_E4M3FN, 0, NULL},
    {"F8_E4M3FNUZ", FERRY_FLOAT8_E4M3FNUZ, 0, NULL},
    {"F8_E5M2", FERRY_FLOAT8_E5M2, 0, NULL},
    {"F8_E5M2FNUZ", FERRY_FLOAT8_E5M2FNUZ, 0, NULL},
    {"F8_E8M0", FERRY_FLOAT8_E8M0FNU, 0, NULL},
    {"F4", FERRY_FLOAT4_E2M1FN_X2, 4, "float4_e2m1fn"},
    {"F6_E2M3", FERRY_FLOAT6_E2M3FN_PACKED, 6, "float6_e2m3fn"},
    {"F6_E3M2", FERRY_FLOAT6_E3M2FN_PACKED, 6, "float6_e3m2fn"},
};

static bool is_count(const json_t *value)
{
    return json_is_integer(value) && json_integer_value(value) >= 0;
}

static ferry_status read_type(const tensor_file *file, const char *name, const json_t *value,
                              const stored_type **type)
{
    const char *code = json_is_string(value) ? json_string_value(value) : "none";
    for (*type = types; *type < types + COUNT_OF(types); ++*type)
        if (!strcmp((*type)->code, code))
            return FERRY_OK;
    return fail_format(file, "gives `%.*s` the unknown dtype %.*s", NAME_ARGS(name),
                       NAME_ARGS(code));
}

static ferry_status read_shape(const tensor_file *file, const json_t *value, int64_t *shape,
                               ferry_archive_entry *entry)
{
    bool valid = json_is_array(value);
    entry->ndim = json_array_size(value);
    entry->shape = shape;
    if (entry->ndim > FERRY_MAX_NDIM)
        return fail_format(file, "gives `%.*s` %zu axes; the limit is %d", NAME_ARGS(entry->name),
                           entry->ndim, FERRY_MAX_NDIM);
    for (size_t i = 0; i < entry->ndim; i++) {
        valid &= is_count(json_array_get(value, i));
        shape[i] = json_integer_value(json_array_get(value, i));
    }
    return valid ? FERRY_OK
                 : fail_format(file, "gives `%.*s` no shape of whole numbers from 0 up",
                               NAME_ARGS(entry->name));
}

/* Turns a shape of elements narrower than a byte into one of bytes. */
static ferry_status pack_shape(const tensor_file *file, const stored_type *type, int64_t *packed,
                               ferry_archive_entry *entry)
{
    layout form;
    if (!entry->ndim ||
        layout_make(&form, FERRY_UINT8, entry->ndim, entry->shape, NULL) != FERRY_OK ||
        form.count * type->bits % 8)
        return fail_format(file,
                           "gives `%.*s` a shape that overflows, or does not fill whole bytes",
                           NAME_ARGS(entry->name));
    entry->stored_dtype = type->name;
    entry->stored_ndim = entry->ndim;
    entry->stored_shape = entry->shape;
    memcpy(packed, entry->shape, entry->ndim * sizeof *packed);
    if (packed[entry->ndim - 1] * type->bits % 8) {
        entry->ndim = 1;
        packed[0] = (int64_t)form.count;
    }
    packed[entry->ndim - 1] = packed[entry->ndim - 1] * type->bits / 8;
    entry->shape = packed;
    return FERRY_OK;
}

/* Its offset counts from the start of the data for now. */
static ferry_status read_tensor(const tensor_file *file, const char *name, const json_t *value,
                                listing *found)
{
    const json_t *range = json_object_get(value, "data_offsets");
    const json_t *begin = json_array_get(range, 0), *end = json_array_get(range, 1);
    if (json_array_size(range) != 2 || !is_count(begin) || !is_count(end))
        return fail_format(file, "gives `%.*s` no data_offsets of two whole numbers",
                           NAME_ARGS(name));
    const stored_type *type = NULL;
    int64_t shape[FERRY_MAX_NDIM], packed[FERRY_MAX_NDIM];
    TRY(read_type(file, name, json_object_get(value, "dtype"), &type));
    ferry_archive_entry entry = {.name = name,
                                 .dtype = type->dtype,
                                 .byte_swapped = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ &&
                                                 ferry_dtype_bytes(type->dtype) > 1,
                                 .offset = (uint64_t)json_integer_value(begin)};
    TRY(read_shape(file, json_object_get(value, "shape"), shape, &entry));
    if (type->bits)
        TRY(pack_shape(file, type, packed, &entry));
    TRY(listing_add(found, file, entry));

    int64_t given = json_integer_value(end) - json_integer_value(begin);
    uint64_t needed = found->tensors.items[found->tensors.count - 1].entry.bytes;
    if (given < 0 || (uint64_t)given != needed)
        return fail_format(file,
                           "gives `%.*s` %" PRId64 " bytes, but its dtype and shape make %" PRIu64,
                           NAME_ARGS(name), given, needed);
    return FERRY_OK;
}

static int by_place(const void *left, const void *right)
{
    const ferry_archive_entry *a = left, *b = right;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return a->bytes != b->bytes ? (a->bytes < b->bytes ? -1 : 1) : strcmp(a->name, b->name);
}

/* The format has the tensors cover the data exactly, so that nothing can hide in a file. */
static ferry_status check_coverage(const tensor_file *file, uint64_t start, stored_tensor *first,
                                   size_t count)
{
    uint64_t reached = 0;
    if (count)
        qsort(first, count, sizeof *first, by_place);
    for (size_t i = 0; i < count; i++) {
        ferry_archive_entry *each = &first[i].entry;
        if (each->offset < reached)
            return fail_format(file, "has tensors that overlap: `%.*s` and `%.*s`",
                               NAME_ARGS(first[i - 1].entry.name), NAME_ARGS(each->name));
        if (each->offset > reached)
            return fail_format(file, "has a hole of %" PRIu64 " bytes before `%.*s`",
                               each->offset - reached, NAME_ARGS(each->name));
        reached += each->bytes;
        each->offset += start;
    }
    if (start + reached < file->bytes)
        return fail_format(file, "has a hole of %" PRIu64 " bytes after its last tensor",
                           file->bytes - start - reached);
    return start + reached > file->bytes ? fail_truncated(file, start + reached) : FERRY_OK;
}

static ferry_status read_members(const tensor_file *file, json_t *object, listing *found)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value)
        TRY(strcmp(key, METADATA_KEY) ? read_tensor(file, key, value, found)
                                      : json_list_metadata(file, value, found));
    return FERRY_OK;
}

ferry_status safetensors_parse(const tensor_file *file, text header, uint64_t offset,
                               listing *found)
{
    json_t *object = NULL;
    size_t before = found->tensors.count;
    TRY(json_parse_object(file, header, &object));
    ferry_status status = read_members(file, object, found);
    json_decref(object);
    TRY(status);
    size_t count = found->tensors.count - before;
    return check_coverage(file, offset, count ? &found->tensors.items[before] : NULL, count);
}

static bool is_utf8(const char *string)
{
    for (size_t bytes = 1; *string; string += bytes)
        if (!(bytes = utf8_character_bytes(string)))
            return false;
    return true;
}

/* Takes over the value, also when it fails. */
static ferry_status add_member(json_t *object, const char *what, const char *key, json_t *value)
{
    bool taken = json_object_get(object, key);
    if (taken || !is_utf8(key)) {
        json_decref(value);
        return fail(FERRY_INVALID_ARGUMENT, "the %s `%.*s` %s", what, NAME_ARGS(key),
                    taken ? "comes twice" : "is not UTF-8");
    }
    return json_object_set_new(object, key, value) ? fail_no_memory() : FERRY_OK;
}

static ferry_status write_metadata(json_t *header, const ferry_metadata *metadata, size_t count)
{
    json_t *object = json_object();
    TRY(add_member(header, "key", METADATA_KEY, object));
    for (size_t i = 0; i < count; i++) {
        if (!metadata[i].key || !metadata[i].value || !is_utf8(metadata[i].value))
            return fail(FERRY_INVALID_ARGUMENT, "metadata %zu is NULL or not UTF-8", i);
        TRY(add_member(object, "metadata key", metadata[i].key, json_string(metadata[i].value)));
    }
    return FERRY_OK;
}

static ferry_status write_tensor(json_t *header, const ferry_save_item *item, size_t *offset)
{
    const ferry_tensor_info *tensor = &item->tensor->info;
    const stored_type *type = types;
    while (type < types + COUNT_OF(types) && type->dtype != tensor->dtype)
        type++;
    if (type == types + COUNT_OF(types))
        return fail(FERRY_UNSUPPORTED, "`%.*s` is %s, which safetensors lacks; save it as .npy",
                    NAME_ARGS(item->name), ferry_dtype_name(tensor->dtype));
    if (type->bits && (!tensor->ndim || tensor->shape[tensor->ndim - 1] * 8 % type->bits))
        return fail(FERRY_INVALID_ARGUMENT, "the last axis of `%.*s` does not hold whole elements",
                    NAME_ARGS(item->name));
    if (!strcmp(item->name, METADATA_KEY))
        return fail(FERRY_INVALID_ARGUMENT,
                    "safetensors keeps the name " METADATA_KEY " for itself");

    json_t *shape = json_array();
    for (size_t i = 0; i < tensor->ndim; i++) {
        bool packed = type->bits && i + 1 == tensor->ndim;
        json_array_append_new(
            shape, json_integer(packed ? tensor->shape[i] * 8 / type->bits : tensor->shape[i]));
    }
    if (json_array_size(shape) != tensor->ndim) {
        json_decref(shape);
        return fail_no_memory();
    }
    json_int_t begin = (json_int_t)*offset;
    *offset += tensor->count * ferry_dtype_bytes(tensor->dtype);
    return add_member(header, "name", item->name,
                      json_pack("{s:s,s:o,s:[II]}", "dtype", type->code, "shape", shape,
                                "data_offsets", begin, (json_int_t)*offset));
}

/* Padded, so that the data starts at a multiple of the largest element. */
static ferry_status serialize(const json_t *object, header_bytes *header)
{
    size_t length = json_dumpb(object, NULL, 0, JSON_COMPACT),
           padded = round_up(length, LENGTH_BYTES);
    if (padded > LARGEST_HEADER)
        return fail(FERRY_OUT_OF_RANGE, "the header would have %zu bytes; the limit is 100 MB",
                    padded);
    char *data = length ? malloc(LENGTH_BYTES + padded) : NULL;
    if (!data || json_dumpb(object, data + LENGTH_BYTES, length, JSON_COMPACT) != length) {
        free(data);
        return fail_no_memory();
    }
    for (size_t i = 0; i < LENGTH_BYTES; i++)
        data[i] = (char)(padded >> 8 * i);
    memset(data + LENGTH_BYTES + length, ' ', padded - length);
    *header = (header_bytes){data, LENGTH_BYTES + padded};
    return FERRY_OK;
}

ferry_status safetensors_write_header(const ferry_save_item *items, size_t count,
                                      const ferry_metadata *metadata, size_t metadata_count,
                                      header_bytes *header)
{
    if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
        return fail(FERRY_UNSUPPORTED, "safetensors is little-endian, and this machine is not");
    json_t *object = json_object();
    ferry_status status =
        metadata_count ? write_metadata(object, metadata, metadata_count) : FERRY_OK;
    for (size_t i = 0, offset = 0; i < count && status == FERRY_OK; i++)
        status = write_tensor(object, &items[i], &offset);
    if (status == FERRY_OK)
        status = serialize(object, header);
    json_decref(object);
    return status;
}
