"""Coherent buffers, views of them, and leases."""

from __future__ import annotations

import traceback
from typing import Any

from . import _extension
from ._borrowed_array import BorrowedArray
from ._convert import Mode, Placement
from ._device import Context, Queue, Where, default_context, device_of, queue_of
from ._event import wait_with
from ._handle import Handle
from ._library import lib
from ._public import NotConstructible, public


@public
class View(NotConstructible):
    """Part of a buffer: slices of rows of bytes, or just one range."""

    _obtained_from = "slicing a ferry.Buffer, Buffer.box or Tensor.as_view"
    _context: Context
    _struct: Any
    _owner: object = None

    @staticmethod
    def _over(context: Context, struct: Any, owner: object) -> View:
        view = View.__new__(View)
        view._context, view._struct, view._owner = context, struct, owner
        return view

    @property
    def context(self) -> Context:
        """The context of its buffer."""
        return self._context

    @property
    def writable(self) -> bool:
        """False if it is of a read-only tensor."""
        return bool(getattr(self._owner, "writable", True))

    @property
    def _borrowed(self) -> BorrowedArray | None:
        return getattr(self._owner, "_borrowed", None)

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
        return View._over(self._context, struct, self if self._owner is None else self._owner)

    def map(self, mode: Mode = "read", *, on: Where | None = None) -> Lease:
        """Leases it in host memory, or on a device, and waits; or in a queue's order, at once.

        "write" promises to replace every byte, so the old ones are not brought.
        """
        begin_use(self, written=mode in ("write", "read_write"))
        return self._map(mode, on)

    def _map(self, mode: Mode, on: Where | None) -> Lease:
        queue = None if on is None else queue_of(on, self._context)
        is_queued = isinstance(on, Queue)
        on_host = queue is None or (not is_queued and queue.device.hardware.backend == "host")
        handle = Handle()
        try:
            if on_host:
                lib.map_async(self._struct, mode, handle)
            else:
                lib.map_on(queue, self._struct, mode, handle)
            if not is_queued:
                wait_with(lib.lease_wait_for, handle, None)
        except BaseException:
            handle._close()  # now, since a traceback keeps it alive
            raise
        return Lease._of(handle, self, mode != "read", on_host)

    def discard(self) -> None:
        """Says that the bytes no longer matter: they count as never written."""
        check_writable(self)
        lib.discard(self._struct)


def check_writable(target: Any) -> None:
    """Refuses a read-only tensor, or a view of one."""
    if not target.writable:
        raise ValueError("the destination is read-only")


def begin_use(target: Any, *, written: bool = False) -> None:
    """Precedes each operation on a tensor or a view, which may be on another library's array."""
    if written:
        check_writable(target)
    if borrowed := target._borrowed:
        borrowed.sync_with_owner()
        if written:
            borrowed.note_write()


@public
class Buffer(Handle, View):
    """Logical bytes, with a replica in each memory that needs them. It is a view of them all.

    placement: devices work on a replica of their own ("resident"), on the host's pages in place
        ("zero_copy") or on CUDA's managed memory ("managed"); "auto" is resident, except
        on a device that shares the host's memory
    contiguous: on each device it is one whole allocation that never moves, as MPI needs
    near: its host pages go on this device's NUMA node
    name: its label in traces and statistics
    """

    def __init__(
        self,
        nbytes: int,
        *,
        placement: Placement = "auto",
        contiguous: bool = False,
        near: Where | None = None,
        name: str | None = None,
        context: Context | None = None,
    ) -> None:
        device = None if near is None else device_of(near, context)
        self._context = device.context if device else context or default_context()
        options = {"placement": placement, "contiguous": contiguous, "near": device, "name": name}
        lib.buffer_create(self._context, nbytes, options, self)
        self._struct = lib.whole(self)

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
        """`depth` slices of `height` rows of `width` bytes. It is checked when it is used.

        The pitches are the bytes from one row's start, and one slice's, to the next.
        """
        box = lib.box(self, offset, width, height, depth, row_pitch, slice_pitch)
        return View._over(self._context, box, self)


@public
class Lease(NotConstructible, _extension.Exporter):
    """A pointer to a view. Conflicting accesses raise BusyError until it is released.

    On the host it has the buffer protocol, as bytes of the shape (depth, height, width) without the
    leading ones.
    """

    _obtained_from = "View.map"
    _handle: Handle | None = None  # Its memoryviews share this, so that none of them dangles.
    _view: View
    _writable: bool
    _on_host: bool

    @staticmethod
    def _of(handle: Handle, view: View, writable: bool, on_host: bool) -> Lease:
        lease = Lease.__new__(Lease)
        lease._handle, lease._view = handle, view
        lease._writable, lease._on_host = writable, on_host
        return lease

    def _live(self) -> Handle:
        if not (handle := self._handle):
            raise ValueError("the lease was released")
        return handle

    @property
    def pointer(self) -> int:
        """The address of the view's first byte."""
        return int(lib.lease_pointer(self._live()) or 0)

    def wait(self, timeout: float | None = None) -> None:
        """Waits until the bytes may be used outside the queue's order, for `timeout` seconds."""
        try:
            wait_with(lib.lease_wait_for, self._live(), timeout)
        except BaseException as error:
            traceback.clear_frames(error.__traceback__)  # they would keep the lease alive
            raise

    def release(self) -> None:
        """Ends the lease: now, or when the last memoryview or array over it is deleted."""
        self._handle = None

    def __enter__(self) -> Lease:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def _fill_buffer(self, wants_format: bool) -> object:
        if not self._on_host:
            raise BufferError("a lease on a queue or a GPU has only a pointer")
        box = self._view._struct
        skipped = 0 if box.depth != 1 else 1 if box.height != 1 else 2
        shape = (box.depth, box.height, box.width)[skipped:]
        strides = (box.slice_pitch, box.row_pitch, 1)[skipped:]
        return self._handle, self.pointer, self._writable, shape, strides, 1, b"B"
