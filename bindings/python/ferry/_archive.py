"""Tensors in .npy and safetensors files."""

from __future__ import annotations

import difflib
import itertools
import os
from collections.abc import Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Callable, Union

from . import _dtypes, _extension
from ._convert import AnyPath, Caching, Placement, encode_path
from ._device import Context, Queue, Where, default_context, queue_of
from ._errors import CancelledError, OutOfMemoryError
from ._event import Event
from ._handle import Closable, Handle
from ._indexing import load_bounds
from ._library import lib
from ._operands import as_tensors, queue_for
from ._overlap import without_aliases
from ._public import public
from ._sharding import Part, Sharding, arrays_in, checkpoint_item
from ._tensor import Tensor, new_tensor

Progress = Callable[[int, int], object]
Allocate = Callable[[str, str, tuple[int, ...]], object]
# What makes a load's new tensors: a function of an item's index and form, or else each item's
# address, where it lies packed in C order. That spares tiny tensors a Python object each.
_Allocator = Union[Callable[[int, Any], Tensor], tuple[Context, list[int]]]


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


class _Callbacks:
    """What callbacks.c needs to serve the options `progress` and `allocate`."""

    def __init__(self, progress: Progress | None, allocate: _Allocator | None):
        self._state: list[Any] = [progress, allocate]
        self.options = {"allocate": allocate and _extension.ALLOCATE, "user": id(self._state)}

    def call(self, function: Any, *arguments: object) -> Any:
        """An exception in one of them ends the call, and is raised even if it came too late."""
        try:
            result = function(*arguments)
        except (CancelledError, OutOfMemoryError):
            if len(self._state) == 2:
                raise
        if len(self._state) > 2:
            raise self._state.pop()
        return result


@dataclass
class _Call:
    """A load or save, ready to run. The function takes a queue, the arguments and the options."""

    queue: Queue
    function: Any
    arguments: tuple[object, ...]
    options: Mapping[str, object]
    outputs: tuple[object, ...] = ()

    def run(self, progress: Progress | None, allocate: _Allocator | None = None) -> None:
        """Ctrl-C cancels it, since the progress callback looks for signals."""
        callbacks = _Callbacks(progress, allocate)
        options = {**self.options, **callbacks.options, "progress": _extension.PROGRESS}
        callbacks.call(self.function, self.queue, *self.arguments, options, *self.outputs)

    def start(self, used: object = None) -> Event:
        def call(queue: Queue, done: Handle) -> None:
            self.function(queue, *self.arguments, {**self.options, "done": done}, *self.outputs)

        return self.queue._submit(call, (), used)


def _load_options(dtype: object, placement: Placement, caching: Caching) -> dict[str, object]:
    options: dict[str, object] = {"buffers": {"placement": placement}, "caching": caching}
    return options if dtype is None else {**options, "dtype": _dtypes.name_of(dtype)}


def _background_queue(given: Where | None, chosen: Queue) -> Queue:
    return chosen if isinstance(given, Queue) else chosen.device._loading_queue


class _Stream(Handle):
    """The library's stream, and the arrays that it is reading into, which must outlast it."""

    def __init__(self, names: list[str], queue: Queue, allocate: Allocate | None) -> None:
        arrays: dict[int, tuple[object, Tensor]] = {}

        def make(item: int, form: Any) -> Tensor:
            array = allocate and allocate(names[item], form.dtype, form.shape[: form.ndim])
            [tensor] = as_tensors([array], queue.device.context, written=True)
            arrays[item] = array, tensor
            return tensor

        self._names, self._queue, self._arrays = names, queue, arrays
        self.callbacks = _Callbacks(None, make if allocate else None)

    def _next(self) -> tuple[str, Any] | None:
        tensor = new_tensor(self._queue.device)
        item = self.callbacks.call(lib.tensor_stream_next, self, tensor)
        if not tensor._is_open:
            return None
        return self._names[item], self._arrays.pop(item, (tensor,))[0]

    def tensors(self) -> Generator[tuple[str, Any], None, None]:
        """It keeps no reference to a tensor that it has handed out."""
        try:
            yield from iter(self._next, None)
        finally:
            self._close()
            self._arrays.clear()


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

    def _select(
        self, names: str | Iterable[str] | None, slices: Mapping[str, object] | None
    ) -> tuple[list[str], list[tuple[object, ...]] | None]:
        """The names of new tensors, and their items; or no items, for all of the archive."""
        if names is None and not slices:
            return list(self), None
        wanted = dict.fromkeys(self if names is None else _listed(names))
        return list(wanted), self._items(wanted, slices or {})

    def _loading(
        self,
        queue: Queue,
        names: str | Iterable[str] | None,
        slices: Mapping[str, object] | None,
        options: Mapping[str, object],
    ) -> tuple[dict[str, Tensor], _Call]:
        wanted, items = self._select(names, slices)
        made = [new_tensor(queue._device) for _ in wanted]
        call = _Call(queue, lib.archive_load, (self, items, len(made)), options, (made,))
        return dict(zip(wanted, made)), call

    def _loading_into(
        self,
        queue: Queue,
        arrays: Mapping[str, object],
        slices: Mapping[str, object] | None,
        options: Mapping[str, object],
    ) -> _Call:
        targets = dict(zip(arrays, as_tensors(arrays.values(), self._context, written=True)))
        loaded = without_aliases(targets, self)
        parts = {n: each for n, each in (slices or {}).items() if n in loaded or n not in targets}
        items = self._items(loaded, parts)
        return _Call(queue, lib.archive_load, (self, items, len(items)), options, (None,))

    def _held(self) -> Archive:
        held = super()._held()
        held._path, held._context = self._path, self._context
        return held

    def load(
        self,
        device: Where = "auto",
        *,
        names: str | Iterable[str] | None = None,
        slices: Mapping[str, object] | None = None,
        dtype: object = None,
        placement: Placement = "auto",
        caching: Caching = "auto",
        progress: Progress | None = None,
    ) -> dict[str, Tensor]:
        """As ferry.load, without reading the headers again."""
        queue, options = queue_of(device, self._context), _load_options(dtype, placement, caching)
        with self._held() as archive:
            tensors, call = archive._loading(queue, names, slices, options)
            call.run(progress)
        return tensors

    def load_async(
        self,
        device: Where = "auto",
        *,
        names: str | Iterable[str] | None = None,
        slices: Mapping[str, object] | None = None,
        dtype: object = None,
        placement: Placement = "auto",
        caching: Caching = "auto",
    ) -> tuple[dict[str, Tensor], Event]:
        """As `load`, but it returns once the load is queued, with the tensors and its event.

        The tensors may be used at once: each use waits for its bytes, or fails with them. Given a
        device, it leaves that device's queue free.
        """
        queue = _background_queue(device, queue_of(device, self._context))
        options = _load_options(dtype, placement, caching)
        with self._held() as archive:
            tensors, call = archive._loading(queue, names, slices, options)
            return tensors, call.start()

    def load_into(
        self,
        arrays: Mapping[str, object],
        *,
        on: Where | None = None,
        slices: Mapping[str, object] | None = None,
        convert: bool = False,
        caching: Caching = "auto",
        progress: Progress | None = None,
    ) -> None:
        """As ferry.load_into, without reading the headers again."""
        queue = queue_for(on, arrays.values(), self._context)
        options = {"convert": convert, "caching": caching}
        with self._held() as archive:
            archive._loading_into(queue, arrays, slices, options).run(progress)

    def load_into_async(
        self,
        arrays: Mapping[str, object],
        *,
        on: Where | None = None,
        slices: Mapping[str, object] | None = None,
        convert: bool = False,
        caching: Caching = "auto",
    ) -> Event:
        """As `load_into`, but it returns once the load is queued, as `load_async` does.

        Other libraries' arrays are kept alive, and must be left alone, until the event.
        """
        queue = _background_queue(on, queue_for(on, arrays.values(), self._context))
        options = {"convert": convert, "caching": caching}
        with self._held() as archive:
            call = archive._loading_into(queue, arrays, slices, options)
            return call.start(used=call.arguments)

    def stream(
        self,
        device: Where = "auto",
        *,
        names: str | Iterable[str] | None = None,
        slices: Mapping[str, object] | None = None,
        dtype: object = None,
        read_ahead_bytes: int = 1 << 30,
        allocate: Allocate | None = None,
        placement: Placement = "auto",
        caching: Caching = "auto",
    ) -> Generator[tuple[str, Any], None, None]:
        """Yields each name with its loaded tensor, in the order of the files, and reads ahead.

        Closing the generator, or dropping it, cancels the rest. Other options are those of `load`.

        read_ahead_bytes: the most that it holds besides the tensor that is next
        allocate: is called with a name, a dtype's name and a shape, and returns an array of any
            library to load into, which is then yielded in place of a Tensor
        """
        queue, options = queue_of(device, self._context), _load_options(dtype, placement, caching)
        with self._held() as archive:
            wanted, items = archive._select(names, slices)
            stream = _Stream(wanted, queue, allocate)
            options.update(stream.callbacks.options)
            request = items, len(wanted), read_ahead_bytes or 1, options
            stream.callbacks.call(lib.archive_stream, queue, archive, *request, stream)
        return stream.tensors()


@public
def load(
    path: AnyPath,
    device: Where = "auto",
    *,
    names: str | Iterable[str] | None = None,
    slices: Mapping[str, object] | None = None,
    dtype: object = None,
    placement: Placement = "auto",
    caching: Caching = "auto",
    progress: Progress | None = None,
) -> dict[str, Tensor]:
    """Loads a .npy or safetensors file, an index or a directory to a device, and waits.

    A directory gives the weights that transformers would load, without variants or adapters.
    A .npy file's one tensor is named after the file.

    names: which to load; all by default
    slices: by name, the part to load, such as numpy.s_[:, 512:], or None for all. Only its bytes
        are read. Slices clip as NumPy's do, but have no steps, and an integer is no slice.
    dtype: a floating type that all floating tensors are converted to, rounded as PyTorch does; by
        default they keep the file's
    placement: as for Buffer
    caching: "use" or "bypass" the page cache; "auto" bypasses it for large reads that it lacks;
        "map" is usually faster to a GPU, but may get SIGBUS if the file is truncated meanwhile
    progress: is called with the bytes done and their total; an exception in it cancels the load
    """
    queue = queue_of(device)
    with Archive(path, context=queue.device.context) as archive:
        choices: dict[str, Any] = {"names": names, "slices": slices, "dtype": dtype}
        return archive.load(
            queue, **choices, placement=placement, caching=caching, progress=progress
        )


@public
def load_into(
    path: AnyPath,
    arrays: Mapping[str, object],
    *,
    on: Where | None = None,
    slices: Mapping[str, object] | None = None,
    convert: bool = False,
    caching: Caching = "auto",
    progress: Progress | None = None,
) -> None:
    """Loads into tensors or arrays by name, and waits. The other options are those of `load`.

    Each has the file's dtype, the shape that is loaded, and strides that are not negative.

    on: by default, the device of the first that is not on the host
    convert: a floating one may have another floating type than the file's
    """
    queue = queue_for(on, arrays.values())
    with Archive(path, context=queue.device.context) as archive:
        archive.load_into(
            arrays, on=queue, slices=slices, convert=convert, caching=caching, progress=progress
        )


def _saving(
    path: AnyPath,
    data: object,
    metadata: Mapping[str, str] | None,
    sharding: Sharding | None,
    on: Where | None,
    caching: Caching,
) -> _Call:
    options = {"caching": caching}
    if not isinstance(data, Mapping):
        if metadata or sharding or os.fsdecode(path).endswith(".safetensors"):
            raise TypeError("safetensors, metadata and shards need a mapping of names to tensors")
        queue = queue_for(on, [data])
        [tensor] = as_tensors([data], queue.device.context)
        return _Call(queue, lib.save_npy, (encode_path(path), tensor), options)
    if os.fsdecode(path).lower().endswith((".npy", ".npz")):
        raise TypeError("a mapping is saved as safetensors; a .npy file takes one array")
    if not all(isinstance(name, str) for name in data):
        raise TypeError("each name in data must be a str")
    if not sharding and any(isinstance(each, Part) for each in data.values()):
        raise TypeError("a Part is saved only with sharding=")
    arrays, notes = arrays_in(data), list((metadata or {}).items())
    queue = queue_for(on, arrays.values())
    tensors = dict(zip(arrays, as_tensors(arrays.values(), queue.device.context)))
    items = [checkpoint_item(name, each, tensors.get(name)) for name, each in data.items()]
    arguments = encode_path(path), items, len(items), notes, len(notes)
    if sharding:
        return _Call(queue, lib.save_checkpoint, (*arguments, vars(sharding)), options)
    return _Call(queue, lib.save_safetensors, arguments, options)


@public
def save(
    path: AnyPath,
    data: object,
    *,
    metadata: Mapping[str, str] | None = None,
    sharding: Sharding | None = None,
    on: Where | None = None,
    caching: Caching = "auto",
    progress: Progress | None = None,
) -> None:
    """Replaces `path` atomically and durably, and waits. Options are as for `load_into`.

    One file also replaces a sharded checkpoint that was saved to `path`, and the reverse.

    data: a mapping of names to tensors or arrays, for safetensors; or one of them, for .npy
    metadata: text for a safetensors header
    sharding: writes shards and an index in place of one file; `data` may then have Parts
    """
    _saving(path, data, metadata, sharding, on, caching).run(progress)


@public
def save_async(
    path: AnyPath,
    data: object,
    *,
    metadata: Mapping[str, str] | None = None,
    sharding: Sharding | None = None,
    on: Where | None = None,
    caching: Caching = "auto",
) -> Event:
    """As `save`, but it returns once the data is copied to pinned memory, and so free to change.

    The event ends when the file is in its place, and has any failure to write it. Saves to one path
    take effect in the order of their calls, and a normal exit finishes them.
    """
    return _saving(path, data, metadata, sharding, on, caching).start()
