/* The safetensors header: JSON that gives each tensor a dtype, a shape and a range of the data. */
#include "tensor/files/json.h"

#include <inttypes.h>
#include <string.h>

#define METADATA_KEY "__metadata__"
#define LENGTH_BYTES sizeof(uint64_t)

static bool is_count(const json_t *value)
{
    return json_is_integer(value) && json_integer_value(value) >= 0;
}

static ferry_status read_type(const tensor_file *file, const json_t *value,
                              ferry_archive_entry *entry)
{
    const char *code = json_string_value(value);
    if (!code)
        return fail_format(file, "gives `%.*s` no dtype", NAME_ARGS(entry->name));
    const dtype_traits *type = NULL;
    for (entry->dtype = FERRY_BOOL; (type = dtype_traits_of(entry->dtype)); entry->dtype++)
        if (type->safetensors_name && !strcmp(type->safetensors_name, code))
            return FERRY_OK;
    return fail_format(file, "gives `%.*s` the unknown dtype %.*s", NAME_ARGS(entry->name),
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
static ferry_status pack_shape(const tensor_file *file, arena *memory, int64_t *packed,
                               ferry_archive_entry *entry)
{
    const char *name = ferry_dtype_name(entry->dtype); /* such as float4_e2m1fn_x2 */
    unsigned bits = dtype_packed_bits(entry->dtype);
    layout form;
    if (!entry->ndim ||
        layout_make(&form, FERRY_UINT8, entry->ndim, entry->shape, NULL) != FERRY_OK ||
        form.count * bits % 8)
        return fail_format(file,
                           "gives `%.*s` a shape that overflows, or does not fill whole bytes",
                           NAME_ARGS(entry->name));
    entry->stored_dtype = arena_text(memory, "%.*s", (int)(strrchr(name, '_') - name), name);
    entry->stored_ndim = entry->ndim;
    entry->stored_shape = entry->shape;
    memcpy(packed, entry->shape, entry->ndim * sizeof *packed);
    if (packed[entry->ndim - 1] * bits % 8) {
        entry->ndim = 1;
        packed[0] = (int64_t)form.count;
    }
    packed[entry->ndim - 1] = packed[entry->ndim - 1] * bits / 8;
    entry->shape = packed;
    return FERRY_OK;
}

/*
 * The tensor's offset counts from the start of the data, until check_coverage adds the header's
 * size.
 */
static ferry_status read_tensor(const tensor_file *file, const char *name, const json_t *value,
                                listing *found)
{
    const json_t *range = json_object_get(value, "data_offsets");
    const json_t *begin = json_array_get(range, 0), *end = json_array_get(range, 1);
    if (json_array_size(range) != 2 || !is_count(begin) || !is_count(end))
        return fail_format(file, "gives `%.*s` no data_offsets of two whole numbers",
                           NAME_ARGS(name));
    int64_t shape[FERRY_MAX_NDIM], packed[FERRY_MAX_NDIM];
    ferry_archive_entry entry = {.name = name, .offset = (uint64_t)json_integer_value(begin)};
    TRY(read_type(file, json_object_get(value, "dtype"), &entry));
    entry.byte_swapped =
        __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ && ferry_dtype_bytes(entry.dtype) > 1;
    TRY(read_shape(file, json_object_get(value, "shape"), shape, &entry));
    if (dtype_packed_bits(entry.dtype))
        TRY(pack_shape(file, &found->memory, packed, &entry));
    TRY(listing_add(found, file, entry));

    int64_t given = json_integer_value(end) - json_integer_value(begin);
    uint64_t needed = found->tensors.items[found->tensors.count - 1].entry.bytes;
    if (given < 0 || (uint64_t)given != needed)
        return fail_format(file,
                           "gives `%.*s` %" PRId64 " bytes, but its dtype and shape make %" PRIu64,
                           NAME_ARGS(name), given, needed);
    return FERRY_OK;
}

static ferry_status read_member(const tensor_file *file, const char *key, json_t *value,
                                listing *found)
{
    return strcmp(key, METADATA_KEY) ? read_tensor(file, key, value, found)
                                     : json_list_metadata(file, value, found);
}

static int by_place(const void *left, const void *right)
{
    const ferry_archive_entry *a = left, *b = right;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return a->bytes != b->bytes ? (a->bytes < b->bytes ? -1 : 1) : strcmp(a->name, b->name);
}

/*
 * The format requires the tensors to cover the data exactly, so that a file can hold nothing else.
 */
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

ferry_status safetensors_parse(const tensor_file *file, text header, uint64_t offset,
                               listing *found)
{
    size_t before = found->tensors.count;
    TRY(json_read_members(file, header, read_member, found));
    size_t count = found->tensors.count - before;
    return check_coverage(file, offset, count ? &found->tensors.items[before] : NULL, count);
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
    const char *code = dtype_traits_of(tensor->dtype)->safetensors_name;
    unsigned bits = dtype_packed_bits(tensor->dtype);
    if (!code)
        return fail(FERRY_UNSUPPORTED, "`%.*s` is %s, which safetensors lacks; save it as .npy",
                    NAME_ARGS(item->name), ferry_dtype_name(tensor->dtype));
    if (bits && (!tensor->ndim || tensor->shape[tensor->ndim - 1] * 8 % bits))
        return fail(FERRY_INVALID_ARGUMENT, "the last axis of `%.*s` does not hold whole elements",
                    NAME_ARGS(item->name));
    if (!strcmp(item->name, METADATA_KEY))
        return fail(FERRY_INVALID_ARGUMENT,
                    "safetensors keeps the name " METADATA_KEY " for itself");

    json_auto_t *shape = json_array();
    for (size_t i = 0; i < tensor->ndim; i++) {
        bool packed = bits && i + 1 == tensor->ndim;
        if (json_array_append_new(
                shape, json_integer(packed ? tensor->shape[i] * 8 / bits : tensor->shape[i])))
            return fail_no_memory();
    }
    json_int_t begin = (json_int_t)*offset;
    *offset += tensor->count * ferry_dtype_bytes(tensor->dtype);
    return add_member(header, "name", item->name,
                      json_pack("{s:s,s:O,s:[II]}", "dtype", code, "shape", shape, "data_offsets",
                                begin, (json_int_t)*offset));
}

/* Padded, so that the data starts at a multiple of the largest element. */
static ferry_status serialize(const json_t *object, arena *memory, text *header)
{
    size_t length = json_dumpb(object, NULL, 0, JSON_COMPACT),
           padded = round_up(length, LENGTH_BYTES);
    if (padded > LARGEST_HEADER)
        return fail(FERRY_OUT_OF_RANGE, "the header would have %zu bytes; the limit is 100 MB",
                    padded);
    char *data = NULL;
    ARENA_NEW(memory, data, LENGTH_BYTES + padded);
    if (!length || json_dumpb(object, data + LENGTH_BYTES, length, JSON_COMPACT) != length)
        return fail_no_memory();
    for (size_t i = 0; i < LENGTH_BYTES; i++)
        data[i] = (char)(padded >> 8 * i);
    memset(data + LENGTH_BYTES + length, ' ', padded - length);
    *header = (text){data, LENGTH_BYTES + padded};
    return FERRY_OK;
}

ferry_status safetensors_write_header(const ferry_save_item *items, size_t count,
                                      const ferry_metadata *metadata, size_t metadata_count,
                                      arena *memory, text *header)
{
    if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
        return fail(FERRY_UNSUPPORTED, "safetensors is little-endian, and this machine is not");
    json_auto_t *object = json_object();
    if (metadata_count)
        TRY(write_metadata(object, metadata, metadata_count));
    for (size_t i = 0, offset = 0; i < count; i++)
        TRY(write_tensor(object, &items[i], &offset));
    return serialize(object, memory, header);
}
