/* DLPack capsules. Each one keeps a Python object alive, so that several can share one lease. */
#include "extension.h"

#include "tensor/dlpack.h"

#define DLPACK_IS_COPIED 2u
#define SECONDS_BETWEEN_SIGNALS 0.05
#define VERSIONED "dltensor_versioned"
#define UNVERSIONED "dltensor"

typedef struct capsule_state {
    struct DLManagedTensorVersioned versioned;
    struct DLManagedTensor unversioned;
    PyObject *owner;
} capsule_state;

/* A consumer may call this on any thread, and after the interpreter has gone. */
static void free_state(capsule_state *state)
{
    if (Py_IsInitialized()) {
        PyGILState_STATE gil = PyGILState_Ensure();
        Py_DecRef(state->owner);
        PyGILState_Release(gil);
    }
    free(state);
}

static void delete_versioned(struct DLManagedTensorVersioned *self)
{
    free_state(self->manager);
}

static void delete_unversioned(struct DLManagedTensor *self)
{
    free_state(self->manager);
}

/* A consumer that takes the tensor renames the capsule. */
static void delete_unused(PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, VERSIONED))
        delete_versioned(PyCapsule_GetPointer(capsule, VERSIONED));
    else if (PyCapsule_IsValid(capsule, UNVERSIONED))
        delete_unversioned(PyCapsule_GetPointer(capsule, UNVERSIONED));
}

/* On CUDA an export ends in the legacy default stream, which first follows all others. */
void export_release(void *managed)
{
    struct DLManagedTensorVersioned *self = managed;
    if (self->tensor.device_type == DLPACK_ON_CUDA)
        order_after_all_streams(self->tensor.device_id);
    self->deleter(self);
}

/* It has the GIL only to run signal handlers. One that raises leaves FERRY_NOT_READY. */
static ferry_status lease_briefly(ferry_view view, ferry_mode mode)
{
    ferry_lease *lease = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    ferry_status status = ferry_map_async(view, mode, &lease);
    bool goes_on = status == FERRY_OK;
    while (goes_on &&
           (status = ferry_lease_wait_for(lease, SECONDS_BETWEEN_SIGNALS)) == FERRY_NOT_READY) {
        PyEval_RestoreThread(thread);
        goes_on = PyErr_CheckSignals() == 0;
        thread = PyEval_SaveThread();
    }
    ferry_lease_release(lease);
    PyEval_RestoreThread(thread);
    return status;
}

PyObject *export_wait_on_host(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *given = NULL;
    ferry_tensor *tensor = NULL;
    int writes = 0;
    if (!PyArg_ParseTuple(args, "Op", &given, &writes) ||
        !handle_get(given, c_tensor, (void **)&tensor))
        return NULL;
    const ferry_tensor_info *info = ferry_tensor_describe(tensor);
    ferry_view view;
    if (info->contiguous || ferry_tensor_view(tensor, &view) != FERRY_OK)
        view = info->span;
    ferry_status status = lease_briefly(view, writes ? FERRY_READ_WRITE : FERRY_READ);
    if (PyErr_Occurred())
        return NULL;
    return status == FERRY_OK ? Py_BuildValue("") : raise_status(status);
}

PyObject *export_address(PyObject *Py_UNUSED(module), PyObject *export)
{
    struct DLManagedTensorVersioned *managed = NULL;
    if (!handle_get(export, c_export, (void **)&managed))
        return NULL;
    return PyLong_FromVoidPtr(managed->tensor.data);
}

PyObject *export_capsule(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *owner = NULL;
    int versioned = 0, is_copied = 0;
    struct DLManagedTensorVersioned *original = NULL;
    if (!PyArg_ParseTuple(args, "Opp", &owner, &versioned, &is_copied) ||
        !handle_get(owner, c_export, (void **)&original))
        return NULL;
    capsule_state *state = malloc(sizeof *state);
    if (!state)
        return PyErr_NoMemory();
    *state = (capsule_state){*original, {original->tensor, state, delete_unversioned}, owner};
    state->versioned.manager = state;
    state->versioned.deleter = delete_versioned;
    state->versioned.flags |= is_copied ? DLPACK_IS_COPIED : 0;
    Py_IncRef(owner);
    PyObject *capsule = versioned ? PyCapsule_New(&state->versioned, VERSIONED, delete_unused)
                                  : PyCapsule_New(&state->unversioned, UNVERSIONED, delete_unused);
    if (!capsule)
        free_state(state);
    return capsule;
}

PyObject *import_capsule(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *given = NULL, *capsule = NULL, *receiver = NULL;
    ferry_queue *queue = NULL;
    if (!PyArg_ParseTuple(args, "OOO", &given, &capsule, &receiver) ||
        !handle_get(given, c_queue, (void **)&queue) || !handle_can_receive(receiver))
        return NULL;
    bool versioned = PyCapsule_IsValid(capsule, VERSIONED);
    if (!versioned && !PyCapsule_IsValid(capsule, UNVERSIONED))
        return PyErr_Format(PyExc_TypeError, "%R is not an unused DLPack capsule", capsule);
    void *managed = PyCapsule_GetPointer(capsule, versioned ? VERSIONED : UNVERSIONED);

    ferry_tensor *tensor = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    ferry_status status = versioned ? ferry_tensor_from_dlpack(queue, managed, &tensor)
                                    : ferry_tensor_from_dlpack_unversioned(queue, managed, &tensor);
    PyEval_RestoreThread(thread);
    if (status != FERRY_OK)
        return raise_status(status);
    PyCapsule_SetName(capsule, versioned ? "used_" VERSIONED : "used_" UNVERSIONED);
    handle_receive(receiver, c_tensor, tensor);

    const struct DLManagedTensorVersioned *header = managed;
    const dlpack_tensor *described = versioned ? &header->tensor : managed;
    return Py_BuildValue("KN", (unsigned long long)described->data + described->byte_offset,
                         PyBool_FromLong(!versioned || !(header->flags & DLPACK_READ_ONLY)));
}
