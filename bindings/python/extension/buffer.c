/* Both sides of Python's buffer protocol. */
#include "extension.h"

/* The limited API names all this only from 3.11, but 3.9 has it, and it has never changed. */
typedef struct python_buffer {
    void *pointer;
    PyObject *owner;
    Py_ssize_t bytes, item_bytes;
    int is_read_only, ndim;
    const char *format;
    Py_ssize_t *shape, *strides, *suboffsets;
    void *internal;
} python_buffer;

int PyObject_GetBuffer(PyObject *exporter, python_buffer *view, int flags);
void PyBuffer_Release(python_buffer *view);
int PyBuffer_IsContiguous(const python_buffer *view, char order);

enum {
    SLOT_GET_BUFFER = 1,
    SLOT_RELEASE_BUFFER = 2,
};

enum {
    WANTS_WRITABLE = 0x1,
    WANTS_FORMAT = 0x4,
    WANTS_SHAPE = 0x8,
    WANTS_STRIDES = 0x10,
    WANTS_C_ORDER = 0x20,
    WANTS_FORTRAN_ORDER = 0x40,
    WANTS_EITHER_ORDER = 0x80,
};

static char placeholder; /* Consumers take NULL for a failure. */

PyObject *buffer_address(PyObject *Py_UNUSED(module), PyObject *memory)
{
    python_buffer view;
    if (PyObject_GetBuffer(memory, &view, WANTS_SHAPE | WANTS_STRIDES))
        return NULL;
    void *address = view.pointer ? view.pointer : &placeholder;
    PyBuffer_Release(&view);
    return PyLong_FromVoidPtr(address);
}

/* Returns the object that holds the view's shape and strides. */
static PyObject *set_layout(python_buffer *view, PyObject *shape, PyObject *strides)
{
    Py_ssize_t ndim = PyTuple_Size(shape);
    PyObject *layout = PyBytes_FromStringAndSize(NULL, 2 * ndim * (Py_ssize_t)sizeof(Py_ssize_t));
    if (!layout)
        return NULL;
    view->ndim = (int)ndim;
    view->shape = (Py_ssize_t *)PyBytes_AsString(layout);
    view->strides = view->shape + ndim;
    view->bytes = view->item_bytes;
    for (Py_ssize_t i = 0; i < ndim; i++) {
        view->shape[i] = PyLong_AsSsize_t(PyTuple_GetItem(shape, i));
        view->strides[i] = PyLong_AsSsize_t(PyTuple_GetItem(strides, i));
        view->bytes *= view->shape[i];
    }
    if (PyErr_Occurred())
        Py_CLEAR(layout);
    return layout;
}

static bool has_wanted_order(const python_buffer *view, int flags)
{
    bool needs_c_order = flags & WANTS_C_ORDER || !(flags & WANTS_STRIDES);
    return (!needs_c_order || PyBuffer_IsContiguous(view, 'C')) &&
           (!(flags & WANTS_FORTRAN_ORDER) || PyBuffer_IsContiguous(view, 'F')) &&
           (!(flags & WANTS_EITHER_ORDER) || PyBuffer_IsContiguous(view, 'A'));
}

/* Leaves out what the consumer did not ask for. */
static bool fit_to_request(python_buffer *view, int flags)
{
    if (flags & WANTS_WRITABLE && view->is_read_only)
        PyErr_SetString(PyExc_BufferError, "the memory is read-only");
    else if (!has_wanted_order(view, flags))
        PyErr_SetString(PyExc_BufferError,
                        "the memory is not contiguous in the order that was asked for");
    if (!(flags & WANTS_FORMAT))
        view->format = NULL;
    if (!(flags & WANTS_STRIDES))
        view->strides = NULL;
    if (!(flags & WANTS_SHAPE)) {
        view->shape = NULL;
        view->ndim = 1;
    }
    return !PyErr_Occurred();
}

static int get_buffer(PyObject *self, python_buffer *view, int flags)
{
    *view = (python_buffer){0};
    PyObject *memory = PyObject_CallMethod(self, "_fill_buffer", "i", (flags & WANTS_FORMAT) != 0);
    PyObject *owner = NULL, *address = NULL, *shape = NULL, *strides = NULL, *layout = NULL;
    int writable = 0;
    if (memory &&
        PyArg_ParseTuple(memory, "OOpO!O!ny", &owner, &address, &writable, &PyTuple_Type, &shape,
                         &PyTuple_Type, &strides, &view->item_bytes, &view->format)) {
        view->pointer = PyObject_IsTrue(address) ? PyLong_AsVoidPtr(address) : &placeholder;
        view->is_read_only = !writable;
        layout = set_layout(view, shape, strides);
    }
    if (layout && fit_to_request(view, flags))
        view->owner = PyTuple_Pack(2, memory, layout);
    Py_DecRef(memory);
    Py_DecRef(layout);
    return view->owner ? 0 : -1;
}

/* Dropping the owner does the work. Without this slot, numpy.frombuffer would drop it at once. */
static void release_buffer(PyObject *Py_UNUSED(self), python_buffer *Py_UNUSED(view))
{
}

PyObject *exporter_make_type(void)
{
    static PyType_Slot slots[] = {
        {SLOT_GET_BUFFER, (void *)get_buffer},
        {SLOT_RELEASE_BUFFER, (void *)release_buffer},
        {0, NULL},
    };
    static PyType_Spec spec = {"ferry._extension.Exporter", sizeof(PyObject), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
    return PyType_FromSpec(&spec);
}
