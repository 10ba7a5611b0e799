"""The lease behind exported arrays. All of one tensor's on one device share it."""

from __future__ import annotations

import ctypes
from functools import cache
from typing import TYPE_CHECKING

from . import _abi
from ._buffer import View
from ._convert import Mode
from ._device import Device
from ._errors import UninitializedError, UnsupportedError
from ._handle import Handle
from ._library import lib

if TYPE_CHECKING:
    from ._tensor import Tensor

CPU, CUDA, CUDA_HOST, OPENCL, CUDA_MANAGED = 1, 2, 3, 4, 13
READ_ONLY, IS_COPIED = 1, 2
VERSION = (1, 1)


class Managed(ctypes.Structure):
    """The start of a DLManagedTensorVersioned."""

    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.CFUNCTYPE(None, ctypes.c_void_p)),
        ("flags", ctypes.c_uint64),
        ("data", ctypes.c_void_p),
    )


@cache
def dlpack_device(selector: str) -> tuple[int, int]:
    backend, _, index = selector.partition(":")
    return (CPU, 0) if backend == "host" else (CUDA if backend == "cuda" else OPENCL, int(index))


def selector_of(dl_device: tuple[int, int]) -> str:
    kind, index = map(int, dl_device)
    if kind in (CPU, CUDA_HOST):
        return "host"
    if kind not in (CUDA, CUDA_MANAGED, OPENCL):
        raise BufferError(f"Ferry has no backend for DLPack's device type {kind}")
    return f"{'opencl' if kind == OPENCL else 'cuda'}:{index}"


def _wait_for_all_streams(ordinal: int) -> None:
    """What cudaFree does. The consumer's stream may be gone by now, so it cannot be asked."""
    driver = ctypes.CDLL("libcuda.so.1")
    gpu, context = ctypes.c_int(), ctypes.c_void_p()
    if driver.cuDeviceGet(ctypes.byref(gpu), ordinal):
        return
    if driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), gpu):
        return
    if not driver.cuCtxPushCurrent_v2(context):
        driver.cuCtxSynchronize()
        driver.cuCtxPopCurrent_v2(ctypes.byref(context))
    driver.cuDevicePrimaryCtxRelease_v2(gpu)


def _wait_on_host(tensor: Tensor, mode: Mode) -> None:
    """A lease answers Ctrl-C, and leaves the export nothing to wait for."""
    try:
        view = tensor.as_view()
    except UnsupportedError:
        view = View._over(tensor.device.context, tensor._info.span, tensor)
    view.map(mode).release()


class Loan(Handle):
    """Ferry's export of a tensor. On CUDA it begins and ends in the legacy default stream."""

    def __init__(self, tensor: Tensor, device: Device) -> None:
        self._tensor, self._device = tensor, device
        self._other_streams = False
        try:
            self.address = self._export("read_write" if tensor.writable else "read")
        except UninitializedError:
            if not tensor.writable:
                raise
            self.address = self._export("write")

    def _export(self, mode: Mode) -> int:
        on_host = self._device.hardware.backend == "host"
        if on_host:
            _wait_on_host(self._tensor, mode)
        queue = None if on_host else self._device._shared_queue
        return self._create(lib.tensor_to_dlpack, queue, self._tensor, _abi.MODE[mode])

    @property
    def pointer(self) -> int:
        return int(Managed.from_address(self.address).data or 0)

    def order_before(self, stream: int | None) -> None:
        """Makes the bytes ready for a consumer's stream, as __dlpack__ numbers those."""
        backend = self._device.hardware.backend
        if backend == "host" or (backend == "cuda" and stream in (None, 0, 1)):
            return
        self._other_streams = backend == "cuda"
        # Also for -1: the consumer cannot know which stream it would have to wait for.
        self._device._shared_queue.wait()

    def _release(self, pointer: int) -> None:
        if self._other_streams:
            _wait_for_all_streams(dlpack_device(self._device.hardware.selector)[1])
        Managed.from_address(pointer).deleter(pointer)
