"""Coherent buffers, views of them, and leases."""

from __future__ import annotations

from typing import Any

from . import _abi, _glue, _pybuffer
from ._convert import Mode, Placement, encode, number_of, unsigned
from ._device import Context, Device, default_context
from ._handle import Handle
from ._library import lib
from ._queue import Queue, _wait


class View:
    """Part of a buffer: `depth` slices of `height` rows of `width` bytes."""

    def __init__(self, context: Context, struct: Any, owner: object) -> None:
        self.context = context
        self.writable: bool = getattr(owner, "writable", True)
        self._struct = struct
        self._owner = owner

    @property
    def nbytes(self) -> int:
        """Without the gaps between rows."""
        return int(self._struct.width * self._struct.height * self._struct.depth)

    def __getitem__(self, part: slice) -> View:
        """A range of bytes, of each row."""
        if not isinstance(part, slice) or part.step not in (None, 1):
            raise TypeError("a view takes a slice without a step")
        whole = self._struct
        begin, end, _ = part.indices(whole.width)
        struct = lib.subview(whole, begin, 0, 0, max(end - begin, 0), whole.height, whole.depth)
        return View(self.context, struct, self)

    def map(self, mode: Mode = "read", queue: Queue | None = None) -> Lease:
        """Leases it in host memory and waits, or else on the queue's device and in its order."""
        return Lease(self, mode, queue)

    def discard(self) -> None:
        """Says that the bytes no longer matter."""
        check_writable(self)
        lib.discard(self._struct)


def check_writable(target: Any) -> None:
    """For a tensor or a view. What is read-only passes that on to all that is made from it."""
    if not target.writable:
        raise ValueError("the destination is read-only")


def buffer_options(placement: Placement, **others: object) -> Any:
    number = number_of(_abi.PLACEMENT, placement)
    return _abi.sized(_abi.BufferOptions, placement=number, **others)


class Buffer(Handle, View):
    """Logical bytes, with a replica in each memory that needs them. It is a view of them all."""

    _release = lib.buffer_release

    def __init__(
        self,
        nbytes: int,
        *,
        placement: Placement = "auto",
        contiguous: bool = False,
        near: Device | None = None,
        name: str | None = None,
        context: Context | None = None,
    ) -> None:
        context = context or (near.context if near else default_context())
        options = buffer_options(
            placement, contiguous=contiguous, near=near and near._as_parameter_, name=encode(name)
        )
        self._create(lib.buffer_create, context, unsigned(nbytes), options)
        View.__init__(self, context, _abi.View(self._as_parameter_, 0, nbytes, 1, 1), None)

    def box(
        self,
        offset: int,
        width: int,
        height: int = 1,
        depth: int = 1,
        *,
        row_pitch: int = 0,
        slice_pitch: int = 0,
    ) -> View:
        """A strided view, which is checked when it is used."""
        sizes = map(unsigned, (offset, width, height, depth, row_pitch, slice_pitch))
        return View(self.context, _abi.View(self._as_parameter_, *sizes), self)


class _Grant(Handle):
    """The lease itself, which memoryviews share with the Lease, so that none of them dangles."""

    _release = lib.lease_release

    def __init__(self, function: object, *arguments: object) -> None:
        self._create(function, *arguments)


class Lease(_glue.Exporter):
    """A pointer to a view. Conflicting accesses raise BusyError until it is released.

    On the host it has the buffer protocol, as bytes of the shape (depth, height, width) without the
    leading ones.
    """

    def __init__(self, view: View, mode: Mode, queue: Queue | None) -> None:
        self._view, self._mode = view, mode
        self._on_host = queue is None
        number = number_of(_abi.MODE, mode)
        if mode != "read":
            check_writable(view)
        self._grant: _Grant | None = (
            _Grant(lib.map_on, queue, view._struct, number)
            if queue
            else _Grant(lib.map_async, view._struct, number)
        )
        try:
            if self._on_host:
                self.wait()
        except BaseException:
            self._grant._close()  # now, since a traceback keeps it alive
            raise

    @property
    def pointer(self) -> int:
        """The address of the view's first byte."""
        if not self._grant:
            raise ValueError("the lease was released")
        return int(lib.lease_pointer(self._grant) or 0)

    def wait(self) -> None:
        """Waits until the bytes may be used outside the queue's order."""
        _wait(lib.lease_wait_for, self._grant, None)

    def release(self) -> None:
        """Ends the lease: now, or when the last memoryview or array over it is deleted."""
        self._grant = None

    def __enter__(self) -> Lease:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def _fill_buffer(self, target: int, flags: int) -> object:
        if not self._on_host:
            raise BufferError("a lease on a queue has only a pointer")
        box = self._view._struct
        skipped = 0 if box.depth != 1 else 1 if box.height != 1 else 2
        return _pybuffer.fill(
            target,
            flags,
            pointer=self.pointer,
            owner=self._grant,
            writable=self._mode != "read",
            shape=(box.depth, box.height, box.width)[skipped:],
            strides=(box.slice_pitch, box.row_pitch, 1)[skipped:],
        )
