"""Other libraries' arrays as tensors."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from . import _abi, _dtypes, _glue, _loan, _pybuffer
from ._buffer import View, check_writable
from ._convert import int64s
from ._device import Context, Where, default_context, queue_of
from ._library import lib, make
from ._public import public
from ._queue import Queue
from ._tensor import Tensor, adopt_tensor

_LEGACY_STREAM = 1


def _capsule(array: Any, on_cuda: bool) -> object:
    order = {"stream": _LEGACY_STREAM} if on_cuda else {}
    try:
        return array.__dlpack__(max_version=_loan.VERSION, **order)
    except TypeError:  # a producer from before DLPack 1.0
        return array.__dlpack__(**order)


@public
def from_dlpack(array: Any, *, context: Context | None = None) -> Tensor:
    """A tensor on the array's own memory, after the work that its library has queued.

    Tensor.publish brings back what Ferry writes, and waits for it.
    """
    if isinstance(array, Tensor) and context in (None, array.device.context):
        return array
    if not hasattr(array, "__dlpack__"):
        raise TypeError(f"an array with __dlpack__ is needed, not {type(array).__name__}")
    selector = _loan.selector_of(array.__dlpack_device__())
    device = (context or default_context()).device(selector)
    capsule = _capsule(array, device.hardware.backend == "cuda")
    managed, versioned = _glue.peek(capsule)
    read_only = versioned and _loan.Managed.from_address(managed).flags & _loan.READ_ONLY
    importer = lib.tensor_from_dlpack if versioned else lib.tensor_from_dlpack_unversioned
    pointer = make(importer, device._shared_queue, managed)
    _glue.consume(capsule)
    return adopt_tensor(pointer, device, not read_only)


class HostArray(Tensor):
    """Plain memory, which Ferry does not track: it must outlive the operations on it."""

    def __init__(self, memory: memoryview, dtype: str, context: Context) -> None:
        shape, steps, size = memory.shape or (), memory.strides or (), memory.itemsize
        if any(step % size for step in steps):
            raise ValueError(f"the strides {steps} are not whole elements")
        span = size + sum((extent - 1) * abs(step) for extent, step in zip(shape, steps))
        address = _pybuffer.address_of(memory)
        view = _abi.View(plain=address, width=span if memory.nbytes else 0, height=1, depth=1)
        strides = int64s(step // size for step in steps)
        layout = _dtypes.number(dtype), len(shape), int64s(shape), strides
        pointer = make(lib.tensor_over, context, view, *layout)
        self._as_parameter_, self._memory = pointer, memory
        self._device, self._writable = context._open("host"), not memory.readonly


def _host_array(array: Any, context: Context) -> HostArray | None:
    dtype = getattr(array, "dtype", None)
    if type(array).__module__ == "numpy" and str(dtype).startswith(("bfloat16", "float8_")):
        return HostArray(memoryview(array.view(f"u{array.itemsize}")), str(dtype), context)
    try:
        memory = memoryview(array)
    except TypeError:
        return None
    return HostArray(memory, _dtypes.of_memory(memory), context)


def _is_on_gpu(array: Any) -> bool:
    return hasattr(array, "__dlpack_device__") and _selector(array) != "host"


def _selector(array: Any) -> str:
    return _loan.selector_of(array.__dlpack_device__())


def as_tensor(array: Any, context: Context, *, written: bool = False) -> Tensor:
    """For the time of one operation."""
    if isinstance(array, Tensor):
        tensor = array
    elif not _is_on_gpu(array) and (on_host := _host_array(array, context)) is not None:
        tensor = on_host
    elif hasattr(array, "__dlpack__"):
        # PyTorch refuses to lend a parameter.
        lent = array.detach() if getattr(array, "requires_grad", False) else array
        tensor = from_dlpack(lent, context=context)
    else:
        kind = type(array).__name__
        raise TypeError(f"a tensor, or an array with DLPack or a buffer, is needed, not {kind}")
    if written:
        check_writable(tensor)
    return tensor


def as_operand(thing: Any, context: Context, *, written: bool = False) -> Tensor | View:
    if not isinstance(thing, View):
        return as_tensor(thing, context, written=written)
    if written:
        check_writable(thing)
    return thing


def view_of(operand: Tensor | View) -> Any:
    return (operand if isinstance(operand, View) else operand.as_view())._struct


def bytes_of(operand: Tensor | View) -> Any:
    """A view goes in the order of memory, so a tensor's elements must lie in that order."""
    if isinstance(operand, Tensor) and 0 not in operand.shape:
        steps = [step for extent, step in zip(operand.shape, operand.strides) if extent > 1]
        if steps != sorted(steps, reverse=True):
            raise ValueError("the axes are not in C's order, so the bytes would be out of order")
    return view_of(operand)


def untracked(*operands: Tensor | View) -> list[HostArray]:
    return [each for each in operands if isinstance(each, HostArray)]


def hand_back(given: object, operand: Tensor | View) -> None:
    """Makes sure that what was written to a borrowed array is in its own memory."""
    if operand is not given and isinstance(operand, Tensor) and not isinstance(operand, HostArray):
        operand.publish()


def queue_for(on: Where | None, things: Iterable[object], context: Context | None = None) -> Queue:
    """The caller's choice, else the device of the first thing that is not on the host."""
    selectors = []
    for thing in things:
        if isinstance(thing, (Tensor, View)):
            context = context or (thing.device if isinstance(thing, Tensor) else thing).context
        if isinstance(thing, View):
            selectors.append("auto")
        elif on is None and _is_on_gpu(thing):
            selectors.append(_selector(thing))
    named = (each for each in selectors if each != "auto")
    default = next(named, "auto" if selectors else "host")
    return queue_of(default if on is None else on, context)
