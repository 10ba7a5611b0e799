"""Loads PyTorch's tensors as safetensors.torch does."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable
from functools import cache
from pathlib import Path
from typing import Any

import torch

import ferry
from ferry._archive import _Call
from ferry._library import lib

from ._devices import HOST, device_of, is_reachable, selector_of
from ._slicing import split_index

_IRREGULAR_CODES = {"float8_e4m3fn": "F8_E4M3", "float8_e8m0fnu": "F8_E8M0", "float4_e2m1fn": "F4"}
_IRREGULAR_CODES.update(float6_e2m3fn="F6_E2M3", float6_e3m2fn="F6_E3M2")
_ABBREVIATIONS = {"float": "f", "uint": "u", "int": "i", "complex": "c"}


class MissingTensorError(ferry.Error, KeyError):
    """The file has no tensor of that name. It is a SafetensorError, as programs expect."""


@cache
def torch_dtype(name: str) -> torch.dtype:
    if not isinstance(dtype := getattr(torch, name, None), torch.dtype):
        raise ferry.UnsupportedError(f"PyTorch has no {name}; ferry.load gives such a tensor")
    return dtype


def _entry(archive: ferry.Archive, name: str) -> ferry.ArchiveEntry:
    try:
        return archive[name]
    except KeyError as error:
        raise MissingTensorError(*error.args) from None


def _allocate(entries: list[Any], device: torch.device) -> list[torch.Tensor]:
    """new_empty parses no keywords, and from Python 3.12 no garbage collection slows a `map`."""
    dtypes, shapes = [e.dtype for e in entries], [e.shape[: e.ndim] for e in entries]
    models = {name: torch.empty(0, dtype=torch_dtype(name), device=device) for name in set(dtypes)}
    return list(map(torch.Tensor.new_empty, [models[name] for name in dtypes], shapes))


def load_tensors(
    archive: ferry.Archive,
    names: Iterable[str] | None,
    device: torch.device,
    caching: ferry.Caching = "auto",
) -> dict[str, torch.Tensor]:
    """None stands for all. Each has a storage of its own, so that it is freed and pickled alone."""
    if not is_reachable(device):
        return {
            name: load_tensors(archive, [name], HOST, caching)[name].to(device)
            for name in (archive if names is None else names)
        }
    with archive._held() as held:
        if names is None:
            entries = [lib.archive_at(held, i) for i in range(len(held))]
        else:  # The second raises.
            entries = [held._look_up(name) or _entry(held, name) for name in dict.fromkeys(names)]
        wanted, tensors = [each.name for each in entries], _allocate(entries, device)
        if device.type == "cuda":  # Work that is queued there may still use the memory.
            torch.cuda.current_stream(device).synchronize()
        # New tensors need none of load_into's checks, which take half of a tiny tensor's time.
        addresses = archive.context, [each.data_ptr() for each in tensors]
        request = held, None if names is None else [(name,) for name in wanted], len(wanted)
        queue = archive.context.device(selector_of(device)).queue
        _Call(queue, lib.archive_load, request, {"caching": caching}, (None,)).run(None, addresses)
    return dict(zip(wanted, tensors))


def _file_versions(archive: ferry.Archive) -> list[object]:
    """What tells each of its files from a later one at the same path."""
    with archive._held() as held:
        paths = dict.fromkeys(lib.archive_at(held, i).path for i in range(len(held)))
    try:
        return [(each.st_ino, each.st_size, each.st_mtime_ns) for each in map(os.stat, paths)]
    except OSError:  # A save has just replaced it, so this equals no other result.
        return [object()]


class _OpenFile:
    """An archive that a forked child, such as a data loader's worker, opens again for itself."""

    def __init__(self, filename: str | os.PathLike[str], caching: ferry.Caching) -> None:
        self.caching = caching
        self._archive, self._process = ferry.Archive(filename), os.getpid()
        self._path = Path(self._archive.path).absolute()
        self._versions = _file_versions(self._archive)

    @property
    def archive(self) -> ferry.Archive:
        if self._process != os.getpid():
            archive = ferry.Archive(self._path)
            if _file_versions(archive) != self._versions:
                raise ferry.FileError(
                    f"{self._path} has changed since the parent process opened it; open it again"
                )
            self._archive, self._process = archive, os.getpid()
        return self._archive


class TensorSlice:
    """A tensor in a file, from safe_open.get_slice. Indexing it loads a part."""

    def __init__(self, file: _OpenFile, name: str, device: torch.device) -> None:
        self._file, self._entry, self._device = file, _entry(file.archive, name), device

    def get_shape(self) -> list[int]:
        """As the file has it."""
        return list(self._entry.stored_shape)

    def get_dtype(self) -> str:
        """The file's code, such as "BF16"."""
        name = self._entry.stored_dtype
        if name in _IRREGULAR_CODES:
            return _IRREGULAR_CODES[name]
        for word, letter in _ABBREVIATIONS.items():
            name = name.replace(word, letter)
        return name.upper()

    def __getitem__(self, index: Any) -> torch.Tensor:
        name, device = self._entry.name, self._device
        box, rest = split_index(index, self._entry.shape)
        read = torch.empty(
            [each.stop - each.start for each in box],
            dtype=torch_dtype(self._entry.dtype),
            device=device if is_reachable(device) else HOST,
        )
        self._file.archive.load_into({name: read}, slices={name: box}, caching=self._file.caching)
        taken = read[rest]
        # A view would keep what was read and not taken.
        return taken.to(device, copy=taken.numel() < read.numel())


def _check_backend(backend: str) -> None:
    if backend not in ("mmap", "pread"):
        raise ferry.InvalidArgumentError(f"backend {backend!r} is neither 'mmap' nor 'pread'")


class safe_open:
    """Opens a safetensors file, an index or a directory, and loads tensors from it on request.

    framework: "pt", "torch" or "pytorch"
    device: a torch.device, its name, or the number of a CUDA GPU
    backend: "mmap" or "pread". Ferry reads with either, so a file that shrinks gives an exception.
    caching: as for ferry.load; "map" is usually faster from the page cache to a GPU
    """

    def __init__(
        self,
        filename: str | os.PathLike[str],
        framework: str = "pt",
        device: str | int | torch.device | None = "cpu",
        *,
        backend: str = "mmap",
        caching: ferry.Caching = "auto",
    ) -> None:
        if framework not in ("pt", "torch", "pytorch"):
            raise ferry.InvalidArgumentError(
                f"framework {framework!r} is invalid: ferry.torch takes 'pt', and ferry.load gives"
                " tensors for the others"
            )
        _check_backend(backend)
        self._device = device_of(device)
        self._file: _OpenFile | None = _OpenFile(filename, caching)

    def __enter__(self) -> safe_open:
        return self

    def __exit__(self, *_: object) -> None:
        self._file = None  # Its slices and streams stay usable, and the last of them closes it.

    def _opened(self) -> _OpenFile:
        if not (file := self._file):
            raise ferry.InvalidArgumentError("the file is closed")
        return file

    def keys(self) -> list[str]:
        """The tensors' names, sorted."""
        return sorted(self._opened().archive)

    def offset_keys(self) -> list[str]:
        """The tensors' names, in the order of their bytes."""
        return list(self._opened().archive)

    def metadata(self) -> dict[str, str] | None:
        """The header's text, or None if it has none."""
        return self._opened().archive.metadata or None

    def get_tensor(self, name: str) -> torch.Tensor:
        """Loads one tensor. For many, get_tensors and stream keep the disk and the link busier."""
        file = self._opened()
        return load_tensors(file.archive, [name], self._device, file.caching)[name]

    def get_tensors(self) -> dict[str, torch.Tensor]:
        """Loads all tensors, in the order of offset_keys."""
        file = self._opened()
        return load_tensors(file.archive, None, self._device, file.caching)

    def get_slice(self, name: str) -> TensorSlice:
        """Loads nothing until the result is indexed."""
        return TensorSlice(self._opened(), name, self._device)

    def stream(
        self, *, read_ahead_bytes: int = 1 << 30
    ) -> Generator[tuple[str, torch.Tensor], None, None]:
        """Yields each name with its tensor, in the order of offset_keys, and reads ahead.

        read_ahead_bytes: the most that it holds besides the tensor that is next
        """
        device = self._device
        target = device if is_reachable(device) else HOST

        def allocate(_: str, dtype: str, shape: tuple[int, ...]) -> torch.Tensor:
            return torch.empty(shape, dtype=torch_dtype(dtype), device=target)

        stream = self._opened().archive.stream(
            selector_of(target),
            read_ahead_bytes=read_ahead_bytes,
            allocate=allocate,
            caching=self._opened().caching,
        )
        return stream if target is device else ((name, each.to(device)) for name, each in stream)


def load_file(
    filename: str | os.PathLike[str],
    device: str | int | torch.device | None = "cpu",
    *,
    backend: str = "mmap",
    caching: ferry.Caching = "auto",
) -> dict[str, torch.Tensor]:
    """Loads all tensors of a safetensors file, an index or a directory. See safe_open."""
    _check_backend(backend)
    chosen = device_of(device)
    with ferry.Archive(filename) as archive:
        return load_tensors(archive, None, chosen, caching)
