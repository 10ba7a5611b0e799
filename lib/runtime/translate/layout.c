#include "runtime/translate/layout.h"

#include "base/util.h"

#define SHORT_ARRAY 64
#define MOST_MEMBERS 4096
#define MOST_BYTES (4 * GIB) /* Sizes stop here, so that none overflows. */

static size_t alignment_of(const c_type *type)
{
    if (type->kind == TYPE_ARRAY)
        return alignment_of(type->target);
    size_t widest = type_is_pointer(type) ? sizeof(void *) : max_size(type->bytes, 1);
    for (const member *each = type->record ? type->record->members : NULL; each; each = each->next)
        widest = max_size(widest, alignment_of(each->type));
    return widest;
}

size_t layout_bytes(const c_type *type)
{
    if (type->kind == TYPE_ARRAY)
        return min_size((type->count ? type->count : SHORT_ARRAY) * layout_bytes(type->target),
                        MOST_BYTES);
    if (!type->record)
        return alignment_of(type);
    size_t end = 0;
    for (const member *each = type->record->members; each; each = each->next) {
        size_t offset = type->record->is_union ? 0 : round_up(end, alignment_of(each->type));
        end = max_size(end, offset + layout_bytes(each->type));
    }
    return min_size(round_up(end, alignment_of(type)), MOST_BYTES);
}

/* Whichever member of a union is written, it covers the smallest. */
static const member *smallest_of(const member *first)
{
    const member *found = first;
    for (const member *each = first; each; each = each->next)
        found = layout_bytes(each->type) < layout_bytes(found->type) ? each : found;
    return found;
}

/* Without a list to fill, this only counts. */
static void add_members(translator *t, element_layout *to, const c_type *type, const char *path,
                        size_t offset)
{
    if (type->kind == TYPE_NUMBER && to->members)
        to->members[to->count] = (element_member){path, offset, type->bytes, type->type_class};
    to->count += type->kind == TYPE_NUMBER;
    for (size_t i = 0; i < type->count && to->count <= MOST_MEMBERS; i++)
        add_members(t, to, type->target, to->members ? FORMAT(t, "%s[%zu]", path, i) : "",
                    offset + i * layout_bytes(type->target));
    if (!type->record)
        return;
    const member *only = type->record->is_union ? smallest_of(type->record->members) : NULL;
    for (const member *each = type->record->members; each; each = each->next) {
        if (only && each != only)
            continue;
        offset = round_up(offset, alignment_of(each->type));
        add_members(t, to, each->type, FORMAT(t, "%s.%.*s", path, TEXT_ARGS(each->name)), offset);
        offset += layout_bytes(each->type);
    }
}

static bool has_unknown_length(const c_type *type)
{
    return type->kind == TYPE_ARRAY && !type->count;
}

element_layout layout_of(translator *t, const c_type *type)
{
    element_layout counted = {0}, made = {.bytes = layout_bytes(type)};
    add_members(t, &counted, type, "", 0);
    if (!counted.count || counted.count > MOST_MEMBERS || type_contains(type, has_unknown_length))
        return made;
    made.members = translator_allocate(t, counted.count * sizeof *made.members);
    add_members(t, &made, type, "", 0);
    return made;
}
