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

/*
 * The callable takes an index, a dtype and a shape. It gives a Tensor, or else a Context and the
 * address of packed memory in C order. That spares a load of many tiny tensors a Python object for
 * each.
 */
static bool take_tensor(PyObject *made, const ferry_tensor_info *form, ferry_tensor **tensor)
{
    if (!PyTuple_Check(made)) {
        if (handle_get(made, c_tensor, (void **)tensor))
            ferry_tensor_retain(*tensor);
        return *tensor;
    }
    ferry_context *context = NULL;
    ferry_view bytes = ferry_plain(PyLong_AsVoidPtr(PyTuple_GetItem(made, 1)),
                                   form->count * ferry_dtype_bytes(form->dtype));
    if (PyErr_Occurred() || !handle_get(PyTuple_GetItem(made, 0), c_context, (void **)&context))
        return false;
    ferry_status status =
        ferry_tensor_over(context, bytes, form->dtype, form->ndim, form->shape, NULL, tensor);
    return status == FERRY_OK || raise_status(status);
}

ferry_tensor *allocate_tensor(size_t item, const ferry_tensor_info *form, void *user)
{
    PyGILState_STATE state = PyGILState_Ensure();
    ferry_tensor *tensor = NULL;
    PyObject *made = PyObject_CallFunction(
        PyList_GetItem(user, ALLOCATE), "nNN", (Py_ssize_t)item,
        value_to_python(c_dtype, &form->dtype),
        items_to_python(c_int64, (const char *)form->shape, (Py_ssize_t)form->ndim));
    if (!made || !take_tensor(made, form, &tensor))
        keep_exception(user);
    Py_DecRef(made);
    PyGILState_Release(state);
    return tensor;
}
