"""Tensors in .npy and safetensors files."""

from __future__ import annotations

import difflib
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Callable

from . import _extension
from ._convert import AnyPath, Caching, Placement, encode_path
from ._device import Context, Where, default_context, queue_of
from ._errors import CancelledError
from ._handle import Closable
from ._indexing import load_bounds
from ._library import lib
from ._operands import as_tensors, queue_for
from ._overlap import without_aliases
from ._public import public
from ._tensor import Tensor, new_tensor

Progress = Callable[[int, int], object]


@public
@dataclass(frozen=True)
class ArchiveEntry:
    """A tensor in a file.

    name, dtype, shape, nbytes: once loaded; a .npy file's one tensor is named after the file
    fortran_order: its first axis is the fastest
    byte_swapped: the file has the other byte order, which loading converts
    path, offset: the file that holds it, and its first byte there
    stored_dtype, stored_shape: the file's, which differ for elements of 4 or 6 bits, loaded packed
    """

    name: str
    dtype: str
    shape: tuple[int, ...]
    nbytes: int
    fortran_order: bool
    byte_swapped: bool
    path: str
    offset: int
    stored_dtype: str
    stored_shape: tuple[int, ...]


class _CancellableCall:
    """Runs a blocking load or save, which Ctrl-C or an exception in `progress` cancels."""

    def __init__(self, progress: Progress | None, caching: Caching, buffers: Any = None) -> None:
        self._state: list[Any] = [progress]
        self._options = {
            "buffers": buffers,
            "caching": caching,
            "progress": _extension.PROGRESS,
            "user": id(self._state),
        }

    def run(self, function: Any, *arguments: object, outputs: tuple[object, ...] = ()) -> None:
        """Raises what interrupted the call, even if that came too late to cancel it."""
        try:
            function(*arguments, self._options, *outputs)
        except CancelledError:
            if len(self._state) == 1:
                raise
        if len(self._state) > 1:
            raise self._state.pop()


def _entry(entry: Any) -> ArchiveEntry:
    """Spelled out, since a checkpoint may have a great many."""
    made = object.__new__(ArchiveEntry)
    vars(made).update(
        name=entry.name,
        dtype=entry.dtype,
        shape=entry.shape[: entry.ndim],
        nbytes=entry.bytes,
        fortran_order=entry.fortran_order,
        byte_swapped=entry.byte_swapped,
        path=entry.path,
        offset=entry.offset,
        stored_dtype=entry.stored_dtype,
        stored_shape=entry.stored_shape[: entry.stored_ndim],
    )
    return made


def _listed(names: str | Iterable[str]) -> list[str]:
    if isinstance(names, Mapping):
        raise TypeError("names takes no mapping; parts go in slices=, and arrays to load_into")
    listed = [names] if isinstance(names, str) else list(names)
    if not all(isinstance(name, str) for name in listed):
        raise TypeError("each of names must be a str")
    return listed


@public
class Archive(Closable, Mapping[str, ArchiveEntry]):
    """The entries of a .npy or safetensors file, a checkpoint's index or a directory, by name.

    It reads only the headers. A load from a file that has changed since then raises an error.
    """

    def __init__(self, path: AnyPath, *, context: Context | None = None) -> None:
        self._path, self._context = os.fsdecode(path), context or default_context()
        lib.archive_open(self._context, encode_path(path), self)

    @property
    def path(self) -> str:
        """The path that it was opened with."""
        return self._path

    @property
    def context(self) -> Context:
        """It loads to this context's devices."""
        return self._context

    @property
    def metadata(self) -> dict[str, str]:
        """The index's metadata, then the shards'. If a key repeats, its first value wins."""
        with self._held() as archive:
            pairs = (lib.archive_metadata(archive, index) for index in itertools.count())
            return {each.key: each.value for each in itertools.takewhile(bool, pairs)}

    def __repr__(self) -> str:
        return f"ferry.Archive({self._path!r})"

    def __len__(self) -> int:
        with self._held() as archive:
            return int(lib.archive_count(archive))

    def __iter__(self) -> Iterator[str]:
        with self._held() as archive:
            return iter([lib.archive_at(archive, i).name for i in range(len(archive))])

    def __contains__(self, name: object) -> bool:
        return self._look_up(name) is not None

    def __getitem__(self, name: str) -> ArchiveEntry:
        if entry := self._find(name):
            return entry
        near = difflib.get_close_matches(str(name), list(self), 1)
        hint = f"; did you mean {near[0]!r}?" if near else ""
        raise KeyError(f"{self._path} has no tensor {name!r}{hint}")

    def get(self, key: object, default: Any = None) -> Any:
        """The entry of that name, or else `default`."""
        return self._find(key) or default

    def _look_up(self, name: object) -> Any:
        """A pointer into the archive, or None."""
        return lib.archive_find(self, name) if isinstance(name, str) and "\0" not in name else None

    def _find(self, name: object) -> ArchiveEntry | None:
        with self._held() as archive:
            found = archive._look_up(name)
            return _entry(found) if found else None

    def _items(
        self, targets: Mapping[str, Tensor | None], slices: Mapping[str, object]
    ) -> list[tuple[object, ...]]:
        for name in slices:
            if name not in targets:
                raise KeyError(f"{self[name].name!r} has a slice, but is not being loaded")
        return [
            (name, None, None, target)
            if name not in slices and self._look_up(name)
            else (name, *load_bounds(name, slices.get(name), self[name].shape), target)
            for name, target in targets.items()
        ]

    def load(
        self,
        device: Where = "auto",
        *,
        names: str | Iterable[str] | None = None,
        slices: Mapping[str, object] | None = None,
        placement: Placement = "auto",
        caching: Caching = "auto",
        progress: Progress | None = None,
    ) -> dict[str, Tensor]:
        """As ferry.load, without reading the headers again."""
        queue = queue_of(device, self._context)
        call = _CancellableCall(progress, caching, {"placement": placement})
        wanted = dict.fromkeys(self if names is None else _listed(names))
        items = None if names is None and not slices else self._items(wanted, slices or {})
        made = [new_tensor(queue._device) for _ in wanted]
        with self._held() as archive:
            call.run(lib.archive_load, queue, archive, items, len(made), outputs=(made,))
        return dict(zip(wanted, made))

    def load_into(
        self,
        arrays: Mapping[str, object],
        *,
        on: Where | None = None,
        slices: Mapping[str, object] | None = None,
        caching: Caching = "auto",
        progress: Progress | None = None,
    ) -> None:
        """As ferry.load_into, without reading the headers again."""
        queue = queue_for(on, arrays.values(), self._context)
        targets = dict(zip(arrays, as_tensors(arrays.values(), self._context, written=True)))
        call, every = _CancellableCall(progress, caching), self._items(targets, slices or {})
        loaded = without_aliases(targets)
        items = [item for name, item in zip(targets, every) if name in loaded]
        with self._held() as archive:
            call.run(lib.archive_load, queue, archive, items, len(items), outputs=(None,))


@public
def load(
    path: AnyPath,
    device: Where = "auto",
    *,
    names: str | Iterable[str] | None = None,
    slices: Mapping[str, object] | None = None,
    placement: Placement = "auto",
    caching: Caching = "auto",
    progress: Progress | None = None,
) -> dict[str, Tensor]:
    """Loads a .npy or safetensors file, an index or a directory to a device, and waits.

    A directory gives the weights that transformers would load, without variants or adapters.
    Tensors keep the file's dtypes. A .npy file's one tensor is named after the file.

    names: which to load; all by default
    slices: by name, the part to load, such as numpy.s_[:, 512:], or None for all. Only its bytes
        are read. Slices clip as NumPy's do, but have no steps, and an integer is no slice.
    placement: as for Buffer
    caching: "use" or "bypass" the page cache; "auto" bypasses it for large reads that it lacks
    progress: is called with the bytes done and their total; an exception in it cancels the load
    """
    queue = queue_of(device)
    with Archive(path, context=queue.device.context) as archive:
        choices: dict[str, Any] = {"names": names, "slices": slices, "placement": placement}
        return archive.load(queue, **choices, caching=caching, progress=progress)


@public
def load_into(
    path: AnyPath,
    arrays: Mapping[str, object],
    *,
    on: Where | None = None,
    slices: Mapping[str, object] | None = None,
    caching: Caching = "auto",
    progress: Progress | None = None,
) -> None:
    """Loads into tensors or arrays by name, and waits. The other options are those of `load`.

    Each has the file's dtype, since nothing is converted, the shape that is loaded, and strides
    that are not negative. `on` is by default the device of the first that is not on the host.
    """
    queue = queue_for(on, arrays.values())
    with Archive(path, context=queue.device.context) as archive:
        archive.load_into(arrays, on=queue, slices=slices, caching=caching, progress=progress)


def _save_items(data: Mapping[Any, object], context: Context) -> list[tuple[str, Tensor]]:
    if not all(isinstance(name, str) for name in data):
        raise TypeError("each name in data must be a str")
    return list(zip(data, as_tensors(data.values(), context)))


@public
def save(
    path: AnyPath,
    data: object,
    *,
    metadata: Mapping[str, str] | None = None,
    on: Where | None = None,
    caching: Caching = "auto",
    progress: Progress | None = None,
) -> None:
    """Replaces `path` atomically and durably, and waits. Options are as for `load_into`.

    data: a mapping of names to tensors or arrays, for safetensors; or one of them, for .npy
    metadata: text for a safetensors header
    """
    call = _CancellableCall(progress, caching)
    queue = queue_for(on, data.values() if isinstance(data, Mapping) else [data])
    context = queue.device.context
    if isinstance(data, Mapping):
        if os.fsdecode(path).lower().endswith((".npy", ".npz")):
            raise TypeError("a mapping is saved as safetensors; a .npy file takes one array")
        items, notes = _save_items(data, context), list((metadata or {}).items())
        contents = items, len(items), notes, len(notes)
        call.run(lib.save_safetensors, queue, encode_path(path), *contents)
    elif metadata or os.fsdecode(path).endswith(".safetensors"):
        raise TypeError("safetensors and metadata need a mapping of names to tensors")
    else:
        call.run(lib.save_npy, queue, encode_path(path), *as_tensors([data], context))
