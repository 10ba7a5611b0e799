"""Programs, kernels and their arguments."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from . import _abi
from ._borrow import queue_for, view_of
from ._buffer import View
from ._convert import Path, array_of, encode, encode_path, name_of, number_of, record, unsigned
from ._device import Context, Where, default_context, queue_of, submit
from ._handle import Handle
from ._library import lib
from ._queue import Event
from ._tensor import Shape, Tensor, extents


@dataclass(frozen=True)
class Code:
    """Code in memory: "cuda_c", "ptx", "cubin", "fatbin", "opencl_c", "opencl_binary" or "auto"."""

    data: str | bytes
    kind: str = "auto"
    name: str | None = None


@dataclass(frozen=True)
class _Access:
    target: Tensor | View
    part: Tensor | View | None = None  # all that the kernel touches, if that is less
    _mode: ClassVar[str]


class In(_Access):
    """An argument that the kernel only reads."""

    _mode = "read"


class Out(_Access):
    """An argument that the kernel replaces whole."""

    _mode = "write"


class InOut(_Access):
    """An argument that the kernel changes, as a bare tensor or view is taken to be."""

    _mode = "read_write"


@dataclass(frozen=True)
class Shared:
    """Scratch memory for each block."""

    nbytes: int


@dataclass(frozen=True)
class KernelInfo:
    """What the backend cannot tell is 0."""

    portable: bool
    arg_count: int
    max_block_items: int
    block_multiple: int
    static_shared_bytes: int
    max_dynamic_shared_bytes: int
    private_bytes: int
    registers: int


def _pointer_to(raw: bytes) -> ctypes.c_void_p:
    """The struct that it is stored in keeps the bytes alive."""
    return ctypes.cast(ctypes.create_string_buffer(raw), ctypes.c_void_p)


def _code(code: Code | Path) -> Any:
    if not isinstance(code, Code):
        return _abi.Code(name=encode_path(code))
    raw = code.data.encode() if isinstance(code.data, str) else code.data
    return _abi.Code(number_of(_abi.CODE, code.kind), encode(code.name), _pointer_to(raw), len(raw))


def _address(function: Any) -> int | None:
    return ctypes.cast(function, ctypes.c_void_p).value


class Program(Handle):
    """Code for one or more backends, which is built at its first launch on each device.

    `code` has Code and paths. `host` maps names to ferry_host_functions, and `portable` lists
    ferry_portables, each as an address or a ctypes pointer.
    """

    _release = lib.program_release

    def __init__(
        self,
        *code: Code | Path,
        cuda: str | None = None,
        opencl: str | None = None,
        host: Mapping[str, object] | None = None,
        portable: Sequence[object] = (),
        cuda_options: str | None = None,
        opencl_options: str | None = None,
        context: Context | None = None,
    ) -> None:
        self.context = context or default_context()
        host = host or {}
        self._host_code = [*host.values(), *portable]
        kernels = (_abi.HostKernel(encode(name), _address(each)) for name, each in host.items())
        source = _abi.sized(
            _abi.Source,
            host=array_of(_abi.HostKernel, kernels),
            host_count=len(host),
            cuda=encode(cuda),
            opencl=encode(opencl),
            code=array_of(_abi.Code, map(_code, code)),
            code_count=len(code),
            portable=array_of(ctypes.c_void_p, map(_address, portable)),
            portable_count=len(portable),
            cuda_options=encode(cuda_options),
            opencl_options=encode(opencl_options),
        )
        self._create(lib.program_create, self.context, source)

    def build(self, device: Where = "auto") -> None:
        """Builds now. A BuildError holds the compiler's log."""
        lib.program_build(self, queue_of(device, self.context).device)

    def binary(self, device: Where = "auto") -> Code:
        """The built code, as an input for another program."""
        code = _abi.Code()
        lib.program_binary(self, queue_of(device, self.context).device, ctypes.byref(code))
        return Code(ctypes.string_at(code.data, code.bytes), name_of(_abi.CODE, code.kind))

    def kernel(self, name: str) -> Kernel:
        return Kernel(self, name)


def _argument(given: Any) -> Any:
    if isinstance(given, Shared):
        return _abi.Arg(shared=True, value_bytes=unsigned(given.nbytes))
    if isinstance(given, _Access):
        writable = all(getattr(each, "writable", True) for each in (given.target, given.part))
        if given._mode != "read" and not writable:
            raise ValueError("the kernel would write a read-only tensor")
        view = view_of(given.target)
        accessed = view if given.part is None else view_of(given.part)
        return _abi.Arg(mode=_abi.MODE[given._mode], view=view, accessed=accessed)
    if hasattr(given, "__dlpack__") and getattr(given, "ndim", None) != 0:
        raise TypeError("a kernel takes an array by ferry.from_dlpack or ferry.tensor")
    try:
        raw = bytes(memoryview(given))
    except TypeError:
        raise TypeError(
            f"{given!r} has no size in C; give a NumPy scalar, a ctypes value or bytes"
        ) from None
    return _abi.Arg(value=_pointer_to(raw), value_bytes=len(raw))


def _three(shape: Shape, bits: int) -> tuple[int, ...]:
    given = [unsigned(each, bits) for each in extents(shape)]
    if not 1 <= len(given) <= 3:
        raise ValueError(f"a grid or block has 1 to 3 dimensions, not {len(given)}")
    return (*given, 1, 1)[:3]


class Kernel(Handle):
    """One entry point of a program, for every device."""

    _release = lib.kernel_release

    def __init__(self, program: Program, name: str) -> None:
        self.program, self.name = program, name
        self._create(lib.kernel_create, program, encode(name))

    def info(self, device: Where = "auto") -> KernelInfo:
        info = _abi.sized(_abi.KernelInfo)
        lib.kernel_query(self, queue_of(device, self.program.context).device, info)
        return record(KernelInfo, info.contents)

    def __call__(
        self, grid: Shape, *args: object, block: Shape | None = None, on: Where | None = None
    ) -> Event:
        """Launches it over `grid`, which counts items in x, y and z rather than blocks."""
        given = [InOut(each) if isinstance(each, (Tensor, View)) else each for each in args]
        targets = (each.target for each in given if isinstance(each, _Access))
        queue = queue_for(on, targets, self.program.context)
        dims = _abi.Dims(_three(grid, 64), (0, 0, 0) if block is None else _three(block, 32))
        arguments = array_of(_abi.Arg, map(_argument, given))
        call = lib.launch, self, dims, arguments, len(arguments)
        on_host = queue.device.hardware.backend == "host"
        return submit(on, queue, *call, used=self.program._host_code if on_host else None)
