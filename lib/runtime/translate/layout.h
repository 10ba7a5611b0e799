/* Where a type's numbers lie. Every device aligns a number to its size, as the host does. */
#ifndef FERRY_RUNTIME_TRANSLATE_LAYOUT_H
#define FERRY_RUNTIME_TRANSLATE_LAYOUT_H

#include "runtime/check/element.h"
#include "runtime/translate/type.h"

/* An array whose length is unknown counts as a short one. */
size_t layout_bytes(const c_type *type);

/* It has no members if they are unknown, or too many to list. */
element_layout layout_of(translator *t, const c_type *type);

#endif
