/*
 * The module ferry._extension, which _extension.pyi describes. generate.py reads Ferry's headers
 * into the tables below, and call.c makes a Python function of each entry.
 */
#ifndef FERRY_EXTENSION_H
#define FERRY_EXTENSION_H

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x03090000
#include <Python.h>

#include <ferry/ferry.h>

/* Beside each kind is what stands for it in Python. None stands for any NULL. */
typedef enum c_kind {
    C_BOOL,
    C_SIGNED,
    C_UNSIGNED,
    C_DOUBLE,
    C_ENUM,     /* its name, such as "read_write" */
    C_TEXT,     /* str, or to C also bytes */
    C_ADDRESS,  /* int, or to C also the contents of bytes */
    C_HANDLE,   /* a Handle, or from C a Pointer, which owns nothing */
    C_STRUCT,   /* a Pointer, or to C also a dict or a tuple of fields; `size` is filled in */
    C_ARRAY,    /* a tuple */
    C_POINTER,  /* a Pointer, or to C also one struct or a list of its targets */
    C_RECEIVER, /* an empty Handle or a list of them, which are filled if the call succeeds */
} c_kind;

typedef struct c_type c_type;

typedef struct c_member {
    const char *name;
    size_t number; /* a field's offset, or a constant's value */
    c_type *type;
} c_member;

struct c_type {
    c_kind kind;
    size_t size;
    const char *name;
    c_type *target;
    const c_member *members;
    size_t count; /* of members, or of an array's items */
    void (*retain)(void *handle), (*release)(void *handle);
    PyObject *by_name, *by_number; /* These dicts of the members are made at first use. */
};

typedef struct c_parameter {
    c_type *type;
    enum {
        GIVEN,
        OPTIONAL, /* a handle, or None */
        RETURNED, /* C writes a `type` there, which is the result of the Python call. */
    } role;
} c_parameter;

#define MAX_PARAMETERS 12

typedef struct c_function {
    const char *name;
    void (*call)(void *const *arguments, void *result);
    c_type *result;
    bool returns_status, releases_gil;
    size_t count;
    c_parameter parameters[MAX_PARAMETERS];
} c_function;

extern const c_function c_functions[]; /* The last has no name. */
extern c_type *const c_enums[];        /* The last is NULL. */
extern c_type *const c_tensor, *const c_queue, *const c_export;
extern c_type *const c_context, *const c_tensor_info;

/* handle.c */
extern PyTypeObject *handle_type;
PyObject *handle_make_type(void);
bool handle_get(PyObject *given, const c_type *type, void **pointer);
bool handle_can_receive(PyObject *given);
void handle_receive(PyObject *given, const c_type *type, void *pointer);
PyObject *handles_abandon(PyObject *module, PyObject *also_later_ones);

/* values.c. What arguments point to lives in a scratch until their call has returned. */
typedef struct scratch {
    char *next;
    size_t left;
    void *chunks;
    struct receivers *receivers;
    _Alignas(16) char first[1024];
} scratch;

void scratch_init(scratch *memory);
void *scratch_take(scratch *memory, size_t bytes); /* zeroed */
void scratch_deliver(scratch *memory);             /* fills its receivers */
void scratch_free(scratch *memory);
void struct_init(const c_type *type, void *zeroed);
bool value_to_c(c_type *type, PyObject *given, void *zeroed, scratch *memory);
PyObject *value_to_python(c_type *type, const void *value);
PyObject *members_by_name(c_type *type); /* borrowed */
PyObject *pointer_make_type(void);

/* call.c */
PyObject *function_make(const c_function *function);
PyObject *errors_set_factory(PyObject *module, PyObject *factory);
PyObject *raise_status(ferry_status status);

/* dlpack.c */
void export_release(void *managed);
PyObject *export_capsule(PyObject *module, PyObject *args);
PyObject *export_wait_on_host(PyObject *module, PyObject *args);
PyObject *export_address(PyObject *module, PyObject *export);
PyObject *import_capsule(PyObject *module, PyObject *args);

/* streams.c */
void order_after_all_streams(int ordinal);

/* buffer.c */
PyObject *exporter_make_type(void);
PyObject *buffer_address(PyObject *module, PyObject *memory);

/* callbacks.c. `user` is the list of _Callbacks in _archive.py. An exception is appended to it. */
bool progress_report(uint64_t done, uint64_t total, void *user);
ferry_tensor *allocate_tensor(size_t item, const ferry_tensor_info *form, void *user);

#endif
