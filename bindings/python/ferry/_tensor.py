"""Tensors, and lending them to other libraries."""

from __future__ import annotations

import ctypes
import operator
import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Union

from . import _abi, _dtypes, _glue, _loan, _pybuffer
from ._buffer import View, buffer_options
from ._convert import Placement, int64s
from ._device import Device, Where, queue_of, submit
from ._errors import UnsupportedError
from ._handle import Handle
from ._library import lib, make

if TYPE_CHECKING:
    from numpy.typing import NDArray

Shape = Union[int, Sequence[int]]


def extents(shape: Shape) -> Any:
    return int64s(shape if isinstance(shape, Sequence) else [shape])


def spell_out(index: object, rank: int) -> list[Any]:
    """An index as one entry for each axis."""
    parts = list(index) if isinstance(index, tuple) else [index]
    if ... not in parts:
        parts.append(...)
    if len(parts) - 1 > rank:
        raise IndexError(f"there are {len(parts) - 1} indexes for {rank} axes")
    at = parts.index(...)
    return parts[:at] + [slice(None)] * (rank - len(parts) + 1) + parts[at + 1 :]


class Tensor(Handle, _glue.Exporter):
    """A dtype, a shape and strides on a buffer's bytes.

    The bytes go wherever they are used. `device` is where DLPack lends them, and where operations
    run by default.
    """

    _release = lib.tensor_release

    def __init__(self, pointer: int, device: Device, writable: bool = True) -> None:
        self._as_parameter_ = pointer
        self.device = device
        self.writable = writable
        self._loans: dict[tuple[int, int], weakref.ref[_loan.Loan]] = {}

    @property
    def _info(self) -> Any:
        return lib.tensor_describe(self).contents

    @property
    def dtype(self) -> str:
        """NumPy's name, such as "float32" or "bfloat16"."""
        return _dtypes.NAMES[self._info.dtype]

    @property
    def ndim(self) -> int:
        return int(self._info.ndim)

    @property
    def shape(self) -> tuple[int, ...]:
        info = self._info
        return tuple(info.shape[: info.ndim])

    @property
    def strides(self) -> tuple[int, ...]:
        """In elements."""
        info = self._info
        return tuple(info.strides[: info.ndim])

    @property
    def size(self) -> int:
        return int(self._info.count)

    @property
    def itemsize(self) -> int:
        return int(lib.dtype_bytes(self._info.dtype))

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def contiguous(self) -> bool:
        return bool(self._info.contiguous)

    def __repr__(self) -> str:
        return f"<ferry.Tensor {self.dtype} {self.shape} on {self.device.hardware.selector}>"

    def _derive(self, function: Any, *arguments: object) -> Tensor:
        return Tensor(make(function, *arguments), self.device, self.writable)

    def _alias(self, device: Device, writable: bool) -> Tensor:
        lib.tensor_retain(self)
        return Tensor(self._as_parameter_ or 0, device, writable)

    def to(self, device: Where) -> Tensor:
        """The same elements, with another device as theirs. They move when they are used."""
        return self._alias(queue_of(device, self.device.context).device, self.writable)

    def read_only(self) -> Tensor:
        """The same elements, lent only for reading, so that several devices can have them."""
        return self._alias(self.device, False)

    def reshape(self, shape: Shape) -> Tensor:
        """The same elements under another shape, of which one extent may be -1."""
        wanted = extents(shape)
        return self._derive(lib.tensor_reshape, self, len(wanted), wanted)

    def permute(self, axes: Sequence[int]) -> Tensor:
        if len(axes) != self.ndim:
            raise ValueError(f"{len(axes)} axes were given for a tensor with {self.ndim}")
        return self._derive(lib.tensor_permute, self, int64s(axes))

    def __getitem__(self, index: object) -> Tensor:
        """Part of the same elements, by integers, slices with positive steps and an ellipsis."""
        result, kept = self, []
        for axis, (part, extent) in enumerate(zip(spell_out(index, self.ndim), self.shape)):
            if isinstance(part, slice):
                taken = range(extent)[part]
                kept.append(len(taken))
            else:
                taken = range(extent)[operator.index(part) :][:1]
                if not -extent <= part < extent:
                    raise IndexError(f"{part} is not within axis {axis}, of {extent}")
            end = max(taken.start, taken.stop)
            step = min(taken.step, extent + 1)
            result = self._derive(lib.tensor_slice, result, axis, taken.start, end, step)
        return result.reshape(kept)

    def resize(self, shape: Shape, *, on: Where | None = None) -> Tensor:
        """A new tensor that keeps the elements which both shapes have. The others are zero."""
        wanted, queue = extents(shape), queue_of(on or self.device, self.device.context)
        if len(wanted) != self.ndim:
            raise ValueError(f"{len(wanted)} extents were given for a tensor with {self.ndim}")
        return Tensor(make(lib.tensor_resize, queue, self, wanted, None), queue.device)

    def clone(self, device: Where | None = None) -> Tensor:
        """A contiguous copy."""
        queue = queue_of(device or self.device, self.device.context)
        made = empty(self.shape, self.dtype, queue)
        submit(device, queue, lib.tensor_copy, made, self)
        return made

    def view(self) -> View:
        """Of exactly its elements. UnsupportedError if they do not make a box."""
        struct = _abi.View()
        lib.tensor_view(self, ctypes.byref(struct))
        return View(self.device.context, struct, self)

    def publish(self) -> None:
        """Brings the memory that from_dlpack borrowed up to date, and waits for that."""
        lib.publish(self._info.span)

    def declare_write(self) -> None:
        """Says that the owner of borrowed memory wrote it; on CUDA, in the default stream."""
        lib.declare_write_on(self.device._shared_queue, self._info.span)

    def numpy(self) -> NDArray[Any]:
        """A copy in a new array. numpy.asarray gives the tensor's own memory instead."""
        import numpy

        array = numpy.empty(self.shape, _dtypes.for_numpy(self.dtype))
        memory = _abi.View(plain=array.ctypes.data, width=array.nbytes, height=1, depth=1)
        info, queue = self._info, self.device.queue
        target = self._derive(
            lib.tensor_over, self.device.context, memory, info.dtype, info.ndim, info.shape, None
        )
        submit(None, queue, lib.tensor_copy, target, self, used=[array])
        return array

    def _lend(self, dl_device: tuple[int, int], device: Device) -> _loan.Loan:
        known = self._loans.get(dl_device)
        loan = known() if known else None
        if not loan:
            lent = self._as_bytes() if self._info.dtype in _NOT_IN_DLPACK else self
            loan = _loan.Loan(lent, device)
            self._loans[dl_device] = weakref.ref(loan)
        return loan

    def _as_bytes(self) -> Tensor:
        shape = int64s([*self.shape, self.itemsize])
        strides = int64s([*(self.itemsize * each for each in self.strides), 1])
        start = self.device.context, self._info.span, _dtypes.number("uint8")
        return self._derive(lib.tensor_over, *start, len(shape), shape, strides)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _loan.dlpack_device(self.device.hardware.selector)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Lends the elements until the consumer deletes its array."""
        if stream is not None and operator.index(stream) < -1:
            raise ValueError(f"{stream} is not a stream")
        if self._info.dtype in _NOT_IN_DLPACK:
            raise BufferError(f"DLPack has no {self.dtype}")
        device, place = self.device, self.__dlpack_device__()
        if dl_device is not None and tuple(dl_device) != place:
            if copy is False:
                raise BufferError(f"{self} cannot get to the device {dl_device} without a copy")
            device = device.context.device(_loan.selector_of(dl_device))
            place = _loan.dlpack_device(device.hardware.selector)
        versioned = max_version is not None and max_version[0] >= _loan.VERSION[0]
        lent = self.clone(device) if copy else self
        if not lent.writable and not versioned:
            raise BufferError("a read-only tensor needs a consumer of DLPack 1.0 or later")
        try:
            loan = lent._lend(place, device)
        except UnsupportedError as error:
            raise BufferError(str(error)) from error
        loan.order_before(stream)
        return _glue.lend(loan.address, loan, versioned, _loan.IS_COPIED if copy else 0)

    def _fill_buffer(self, target: int, flags: int) -> object:
        if self.dtype not in _dtypes.FORMATS:
            raise BufferError(f"the buffer protocol has no {self.dtype}")
        self._interruption = None
        try:
            loan = self._lend((_loan.CPU, 0), self.device.context.device("host"))
        except KeyboardInterrupt:
            self._interruption = KeyboardInterrupt
            raise
        return _pybuffer.fill(
            target,
            flags,
            loan,
            pointer=loan.pointer,
            writable=self.writable,
            shape=self.shape,
            strides=[self.itemsize * each for each in self.strides],
            itemsize=self.itemsize,
            code=_dtypes.FORMATS[self.dtype],
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """NumPy comes here when the buffer protocol has failed, and has hidden why."""
        import numpy

        if hidden := self.__dict__.pop("_interruption", None):
            raise hidden
        if self.dtype in _dtypes.FORMATS:
            array = numpy.asarray(memoryview(self))
        else:
            loan = self._lend((_loan.CPU, 0), self.device.context.device("host"))
            array = numpy.asarray(_Words(self, loan)).view(_dtypes.for_numpy(self.dtype))
        return numpy.array(array, dtype) if copy else numpy.asarray(array, dtype)


class _Words:
    """A loan's elements as unsigned integers, for the dtypes that no protocol of NumPy's names."""

    def __init__(self, tensor: Tensor, loan: _loan.Loan) -> None:
        self._loan = loan
        self.__array_interface__ = {
            "version": 3,
            "shape": tensor.shape,
            "strides": tuple(tensor.itemsize * each for each in tensor.strides),
            "typestr": f"=u{tensor.itemsize}",
            "data": (loan.pointer or id(self), not tensor.writable),  # an empty one has no address
        }


_NOT_IN_DLPACK = (_dtypes.number("float128"), _dtypes.number("complex256"))


def empty(
    shape: Shape,
    dtype: object = "float32",
    device: Where = "auto",
    *,
    placement: Placement = "auto",
) -> Tensor:
    """A contiguous tensor on a new buffer, of which nothing is written yet."""
    home, wanted = queue_of(device).device, extents(shape)
    layout = _dtypes.number(dtype), len(wanted), wanted
    return Tensor(make(lib.tensor_create, home.context, *layout, buffer_options(placement)), home)


def tensor_over(
    view: View,
    dtype: object,
    shape: Shape,
    strides: Sequence[int] | None = None,
    device: Where = "auto",
) -> Tensor:
    """A tensor on a range of a buffer. Strides count elements."""
    wanted = extents(shape)
    if strides is not None and len(strides) != len(wanted):
        raise ValueError(f"{len(strides)} strides were given for {len(wanted)} axes")
    layout = _dtypes.number(dtype), len(wanted), wanted, int64s(strides) if strides else None
    home = queue_of(device, view.context).device
    return Tensor(make(lib.tensor_over, view.context, view._struct, *layout), home, view.writable)
