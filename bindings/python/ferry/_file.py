"""Files, to and from any device."""

from __future__ import annotations

from typing import Literal

from ._convert import AnyPath, Caching, Mode, encode_path, one_of
from ._device import Context, Where, default_context, queue_of, submit
from ._event import Event
from ._extension import ENUMS
from ._handle import Closable
from ._library import lib
from ._operands import as_operand, bytes_of, queue_for, untracked
from ._public import public


@public
class File(Closable):
    """A regular file or block device. Operations return at once if `on` is a queue, else wait.

    "read_write" creates it if need be, and "write" also empties it. "replace" opens a draft that
    `commit` puts in its place; one that is closed before that leaves nothing behind.
    """

    def __init__(
        self,
        path: AnyPath,
        mode: Mode | Literal["replace"] = "read",
        *,
        context: Context | None = None,
    ) -> None:
        one_of([*ENUMS["mode"], "replace"], mode)
        self._context = context or default_context()
        if mode == "replace":
            lib.file_replace(self._context, encode_path(path), self)
        else:
            lib.file_open(self._context, encode_path(path), mode, self)

    @property
    def context(self) -> Context:
        """It works with this context's devices."""
        return self._context

    @property
    def size(self) -> int:
        """In bytes, without writes that are still queued."""
        with self._held() as file:
            return int(lib.file_size(file))

    def reserve(self, nbytes: int) -> None:
        """Allocates the first bytes, so that a full disk shows now."""
        with self._held() as file:
            lib.file_reserve(file, nbytes)

    def read(
        self,
        destination: object,
        offset: int = 0,
        *,
        on: Where | None = None,
        caching: Caching = "auto",
    ) -> Event:
        """Fills a view, tensor or array from the bytes at `offset`. `caching` is as for `load`."""
        queue = queue_for(on, (destination,), self._context)
        target = as_operand(destination, self._context, written=True)
        with self._held() as file:
            call = lib.file_read_extents, file, (offset, bytes_of(target)), 1, {"caching": caching}
            return submit(on, queue, *call, used=untracked(target))

    def write(
        self,
        source: object,
        offset: int = 0,
        *,
        on: Where | None = None,
        caching: Caching = "auto",
        durable: bool = False,
        snapshot: bool = False,
    ) -> Event:
        """Writes a view, tensor or array, packed, at `offset`. `caching` is as for `load`.

        durable: it finishes only when the bytes would survive a power cut
        snapshot: it copies the source to host memory, and then leaves it and the queue free; the
            event, `sync` and `commit` wait for the disk
        """
        queue = queue_for(on, (source,), self._context)
        origin = as_operand(source, self._context)
        options = {"caching": caching, "durable": durable, "snapshot": snapshot}
        with self._held() as file:
            call = lib.file_write_extents, file, (offset, bytes_of(origin)), 1, options
            return submit(on, queue, *call, used=untracked(origin))

    def sync(self, *, on: Where = "host") -> Event:
        """Makes all earlier writes durable."""
        with self._held() as file:
            return submit(on, queue_of(on, self._context), lib.file_sync, file)

    def commit(self, *, on: Where = "host") -> Event:
        """Puts a draft in its place, atomically and durably."""
        with self._held() as file:
            return submit(on, queue_of(on, self._context), lib.file_commit, file)
