"""Another library's array, which that library goes on using while Ferry's tensors are on it."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any

from . import _dlpack, _extension, _torch
from ._device import Context, Device
from ._handle import Handle

_LEGACY_STREAM = 1
# The packages whose arrays never change, though their capsules do not say so.
_IMMUTABLE = ("jax", "jaxlib", "tensorflow")


class BorrowedArray:
    """The array and its library's state. All tensors and views on the array share this object."""

    def __init__(self, array: Any, context: Context, keep_copies: bool) -> None:
        self._torch_tensor = array if _torch.is_tensor(array) else None
        if self._torch_tensor is not None:
            _torch.check_memory(array)
            # PyTorch cannot export a parameter. The alias also keeps the storage alive if
            # `array` is given another.
            array = array.detach()
        self._array, self.keeps_copies = array, keep_copies
        place = array.__dlpack_device__()
        self._is_managed = place[0] == _dlpack.CUDA_MANAGED
        self.device = context.device(_dlpack.selector_of(place))

    def _capsule(self) -> object:
        """On CUDA, the library also puts its queued work ahead of the legacy default stream's."""
        order = {"stream": _LEGACY_STREAM} if self.device._backend == "cuda" else {}
        with nullcontext() if self._torch_tensor is None else _torch.make_gpu_current(self._array):
            try:
                return self._array.__dlpack__(max_version=_dlpack.VERSION, **order)
            except TypeError:  # a producer from before DLPack 1.0
                return self._array.__dlpack__(**order)

    def import_to(self, tensor: Handle) -> None:
        """Makes an empty tensor share the array."""
        queue = self.device._shared_queue
        self.address, writable = _extension.import_capsule(queue, self._capsule(), tensor)
        package = type(self._array).__module__.partition(".")[0]
        self.writable = writable and package not in _IMMUTABLE

    def can_share_on(self, device: Device) -> bool:
        """Whether a third library that takes the elements there stays in step with this one."""
        backend, selector = device.hardware.backend, device.hardware.selector
        in_place = selector == self.device.selector or (self._is_managed and backend != "opencl")
        return in_place or self.keeps_copies

    def sync_with_owner(self) -> None:
        """Checks that the array has not moved, and waits for its library's work if need be."""
        if self._torch_tensor is not None and self._array.numel():
            _torch.check_memory(self._array)
            if self._array.data_ptr() != self.address:
                raise BufferError("PyTorch has moved the tensor's memory; call from_dlpack again")
        if not self.keeps_copies:
            self.wait_for_owner()

    def wait_for_owner(self) -> None:
        """Waits for the work that the library has queued in its current stream."""
        if self.device._backend == "cuda":
            self._capsule()
            self.device._shared_queue.wait()

    def note_write(self) -> None:
        if self._torch_tensor is not None:
            _torch.note_write(self._torch_tensor)
