/*
 * The base class of objects that own a reference to one of the library's. A call stores its result
 * straight in a Handle, so that Ctrl-C just after it cannot leak that.
 */
#include "extension.h"

#include <ctype.h>

typedef struct handle {
    PyObject ob_base;
    void *pointer;
    const c_type *type; /* It stays after a close. */
    unsigned generation;
} handle;

PyTypeObject *handle_type;

/* At exit and in a forked child, a release could wait for threads that no longer run. */
static unsigned generation;
static bool abandons_all;

static bool is_abandoned(const handle *self)
{
    return abandons_all || (self->pointer && self->generation != generation);
}

PyObject *handles_abandon(PyObject *Py_UNUSED(module), PyObject *also_later_ones)
{
    generation++;
    abandons_all = also_later_ones == Py_True;
    return Py_BuildValue("");
}

bool handle_get(PyObject *given, const c_type *type, void **pointer)
{
    const handle *self = (const handle *)given;
    if (!PyObject_TypeCheck(given, handle_type) || self->type != type) {
        PyErr_Format(PyExc_TypeError, "a ferry.%c%s is needed, not %R", toupper(type->name[0]),
                     type->name + 1, Py_TYPE(given));
        return false;
    }
    if (!self->pointer)
        PyErr_Format(PyExc_ValueError, "the %s is closed", type->name);
    *pointer = self->pointer;
    return self->pointer != NULL;
}

bool handle_can_receive(PyObject *given)
{
    if (PyObject_TypeCheck(given, handle_type) && !((handle *)given)->pointer)
        return true;
    PyErr_SetString(PyExc_TypeError, "a new object of Ferry's is needed, to receive the result");
    return false;
}

void handle_receive(PyObject *given, const c_type *type, void *pointer)
{
    handle *self = (handle *)given;
    self->pointer = pointer;
    self->type = type;
    self->generation = generation;
}

static void release(handle *self)
{
    void *pointer = is_abandoned(self) ? NULL : self->pointer;
    self->pointer = NULL;
    if (!pointer)
        return;
    PyThreadState *thread = PyEval_SaveThread();
    self->type->release(pointer);
    PyEval_RestoreThread(thread);
}

/* This runs before a subclass drops its attributes, which may be memory that the object uses. */
static void finalize(PyObject *self)
{
    PyObject *type = NULL, *value = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback); /* A release may call the deleter of a Python array. */
    release((handle *)self);
    PyErr_Restore(type, value, traceback);
}

static PyObject *close_handle(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    release((handle *)self);
    return Py_BuildValue("");
}

/* It holds the GIL throughout, so another thread's close comes before it or after it. */
static PyObject *share_with(PyObject *given, PyObject *other)
{
    const handle *self = (const handle *)given;
    void *pointer = NULL;
    if (!self->type || !self->type->retain)
        return PyErr_Format(PyExc_TypeError, "this %R has nothing to share", Py_TYPE(given));
    if (!handle_get(given, self->type, &pointer) || !handle_can_receive(other))
        return NULL;
    self->type->retain(pointer);
    handle_receive(other, self->type, pointer);
    ((handle *)other)->generation = self->generation;
    return Py_BuildValue("");
}

static PyObject *get_is_open(PyObject *self, void *Py_UNUSED(closure))
{
    return PyBool_FromLong(((handle *)self)->pointer != NULL);
}

static PyObject *get_is_abandoned(PyObject *self, void *Py_UNUSED(closure))
{
    return PyBool_FromLong(is_abandoned((handle *)self));
}

PyObject *handle_make_type(void)
{
    static PyMethodDef methods[] = {
        {"_close", close_handle, METH_NOARGS, NULL},
        {"_share_with", share_with, METH_O, NULL},
        {NULL, NULL, 0, NULL},
    };
    static PyGetSetDef attributes[] = {
        {"_is_open", get_is_open, NULL, NULL, NULL},
        {"_is_abandoned", get_is_abandoned, NULL, NULL, NULL},
        {NULL, NULL, NULL, NULL, NULL},
    };
    static PyType_Slot slots[] = {
        {Py_tp_finalize, (void *)finalize},
        {Py_tp_methods, methods},
        {Py_tp_getset, attributes},
        {0, NULL},
    };
    static PyType_Spec spec = {"ferry._extension.Handle", sizeof(handle), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
    handle_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return (PyObject *)handle_type;
}
