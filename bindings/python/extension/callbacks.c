/* What a load or save calls. An exception, such as KeyboardInterrupt, is kept for the caller. */
#include "extension.h"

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
    bool continues = PyList_Size(user) == 1 && PyErr_CheckSignals() == 0 &&
                     call_back(PyList_GetItem(user, 0), done, total);
    if (PyErr_Occurred())
        keep_exception(user);
    PyGILState_Release(state);
    return continues;
}

ferry_tensor *allocate_tensor(size_t item, const ferry_tensor_info *form, void *user)
{
    PyGILState_STATE state = PyGILState_Ensure();
    ferry_tensor *tensor = NULL;
    PyObject *made = PyObject_CallFunction(PyList_GetItem(user, 0), "nN", (Py_ssize_t)item,
                                           value_to_python(c_tensor_info, form));
    if (made && handle_get(made, c_tensor, (void **)&tensor))
        ferry_tensor_retain(tensor);
    else
        keep_exception(user);
    Py_DecRef(made);
    PyGILState_Release(state);
    return tensor;
}
