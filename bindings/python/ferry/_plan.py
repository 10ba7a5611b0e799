"""Where the ranks of a job go on one machine."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field
from typing import Any

from . import _abi
from ._convert import decode, record, unsigned
from ._device import Context
from ._handle import Handle
from ._library import lib, make
from ._topology import PciDevice, Topology, pci_device


@dataclass(frozen=True)
class Launcher:
    """Rank 0 of 1, with no name, if there is none."""

    name: str | None
    local_rank: int
    local_ranks: int
    owns_cpus: bool
    owns_gpus: bool
    indexes_gpus: bool


@dataclass(frozen=True)
class PlanOptions:
    """As ferry_plan_options; 0 leaves the choice to Ferry."""

    gpus_per_rank: int = 0
    threads_per_core: int = 0
    reserved_cores: int = 0
    gpu_by_rank: bool = False


@dataclass(frozen=True)
class RankGpu:
    device: PciDevice
    partitions: tuple[str, ...]
    cuda_ordinal: int  # from place: its number in this process, or -1
    uuid: str | None


class _Plan(Handle):
    _release = lib.plan_release

    def __init__(self, pointer: int) -> None:
        self._as_parameter_ = pointer


@dataclass(frozen=True)
class Rank:
    rank: int
    selector: str
    cpus: str
    core_count: int
    numa_nodes: tuple[int, ...]
    gpus: tuple[RankGpu, ...]
    nic: PciDevice | None
    note: str | None  # why it is not beside its GPUs
    visibility: tuple[str, ...]  # from place: "NAME=value" that show a new process only its GPUs
    _plan: _Plan = field(repr=False, compare=False)

    def bind(self) -> None:
        """Binds the process. Contexts keep the CPUs they began with, so call this first."""
        lib.rank_bind(lib.plan_rank(self._plan, self.rank))


def _gpu(pointer: Any) -> RankGpu:
    gpu = pointer.contents
    partitions = tuple(map(decode, gpu.partitions[: gpu.partition_count]))
    return record(RankGpu, gpu, device=pci_device(gpu.device), partitions=partitions)


def _rank(made: _Plan, number: int) -> Rank:
    rank = lib.plan_rank(made, number).contents
    settings = (rank.visibility[index] for index in itertools.count())
    return record(
        Rank,
        rank,
        numa_nodes=tuple(rank.numa_nodes[: rank.numa_node_count]),
        gpus=tuple(map(_gpu, rank.gpus[: rank.gpu_count])),
        nic=pci_device(rank.nic) if rank.nic else None,
        visibility=tuple(map(decode, itertools.takewhile(bool, settings))),
        _plan=made,
    )


def _options(options: PlanOptions | None) -> Any:
    fields = vars(options or PlanOptions())
    return _abi.sized(_abi.PlanOptions, **{key: unsigned(fields[key], 32) for key in fields})


def launcher() -> Launcher:
    """This process's rank on this machine, from the variables of torchrun, MPI, Flux or Slurm."""
    found = _abi.sized(_abi.Launcher)
    lib.launcher_query(found)
    return record(Launcher, found.contents)


def plan(
    ranks: int, topology: Topology | None = None, options: PlanOptions | None = None
) -> list[Rank]:
    """A place for each rank, on this machine by default."""
    count = unsigned(ranks, 32)
    made = _Plan(make(lib.plan_create, topology or Topology(), count, _options(options)))
    return [_rank(made, number) for number in range(ranks)]


def place(
    rank: int | None = None, ranks: int | None = None, options: PlanOptions | None = None
) -> Rank:
    """This process's own place, by default as its launcher numbers it. It changes nothing."""
    if rank is None and ranks is None:
        started = launcher()
        rank, ranks = started.local_rank, started.local_ranks
    if rank is None or ranks is None:
        raise TypeError("give both rank and ranks, or neither")
    numbers = unsigned(rank, 32), unsigned(ranks, 32)
    # Not the default context, which must not exist before the process is bound.
    return _rank(_Plan(make(lib.plan_self, Context(), *numbers, _options(options))), rank)
