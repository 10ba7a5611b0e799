"""Tensors in .npy and safetensors files."""

from __future__ import annotations

import ctypes
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Callable

from . import _abi, _dtypes, _glue
from ._borrow import as_tensor, hand_back, queue_for
from ._buffer import buffer_options
from ._convert import (
    Caching,
    Path,
    Placement,
    array_of,
    decode,
    encode,
    encode_path,
    int64s,
    number_of,
    record,
)
from ._device import Context, Where, default_context, queue_of
from ._errors import CancelledError
from ._handle import Handle
from ._library import lib
from ._tensor import Tensor, spell_out

Progress = Callable[[int, int], object]


@dataclass(frozen=True)
class Entry:
    """A tensor in a file. The stored dtype and shape differ for elements of 4 or 6 bits."""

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


class _Errand:
    """Runs a blocking load or save, which Ctrl-C or an exception in `progress` cancels."""

    def __init__(self, progress: Progress | None, caching: Caching, buffers: Any = None) -> None:
        if progress is not None and not callable(progress):
            raise TypeError("progress must be callable")
        self._state: list[Any] = [progress]
        self._options = _abi.sized(
            _abi.ArchiveOptions,
            buffers=buffers,
            caching=number_of(_abi.CACHING, caching),
            progress=_glue.PROGRESS,
            user=id(self._state),
        )

    def run(self, function: Any, *arguments: object) -> None:
        try:
            function(*arguments, self._options)
        except CancelledError:
            self.raise_interruption()
            raise

    def raise_interruption(self) -> None:
        """One that came too late to cancel is raised once the results have owners."""
        if len(self._state) > 1:
            raise self._state.pop() from None


def _bounds(index: object, shape: tuple[int, ...]) -> tuple[Any, Any]:
    parts = spell_out(index, len(shape))
    if not all(isinstance(part, slice) and part.step in (None, 1) for part in parts):
        raise ValueError(f"a load takes slices without steps, not {index!r}")
    taken = [range(extent)[part] for part, extent in zip(parts, shape)]
    return int64s(each.start for each in taken), int64s(each.start + len(each) for each in taken)


class Archive(Handle, Mapping[str, Entry]):
    """The headers of a file, a sharded checkpoint's index or a folder, as entries by name."""

    _release = lib.archive_release

    def __init__(self, path: Path, *, context: Context | None = None) -> None:
        self.context = context or default_context()
        self._create(lib.archive_open, self.context, encode_path(path))

    def __len__(self) -> int:
        return int(lib.archive_count(self))

    def __iter__(self) -> Iterator[str]:
        return (decode(lib.archive_at(self, index).contents.name) for index in range(len(self)))

    def __getitem__(self, name: str) -> Entry:
        found = lib.archive_find(self, encode(name)) if isinstance(name, str) else None
        if not found:
            raise KeyError(name)
        entry = found.contents
        return record(
            Entry,
            entry,
            dtype=_dtypes.NAMES[entry.dtype],
            shape=tuple(entry.shape[: entry.rank]),
            nbytes=entry.bytes,
            stored_shape=tuple(entry.stored_shape[: entry.stored_ndim]),
        )

    @property
    def metadata(self) -> dict[str, str]:
        pairs = (lib.archive_metadata(self, index) for index in itertools.count())
        return {decode(p[0].key): decode(p[0].value) for p in itertools.takewhile(bool, pairs)}

    def _item(self, name: str, slices: Mapping[str, object], target: Tensor | None) -> Any:
        if name not in self:
            raise KeyError(name)
        begin, end = _bounds(slices[name], self[name].shape) if name in slices else (None, None)
        return _abi.LoadItem(encode(name), begin, end, target and target._as_parameter_)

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
        """Loads all tensors, or those named, and of each one in `slices` only that part."""
        queue = queue_of(device, self.context)
        errand = _Errand(progress, caching, buffer_options(placement))
        chosen = self if names is None else [names] if isinstance(names, str) else names
        wanted = dict.fromkeys(chosen)
        if names is None and not slices:
            pointers = (ctypes.c_void_p * len(wanted))()
            errand.run(lib.archive_load_all, queue, self, pointers)
            made = list(pointers)
        else:
            items = self._items(dict.fromkeys(wanted), slices or {})
            errand.run(lib.archive_load, queue, self, items, len(items))
            made = [item.tensor for item in items]
        tensors = {name: Tensor(pointer, queue.device) for name, pointer in zip(wanted, made)}
        errand.raise_interruption()
        return tensors

    def _items(self, targets: Mapping[str, Tensor | None], slices: Mapping[str, object]) -> Any:
        for name in slices:
            if name not in targets:
                raise KeyError(f"{name} has a slice, but is not being loaded")
        return array_of(_abi.LoadItem, (self._item(n, slices, t) for n, t in targets.items()))

    def load_into(
        self,
        arrays: Mapping[str, object],
        device: Where | None = None,
        *,
        slices: Mapping[str, object] | None = None,
        caching: Caching = "auto",
        progress: Progress | None = None,
    ) -> None:
        """Loads into tensors or arrays of the right dtype and shape, at any forward strides."""
        queue = queue_for(device, arrays.values(), self.context)
        targets = {n: as_tensor(each, self.context, written=True) for n, each in arrays.items()}
        errand, items = _Errand(progress, caching), self._items(targets, slices or {})
        errand.run(lib.archive_load, queue, self, items, len(items))
        for name, target in targets.items():
            hand_back(arrays[name], target)
        errand.raise_interruption()


def load(
    path: Path,
    device: Where = "auto",
    *,
    names: str | Iterable[str] | None = None,
    slices: Mapping[str, object] | None = None,
    placement: Placement = "auto",
    caching: Caching = "auto",
    progress: Progress | None = None,
) -> dict[str, Tensor]:
    """Short for Archive(path).load. A .npy file's one tensor is named after the file."""
    queue = queue_of(device)
    return Archive(path, context=queue.device.context).load(
        queue, names=names, slices=slices, placement=placement, caching=caching, progress=progress
    )


def load_into(
    path: Path,
    arrays: Mapping[str, object],
    device: Where | None = None,
    *,
    slices: Mapping[str, object] | None = None,
    caching: Caching = "auto",
    progress: Progress | None = None,
) -> None:
    """Short for Archive(path).load_into."""
    queue = queue_for(device, arrays.values())
    Archive(path, context=queue.device.context).load_into(
        arrays, queue, slices=slices, caching=caching, progress=progress
    )


def save(
    path: Path,
    data: object,
    metadata: Mapping[str, str] | None = None,
    *,
    device: Where | None = None,
    caching: Caching = "auto",
    progress: Progress | None = None,
) -> None:
    """Replaces `path` atomically: with a mapping as safetensors, and with one array as .npy."""
    errand = _Errand(progress, caching)
    queue = queue_for(device, data.values() if isinstance(data, Mapping) else [data])
    context = queue.device.context
    if isinstance(data, Mapping):
        if os.fsdecode(path).lower().endswith((".npy", ".npz")):
            raise TypeError("a mapping is saved as safetensors; a .npy file takes one array")
        if not all(isinstance(text, str) for pair in (metadata or {}).items() for text in pair):
            raise TypeError("the keys and values of metadata must be strings")
        tensors = {encode(name): as_tensor(each, context) for name, each in data.items()}
        items = array_of(_abi.SaveItem, ((n, t._as_parameter_) for n, t in tensors.items()))
        pairs = ((encode(key), encode(value)) for key, value in (metadata or {}).items())
        notes = array_of(_abi.Metadata, pairs)
        contents = items, len(items), notes, len(notes)
        errand.run(lib.save_safetensors, queue, encode_path(path), *contents)
    elif metadata or os.fsdecode(path).endswith(".safetensors"):
        raise TypeError("safetensors and metadata need a mapping of names to tensors")
    else:
        errand.run(lib.save_npy, queue, encode_path(path), as_tensor(data, context))
    errand.raise_interruption()
