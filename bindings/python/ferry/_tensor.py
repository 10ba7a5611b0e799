"""Tensors, and their export to other libraries by DLPack, the buffer protocol and NumPy's own."""

from __future__ import annotations

import operator
import struct
import weakref
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from . import _dlpack, _dtypes, _extension, _torch
from ._borrowed_array import BorrowedArray
from ._buffer import View, begin_use
from ._convert import Placement
from ._device import Device, Where, device_of, queue_of, submit
from ._errors import UninitializedError, UnsupportedError
from ._handle import Handle
from ._indexing import Shape, expand_index, extents, extents_of_arguments, taken_by
from ._library import lib
from ._public import NotConstructible, public

if TYPE_CHECKING:
    from numpy.typing import NDArray

_NOT_IN_DLPACK = ("float128", "complex256")


@public
class Tensor(NotConstructible, Handle, _extension.Exporter):
    """A dtype, a shape and strides on bytes that go wherever they are used.

    torch.from_dlpack(t) shares them on `t.device`, and numpy.asarray(t) on the host. Until that
    array is deleted, other uses of the bytes raise BusyError. Only loads convert dtypes.
    """

    _obtained_from = "ferry.empty, ferry.tensor, ferry.tensor_over, ferry.from_dlpack or ferry.load"
    _device: Device
    _writable = True
    _exports: Mapping[tuple[int, int], weakref.ref[_Export]] = MappingProxyType({})
    _borrowed: BorrowedArray | None = None
    _is_pytorchs = False  # It is on a PyTorch tensor's storage, as plain memory.
    _interrupted = False  # Ctrl-C ended the last request for a buffer; see __array__

    @property
    def _info(self) -> Any:
        return lib.tensor_describe(self)

    @property
    def device(self) -> Device:
        """Where DLPack exports it, and where operations on it run by default. See `to`."""
        return self._device

    @property
    def writable(self) -> bool:
        """False after `read_only`, and for memory that was exported only for reading."""
        return self._writable

    @property
    def dtype(self) -> str:
        """NumPy's name, such as "float32" or "bfloat16"."""
        return str(self._info.dtype)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return int(self._info.ndim)

    @property
    def shape(self) -> tuple[int, ...]:
        """The extent of each axis."""
        info = self._info
        return tuple(info.shape[: info.ndim])

    @property
    def strides(self) -> tuple[int, ...]:
        """In elements, as in PyTorch, and never negative."""
        info = self._info
        return tuple(info.strides[: info.ndim])

    @property
    def size(self) -> int:
        """The number of elements."""
        return int(self._info.count)

    @property
    def itemsize(self) -> int:
        """The bytes of one element."""
        return _dtypes.ITEMSIZES[self._info.dtype]

    @property
    def nbytes(self) -> int:
        """The bytes of all elements, without gaps."""
        return self.size * self.itemsize

    @property
    def is_contiguous(self) -> bool:
        """Whether it has no gaps, and its last axis is the fastest."""
        return bool(self._info.contiguous)

    def __repr__(self) -> str:
        return f"<ferry.Tensor {self.dtype} {self.shape} on {self.device.selector}>"

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("a tensor without axes has no length")
        return self.shape[0]

    def _only_element(self, refusal: type[Exception]) -> Any:
        if self.size != 1 or _dtypes.is_packed(self.dtype):
            raise refusal(f"{self} is not one number")
        code = _dtypes.FORMATS.get(self.dtype, b"g")
        if code == b"g" or code.startswith(b"Z"):  # which struct lacks
            return self.to_numpy().item()
        return struct.unpack(code, memoryview(self.clone("host")))[0]

    def __float__(self) -> float:
        return float(self._only_element(TypeError))

    def __int__(self) -> int:
        return int(self._only_element(TypeError))

    def __bool__(self) -> bool:
        return bool(self._only_element(ValueError))

    def _derive(self, function: Any, *arguments: object) -> Tensor:
        made = new_tensor(self._device, self._writable, self._borrowed)
        function(*arguments, made)
        return made

    def _alias(self, device: Device, writable: bool) -> Tensor:
        made = new_tensor(device, writable, self._borrowed)
        self._share_with(made)
        return made

    def to(self, device: Where) -> Tensor:
        """The same elements, with another device as theirs. They move when they are used."""
        return self._alias(device_of(device, self.device.context), self.writable)

    def read_only(self) -> Tensor:
        """The same elements, exported only for reading, so that several devices can have them."""
        return self._alias(self.device, False)

    def reshape(self, *shape: Shape) -> Tensor:
        """The same elements under another shape, of which one extent may be -1. It never copies."""
        wanted = extents_of_arguments(shape)
        return self._derive(lib.tensor_reshape, self, len(wanted), wanted)

    def permute(self, *axes: Shape) -> Tensor:
        """The same elements, with the axes in this order. Negative ones count from the last."""
        order, ndim = extents_of_arguments(axes), self.ndim
        wanted = [each + ndim if each < 0 else each for each in order]
        if sorted(wanted) != list(range(ndim)):
            raise ValueError(f"{order} does not have each of {ndim} axes once")
        return self._derive(lib.tensor_permute, self, wanted)

    def __getitem__(self, index: object) -> Tensor:
        """Part of the same elements, by integers, slices with positive steps and an ellipsis."""
        result, kept = self, []
        for axis, (part, extent) in enumerate(zip(expand_index(index, self.ndim), self.shape)):
            taken = taken_by(part, axis, extent)
            if isinstance(part, slice):
                kept.append(len(taken))
            end = max(taken.start, taken.stop)
            step = min(taken.step, extent + 1)
            result = self._derive(lib.tensor_slice, result, axis, taken.start, end, step)
        return result.reshape(kept)

    def resized(self, shape: Shape, *, device: Where | None = None) -> Tensor:
        """A new tensor that keeps the elements which both shapes have. The others are zero."""
        wanted, queue = extents(shape), self._queue(device)
        if len(wanted) != self.ndim:
            raise ValueError(f"{len(wanted)} extents were given for a tensor with {self.ndim}")
        begin_use(self)
        made = new_tensor(queue.device)
        lib.tensor_resize(queue, self, wanted, None, made)
        return made

    def clone(self, device: Where | None = None) -> Tensor:
        """A contiguous copy, by default on the same device."""
        queue = self._queue(device)
        made = empty(self.shape, self.dtype, queue)
        begin_use(self)
        submit(device, queue, lib.tensor_copy, made, self)
        return made

    def _queue(self, device: Where | None) -> Any:
        return queue_of(self.device if device is None else device, self.device.context)

    def as_view(self) -> View:
        """Exactly its elements' bytes. UnsupportedError if they do not make a box."""
        return View._over(self.device.context, lib.tensor_view(self), self)

    def publish(self) -> None:
        """Waits until a borrowed array has Ferry's writes. See from_dlpack's keep_copies."""
        begin_use(
            self, written=bool(self.writable and self._borrowed and self._borrowed.keeps_copies)
        )
        lib.publish(self._info.span)

    def declare_write(self) -> None:
        """Says that the owner of a borrowed array has written it. See from_dlpack's keep_copies."""
        if self._borrowed:
            self._borrowed.wait_for_owner()
        lib.declare_write_on(self.device._shared_queue, self._info.span)

    def to_numpy(self) -> NDArray[Any]:
        """A copy in a new array. numpy.asarray gives the tensor's own memory instead."""
        import numpy

        array = numpy.empty(self.shape, _dtypes.for_numpy(self.dtype))
        memory = lib.plain(array.__array_interface__["data"][0], array.nbytes)
        info, queue = self._info, self.device.queue
        target = self._derive(
            lib.tensor_over, self.device.context, memory, info.dtype, info.ndim, info.shape, None
        )
        begin_use(self)
        submit(None, queue, lib.tensor_copy, target, self, used=[array])
        return array

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._device._dlpack_device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Exports the elements until the consumer deletes its array."""
        if stream is not None and operator.index(stream) < -1:
            raise ValueError(f"{stream} is not a stream")
        if lib.tensor_describe(self).dtype in _NOT_IN_DLPACK:
            raise BufferError(f"DLPack has no {self.dtype}")
        device = self._device
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            if copy is False:
                raise BufferError(f"{self} cannot get to the device {dl_device} without a copy")
            device = device.context.device(_dlpack.selector_of(dl_device))
        versioned = max_version is not None and max_version[0] >= _dlpack.VERSION[0]
        exported = self.clone(device) if copy else self
        if exported._borrowed and exported._needs_copy(device):
            # PyTorch ignores the read-only flag, so its writes to a copy would be lost silently.
            if copy is False or (self.writable and device is self.device):
                raise BufferError(
                    f"{self} shares an array on another device, so it cannot be exported there;"
                    " export a clone() of it, or borrow the array with keep_copies=True"
                )
            exported = self.clone(device).read_only()
        if not versioned and not exported._writable:
            raise BufferError("a read-only tensor needs a consumer of DLPack 1.0 or later")
        try:
            export = exported._export(device)
        except UnsupportedError as error:
            raise BufferError(str(error)) from error
        # Also for a stream of -1: the consumer cannot know which one it would have to wait for.
        if device._backend != "host" and not (device._backend == "cuda" and stream in (None, 0, 1)):
            device._shared_queue.wait()
        return _extension.export_capsule(export, versioned, exported is not self)

    def _fill_buffer(self, wants_format: bool) -> object:
        if self.dtype not in _dtypes.FORMATS:
            raise BufferError(f"the buffer protocol has no {self.dtype}")
        # torch.asarray and torch.frombuffer ask without a format, assume float32, and end the lease
        # at once. They cannot be told from a harmless consumer, such as hashlib.
        if not wants_format and _torch.is_loaded():
            raise BufferError(
                "with PyTorch loaded, a tensor is not exported as bytes without a dtype; give"
                " memoryview(tensor) instead, and use torch.from_dlpack for PyTorch"
            )
        self._interrupted = False
        try:
            exported, export = self._export_on_host()
        except KeyboardInterrupt:
            self._interrupted = True
            raise
        address, code = _extension.export_address(export), _dtypes.FORMATS[self.dtype]
        layout = self.shape, exported._byte_strides(), self.itemsize
        return export, address, exported.writable, *layout, code

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """NumPy calls this after the buffer protocol has failed, and it drops that exception."""
        import numpy

        if self._interrupted:
            self._interrupted = False
            raise KeyboardInterrupt
        if self.dtype in _dtypes.FORMATS:
            array = numpy.asarray(memoryview(self))
        else:
            array = numpy.asarray(_AsUnsigned(self)).view(_dtypes.for_numpy(self.dtype))
        return numpy.array(array, dtype) if copy else numpy.asarray(array, dtype)

    def _byte_strides(self) -> tuple[int, ...]:
        return tuple(self.itemsize * each for each in self.strides)

    def _as_bytes(self) -> Tensor:
        shape, strides = [*self.shape, self.itemsize], [*self._byte_strides(), 1]
        start = self.device.context, self._info.span, "uint8"
        return self._derive(lib.tensor_over, *start, len(shape), shape, strides)

    def _needs_copy(self, device: Device) -> bool:
        """A lease on another device would, at its end, overwrite what the array's owner wrote."""
        return self._borrowed is not None and not self._borrowed.can_share_on(device)

    def _export_on_host(self) -> tuple[Tensor, _Export]:
        """Also returns the exported tensor, which may be a read-only copy with other strides."""
        host = self.device.context.device("host")
        exported = self.clone(host).read_only() if self._needs_copy(host) else self
        return exported, exported._export(host)

    def _export(self, device: Device) -> _Export:
        """The live export on that device, or else a new one."""
        if self._borrowed:
            begin_use(self)
        key = device._dlpack_device
        known = self._exports.get(key)
        export = known() if known else None
        if export is None:
            export = self._new_export(device)
            self._exports = {**self._exports, key: weakref.ref(export)}
        return export

    def _new_export(self, device: Device, *, zeroed: bool = False) -> _Export:
        is_named = lib.tensor_describe(self).dtype not in _NOT_IN_DLPACK
        elements = self if is_named else self._as_bytes()
        queue = None if device._backend == "host" else device._shared_queue
        export = _Export()
        export.keeps = elements._borrowed, device
        try:
            if queue is None:  # Ctrl-C can end this wait, but not an export's.
                _extension.wait_on_host(elements, self._writable)
            lib.tensor_to_dlpack(
                queue, elements, "read_write" if self._writable else "read", export
            )
        except UninitializedError:
            if zeroed or not self._writable:
                raise
            # The consumer need not write every element, and must not see what the memory held.
            submit(None, device.queue, lib.tensor_fill_with, elements, bytes(elements.itemsize))
            return self._new_export(device, zeroed=True)
        return export


class _Export(_extension.Handle):
    """The lease behind the arrays that other libraries make from a tensor. Each device has one.

    On CUDA it begins and ends in the legacy default stream.
    """

    __slots__ = ("__weakref__", "keeps")
    keeps: object


class _AsUnsigned:
    """Exports elements as unsigned integers, for dtypes that NumPy's protocols cannot name."""

    def __init__(self, tensor: Tensor) -> None:
        tensor, export = tensor._export_on_host()
        self._export = export
        self.__array_interface__ = {
            "version": 3,
            "shape": tensor.shape,
            "strides": tensor._byte_strides(),
            "typestr": f"=u{tensor.itemsize}",
            "data": (
                _extension.export_address(export) or id(self),
                not tensor.writable,
            ),  # an empty one has no address
        }


def new_tensor(
    device: Device, writable: bool = True, borrowed: BorrowedArray | None = None
) -> Tensor:
    """An empty handle, for a call to fill."""
    made = Tensor.__new__(Tensor)
    made._device, made._writable, made._borrowed = device, writable, borrowed
    return made


@public
def empty(
    shape: Shape,
    dtype: object = "float32",
    device: Where = "auto",
    *,
    placement: Placement = "auto",
) -> Tensor:
    """A contiguous tensor on a new buffer. Elements that were never written are zero.

    An operation that reads only such elements raises UninitializedError.

    `dtype` is a name such as "bfloat16", a code such as "f4", a dtype of NumPy or PyTorch, or one
    of Python's types of numbers. `placement` is as for Buffer.
    """
    chosen, wanted = device_of(device), extents(shape)
    made, layout = new_tensor(chosen), (_dtypes.name_of(dtype), len(wanted), wanted)
    lib.tensor_create(chosen.context, *layout, {"placement": placement}, made)
    return made


@public
def tensor_over(
    view: View,
    dtype: object,
    shape: Shape,
    *,
    strides: Sequence[int] | None = None,
    device: Where = "auto",
) -> Tensor:
    """A tensor on a range of a buffer. Strides count elements, and are contiguous by default."""
    wanted = extents(shape)
    if strides is not None and len(strides) != len(wanted):
        raise ValueError(f"{len(strides)} strides were given for {len(wanted)} axes")
    layout = _dtypes.name_of(dtype), len(wanted), wanted, strides or None
    made = new_tensor(device_of(device, view.context), view.writable, view._borrowed)
    lib.tensor_over(view.context, view._struct, *layout, made)
    return made
