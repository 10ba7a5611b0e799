"""Gets data to and between CPUs and GPUs.

tensors = ferry.load("model.safetensors", device="cuda:0")
weights = {name: torch.from_dlpack(each) for name, each in tensors.items()}

`device=` says where a result lives, and `on=` where work runs. Both take a Where: a selector such
as "cuda:0" (see `device`), a Device or a Queue. A Shape is an int or a sequence of them. For
Placement see Buffer, for Mode see View.map, and for Caching and Progress see `load`.
"""

from ._archive import Allocate, Archive, ArchiveEntry, Progress, load, load_into, save, save_async
from ._buffer import Buffer, Lease, View
from ._convert import Caching, Mode, Placement
from ._device import Context, Device, Hardware, Queue, Where, default_context, device, hardware
from ._errors import (
    BadFormatError,
    BuildError,
    BusyError,
    CancelledError,
    DeviceAssertError,
    DeviceLostError,
    DeviceNotFoundError,
    DriverError,
    Error,
    FileError,
    FilePermissionError,
    InvalidArgumentError,
    MissingFileError,
    NotReadyError,
    OutOfMemoryError,
    OutOfRangeError,
    UninitializedError,
    UnsupportedError,
    WouldBlockError,
)
from ._event import Event
from ._file import File
from ._indexing import Shape
from ._library import lib as _lib
from ._operands import from_dlpack
from ._plan import Launcher, Rank, RankGpu, launcher, place, plan
from ._pool import Pool, PoolInfo
from ._program import Code, In, InOut, Kernel, KernelInfo, Out, Program, Scratch
from ._sharding import Part, Sharding
from ._tensor import Tensor, empty, tensor_over
from ._topology import Core, NumaNode, Package, PciDevice, Topology
from ._transfer import PinnedMemory, copy, fill, pinned, prefetch, tensor

__version__: str = _lib.version()

__all__ = [
    "Allocate",
    "Archive",
    "ArchiveEntry",
    "BadFormatError",
    "Buffer",
    "BuildError",
    "BusyError",
    "Caching",
    "CancelledError",
    "Code",
    "Context",
    "Core",
    "Device",
    "DeviceAssertError",
    "DeviceLostError",
    "DeviceNotFoundError",
    "DriverError",
    "Error",
    "Event",
    "File",
    "FileError",
    "FilePermissionError",
    "Hardware",
    "In",
    "InOut",
    "InvalidArgumentError",
    "Kernel",
    "KernelInfo",
    "Launcher",
    "Lease",
    "MissingFileError",
    "Mode",
    "NotReadyError",
    "NumaNode",
    "Out",
    "OutOfMemoryError",
    "OutOfRangeError",
    "Package",
    "Part",
    "PciDevice",
    "PinnedMemory",
    "Placement",
    "Pool",
    "PoolInfo",
    "Program",
    "Progress",
    "Queue",
    "Rank",
    "RankGpu",
    "Scratch",
    "Shape",
    "Sharding",
    "Tensor",
    "Topology",
    "UninitializedError",
    "UnsupportedError",
    "View",
    "Where",
    "WouldBlockError",
    "copy",
    "default_context",
    "device",
    "empty",
    "fill",
    "from_dlpack",
    "hardware",
    "launcher",
    "load",
    "load_into",
    "pinned",
    "place",
    "plan",
    "prefetch",
    "save",
    "save_async",
    "tensor",
    "tensor_over",
]
