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


class HostArray(Tensor):
    """Plain memory, which Ferry does not track: it must outlive the operations on it."""

    def __init__(self, memory: memoryview, dtype: str, context: Context) -> None:
        shape, steps, size = memory.shape or (), memory.strides or (), memory.itemsize
        if any(step % size for step in steps):
            raise ValueError(f"the strides {steps} are not whole elements")
        span = size + sum((extent - 1) * abs(step) for extent, step in zip(shape, steps))
        view = lib.plain(_extension.address_of(memory), span if memory.nbytes else 0)
        strides = [step // size for step in steps]
        lib.tensor_over(context, view, dtype, len(shape), shape, strides, self)
        self._memory = memory
        self._device, self._writable = context._open("host"), not memory.readonly


def _host_array(array: Any, context: Context) -> HostArray | None:
    dtype = getattr(array, "dtype", None)
    if type(array).__module__ == "numpy" and str(dtype).startswith(("bfloat16", "float8_")):
        return HostArray(memoryview(array.view(f"u{array.itemsize}")), str(dtype), context)
    try:
        memory = memoryview(array)
    except TypeError:
        return None
    return HostArray(memory, _dtypes.of_format(memory.format, memory.itemsize), context)


def _selector(array: Any) -> str:
    if _torch.is_tensor(array):  # its DLPack call fails obscurely for kinds that are refused later
        return str(array.device) if array.is_cuda else "host"
    is_dlpack = hasattr(array, "__dlpack_device__")
    return _dlpack.selector_of(array.__dlpack_device__()) if is_dlpack else "host"


def as_tensor(array: Any, context: Context, *, written: bool = False) -> Tensor:
    """A tensor on the array's memory, which serves for one operation only."""
    _check_unmasked(array)
    if isinstance(array, Tensor):
        tensor = array
    elif _selector(array) == "host" and (on_host := _host_array(array, context)) is not None:
        tensor = on_host
    elif hasattr(array, "__dlpack__"):
        return _borrow_once(array, context, written)
    else:
        kind = type(array).__name__
        raise TypeError(f"a tensor, or an array with DLPack or a buffer, is needed, not {kind}")
    begin_use(tensor, written=written)
    return tensor


def _borrow_once(array: Any, context: Context, written: bool) -> Tensor:
    """Skips begin_use's wait, since the import itself is ordered after the library's work."""
    readable = _torch.resolved(array) if _torch.is_tensor(array) and not written else array
    tensor = _borrow(readable, context)
    if written and tensor._borrowed:
        check_writable(tensor)
        tensor._borrowed.note_write()
    return tensor


def as_operand(operand: Any, context: Context, *, written: bool = False) -> Tensor | View:
    if not isinstance(operand, View):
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


def untracked(*operands: Tensor | View) -> list[HostArray]:
    return [each for each in operands if isinstance(each, HostArray)]


def queue_for(
    on: Where | None, operands: Iterable[object], context: Context | None = None
) -> Queue:
    """The caller's choice, else the device of the first operand that is not on the host."""
    selectors = []
    for operand in operands:
        if isinstance(operand, (Tensor, View)):
            context = (
                context or (operand.device if isinstance(operand, Tensor) else operand).context
            )
        if isinstance(operand, View):
            selectors.append("auto")
        elif on is None and (selector := _selector(operand)) != "host":
            selectors.append(selector)
    named = (each for each in selectors if each != "auto")
    default = next(named, "auto" if selectors else "host")
    return queue_of(default if on is None else on, context)
