"""Programs, kernels and their arguments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from . import _dtypes, _extension
from ._buffer import View, begin_use
from ._convert import AnyPath, encode_path, record
from ._device import Context, Where, default_context, device_of, submit
from ._event import Event
from ._handle import Handle
from ._indexing import Shape, extents
from ._library import lib
from ._operands import queue_for, view_of
from ._public import NotConstructible, public
from ._tensor import Tensor


@public
@dataclass(frozen=True, init=False)
class Code:
    """Code in memory, for a Program.

    data: its text or bytes
    kind: "cuda_c", "ptx", "cubin", "fatbin", "opencl_c", "opencl_binary", or "auto" to tell by
        its name or content
    name: its label in the compiler's messages
    """

    data: str | bytes
    kind: str
    name: str | None

    def __init__(self, data: str | bytes, kind: str = "auto", *, name: str | None = None) -> None:
        vars(self).update(data=data, kind=kind, name=name)


@dataclass(frozen=True, init=False)
class _Access:
    target: Tensor | View
    part: Tensor | View | None
    _mode: ClassVar[str]

    def __init__(self, target: Tensor | View, *, part: Tensor | View | None = None) -> None:
        vars(self).update(target=target, part=part)


@public
class In(_Access):
    """An argument that the kernel only reads.

    target: the kernel gets a pointer to its first byte
    part: all of the target that the kernel touches, if that is less; only these bytes move
    """

    _mode = "read"


@public
class Out(_Access):
    """An argument that the kernel replaces whole. `target` and `part` are as for In."""

    _mode = "write"


@public
class InOut(_Access):
    """An argument that the kernel changes, as a bare tensor or view is taken to be.

    `target` and `part` are as for In.
    """

    _mode = "read_write"


@public
@dataclass(frozen=True)
class Scratch:
    """An argument of `nbytes` of memory for each block.

    On OpenCL it is a `local` pointer. On CUDA it is no parameter, but `extern __shared__` memory.
    """

    nbytes: int


@public
@dataclass(frozen=True)
class KernelInfo:
    """A kernel as it is built for one device. What the backend cannot tell is 0.

    portable, arg_count: whether it was written with FERRY_KERNEL, and how many arguments it takes
    max_block_items, block_multiple: the largest block, and what a block's size is best divided by
    static_shared_bytes, max_dynamic_shared_bytes: a block's own memory, and the most Scratch
    private_bytes, registers: for each item
    """

    portable: bool
    arg_count: int
    max_block_items: int
    block_multiple: int
    static_shared_bytes: int
    max_dynamic_shared_bytes: int
    private_bytes: int
    registers: int


def _code(code: Code | AnyPath) -> dict[str, object]:
    if not isinstance(code, Code):
        return {"name": encode_path(code)}
    raw = code.data.encode() if isinstance(code.data, str) else code.data
    return {"kind": code.kind, "name": code.name, "data": raw, "bytes": len(raw)}


def _address(given: Any, kind: Literal["function", "pointer"]) -> int | None:
    """ctypes would also cast a number or a string, and C would jump there."""
    import ctypes

    base = ctypes.CFUNCTYPE(None).__mro__[1] if kind == "function" else ctypes._Pointer
    if not issubclass(type(given), (base, ctypes.c_void_p)):
        wanted = f"a ctypes {kind} or a ctypes.c_void_p"
        raise TypeError(f"{wanted} is needed, not {type(given).__name__}")
    return ctypes.cast(given, ctypes.c_void_p).value


@public
class Program(Handle):
    """Code for one or more backends, which is built at its first launch on each device.

    code: Code, and the paths of source files and binaries
    cuda, opencl: source text, in CUDA C++ and in OpenCL C
    host: by name, ctypes functions that take a tile and the arguments: void (size_t *, void **).
        The tile has the x, y and z at which its items begin, and then those at which they end.
    portable: ctypes pointers to kernels that C code defines with FERRY_KERNEL
    cuda_options, opencl_options: for the compilers, such as "-DWIDTH=4"
    """

    def __init__(
        self,
        *code: Code | AnyPath,
        cuda: str | None = None,
        opencl: str | None = None,
        host: Mapping[str, object] | None = None,
        portable: Sequence[object] = (),
        cuda_options: str | None = None,
        opencl_options: str | None = None,
        context: Context | None = None,
    ) -> None:
        self._context = context or default_context()
        host = host or {}
        self._host_code = [*host.values(), *portable]
        source = {
            "host": [(name, _address(each, "function")) for name, each in host.items()],
            "host_count": len(host),
            "cuda": cuda,
            "opencl": opencl,
            "code": list(map(_code, code)),
            "code_count": len(code),
            "portable": [_address(each, "pointer") for each in portable],
            "portable_count": len(portable),
            "cuda_options": cuda_options,
            "opencl_options": opencl_options,
        }
        lib.program_create(self.context, source, self)

    @property
    def context(self) -> Context:
        """It runs on this context's devices."""
        return self._context

    def build(self, device: Where = "auto") -> None:
        """Builds now. A BuildError holds the compiler's log."""
        lib.program_build(self, device_of(device, self.context))

    def binary(self, device: Where = "auto") -> Code:
        """The built code, as an input for another program."""
        code = lib.program_binary(self, device_of(device, self.context))
        return Code(_extension.bytes_at(code.data, code.bytes), code.kind)

    def kernel(self, name: str) -> Kernel:
        """The entry point of that name, in whichever code a device builds."""
        made = Kernel._made_by(lib.kernel_create, self, name)
        made._program, made._name = self, name
        return made


def _argument(given: Any) -> dict[str, object]:
    if isinstance(given, Scratch):
        return {"kind": "scratch", "value_bytes": given.nbytes}
    if isinstance(given, _Access):
        writable = all(getattr(each, "writable", True) for each in (given.target, given.part))
        if given._mode != "read" and not writable:
            raise ValueError("the kernel would write a read-only tensor")
        view = view_of(given.target)
        begin_use(given.target, written=given._mode != "read")
        accessed = view if given.part is None else view_of(given.part)
        return {"mode": _extension.ENUMS["mode"][given._mode], "view": view, "accessed": accessed}
    if isinstance(given, _extension.Exporter):
        raise TypeError(f"a kernel takes a tensor or a view, not a {type(given).__name__}")
    if hasattr(given, "__dlpack__") and getattr(given, "ndim", None) != 0:
        raise TypeError("a kernel takes an array by ferry.from_dlpack or ferry.tensor")
    try:
        memory = memoryview(given)
    except TypeError:
        raise TypeError(
            f"{given!r} has no size in C; give a NumPy scalar, a ctypes value or bytes"
        ) from None
    kind = _dtypes.scalar_kind(memory)
    return {"kind": kind, "value": bytes(memory), "value_bytes": memory.nbytes}


def _three_dimensions(shape: Shape) -> tuple[int, ...]:
    given = extents(shape)
    if not 1 <= len(given) <= 3:
        raise ValueError(f"a grid or block has 1 to 3 dimensions, not {len(given)}")
    return (*given, 1, 1)[:3]


@public
class Kernel(NotConstructible, Handle):
    """One entry point of a program, for every device."""

    _obtained_from = "Program.kernel"
    _program: Program
    _name: str

    @property
    def program(self) -> Program:
        """The program that it belongs to."""
        return self._program

    @property
    def name(self) -> str:
        """Its name in the code."""
        return self._name

    def info(self, device: Where = "auto") -> KernelInfo:
        """Builds it for the device if need be, and tells its limits there."""
        return record(KernelInfo, lib.kernel_query(self, device_of(device, self.program.context)))

    def __call__(
        self, grid: Shape, *args: object, block: Shape | None = None, on: Where | None = None
    ) -> Event:
        """Launches it over `grid`, which counts items in x, y and z rather than blocks.

        args: tensors and views, bare or in In, Out or InOut; Scratch; and values that have a size
            in C, which are NumPy scalars, ctypes values and bytes
        block: the items in each; Ferry chooses by default. CUDA and OpenCL round the grid up to
            whole blocks, so kernels that are not portable check their index.
        on: as for ferry.copy
        """
        given = [InOut(each) if isinstance(each, (Tensor, View)) else each for each in args]
        targets = (each.target for each in given if isinstance(each, _Access))
        queue = queue_for(on, targets, self.program.context)
        dims = _three_dimensions(grid), (0, 0, 0) if block is None else _three_dimensions(block)
        arguments = list(map(_argument, given))
        call = lib.launch, self, dims, arguments, len(arguments)
        on_host = queue._device._backend == "host"
        return submit(on, queue, *call, used=self.program._host_code if on_host else None)
