"""A snapshot of a machine. CPUs and nodes go by their OS indexes, and sets of CPUs by lists."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from ._convert import AnyPath, encode_path, record
from ._device import Context
from ._handle import Handle
from ._library import lib
from ._public import public


@public
@dataclass(frozen=True)
class Package:
    """A socket: its `id`, and its `cpus` as a list such as "0-23,48-71"."""

    id: int
    cpus: str


@public
@dataclass(frozen=True)
class Core:
    """A processor core.

    cpus: its hardware threads, as a list such as "0,48"
    package, numa_node: an index into Topology.packages, and a node's id; or -1
    """

    cpus: str
    package: int
    numa_node: int


@public
@dataclass(frozen=True)
class NumaNode:
    """Memory that is equally far from every CPU.

    id, memory_bytes: the system's number for it, and its size
    kind: "ordinary", "cpuless" (CXL, high-bandwidth or persistent memory) or "gpu_memory"
    cpus, package: its own CPUs as a list, and an index into Topology.packages or -1
    allowed: this process may use it
    distances: to each of Topology.numa_nodes; 10 is local
    """

    id: int
    kind: str
    memory_bytes: int
    cpus: str
    package: int
    allowed: bool
    distances: tuple[int, ...]


@public
@dataclass(frozen=True)
class PciDevice:
    """One physical device.

    kind, index: "gpu", "nic" or "disk", and its place among the machine's of that kind
    pci, vendor_id, device_id, class_id: its address, such as "0000:41:00.0", and its PCI ids
    vendor, name: its maker and its model
    names: what the system and drivers call it, such as "cuda:0", "mlx5_0" or "nvme0n1"
    cpus, numa_nodes: those it is local to; the whole machine's unless `locality_known`
    link_speed, link_max_speed: of PCIe, in GT/s a lane; here and below, 0 if unknown
    link_width, link_max_width, link_bandwidth: in lanes, and in GB/s each way
    fabric: a NIC for RDMA or a cluster's interconnect
    uuid, partitions: a GPU's, and the names of its tiles or instances if it has several
    rdma_port, net_interface: of a NIC's best port, such as "mlx5_0:1" and "ib0"
    port_speed, port_down: in Gb/s, and whether the NIC is known to have no port that works
    """

    kind: str
    index: int
    pci: str
    vendor_id: int
    device_id: int
    class_id: int
    vendor: str
    name: str
    names: tuple[str, ...]
    locality_known: bool
    cpus: str
    numa_nodes: tuple[int, ...]
    link_speed: float
    link_max_speed: float
    link_width: int
    link_max_width: int
    link_bandwidth: float
    fabric: bool
    uuid: str | None
    partitions: tuple[str, ...]
    rdma_port: str | None = None
    net_interface: str | None = None
    port_speed: float = 0.0
    port_down: bool = False


def pci_device(item: Any) -> PciDevice:
    return record(
        PciDevice,
        item,
        names=item.names[: item.name_count],
        numa_nodes=item.numa_nodes[: item.numa_node_count],
        partitions=item.partitions[: item.partition_count],
    )


@public
class Topology(Handle):
    """This machine, or one in an hwloc XML file. With a context, GPUs have its backends' names.

    CPUs and NUMA nodes go by the system's numbers, and a set of CPUs is a list such as "0-23,48".
    """

    def __init__(self, path: AnyPath | None = None, *, context: Context | None = None) -> None:
        if context and path is not None:
            raise ValueError("a context knows only this machine")
        if context:
            lib.topology_survey(context, self)
        else:
            lib.topology_load(encode_path(path), self)
        self._machine = lib.topology_machine(self)

    @property
    def live(self) -> bool:
        """Whether it is the machine that this process runs on."""
        return bool(self._machine.live)

    @property
    def name(self) -> str:
        """The host name, if it is known."""
        return str(self._machine.name)

    @property
    def cpu_model(self) -> str:
        """The processor's name."""
        return str(self._machine.cpu_model)

    @property
    def cpus(self) -> str:
        """All of the machine's CPUs."""
        return str(self._machine.cpus)

    @property
    def allowed_cpus(self) -> str:
        """The CPUs that the cpuset, or the file, allows."""
        return str(self._machine.allowed_cpus)

    @property
    def bound_cpus(self) -> str:
        """The allowed CPUs that this process is bound to. For a file, they are all of them."""
        return str(self._machine.bound_cpus)

    @property
    def packages(self) -> list[Package]:
        """The sockets."""
        return [record(Package, each) for each in self._all("package")]

    @property
    def cores(self) -> list[Core]:
        """The cores, with neighbours next to each other."""
        return [record(Core, each) for each in self._all("core")]

    @property
    def numa_nodes(self) -> list[NumaNode]:
        """In the order of their ids."""
        return [self._node(each) for each in self._all("numa_node")]

    @property
    def gpus(self) -> list[PciDevice]:
        """The GPUs, in the order of their addresses."""
        return [pci_device(each) for each in self._all("gpu")]

    @property
    def nics(self) -> list[PciDevice]:
        """The network cards, in the order of their addresses."""
        return [pci_device(each) for each in self._all("nic")]

    @property
    def disks(self) -> list[PciDevice]:
        """The NVMe disks, in the order of their addresses."""
        return [pci_device(each) for each in self._all("disk")]

    def _all(self, kind: str) -> Any:
        return getattr(self._machine, f"{kind}s")[: getattr(self._machine, f"{kind}_count")]

    def _node(self, node: Any) -> NumaNode:
        distances = node.distances[: self._machine.numa_node_count]
        return record(NumaNode, node, memory_bytes=node.bytes, distances=distances)

    def _pointer_to(self, device: PciDevice) -> Any:
        for each in self._all(device.kind):
            if each.pci == device.pci:
                return each
        raise ValueError(f"this machine has no {device.kind} at {device.pci}")

    def path(self, a: PciDevice, b: PciDevice) -> str:
        """The best way between two devices, such as "nvlink" or "across_nodes"."""
        return str(lib.topology_path(self, self._pointer_to(a), self._pointer_to(b)))

    def nearest_gpu(self, cpu: int) -> PciDevice | None:
        """None if there is no GPU, or no such CPU."""
        found = lib.nearest_gpu(self, cpu)
        return pci_device(found) if found else None

    def nearest_node(self, device: PciDevice) -> NumaNode | None:
        """Of those that are allowed and ordinary. None if the device's locality is unknown."""
        found = lib.nearest_node(self, self._pointer_to(device))
        return self._node(found) if found else None

    def nearest(self, device: PciDevice, kind: Literal["gpu", "nic", "disk"]) -> PciDevice | None:
        """The nearest other device of a kind. Of NICs, only the best that work count."""
        found = lib.nearest_device(self, self._pointer_to(device), kind)
        return pci_device(found) if found else None

    def xml(self) -> str:
        """As hwloc XML that loads to the same snapshot."""
        return str(lib.topology_export(self))
