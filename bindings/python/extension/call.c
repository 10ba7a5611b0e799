/* Calls a function of the library with Python's values, and raises for a status that is not OK. */
#include "extension.h"

static PyObject *error_factory;

PyObject *errors_set_factory(PyObject *Py_UNUSED(module), PyObject *factory)
{
    Py_IncRef(factory);
    Py_DecRef(error_factory);
    error_factory = factory;
    return Py_BuildValue("");
}

PyObject *raise_status(ferry_status status)
{
    PyObject *error = PyObject_CallFunction(error_factory, "i", (int)status);
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_DecRef(error);
    return NULL;
}

/* Returns where the argument's value is, or NULL with an exception. */
static void *prepare(const c_parameter *parameter, PyObject *given, scratch *memory)
{
    c_type *type = parameter->type;
    void **value = scratch_take(memory, type->size > sizeof *value ? type->size : sizeof *value);
    if (!value || (parameter->role == OPTIONAL && given == Py_None))
        return value;
    if (parameter->role != RETURNED)
        return value_to_c(type, given, value, memory) ? value : NULL;
    if (!(*value = scratch_take(memory, type->size)))
        return NULL;
    struct_init(type, *value);
    return value;
}

static PyObject *returned_value(const c_function *function, void *const *values)
{
    for (size_t i = 0; i < function->count; i++) {
        const c_parameter *parameter = &function->parameters[i];
        if (parameter->role != RETURNED)
            continue;
        void **output = *(void **)values[i];
        PyObject *result = value_to_python(parameter->type, output);
        if (parameter->type->kind == C_TEXT) /* Text that is not const is the caller's. */
            free(*output);
        return result;
    }
    return Py_BuildValue("");
}

static PyObject *call_with(const c_function *function, PyObject *args, scratch *memory)
{
    PyObject *given[MAX_PARAMETERS] = {0};
    void *values[MAX_PARAMETERS] = {0};
    Py_ssize_t wanted = 0, count = PyTuple_Size(args);
    for (size_t i = 0; i < function->count; i++)
        if (function->parameters[i].role != RETURNED && wanted++ < count)
            given[i] = PyTuple_GetItem(args, wanted - 1);
    if (wanted != count)
        return PyErr_Format(PyExc_TypeError, "ferry_%s takes %zd arguments, not %zd",
                            function->name, wanted, count);
    for (size_t i = 0; i < function->count; i++)
        if (!(values[i] = prepare(&function->parameters[i], given[i], memory)))
            return NULL;
    void *result = scratch_take(memory, function->result ? function->result->size : 0);
    if (!result)
        return NULL;

    PyThreadState *thread = function->releases_gil ? PyEval_SaveThread() : NULL;
    function->call(values, result);
    if (thread)
        PyEval_RestoreThread(thread);

    if (function->result && !function->returns_status)
        return value_to_python(function->result, result);
    ferry_status status = function->result ? *(ferry_status *)result : FERRY_OK;
    if (status != FERRY_OK)
        return raise_status(status);
    scratch_deliver(memory);
    return returned_value(function, values);
}

static PyObject *call(PyObject *address, PyObject *args)
{
    scratch memory;
    scratch_init(&memory);
    PyObject *result = call_with(PyCapsule_GetPointer(address, NULL), args, &memory);
    scratch_free(&memory);
    return result;
}

static void free_definition(PyObject *address)
{
    free(PyCapsule_GetContext(address));
}

PyObject *function_make(const c_function *function)
{
    PyMethodDef *definition = malloc(sizeof *definition);
    if (!definition)
        return PyErr_NoMemory();
    *definition = (PyMethodDef){function->name, call, METH_VARARGS, NULL};
    PyObject *address = PyCapsule_New((void *)function, NULL, free_definition);
    if (!address) {
        free(definition);
        return NULL;
    }
    PyCapsule_SetContext(address, definition);
    PyObject *made = PyCFunction_NewEx(definition, address, NULL);
    Py_DecRef(address);
    return made;
}
