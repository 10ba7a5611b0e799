"""Contexts, the hardware they find, and devices."""

from __future__ import annotations

import atexit
import ctypes
import itertools
import os
import threading
import weakref
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal, Union

from . import _abi
from ._convert import Path, decode, encode, encode_path, number_of, record, unsigned
from ._errors import Error
from ._handle import Handle, abandon_all
from ._library import lib
from ._queue import Event, Queue


@dataclass(frozen=True)
class Hardware:
    """What a backend found. `selector` opens it."""

    backend: str
    type: str
    selector: str
    name: str
    vendor: str
    version: str
    pci: str | None
    uuid: str | None
    render_node: str | None
    compute_units: int
    memory_bytes: int
    numa_nodes: tuple[int, ...]


def _hardware(pointer: Any) -> Hardware:
    item = pointer.contents
    return record(
        Hardware,
        item,
        backend=decode(lib.backend_name(item.backend)),
        type=decode(lib.hardware_type_name(item.type)),
        numa_nodes=tuple(item.numa_nodes[: item.numa_node_count]),
    )


class Context(Handle):
    """Owns the backends, pools and threads. The options are those of ferry_context_options."""

    _release = lib.context_release

    def __init__(
        self,
        *,
        backends: str | None = None,
        engine: Literal["io_uring", "threads"] | None = None,
        worker_cpus: str | None = None,
        worker_count: int = 0,
        staging_bytes: int = 0,
        snapshot_bytes: int = 0,
        no_peers: bool = False,
        trace: Path | None = None,
        stats: bool = False,
    ) -> None:
        options = _abi.sized(
            _abi.ContextOptions,
            backends=encode(backends),
            engine=number_of(_abi.ENGINE, engine or "none"),
            worker_cpus=encode(worker_cpus),
            worker_count=unsigned(worker_count, 32),
            staging_bytes=unsigned(staging_bytes),
            snapshot_bytes=unsigned(snapshot_bytes),
            no_peers=no_peers,
            trace=encode_path(trace),
            stats=stats,
        )
        self._create(lib.context_create, options)
        self._devices: dict[str, Device] = {}
        _watch_for_fork()

    @property
    def engine(self) -> str:
        return decode(lib.engine_name(lib.context_engine(self)) or b"none")

    def hardware(self) -> list[Hardware]:
        """That of all backends."""
        found = (lib.hardware_at(self, index) for index in itertools.count())
        return [_hardware(each) for each in itertools.takewhile(bool, found)]

    def device(self, selector: str = "auto") -> Device:
        """Opens "auto", "host", "cuda:0", "opencl:1", a PCI address or a UUID, once."""
        if selector not in self._devices:
            self._devices.setdefault(selector, Device(self, selector))
        return self._devices[selector]

    def traffic(self, route: str = "any") -> int:
        """The bytes moved so far by a route, such as "staged" or "file"."""
        traffic = _abi.sized(_abi.Traffic)
        lib.context_traffic(self, number_of(_abi.ROUTE, route), traffic)
        return int(traffic.contents.bytes)


class Device(Handle):
    """Hardware opened for work. ferry.device and Context.device give one."""

    _release = lib.device_release

    def __init__(self, context: Context, selector: str) -> None:
        self.context = context
        self._create(lib.device_open, context, encode(selector))
        self.hardware = _hardware(lib.device_hardware(self))
        _open_devices.add(self)

    def __repr__(self) -> str:
        return f"ferry.device({self.hardware.selector!r})"

    @cached_property
    def queue(self) -> Queue:
        """The one that calls use when they are given none."""
        return Queue(self)

    @cached_property
    def _shared_queue(self) -> Queue:
        """Where Ferry's work meets other libraries': on CUDA, the legacy default stream."""
        return Queue(self, cuda_stream=0) if self.hardware.backend == "cuda" else self.queue

    @property
    def free_memory(self) -> int:
        count = ctypes.c_uint64()
        lib.device_available_bytes(self, ctypes.byref(count))
        return count.value

    def bind_thread(self) -> None:
        """Binds the calling thread to the CPUs that are nearest to the device."""
        lib.thread_bind(self)


Where = Union[str, Device, Queue]

_open_devices: weakref.WeakSet[Device] = weakref.WeakSet()
_default: list[Context] = []
_default_lock = threading.Lock()


@atexit.register  # on import, so that the program's own handlers run first
def _finish_work() -> None:
    """Queued work may use memory that the interpreter is about to free."""
    for each in [] if Handle._abandoned else list(_open_devices):
        with suppress(Error):
            lib.device_wait(each)
    abandon_all()


@cache
def _watch_for_fork() -> None:
    """Only once there is a context: a child that is forked before that can use Ferry."""
    os.register_at_fork(after_in_child=abandon_all)


def default_context() -> Context:
    """The context behind selectors. Its options come from the FERRY_* variables."""
    if not _default:
        with _default_lock:
            if not _default:
                _default.append(Context())
    return _default[0]


def device(selector: str = "auto") -> Device:
    """A device of the default context."""
    return default_context().device(selector)


def hardware() -> list[Hardware]:
    """All that the default context finds."""
    return default_context().hardware()


def queue_of(where: Where, context: Context | None = None) -> Queue:
    if isinstance(where, Queue):
        return where
    if isinstance(where, Device):
        return where.queue
    if not isinstance(where, str):
        raise TypeError(f"{where!r} is not a selector, a ferry.Device or a ferry.Queue")
    return (context or default_context()).device(where).queue


def submit(
    on: Where | None, queue: Queue, function: object, *arguments: object, used: object = None
) -> Event:
    """Queues an operation, and waits for it unless the caller gave a queue."""
    event = queue._submit(function, arguments, used)
    if not isinstance(on, Queue):
        event.wait()
        if used:
            queue.record().wait()
            queue._drop_finished()
    return event
