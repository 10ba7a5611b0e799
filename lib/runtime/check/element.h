/* The numbers that an element of a portable kernel's array is made of. The rest is padding. */
#ifndef FERRY_RUNTIME_CHECK_ELEMENT_H
#define FERRY_RUNTIME_CHECK_ELEMENT_H

#include <ferry/program.h>

typedef struct element_member {
    const char *path; /* as in ".at.z", or "" if the element is a number */
    size_t offset, bytes;
    /* FERRY_TYPE_OTHER is an unknown part of a struct, of which all but a byte may be padding. */
    ferry_type_class type_class;
} element_member;

typedef struct element_layout {
    size_t bytes, count;
    element_member *members; /* in the order of their offsets */
} element_layout;

#endif
