/* What a load or save calls. An exception, such as KeyboardInterrupt, is kept for the caller. */
#include "extension.h"

/* The items of `user`, which is a list. */
enum {
    PROGRESS,
    ALLOCATE,
    EXCEPTION
};

static bool call_back(PyObject *callback, uint64_t done, uint64_t total)
{
    if (!PyCallable_Check(callback))
        return true;
    PyObject *result =
        PyObject_CallFunction(callback, "KK", (unsigned long long)done, (unsigned long long)total);
    Py_DecRef(result);
    return result != NULL;
}

static void keep_exception(PyObject *list)
{
    PyObject *type = NULL, *value = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    if (traceback)
        PyException_SetTraceback(value, traceback);
    if (PyList_Append(list, value) != 0)
        PyErr_Clear(); /* the call still fails, as cancelled */
    Py_DecRef(type);
    Py_DecRef(value);
    Py_DecRef(traceback);
}

bool progress_report(uint64_t done, uint64_t total, void *user)
{
    PyGILState_STATE state = PyGILState_Ensure();
    bool continues = PyList_Size(user) == EXCEPTION && PyErr_CheckSignals() == 0 &&
                     call_back(PyList_GetItem(user, PROGRESS), done, total);
    if (PyErr_Occurred())
        keep_exception(user);
    PyGILState_Release(state);
    return continues;
}

static bool ask_for_tensor(PyObject *callback, size_t item, const ferry_tensor_info *form,
                           ferry_tensor **tensor)
{
    PyObject *made = PyObject_CallFunction(callback, "nN", (Py_ssize_t)item,
                                           value_to_python(c_tensor_info, form));
    if (made && handle_get(made, c_tensor, (void **)tensor))
        ferry_tensor_retain(*tensor);
    Py_DecRef(made);
    return *tensor;
}

static bool tensor_at_address(PyObject *given, size_t item, const ferry_tensor_info *form,
                              ferry_tensor **tensor)
{
    ferry_context *context = NULL;
    PyObject *address = PyList_GetItem(PyTuple_GetItem(given, 1), (Py_ssize_t)item);
    if (!address || !handle_get(PyTuple_GetItem(given, 0), c_context, (void **)&context))
        return false;
    ferry_view bytes =
        ferry_plain(PyLong_AsVoidPtr(address), form->count * ferry_dtype_bytes(form->dtype));
    ferry_status status =
        ferry_tensor_over(context, bytes, form->dtype, form->ndim, form->shape, NULL, tensor);
    return status == FERRY_OK || raise_status(status);
}

ferry_tensor *allocate_tensor(size_t item, const ferry_tensor_info *form, void *user)
{
    PyGILState_STATE state = PyGILState_Ensure();
    ferry_tensor *tensor = NULL;
    PyObject *given = PyList_GetItem(user, ALLOCATE);
    if (!(PyTuple_Check(given) ? tensor_at_address : ask_for_tensor)(given, item, form, &tensor))
        keep_exception(user);
    PyGILState_Release(state);
    return tensor;
}
