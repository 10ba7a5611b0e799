/*
 * C's types, as far as a translation needs them. OpenCL C 1.2 wants each pointer to say which
 * memory it leads to, so that is worked out here: pointers that are assigned to each other share an
 * address space, which is known once one of them is made from an array or a variable.
 */
#ifndef FERRY_RUNTIME_TRANSLATE_TYPE_H
#define FERRY_RUNTIME_TRANSLATE_TYPE_H

#include "runtime/translate/translator.h"

typedef struct address_space {
    /* It ends with a blank. For a pointer's own space, it is a macro that is defined last. */
    const char *qualifier;
    const char *holds; /* Only the three real ones have this, for messages. */
    struct address_space *same_as, *older;
} address_space;

extern address_space global_space, constant_space, private_space;

typedef struct member {
    struct member *next;
    text name;
    const c_type *type;
} member;

/* A struct or a union. */
typedef struct record {
    struct record *older;
    text tag;
    const char *device_name;
    member *members; /* It has none until it is defined. */
    bool is_union;
    bool is_used; /* by the kernel or its helpers, and not just by other definitions */
} record;

typedef enum type_kind {
    TYPE_NUMBER,
    TYPE_VOID,
    TYPE_RECORD,
    TYPE_POINTER,
    TYPE_ARRAY,
} type_kind;

struct c_type {
    type_kind kind;
    const char *spelling; /* This is NULL for a pointer, an array, and `some_number`. */
    bool is_const;        /* The host has enforced it, so no device is told. */
    bool is_volatile;
    record *record;
    const c_type *target;        /* what a pointer leads to, or an array holds */
    address_space *space;        /* where a pointer's target is */
    const char *length;          /* An array's is "" if left out, and NULL if it is not constant. */
    size_t count;                /* This is that length as a number, or 0 if it is unknown. */
    ferry_type_class type_class; /* These two are a spelled number's. */
    size_t bytes;
};

/* The type of any result of arithmetic, which the device works out as the host does. */
extern const c_type some_number;

const c_type *type_new(translator *t, c_type fields);

/* With NULL, the pointer gets a space of its own, which its uses decide. */
const c_type *type_pointer(translator *t, const c_type *target, address_space *space);

/* The same type, in which each pointer has a new space of its own. */
const c_type *type_renew(translator *t, const c_type *type);

/* Makes the pointers in both types lead to the same memory, or refuses the kernel. */
void type_unify(translator *t, const c_type *one, const c_type *other);

/* The C that declares `name` with the type. With "" it is the type's name. */
const char *type_declare(translator *t, const c_type *type, const char *name);

/* Refuses a struct without members, or an array of such. */
void type_require_members(translator *t, const c_type *type);
_Noreturn void refuse_incomplete(translator *t, const record *incomplete);

/* Whether the type, or one of its elements or members, passes the test. */
bool type_contains(const c_type *type, bool (*test)(const c_type *part));
bool type_is_pointer(const c_type *type);
bool type_is_bool(const c_type *type);

static inline bool type_is_aggregate(const c_type *type)
{
    return type->kind == TYPE_ARRAY || type->kind == TYPE_RECORD;
}

/* The #defines of all the spaces' macros, once the whole kernel has been read. */
const char *type_define_spaces(translator *t);

#endif
