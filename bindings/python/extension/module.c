/* Puts the module together. */
#include "extension.h"

static PyObject *bytes_at(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *address = NULL;
    Py_ssize_t count = 0;
    if (!PyArg_ParseTuple(args, "O!n", &PyLong_Type, &address, &count))
        return NULL;
    return PyBytes_FromStringAndSize(PyLong_AsVoidPtr(address), count);
}

static PyMethodDef functions[] = {
    {"abandon_handles", handles_abandon, METH_O, NULL},
    {"address_of", buffer_address, METH_O, NULL},
    {"bytes_at", bytes_at, METH_VARARGS, NULL},
    {"export_address", export_address, METH_O, NULL},
    {"export_capsule", export_capsule, METH_VARARGS, NULL},
    {"import_capsule", import_capsule, METH_VARARGS, NULL},
    {"set_error_factory", errors_set_factory, METH_O, NULL},
    {"wait_on_host", export_wait_on_host, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "ferry._extension", .m_size = -1,
                                 .m_methods = functions};

/* It takes the reference to `value`, which is NULL after a failure. */
static bool add(PyObject *module, const char *name, PyObject *value)
{
    bool added = value && PyObject_SetAttrString(module, name, value) == 0;
    Py_DecRef(value);
    return added;
}

static PyObject *make_library(void)
{
    PyObject *library = PyModule_New("ferry._extension.lib");
    for (const c_function *each = c_functions; library && each->name; each++)
        if (!add(library, each->name, function_make(each)))
            Py_CLEAR(library);
    return library;
}

static PyObject *make_enums(void)
{
    PyObject *enums = PyDict_New();
    for (c_type *const *each = c_enums; enums && *each; each++)
        if (!members_by_name(*each) || PyDict_SetItemString(enums, (*each)->name, (*each)->by_name))
            Py_CLEAR(enums);
    return enums;
}

/* The files that made the types go on using them, so each keeps a reference for good. */
static PyObject *kept(PyObject *type)
{
    Py_IncRef(type);
    return type;
}

PyMODINIT_FUNC PyInit__extension(void)
{
    PyObject *module = PyModule_Create(&definition);
    if (module && add(module, "Handle", kept(handle_make_type())) &&
        add(module, "Pointer", kept(pointer_make_type())) &&
        add(module, "Exporter", exporter_make_type()) && add(module, "lib", make_library()) &&
        add(module, "ENUMS", make_enums()) &&
        add(module, "ALLOCATE", PyLong_FromVoidPtr((void *)allocate_tensor)) &&
        add(module, "PROGRESS", PyLong_FromVoidPtr((void *)progress_report)))
        return module;
    Py_DecRef(module);
    return NULL;
}
