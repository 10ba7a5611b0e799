from collections.abc import Callable
from typing import Any

lib: Any
"""Each function of the C library that the package calls, without its `ferry_`.

extension.h says how values are converted. A status that is not OK is raised. What C writes through
a pointer is returned, but for a new handle, which goes into the empty Handle that is given for it.
"""

ENUMS: dict[str, dict[str, int]]
ALLOCATE: int
PROGRESS: int
"""The addresses of callbacks. Their `user` is the id of a list; see extension.h."""

class Handle:
    _is_open: bool
    _is_abandoned: bool
    def _close(self) -> None: ...
    def _share_with(self, other: Handle, /) -> None:
        """Gives an empty handle a reference of its own to the same object."""

class Exporter:
    """Gives the buffer protocol to a class with a method `_fill_buffer(wants_format)`.

    That returns (owner, address, writable, shape, strides in bytes, itemsize, format).
    """

    def __buffer__(self, flags: int, /) -> memoryview: ...

def abandon_handles(also_later_ones: bool, /) -> None:
    """Handles are no longer released."""

def address_of(memory: memoryview, /) -> int:
    """The address of its first element, which is valid while the memoryview is."""

def bytes_at(address: int, count: int, /) -> bytes: ...
def export_address(export: Handle, /) -> int: ...
def export_capsule(export: Handle, versioned: bool, is_copied: bool, /) -> object:
    """A DLPack capsule that keeps the export alive."""

def import_capsule(queue: Handle, capsule: object, tensor: Handle, /) -> tuple[int, bool]:
    """Fills the empty `tensor`, and returns its address and whether it may be written."""

def set_error_factory(factory: Callable[[int], BaseException], /) -> None: ...
def wait_on_host(tensor: Handle, writes: bool, /) -> None:
    """Waits until a lease of the tensor in host memory would not. Ctrl-C ends that."""
