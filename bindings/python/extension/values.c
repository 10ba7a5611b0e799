/* Converts values between Python and C, by their c_type. Nothing is truncated. */
#include "extension.h"

#define CHUNK_BYTES ((size_t)64 << 10)
#define ALIGNMENT ((size_t)16)

void scratch_init(scratch *memory)
{
    memory->next = memory->first;
    memory->left = sizeof memory->first;
    memory->chunks = NULL;
    memory->receivers = NULL;
}

void *scratch_take(scratch *memory, size_t bytes)
{
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (bytes > memory->left) {
        size_t room = bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES;
        void **chunk = malloc(ALIGNMENT + room);
        if (!chunk)
            return PyErr_NoMemory();
        *chunk = memory->chunks;
        memory->chunks = chunk;
        memory->next = (char *)chunk + ALIGNMENT;
        memory->left = room;
    }
    memory->left -= bytes;
    memory->next += bytes;
    return memset(memory->next - bytes, 0, bytes);
}

void scratch_free(scratch *memory)
{
    for (void **chunk; (chunk = memory->chunks); free(chunk))
        memory->chunks = *chunk;
}

typedef struct receivers {
    struct receivers *next;
    const c_type *type;
    PyObject *given; /* one Handle, or a list */
    Py_ssize_t count;
    void *made[];
} receivers;

static PyObject *receiver_at(PyObject *given, Py_ssize_t index)
{
    return PyList_Check(given) ? PyList_GetItem(given, index) : given;
}

static bool receivers_to_c(const c_type *type, PyObject *given, void **value, scratch *memory)
{
    Py_ssize_t count = PyList_Check(given) ? PyList_Size(given) : 1;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!handle_can_receive(receiver_at(given, i)))
            return false;
    receivers *added = scratch_take(memory, sizeof *added + (size_t)count * sizeof(void *));
    if (!added)
        return false;
    *added = (receivers){memory->receivers, type, given, count};
    memory->receivers = added;
    *value = added->made;
    return true;
}

void scratch_deliver(scratch *memory)
{
    for (const receivers *each = memory->receivers; each; each = each->next)
        for (Py_ssize_t i = 0; i < each->count; i++)
            handle_receive(receiver_at(each->given, i), each->type, each->made[i]);
}

/* A struct's names lead to indexes of its members, and an enum's to values. The first name wins. */
static bool index_member(const c_type *type, size_t index, PyObject *by_name, PyObject *by_number)
{
    const c_member *member = &type->members[index];
    PyObject *name = PyUnicode_InternFromString(member->name);
    PyObject *number = PyLong_FromSize_t(type->kind == C_ENUM ? member->number : index);
    bool indexed =
        name && number &&
        (PyDict_GetItem(by_number, number) ||
         (!PyDict_SetItem(by_name, name, number) && !PyDict_SetItem(by_number, number, name)));
    Py_DecRef(name);
    Py_DecRef(number);
    return indexed;
}

PyObject *members_by_name(c_type *type)
{
    if (type->by_name)
        return type->by_name;
    PyObject *by_name = PyDict_New(), *by_number = PyDict_New();
    bool indexed = by_name && by_number;
    for (size_t i = 0; indexed && i < type->count; i++)
        indexed = index_member(type, i, by_name, by_number);
    if (!indexed) {
        Py_DecRef(by_name);
        Py_DecRef(by_number);
        return NULL;
    }
    type->by_number = by_number;
    return type->by_name = by_name;
}

/* Without an exception, NULL means that there is no such field. */
static const c_member *find_field(c_type *type, PyObject *name)
{
    PyObject *by_name = type->kind == C_STRUCT ? members_by_name(type) : NULL;
    PyObject *index = by_name ? PyDict_GetItemWithError(by_name, name) : NULL;
    return index ? &type->members[PyLong_AsSize_t(index)] : NULL;
}

/* Has a struct's fields as attributes, and an array's items by index and by [:count]. */
typedef struct pointer {
    PyObject ob_base;
    c_type *target; /* or for a handle, its own type */
    void *address;
    bool is_handle, is_copy;
} pointer;

static PyTypeObject *pointer_type;

static PyObject *pointer_new(c_type *target, void *address, bool is_handle, bool is_copy)
{
    pointer *made = (pointer *)PyType_GenericAlloc(pointer_type, 0);
    if (made)
        *made = (pointer){made->ob_base, target, address, is_handle, is_copy};
    else if (is_copy)
        free(address);
    return (PyObject *)made;
}

static void pointer_free(PyObject *self)
{
    if (((pointer *)self)->is_copy)
        free(((pointer *)self)->address);
    PyObject_Free(self);
    Py_DecRef((PyObject *)pointer_type);
}

static PyObject *pointer_field(PyObject *given, PyObject *name)
{
    const pointer *self = (const pointer *)given;
    const c_member *field = self->address ? find_field(self->target, name) : NULL;
    if (field)
        return value_to_python(field->type, (char *)self->address + field->number);
    return PyErr_Occurred() ? NULL : PyObject_GenericGetAttr(given, name);
}

static PyObject *items_to_python(c_type *type, const char *first, Py_ssize_t count)
{
    PyObject *items = PyTuple_New(count);
    for (Py_ssize_t i = 0; items && i < count; i++) {
        PyObject *item = value_to_python(type, first + (size_t)i * type->size);
        if (!item || PyTuple_SetItem(items, i, item))
            Py_CLEAR(items);
    }
    return items;
}

static PyObject *pointer_items(PyObject *given, PyObject *index)
{
    const pointer *self = (const pointer *)given;
    Py_ssize_t start = 0, stop = 0, step = 1;
    bool is_slice = PySlice_Check(index);
    if (is_slice)
        PySlice_Unpack(index, &start, &stop, &step);
    else
        stop = PyLong_AsSsize_t(index);
    if (PyErr_Occurred())
        return NULL;
    if (is_slice && !stop)
        return PyTuple_New(0);
    if (!self->address || self->is_handle || start || stop < 0 || step != 1)
        return PyErr_Format(PyExc_IndexError, "the pointer has no items %R", index);
    if (is_slice)
        return items_to_python(self->target, self->address, stop);
    return value_to_python(self->target, (char *)self->address + (size_t)stop * self->target->size);
}

PyObject *pointer_make_type(void)
{
    static PyType_Slot slots[] = {
        {Py_tp_dealloc, (void *)pointer_free},
        {Py_tp_getattro, (void *)pointer_field},
        {Py_mp_subscript, (void *)pointer_items},
        {0, NULL},
    };
    static PyType_Spec spec = {"ferry._extension.Pointer", sizeof(pointer), 0, Py_TPFLAGS_DEFAULT,
                               slots};
    pointer_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return (PyObject *)pointer_type;
}

static const pointer *as_pointer_to(PyObject *given, const c_type *target, bool is_handle)
{
    const pointer *found = Py_TYPE(given) == pointer_type ? (const pointer *)given : NULL;
    return found && found->target == target && found->is_handle == is_handle ? found : NULL;
}

static PyObject *enum_to_python(c_type *type, int value)
{
    PyObject *number = members_by_name(type) ? PyLong_FromLong(value) : NULL;
    PyObject *name = number ? PyDict_GetItem(type->by_number, number) : NULL;
    if (!name)
        return number;
    Py_DecRef(number);
    Py_IncRef(name);
    return name;
}

static PyObject *address_to_python(c_type *type, void *address)
{
    /* An array without items may be NULL, and is sliced all the same. */
    if (type->kind == C_POINTER && (address || type->target->kind != C_STRUCT))
        return pointer_new(type->target, address, false, false);
    if (!address)
        return Py_BuildValue("");
    if (type->kind == C_TEXT)
        return PyUnicode_DecodeUTF8(address, (Py_ssize_t)strlen(address), "surrogateescape");
    return type->kind == C_HANDLE ? pointer_new(type, address, true, false)
                                  : PyLong_FromVoidPtr(address);
}

PyObject *value_to_python(c_type *type, const void *value)
{
    bool is_wide = type->size == sizeof(int64_t);
    switch (type->kind) {
    case C_BOOL:
        return PyBool_FromLong(*(const bool *)value);
    case C_SIGNED:
        return PyLong_FromLongLong(is_wide ? *(const int64_t *)value : *(const int32_t *)value);
    case C_UNSIGNED:
        return PyLong_FromUnsignedLongLong(is_wide ? *(const uint64_t *)value
                                                   : *(const uint32_t *)value);
    case C_DOUBLE:
        return PyFloat_FromDouble(*(const double *)value);
    case C_ENUM:
        return enum_to_python(type, *(const int *)value);
    case C_STRUCT: {
        void *copy = malloc(type->size);
        return copy ? pointer_new(type, memcpy(copy, value, type->size), false, true)
                    : PyErr_NoMemory();
    }
    case C_ARRAY:
        return items_to_python(type->target, value, (Py_ssize_t)type->count);
    default:
        return address_to_python(type, *(void *const *)value);
    }
}

static bool refuse(const c_type *type, PyObject *given)
{
    PyErr_Format(PyExc_TypeError, "a %R cannot stand for C's %s", Py_TYPE(given), type->name);
    return false;
}

static bool signed_to_c(const c_type *type, PyObject *number, void *value)
{
    long long wide = PyLong_AsLongLong(number);
    if (type->size == sizeof(int64_t))
        *(int64_t *)value = wide;
    else if ((*(int32_t *)value = (int32_t)wide) != wide)
        PyErr_Format(PyExc_OverflowError, "%R is too large", number);
    return !PyErr_Occurred();
}

static bool unsigned_to_c(const c_type *type, PyObject *number, void *value)
{
    unsigned long long wide = PyLong_AsUnsignedLongLong(number);
    bool fits = !PyErr_Occurred();
    if (type->size == sizeof(uint64_t))
        *(uint64_t *)value = wide;
    else if ((*(uint32_t *)value = (uint32_t)wide) != wide)
        fits = false;
    if (!fits)
        PyErr_Format(PyExc_ValueError, "%R is negative or too large", number);
    return fits;
}

static bool integer_to_c(const c_type *type, PyObject *given, void *value)
{
    PyObject *number = PyNumber_Index(given);
    bool converted = number && (type->kind == C_SIGNED ? signed_to_c(type, number, value)
                                                       : unsigned_to_c(type, number, value));
    Py_DecRef(number);
    return converted;
}

static bool enum_to_c(c_type *type, PyObject *given, int *value)
{
    PyObject *by_name = members_by_name(type);
    PyObject *number = by_name ? PyDict_GetItemWithError(by_name, given) : NULL;
    if (number) {
        *value = (int)PyLong_AsLong(number);
        return true;
    }
    PyObject *comma = PyErr_Occurred() ? NULL : PyUnicode_FromString(", ");
    PyObject *names = comma ? PyUnicode_Join(comma, by_name) : NULL;
    if (names)
        PyErr_Format(PyExc_ValueError, "%R is none of %U", given, names);
    Py_DecRef(comma);
    Py_DecRef(names);
    return false;
}

static bool text_to_c(PyObject *given, char **value, scratch *memory)
{
    PyObject *raw = PyUnicode_Check(given)
                        ? PyUnicode_AsEncodedString(given, "utf-8", "surrogateescape")
                        : PyBytes_FromObject(given);
    char *text = NULL;
    Py_ssize_t length = 0;
    if (raw && !PyBytes_AsStringAndSize(raw, &text, &length)) {
        if (strlen(text) != (size_t)length)
            PyErr_Format(PyExc_ValueError, "%.100R has a NUL in it", given);
        else if ((*value = scratch_take(memory, (size_t)length + 1)))
            memcpy(*value, text, (size_t)length);
    }
    Py_DecRef(raw);
    return *value != NULL;
}

void struct_init(const c_type *type, void *zeroed)
{
    if (type->kind == C_STRUCT && !strcmp(type->members[0].name, "size"))
        *(size_t *)zeroed = type->size;
}

static bool field_to_c(const c_member *field, PyObject *given, char *value, scratch *memory)
{
    bool is_null_handle = given == Py_None && field->type->kind == C_HANDLE;
    return is_null_handle || value_to_c(field->type, given, value + field->number, memory);
}

static bool struct_to_c(c_type *type, PyObject *given, char *value, scratch *memory)
{
    const pointer *whole = as_pointer_to(given, type, false);
    if (whole) {
        memcpy(value, whole->address, type->size);
        return true;
    }
    if (PyTuple_Check(given) && (size_t)PyTuple_Size(given) <= type->count) {
        for (Py_ssize_t i = 0, count = PyTuple_Size(given); i < count; i++)
            if (!field_to_c(&type->members[i], PyTuple_GetItem(given, i), value, memory))
                return false;
        return true;
    }
    if (!PyDict_Check(given))
        return refuse(type, given);
    struct_init(type, value);
    PyObject *name = NULL, *item = NULL;
    for (Py_ssize_t position = 0; PyDict_Next(given, &position, &name, &item);) {
        const c_member *field = find_field(type, name);
        if (!field && !PyErr_Occurred())
            PyErr_Format(PyExc_TypeError, "ferry_%s has no field %R", type->name, name);
        if (!field || !field_to_c(field, item, value, memory))
            return false;
    }
    return true;
}

/* The sequence holds its items for as long as C may point into them. */
static bool items_to_c(c_type *type, PyObject *given, Py_ssize_t count, char *first,
                       scratch *memory)
{
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *item = PySequence_GetItem(given, i);
        bool converted = item && value_to_c(type, item, first + (size_t)i * type->size, memory);
        Py_DecRef(item);
        if (!converted)
            return false;
    }
    return true;
}

static bool pointer_to_c(c_type *target, PyObject *given, void **value, scratch *memory)
{
    const pointer *same = as_pointer_to(given, target, false);
    if (same) {
        *value = same->address;
        return true;
    }
    if (target->kind == C_STRUCT && !PyList_Check(given))
        return (*value = scratch_take(memory, target->size)) &&
               struct_to_c(target, given, *value, memory);
    Py_ssize_t count = PySequence_Size(given);
    return count >= 0 && (*value = scratch_take(memory, (size_t)count * target->size)) &&
           items_to_c(target, given, count, *value, memory);
}

static bool address_to_c(c_type *type, PyObject *given, void **value, scratch *memory)
{
    if (type->kind == C_HANDLE) {
        const pointer *borrowed = as_pointer_to(given, type, true);
        return borrowed ? (*value = borrowed->address) != NULL : handle_get(given, type, value);
    }
    if (given == Py_None)
        return true;
    if (type->kind == C_TEXT)
        return text_to_c(given, (char **)value, memory);
    if (type->kind == C_RECEIVER)
        return receivers_to_c(type->target, given, value, memory);
    if (type->kind == C_POINTER)
        return pointer_to_c(type->target, given, value, memory);
    *value = PyBytes_Check(given) ? PyBytes_AsString(given) : PyLong_AsVoidPtr(given);
    return !PyErr_Occurred();
}

bool value_to_c(c_type *type, PyObject *given, void *zeroed, scratch *memory)
{
    switch (type->kind) {
    case C_BOOL:
        *(bool *)zeroed = PyObject_IsTrue(given) > 0;
        return !PyErr_Occurred();
    case C_SIGNED:
    case C_UNSIGNED:
        return integer_to_c(type, given, zeroed);
    case C_DOUBLE:
        *(double *)zeroed = PyFloat_AsDouble(given);
        return !PyErr_Occurred();
    case C_ENUM:
        return enum_to_c(type, given, zeroed);
    case C_STRUCT:
        return struct_to_c(type, given, zeroed, memory);
    case C_ARRAY:
        return items_to_c(type->target, given, (Py_ssize_t)type->count, zeroed, memory);
    default:
        return address_to_c(type, given, zeroed, memory);
    }
}
