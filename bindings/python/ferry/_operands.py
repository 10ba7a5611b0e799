"""Turns what a call is given, such as another library's array, into a tensor or a view."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any

from . import _dlpack, _dtypes, _extension, _torch
from ._borrowed_array import BorrowedArray
from ._buffer import View, begin_use, check_writable
from ._device import Context, Queue, Where, default_context, queue_of
from ._library import lib
from ._public import public
from ._tensor import Tensor, new_tensor

_REGISTERED_DTYPE = 2  # numpy.dtype.isbuiltin, for those of ml_dtypes
_UNDECIDED = ("host", "auto")


def _borrow(array: Any, context: Context, keep_copies: bool = False) -> Tensor:
    borrowed = BorrowedArray(array, context, keep_copies)
    tensor = new_tensor(borrowed.device, borrowed=borrowed)
    borrowed.import_to(tensor)
    tensor._writable = borrowed.writable
    if keep_copies:
        lib.buffer_keep_copies(tensor._info.span.buffer, True)
    return tensor


@public
def from_dlpack(array: Any, *, context: Context | None = None, keep_copies: bool = False) -> Tensor:
    """A tensor that shares the array's memory.

    Each operation sees what the array's library has written or queued before it, and its own writes
    are in the array when it ends. A kernel on another device therefore moves the bytes every time.

    keep_copies: other devices keep their copies instead. Call Tensor.declare_write after the
        array's library has written, and Tensor.publish before it uses the array.
    """
    if isinstance(array, Tensor) and context in (None, array.device.context):
        return array
    if not hasattr(array, "__dlpack__"):
        raise TypeError(f"an array with __dlpack__ is needed, not {type(array).__name__}")
    _check_unmasked(array)
    return _borrow(array, context or default_context(), keep_copies)


def _check_unmasked(array: object) -> None:
    if isinstance(array, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
        raise TypeError("a masked array's memory lacks its mask; give its filled() or its data")


class PlainArray(Tensor):
    """Plain memory, which Ferry does not track: it must outlive the operations on it."""

    _memory: object


def _over_memory(memory: memoryview, dtype: str, context: Context) -> PlainArray:
    shape, steps, size = memory.shape or (), memory.strides or (), memory.itemsize
    strides, span = None, memory.nbytes
    if span and not memory.c_contiguous:
        if any(step % size for step in steps):
            raise ValueError(f"the strides {steps} are not whole elements")
        strides = [step // size for step in steps]
        span = size + sum((extent - 1) * abs(step) for extent, step in zip(shape, steps))
    view = lib.plain(_extension.address_of(memory), span)
    made = PlainArray._made_by(lib.tensor_over, context, view, dtype, len(shape), shape, strides)
    made._memory, made._device, made._writable = memory, context._open("host"), not memory.readonly
    return made


def _host_array(array: Any, context: Context) -> PlainArray | None:
    is_numpy = type(array).__module__ == "numpy"
    if is_numpy and hasattr(array, "dtype") and array.dtype.isbuiltin == _REGISTERED_DTYPE:
        name = str(array.dtype)
        if name.startswith(("bfloat16", "float8_")):
            return _over_memory(memoryview(array.view(f"u{array.itemsize}")), name, context)
    try:
        memory = memoryview(array)
    except TypeError:
        return None
    return _over_memory(memory, _dtypes.of_format(memory.format, memory.itemsize), context)


def _over_storage(array: Any, context: Context) -> PlainArray | None:
    """None for a PyTorch tensor that needs DLPack's longer way, if only to be refused there."""
    if not (_torch.is_ordinary(array) and (dtype := _dtypes.of_torch(array.dtype))):
        return None
    made, shape = PlainArray.__new__(PlainArray), array.shape
    try:
        storage, address = array.untyped_storage(), array.data_ptr()
        start = storage.data_ptr()
        view = lib.plain(address, start + storage.nbytes() - address if start else 0)
        lib.tensor_over(context, view, dtype, len(shape), shape, array.stride(), made)
    except (RuntimeError, ValueError, IndexError):  # The storage is missing, or too small.
        return None
    made._is_pytorchs = True
    made._memory, made._device = storage, context._open(_selector_of_torch(array))
    return made


def _selector_of_torch(array: Any) -> str:
    """A CUDA tensor without an index has no memory, and is refused later, by its kind."""
    return f"cuda:{index}" if array.is_cuda and (index := array.get_device()) >= 0 else "host"


def _selector(array: Any) -> str:
    if _torch.is_tensor(array):  # its DLPack call fails obscurely for kinds that are refused later
        return _selector_of_torch(array)
    is_dlpack = hasattr(array, "__dlpack_device__")
    return _dlpack.selector_of(array.__dlpack_device__()) if is_dlpack else "host"


def as_tensor(array: Any, context: Context, *, written: bool = False) -> Tensor:
    """A tensor on the array's memory, which serves for one operation only."""
    if isinstance(array, Tensor):
        tensor = array
    elif _torch.is_tensor(array):
        return _borrow_once(array, context, written)
    elif _selector(array) == "host" and (on_host := _host_array(array, context)) is not None:
        _check_unmasked(array)
        tensor = on_host
    elif hasattr(array, "__dlpack__"):
        return _borrow_once(array, context, written)
    else:
        kind = type(array).__name__
        raise TypeError(f"a tensor, or an array with DLPack or a buffer, is needed, not {kind}")
    begin_use(tensor, written=written)
    return tensor


def as_tensors(arrays: Iterable[Any], context: Context, *, written: bool = False) -> list[Tensor]:
    """As as_tensor, but PyTorch's tensors become plain memory, since an import takes far longer.

    PyTorch's queued work is waited for here. Nothing makes PyTorch wait for the operation.
    """
    tensors: list[Tensor] = []
    devices = set()
    for array in arrays:
        plain = _over_storage(array, context) if _torch.is_tensor(array) else None
        if plain is None:
            tensors.append(as_tensor(array, context, written=written))
            continue
        if written:
            _torch.note_write(array)
        tensors.append(plain)
        devices.add(plain._device)
    for each in devices:
        if each._backend == "cuda":
            _torch.wait_for_gpu(each._dlpack_device[1])
    return tensors


def _borrow_once(array: Any, context: Context, written: bool) -> Tensor:
    """Skips begin_use's wait, since the import itself is ordered after the library's work."""
    readable = _torch.resolved(array) if _torch.is_tensor(array) and not written else array
    tensor = _borrow(readable, context)
    if written and tensor._borrowed:
        check_writable(tensor)
        tensor._borrowed.note_write()
    return tensor


def as_operand(
    operand: Any, context: Context, *, written: bool = False, waits: bool = False
) -> Tensor | View:
    """With `waits`, the caller waits for the operation, which allows the short way for PyTorch."""
    if not isinstance(operand, (Tensor, View)):
        if waits and _torch.is_tensor(operand):
            return as_tensors([operand], context, written=written)[0]
        return as_tensor(operand, context, written=written)
    begin_use(operand, written=written)
    return operand


def view_of(operand: Tensor | View) -> Any:
    return (operand if isinstance(operand, View) else operand.as_view())._struct


def bytes_of(operand: Tensor | View) -> Any:
    """A view goes in the order of memory, so a tensor's elements must lie in that order."""
    if isinstance(operand, Tensor) and 0 not in operand.shape:
        steps = [step for extent, step in zip(operand.shape, operand.strides) if extent > 1]
        if steps != sorted(steps, reverse=True):
            raise ValueError("the axes are not in C's order, so the bytes would be out of order")
    return view_of(operand)


def untracked(*operands: Tensor | View) -> list[PlainArray]:
    return [each for each in operands if isinstance(each, PlainArray)]


def queue_for(
    on: Where | None, operands: Iterable[object], context: Context | None = None
) -> Queue:
    """The caller's choice, else the device of the first operand that is not on the host."""
    default = "host"
    for operand in operands:
        if isinstance(operand, Tensor):
            context, selector = (
                context or operand._device._context,
                operand._device._members[0].selector,
            )
        elif isinstance(operand, View):
            context, selector = context or operand._context, "auto"
        else:
            selector = _selector(operand) if on is None and default in _UNDECIDED else "host"
        if selector != "host" and default in _UNDECIDED:
            default = selector
    return queue_of(default if on is None else on, context)
