"""Copies, fills and pinned memory."""

from __future__ import annotations

import math
import numbers
from typing import TYPE_CHECKING, Any, SupportsFloat

from . import _dtypes, _extension
from ._buffer import View, begin_use
from ._convert import unsigned
from ._device import Device, Queue, Where, device_of, queue_of, submit
from ._event import Event
from ._handle import Handle
from ._indexing import Shape, extents
from ._library import lib
from ._operands import as_operand, as_tensor, bytes_of, queue_for, untracked, view_of
from ._overlap import may_overlap
from ._public import public
from ._tensor import Tensor, empty

if TYPE_CHECKING:
    from numpy.typing import NDArray


@public
def copy(destination: object, source: object, *, on: Where | None = None) -> Event:
    """Copies between tensors and arrays of one dtype and shape or, if either is a view, bytes.

    Nothing is converted. `on` is where it runs: by default, the device of the first of the two that
    is not on the host. Given a queue, it returns at once, and arrays must not change until the
    event; otherwise it waits.
    """
    queue = queue_for(on, (destination, source))
    context = queue._device._context
    waits = not isinstance(on, Queue)
    target = as_operand(destination, context, written=True, waits=waits)
    origin = as_operand(source, context, waits=waits)
    call: tuple[object, ...]
    if isinstance(target, Tensor) and isinstance(origin, Tensor):
        # The clone is made in the queue's order, after whatever writes the source there.
        through = origin.clone(queue) if may_overlap(target, origin) else origin
        call = lib.tensor_copy, target, through
    else:
        call = lib.copy, bytes_of(target), bytes_of(origin)
    return submit(on, queue, *call, used=untracked(target, origin))


def _as_double(value: Any, dtype: str) -> float:
    is_rounded = isinstance(value, numbers.Integral) and int(float(value)) != int(value)
    if getattr(value, "imag", 0) or (is_rounded and "int" in dtype):
        raise ValueError(f"a double cannot hold {value}, so give its bytes")
    return float(getattr(value, "real", value))


@public
def fill(
    destination: object, value: SupportsFloat | complex | bytes, *, on: Where | None = None
) -> Event:
    """Sets elements to a number or to the bytes of one. A view takes 1, 2, 4, 8 or 16 bytes.

    `on` is as for `copy`.
    """
    queue = queue_for(on, (destination,))
    target = as_operand(destination, queue.device.context, written=True)
    call: tuple[object, ...]
    if isinstance(target, View):
        if not isinstance(value, bytes):
            raise TypeError("a view has no dtype, so it is filled with bytes")
        call = lib.fill, target._struct, value, len(value)
    elif not isinstance(value, bytes):
        call = lib.tensor_fill, target, _as_double(value, target.dtype)
    elif len(value) == target.itemsize:
        call = lib.tensor_fill_with, target, value
    else:
        raise ValueError(f"a {target.dtype} has {target.itemsize} bytes, not {len(value)}")
    return submit(on, queue, *call, used=untracked(target))


@public
def prefetch(what: Tensor | View, *, on: Where | None = None) -> Event:
    """Makes the bytes valid on a device ahead of their use there. `on` is as for `copy`."""
    queue = queue_for(on, (what,))
    begin_use(what)
    return submit(on, queue, lib.prefetch, view_of(what))


@public
def tensor(array: object, device: Where = "auto") -> Tensor:
    """A new tensor with a copy of an array, or of anything with the buffer protocol or DLPack."""
    queue = queue_of(device)
    source = as_tensor(array, queue.device.context)
    made = empty(source.shape, source.dtype, queue)
    copy(made, source, on=device)
    return made


@public
class PinnedMemory(Handle, _extension.Exporter):
    """Pooled bytes on the device's NUMA node, pinned for its driver, with the buffer protocol."""

    _address = 0

    def __init__(self, nbytes: int, device: Where = "auto", *, zeroed: bool = False) -> None:
        self._nbytes, self._device = unsigned(nbytes), device_of(device)
        self._address = lib.host_alloc(self._device, max(self._nbytes, 1), {"zeroed": zeroed})

    def __del__(self) -> None:
        if self._address and not self._device._is_abandoned:
            lib.free(self._address)

    @property
    def nbytes(self) -> int:
        """Its size."""
        return self._nbytes

    @property
    def device(self) -> Device:
        """The one that it is pinned for."""
        return self._device

    def _fill_buffer(self, wants_format: bool) -> object:
        return self, self._address, True, (self._nbytes,), (1,), 1, b"B"


@public
def pinned(
    shape: Shape, dtype: object = "float32", device: Where = "auto", *, zeroed: bool = False
) -> NDArray[Any]:
    """A NumPy array in PinnedMemory, which a GPU reaches in one DMA. `dtype` is as for `empty`."""
    import numpy

    kind, wanted = _dtypes.for_numpy(_dtypes.name_of(dtype)), extents(shape)
    memory = PinnedMemory(math.prod(wanted) * kind.itemsize, device, zeroed=zeroed)
    return numpy.ndarray(wanted, kind, memoryview(memory))
