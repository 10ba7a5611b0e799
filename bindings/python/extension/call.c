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

static Py_ssize_t count_receivers(PyObject *given)
{
    return PyList_Check(given) ? PyList_Size(given) : given != Py_None;
}

static PyObject *receiver_at(PyObject *given, Py_ssize_t index)
{
    return PyList_Check(given) ? PyList_GetItem(given, index) : given;
}

static bool prepare_receivers(PyObject *given, void **value, scratch *memory)
{
    Py_ssize_t count = count_receivers(given);
    for (Py_ssize_t i = 0; i < count; i++)
        if (!handle_can_receive(receiver_at(given, i)))
            return false;
    return given == Py_None || (*value = scratch_take(memory, (size_t)count * sizeof(void *)));
}

/* Returns where the argument's value is, or NULL with an exception. */
static void *prepare(const c_parameter *parameter, PyObject *given, scratch *memory)
{
    c_type *type = parameter->type;
    void **value = scratch_take(memory, type->size > sizeof *value ? type->size : sizeof *value);
    if (!value || (parameter->role == OPTIONAL && given == Py_None))
        return value;
    if (parameter->role == RECEIVES_HANDLES)
        return prepare_receivers(given, value, memory) ? value : NULL;
    if (parameter->role != RETURNED)
        return value_to_c(type, given, value, memory) ? value : NULL;
    if (!(*value = scratch_take(memory, type->size)))
        return NULL;
    struct_init(type, *value);
    return value;
}

static PyObject *collect(const c_function *function, PyObject *const *given, void *const *values)
{
    const c_parameter *returned = NULL;
    void **output = NULL;
    for (size_t i = 0; i < function->count; i++) {
        const c_parameter *parameter = &function->parameters[i];
        if (parameter->role == RETURNED) {
            returned = parameter;
            output = *(void **)values[i];
        } else if (parameter->role == RECEIVES_HANDLES) {
            void **made = *(void **)values[i];
            for (Py_ssize_t k = 0, count = count_receivers(given[i]); k < count; k++)
                handle_receive(receiver_at(given[i], k), parameter->type, made[k]);
        }
    }
    if (!returned)
        return Py_BuildValue("");
    PyObject *result = value_to_python(returned->type, output);
    if (returned->type->kind == C_TEXT) /* Text that is not const is the caller's. */
        free(*output);
    return result;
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
    return status == FERRY_OK ? collect(function, given, values) : raise_status(status);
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
