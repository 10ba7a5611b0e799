"""Lends a tensor's elements to other libraries, by DLPack, the buffer protocol and NumPy's own."""

from __future__ import annotations

import operator
import weakref
from typing import TYPE_CHECKING, Any

from . import _dtypes, _glue, _loan, _pybuffer
from ._convert import int64s
from ._device import Device
from ._errors import UnsupportedError
from ._library import lib

if TYPE_CHECKING:
    from ._tensor import Tensor

_NOT_IN_DLPACK = ("float128", "complex256")


def _as_bytes(tensor: Tensor) -> Tensor:
    shape = int64s([*tensor.shape, tensor.itemsize])
    strides = int64s([*_byte_strides(tensor), 1])
    start = tensor.device.context, tensor._info.span, _dtypes.number("uint8")
    return tensor._derive(lib.tensor_over, *start, len(shape), shape, strides)


def _byte_strides(tensor: Tensor) -> tuple[int, ...]:
    return tuple(tensor.itemsize * each for each in tensor.strides)


def _lend(tensor: Tensor, device: Device) -> _loan.Loan:
    place = _loan.dlpack_device(device.hardware.selector)
    known = tensor._loans.get(place)
    loan = known() if known else None
    if not loan:
        loan = _loan.Loan(_as_bytes(tensor) if tensor.dtype in _NOT_IN_DLPACK else tensor, device)
        tensor._loans[place] = weakref.ref(loan)
    return loan


def _lend_on_host(tensor: Tensor) -> _loan.Loan:
    return _lend(tensor, tensor.device.context.device("host"))


def to_capsule(
    tensor: Tensor,
    stream: int | None,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> object:
    if stream is not None and operator.index(stream) < -1:
        raise ValueError(f"{stream} is not a stream")
    if tensor.dtype in _NOT_IN_DLPACK:
        raise BufferError(f"DLPack has no {tensor.dtype}")
    device = tensor.device
    if dl_device is not None and tuple(dl_device) != tensor.__dlpack_device__():
        if copy is False:
            raise BufferError(f"{tensor} cannot get to the device {dl_device} without a copy")
        device = device.context.device(_loan.selector_of(dl_device))
    versioned = max_version is not None and max_version[0] >= _loan.VERSION[0]
    lent = tensor.clone(device) if copy else tensor
    if not lent.writable and not versioned:
        raise BufferError("a read-only tensor needs a consumer of DLPack 1.0 or later")
    try:
        loan = _lend(lent, device)
    except UnsupportedError as error:
        raise BufferError(str(error)) from error
    loan.order_before(stream)
    return _glue.lend(loan.address, loan, versioned, _loan.IS_COPIED if copy else 0)


def fill_buffer(tensor: Tensor, target: int, flags: int) -> object:
    if tensor.dtype not in _dtypes.FORMATS:
        raise BufferError(f"the buffer protocol has no {tensor.dtype}")
    tensor._interrupted = False
    try:
        loan = _lend_on_host(tensor)
    except KeyboardInterrupt:
        tensor._interrupted = True
        raise
    return _pybuffer.fill(
        target,
        flags,
        loan,
        pointer=loan.pointer,
        writable=tensor.writable,
        shape=tensor.shape,
        strides=_byte_strides(tensor),
        itemsize=tensor.itemsize,
        code=_dtypes.FORMATS[tensor.dtype],
    )


class _Words:
    """A loan's elements as unsigned integers, for the dtypes that no protocol of NumPy's names."""

    def __init__(self, tensor: Tensor) -> None:
        self._loan = loan = _lend_on_host(tensor)
        self.__array_interface__ = {
            "version": 3,
            "shape": tensor.shape,
            "strides": _byte_strides(tensor),
            "typestr": f"=u{tensor.itemsize}",
            "data": (loan.pointer or id(self), not tensor.writable),  # an empty one has no address
        }


def to_array(tensor: Tensor) -> Any:
    """NumPy comes here when the buffer protocol has failed, and has hidden why."""
    import numpy

    if tensor._interrupted:
        tensor._interrupted = False
        raise KeyboardInterrupt
    if tensor.dtype in _dtypes.FORMATS:
        return numpy.asarray(memoryview(tensor))
    return numpy.asarray(_Words(tensor)).view(_dtypes.for_numpy(tensor.dtype))
