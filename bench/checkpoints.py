#!/usr/bin/env python3
"""Times checkpoints on their way to and from PyTorch, by Ferry and by its fastest peers.

docs/benchmarks.md has the method. Each side runs in a process of its own, which has its settings
before it imports anything, so the imports of libraries are inside the functions.
"""

from __future__ import annotations

import argparse
import ctypes
import gc
import importlib.metadata
import json
import math
import mmap
import multiprocessing
import os
import re
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Callable, NamedTuple

GIB = 1 << 30
CHUNK_BYTES = 64 << 20
READ_AHEAD_BYTES = GIB
FEW_CPUS = 4
DISK_THREADS, DISK_READ_BYTES = 32, 8 << 20
# The data's Nth word of 8 bytes is N times this odd number, so no two are alike.
MULTIPLIER = 0x5851F42D4C957F2D
PACKAGES = ("ferry", "torch", "safetensors", "instanttensor", "fastsafetensors")


# The files


class Entry(NamedTuple):
    """A bfloat16 tensor. `start` counts the bytes of data before it, in all shards."""

    name: str
    shape: tuple[int, ...]
    start: int
    nbytes: int


@dataclass
class Checkpoint:
    directory: str
    shards: list[str]
    entries: list[Entry]
    nbytes: int


def decoder_shapes(nbytes):
    """The 93 tensors of a language model with ten layers, about as wide as that size takes."""
    width = 64 * math.ceil(math.sqrt(nbytes / 267) / 64)
    inner, words = width * 27 // 10, width * 25 // 4
    layer = dict.fromkeys(["attention_norm", "mlp_norm"], (width,))
    layer.update(dict.fromkeys(["query", "key", "value", "output"], (width, width)))
    layer.update(gate=(inner, width), up=(inner, width), down=(width, inner))
    layers = {f"layers.{i}.{name}": shape for i in range(10) for name, shape in layer.items()}
    return {"embed": (words, width), **layers, "norm": (width,), "head": (words, width)}


def write_shard(path, entries):
    import numpy

    first, end = entries[0].start, entries[-1].start + entries[-1].nbytes
    header = {}
    for name, shape, start, nbytes in entries:
        offsets = [start - first, start - first + nbytes]
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": offsets}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    with open(path, "wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for start in range(first, end, CHUNK_BYTES):
            words = numpy.arange(start // 8, min(start + CHUNK_BYTES, end) // 8, dtype="i8")
            file.write(words * MULTIPLIER)
        file.flush()
        os.fsync(file.fileno())


def write_checkpoint(directory, shapes, shard_count):
    entries, total = [], 0
    for name, shape in shapes.items():
        entries.append(Entry(name, shape, total, 2 * math.prod(shape)))
        total += entries[-1].nbytes
    os.mkdir(directory)
    shards = []
    for i in range(shard_count):
        shards.append(f"{directory}/model-{i + 1:05}-of-{shard_count:05}.safetensors")
        write_shard(shards[-1], [e for e in entries if e.start * shard_count // total == i])
    return Checkpoint(directory, shards, entries, total)


def cached_fraction(path):
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE) as mapping:
        pages = ctypes.create_string_buffer(math.ceil(len(mapping) / mmap.PAGESIZE))
        start = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(mapping)))
        if ctypes.CDLL(None, use_errno=True).mincore(start, ctypes.c_size_t(len(mapping)), pages):
            raise OSError(ctypes.get_errno(), "mincore failed")
    return 1 - pages.raw.count(0) / len(pages)


def set_cached(path, wanted):
    with open(path, "rb", buffering=0) as file:
        if not wanted:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        elif cached_fraction(path) < 1:
            scratch = bytearray(CHUNK_BYTES)
            while file.readinto(scratch):
                pass
    if abs((fraction := cached_fraction(path)) - wanted) > 0.01:
        sys.exit(f"{fraction:.0%} of {path} is in the page cache; choose another --directory")


# What runs in a side's process


class WrongBytesError(Exception):
    pass


@dataclass
class Sample:
    seconds: float = 0
    cpu_seconds: float = 0
    peak_bytes: int = 0


@contextmanager
def timed(device):
    import torch

    def synchronize():
        if device != "cpu":
            torch.cuda.synchronize(device)

    sample = Sample()
    synchronize()
    start, cpu_start = time.perf_counter(), time.process_time()
    yield sample
    synchronize()
    sample.seconds = time.perf_counter() - start
    sample.cpu_seconds = time.process_time() - cpu_start


def expected_bytes(start, nbytes, device):
    import torch

    words = torch.arange(start // 8, (start + nbytes) // 8, device=device)
    return words.mul_(MULTIPLIER).view(torch.uint8)


def check(tensors, entries, device):
    """The entries are consecutive. Small ones are compared together, since each waits for a GPU."""
    import torch

    if tensors.keys() != {each.name for each in entries}:
        raise WrongBytesError("the names differ")
    batch, start = [], entries[0].start
    for entry in entries:
        tensor, end = tensors[entry.name], entry.start + entry.nbytes
        if (tensor.dtype, tensor.shape, str(tensor.device)) != (
            torch.bfloat16,
            entry.shape,
            device,
        ):
            raise WrongBytesError(f"{entry.name} has another dtype, shape or device")
        batch.append(tensor.view(-1))
        if end - start >= CHUNK_BYTES or entry is entries[-1]:
            got = torch.cat(batch).view(torch.uint8)
            if not torch.equal(got, expected_bytes(start, end - start, device)):
                raise WrongBytesError(f"the bytes differ at or before {entry.name}")
            if device != "cpu":  # The next load may get this memory, and must not find it right.
                torch._foreach_zero_(batch)
            batch, start = [], end


def time_load(load, checkpoint, device):
    with timed(device) as sample:
        tensors = load(checkpoint, device)
    check(tensors, checkpoint.entries, device)
    return sample


def selector(device):
    return "host" if device == "cpu" else device


def by_load_file(checkpoint, device):
    import ferry.torch

    return ferry.torch.load_file(checkpoint.directory, device)


def by_ferrys_pool(checkpoint, device):
    import torch

    import ferry

    tensors = ferry.load(checkpoint.directory, selector(device))
    return {name: torch.from_dlpack(each) for name, each in tensors.items()}


def time_ferrys_pool(checkpoint, device):
    import ferry

    sample = time_load(by_ferrys_pool, checkpoint, device)
    opened = ferry.device(selector(device))
    if device != "cpu":  # The tensors are released in the legacy default stream.
        ferry.Queue(opened, cuda_stream=0).wait()
    opened.pool.trim()
    return sample


def by_mapping(checkpoint, device):
    """As the peers that map the file, this gets SIGBUS if it shrinks."""
    import torch

    import ferry

    tensors, files = {}, {}
    with ferry.Archive(checkpoint.directory) as archive:
        for name, entry in archive.items():
            if entry.path not in files:
                with open(entry.path, "rb") as file:
                    files[entry.path] = memoryview(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ))
            target = torch.empty(entry.nbytes, dtype=torch.uint8, device=device)
            ferry.copy(target, files[entry.path][entry.offset :][: entry.nbytes])
            tensors[name] = target.view(getattr(torch, entry.dtype)).view(entry.shape)
    return tensors


def by_safetensors(checkpoint, device, backend):
    from safetensors.torch import load_file

    tensors = {}
    for path in checkpoint.shards:
        tensors.update(load_file(path, device, backend=backend))
    return tensors


def by_prefetch(checkpoint, device):
    """All shards load at once."""
    from safetensors import safe_open

    with ExitStack() as stack:
        loaders = []
        for path in checkpoint.shards:
            file = stack.enter_context(safe_open(path, "pt", device, backend="pread"))
            loaders.append(stack.enter_context(file.prefetch(threads=8)))
        return {name: tensor for loader in loaders for name, tensor in loader}


def by_instanttensor(checkpoint, device):
    from instanttensor import safe_open

    with safe_open(checkpoint.shards, "pt", device) as file:
        return dict(file.tensors())


def by_fastsafetensors(checkpoint, device):
    from fastsafetensors import ParallelLoader

    options = {"device": device, "nogds": True, "use_tqdm_on_load": False}
    with closing(ParallelLoader(None, checkpoint.shards, **options)) as loader:
        return dict(loader.iterate_weights())


def time_stream(checkpoint, device):
    """The timed pass drops each tensor at once, so a second pass checks the bytes."""
    import torch

    import ferry.torch

    def stream():
        file = ferry.torch.safe_open(checkpoint.directory, "pt", device)
        return file.stream(read_ahead_bytes=READ_AHEAD_BYTES)

    count = 0
    if device != "cpu":
        torch.cuda.reset_peak_memory_stats(device)
    with timed(device) as sample:
        for pair in stream():
            count += 1
            del pair
    if device != "cpu":
        in_pytorch = torch.cuda.memory_stats(device)["requested_bytes.all.peak"]
        sample.peak_bytes = in_pytorch + ferry.device(device).pool.info().peak_bytes
    if count != len(checkpoint.entries):
        raise WrongBytesError(f"the stream had {count} tensors")
    for (name, tensor), entry in zip(stream(), checkpoint.entries):
        check({name: tensor}, [entry], device)
    return sample


def make_tensors(checkpoint, device):
    import torch

    return {
        name: expected_bytes(start, nbytes, device).view(torch.bfloat16).view(shape)
        for name, shape, start, nbytes in checkpoint.entries
    }


def time_save(checkpoint, device):
    from safetensors.torch import load_file

    import ferry.torch

    tensors, path = make_tensors(checkpoint, device), f"{checkpoint.directory}.saved"
    with timed(device) as sample:
        saved = ferry.torch.save_state_async(tensors, path)
    for each in tensors.values():
        each.zero_()  # The file must not see this.
    saved.wait()
    check(load_file(path, device), checkpoint.entries, device)
    os.unlink(path)
    return sample


def host_bytes(nbytes, device):
    """PyTorch keeps pinned memory for the next round."""
    import torch

    return torch.zeros(nbytes, dtype=torch.uint8, pin_memory=device != "cpu")


def time_pinned_copy(checkpoint, device, to_host):
    """It has as many bytes as the checkpoint, in copies of 1 GiB. On the CPU nothing is pinned."""
    import torch

    on_device = torch.zeros(checkpoint.nbytes, dtype=torch.uint8, device=device).split(GIB)
    on_host = [host_bytes(len(each), device) for each in on_device]
    targets, sources = (on_host, on_device) if to_host else (on_device, on_host)
    for each in sources:
        each.fill_(1)
    with timed(device) as sample:
        for target, source in zip(targets, sources):
            target.copy_(source, non_blocking=True)
    if not all(each.min() == 1 for each in targets):
        raise WrongBytesError("the copy is incomplete")
    return sample


def time_disk(checkpoint, _):
    """Direct reads from many threads, which deliver the bytes nowhere."""

    def read_share(thread):
        total, stride = 0, DISK_THREADS * DISK_READ_BYTES
        for descriptor, size in zip(descriptors, sizes):
            for offset in range(thread * DISK_READ_BYTES, size, stride):
                total += os.preadv(descriptor, [scratch[thread]], offset)
        return total

    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
    scratch = [mmap.mmap(-1, DISK_READ_BYTES, flags) for _ in range(DISK_THREADS)]
    for each in scratch:
        each.write(bytes(DISK_READ_BYTES))
    sizes = [os.path.getsize(path) for path in checkpoint.shards]
    descriptors = [os.open(path, os.O_RDONLY | os.O_DIRECT) for path in checkpoint.shards]
    with ThreadPoolExecutor(DISK_THREADS) as threads, timed("cpu") as sample:
        total = sum(threads.map(read_share, range(DISK_THREADS)))
    for each in descriptors:
        os.close(each)
    if total != sum(sizes):
        raise WrongBytesError("a read was short")
    return sample


def start_process(variables, cpus, device):
    os.environ.update(variables)
    os.sched_setaffinity(0, cpus)
    import torch

    if device != "cpu":
        torch.cuda.set_device(device)
        torch.cuda.synchronize()


def run_round(measure, checkpoint, device):
    """Afterwards the device's memory goes back to the driver, so each round allocates afresh."""
    import torch

    sample = measure(checkpoint, device)
    gc.collect()
    if device != "cpu":
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
    return sample


# The sides


@dataclass(frozen=True)
class Side:
    """`role` is "ferry", "peer" or "other". With `maps`, a file that shrinks would kill it."""

    name: str
    role: str
    measure: Callable[[Checkpoint, str], Sample]
    variables: dict[str, str] = field(default_factory=dict, compare=False)
    maps: bool = False
    needs_gpu: bool = False


def loader(name, role, load, **options):
    return Side(name, role, partial(time_load, load), **options)


def instanttensor(backend, **settings):
    variables = {"BACKEND": backend, "CACHE_BUFFER": 1, **settings}
    variables = {f"INSTANTTENSOR_{name}": str(value) for name, value in variables.items()}
    name = " ".join(["InstantTensor", backend, *(f"{k}={v}" for k, v in settings.items())])
    options = {"variables": variables, "maps": backend == "MMAP", "needs_gpu": True}
    return loader(name, "peer", by_instanttensor, **options)


def fastsafetensors(direct):
    variables = {"FASTSAFETENSORS_ODIRECT": str(direct)}
    name = f"fastsafetensors ODIRECT={direct}"
    return loader(name, "peer", by_fastsafetensors, variables=variables)


DEFAULT = loader("ferry.torch.load_file", "ferry", by_load_file)
POOL = Side("ferry.load, torch.from_dlpack", "ferry", time_ferrys_pool)
MAPPED = loader("mmap, ferry.copy", "ferry", by_mapping, maps=True)
STREAM = Side("ferry.torch stream", "other", time_stream)
SAVE = Side("ferry.torch.save_state_async", "ferry", time_save)
UPLOAD = Side("pinned copy to the device", "other", partial(time_pinned_copy, to_host=False))
DOWNLOAD = Side("pinned copy to the host", "other", partial(time_pinned_copy, to_host=True))
DISK = Side("the disk, by direct reads", "other", time_disk)
# On the CPU, safetensors' mapping would read nothing until the tensors are used.
MAPPING_PEER = loader(
    "safetensors mmap", "peer", partial(by_safetensors, backend="mmap"), maps=True
)
READING_PEERS = [
    loader("safetensors pread", "peer", partial(by_safetensors, backend="pread")),
    loader("safetensors prefetch", "peer", by_prefetch, needs_gpu=True),
]
SAFETENSORS = [replace(MAPPING_PEER, needs_gpu=True), *READING_PEERS]
CACHED = [DEFAULT, POOL, MAPPED, *SAFETENSORS, fastsafetensors(0)]
CACHED += [instanttensor("MMAP"), instanttensor("BUFFERED")]
# By default InstantTensor leaves four CPUs free, and so would use one of four.
ON_FEW_CPUS = [instanttensor("MMAP", CONCURRENCY=count) for count in (FEW_CPUS - 1, FEW_CPUS)]
ON_FEW_CPUS += [instanttensor("BUFFERED", IO_DEPTH=FEW_CPUS)]
COLD = [DEFAULT, POOL, *READING_PEERS, fastsafetensors(0), fastsafetensors(1), DISK]
COLD += [instanttensor("URING"), instanttensor("AIO"), instanttensor("BUFFERED")]


# The runs and their targets


class Results:
    """The medians of the sides that ran together."""

    def __init__(self, samples: dict[Side, list[Sample]]) -> None:
        self.samples = samples

    def median(self, side, figure="seconds"):
        """NaN for a side that was not measured, which meets no target."""
        figures = [getattr(each, figure) for each in self.samples.get(side, [])]
        return statistics.median(figures) if figures else math.nan

    def fastest(self, role, *, may_map=True):
        sides = [s for s in self.samples if s.role == role and (may_map or not s.maps)]
        return min(sides, key=self.median, default=None)


class Report:
    """The targets are for a GPU. On the CPU only a side that fails counts."""

    def __init__(self, options: Any) -> None:
        self.options, self.rows, self.failures = options, [], []

    def run(self, title, sides, checkpoint, *, cached=True, cpu_count=None):
        device, cpus = self.options.device, sorted(os.sched_getaffinity(0))[:cpu_count]
        size = f"{len(checkpoint.entries)} tensors, {checkpoint.nbytes / GIB:.3g} GiB"
        print(f"\n{title}: {size}, {len(cpus)} CPUs", flush=True)
        samples = {side: [] for side in sides if device != "cpu" or not side.needs_gpu}
        notes = {
            side: "left out: it reads the file only for a GPU"
            for side in sides
            if side not in samples
        }
        with ExitStack() as stack:
            processes, spawn = {}, multiprocessing.get_context("spawn")
            for side in samples:
                start = start_process, (side.variables, cpus, device)
                processes[side] = stack.enter_context(ProcessPoolExecutor(1, spawn, *start))
            # All start at once, and none is timed while another is starting.
            wait([each.submit(int) for each in processes.values()])
            for number in range(self.options.rounds + 1):  # The first round warms up.
                for side in list(samples)[:: -1 if number % 2 else 1]:
                    for path in checkpoint.shards:
                        set_cached(path, cached)
                    try:
                        work = processes[side].submit(run_round, side.measure, checkpoint, device)
                        samples[side].append(work.result())
                    except Exception as error:  # The other sides' figures are still of use.
                        notes[side] = f"FAILED: {type(error).__name__}: {error}"
                        self.failures.append(f"{title}: {side.name} failed")
                        del samples[side]
        results = Results({side: each[1:] for side, each in samples.items()})
        for side in sides:
            print(f"  {side.name:36}", notes.get(side) or describe(results, side, checkpoint))
        return results

    def target(self, work, value, against, must=None, goal=None, *, at_most=False):
        def meets(bound):
            return value <= bound if at_most else value >= bound

        row = f"  {work:32} {value:5.2f} x {against}"
        for kind, bound in ("must", must), ("goal", goal):
            if bound and self.options.device != "cpu":
                row += f"; {kind} {bound}: {'met' if meets(bound) else 'MISSED'}"
        self.rows.append(row)
        if must and self.options.device != "cpu" and not meets(must):
            self.failures.append(f"{work}: a must is missed")

    def speed(self, work, results, ours, theirs, must=None, goal=None):
        ratio = results.median(theirs) / results.median(ours)
        self.target(work, ratio, f"the speed of {name_of(theirs)}", must, goal)

    def best_speed(self, work, results, must, goal):
        self.speed(work, results, results.fastest("ferry"), results.fastest("peer"), must, goal)
        self.rows[-1] += f" (by {name_of(results.fastest('ferry'))})"


def name_of(side):
    return side.name if side else "no side"


def describe(results, side, checkpoint):
    seconds, every = results.median(side), [each.seconds for each in results.samples[side]]
    return (
        f"{seconds:7.3f} s ({min(every):.3f} to {max(every):.3f}),"
        f" {checkpoint.nbytes / seconds / 1e9:5.1f} GB/s,"
        f" {results.median(side, 'cpu_seconds'):5.2f} s of CPU"
    )


def run_cached(report, checkpoint):
    results = report.run("cached", [*CACHED, STREAM, UPLOAD], checkpoint)
    peer = results.fastest("peer", may_map=False)
    report.speed("cached, default settings", results, DEFAULT, peer, must=1.0)
    cpu_time = results.median(DEFAULT, "cpu_seconds") / results.median(peer, "cpu_seconds")
    against = f"the CPU time of {name_of(peer)}"
    report.target("cached, default settings", cpu_time, against, must=1.0, at_most=True)
    report.speed("cached, default settings", results, DEFAULT, UPLOAD, goal=0.97)
    report.best_speed("cached, best settings", results, must=1.0, goal=1.1)
    report.speed("streamed", results, STREAM, DEFAULT, must=0.9, goal=1.0)
    if report.options.device == "cpu":  # There nothing counts what the tensors take.
        return
    peak = max((each.peak_bytes for each in results.samples.get(STREAM, [])), default=math.nan)
    bound = READ_AHEAD_BYTES + max(each.nbytes for each in checkpoint.entries)
    against = "the memory of the largest tensor and 1 GiB"
    report.target("streamed", peak / bound, against, must=1.0, at_most=True)


def run_few_cpus(report, checkpoint):
    results = report.run("few CPUs", CACHED + ON_FEW_CPUS, checkpoint, cpu_count=FEW_CPUS)
    report.best_speed("few CPUs, best settings", results, must=1.0, goal=1.3)


def run_cold(report, checkpoint):
    results = report.run("cold", COLD, checkpoint, cached=False)
    report.best_speed("cold, best settings", results, must=1.0, goal=None)
    report.speed("cold, best settings", results, results.fastest("ferry"), DISK, goal=0.99)


def run_save(report, checkpoint):
    results = report.run("background save", [SAVE, DOWNLOAD], checkpoint)
    pause, against = results.median(SAVE) / results.median(DOWNLOAD), "the time of a pinned copy"
    report.target("the pause of a background save", pause, against, 1.5, 1.05, at_most=True)


def run_tiny(report, checkpoint):
    results = report.run("tiny tensors", [DEFAULT, MAPPING_PEER, *READING_PEERS], checkpoint)
    report.speed("tiny tensors", results, DEFAULT, results.fastest("peer"), must=0.7, goal=1.0)


RUNS = {
    "cached": run_cached,
    "few-cpus": run_few_cpus,
    "cold": run_cold,
    "save": run_save,
    "tiny": run_tiny,
}


def version_of(package):
    try:
        return f"{package} {importlib.metadata.version(package)}"
    except importlib.metadata.PackageNotFoundError:
        return f"no {package}"


def name_of_gpu(device):
    import torch

    return torch.cuda.get_device_name(device)


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", nargs="*", metavar="RUN", help=f"of {', '.join(RUNS)}; or all")
    parser.add_argument("--device", default="cuda:0", help="cuda:N, or cpu, which has no targets")
    parser.add_argument("--gib", type=float, default=6, help="the checkpoint's size")
    parser.add_argument("--tiny-count", type=int, default=100_000, help="how many tiny tensors")
    parser.add_argument("--rounds", type=int, default=7, help="after the one that warms up")
    parser.add_argument("--directory", help="on the disk to measure; the temporary one by default")
    options = parser.parse_args()
    if unknown := [each for each in options.runs if each not in RUNS]:
        parser.error(f"{unknown[0]} is none of {', '.join(RUNS)}")
    if not min(options.gib, options.tiny_count, options.rounds) > 0:
        parser.error("--gib, --tiny-count and --rounds must be above 0")
    if not re.fullmatch(r"cpu|cuda:\d+", options.device):
        parser.error(f"--device {options.device} is neither cpu nor like cuda:0")
    return options


def main():
    options = parse_options()
    try:
        name = "the CPU" if options.device == "cpu" else name_of_gpu(options.device)
    except (AssertionError, RuntimeError) as error:
        sys.exit(f"PyTorch cannot use {options.device}, so try --device cpu: {error}")
    print(f"To {name}, with {', '.join(map(version_of, PACKAGES))}")
    report, checkpoints = Report(options), {}
    tiny = {f"tensor.{number}": (8,) for number in range(options.tiny_count)}
    layouts = {"tiny": (tiny, 1), "decoder": (decoder_shapes(options.gib * GIB), 2)}
    with tempfile.TemporaryDirectory(dir=options.directory) as directory:
        for run in options.runs or RUNS:
            if (kind := "tiny" if run == "tiny" else "decoder") not in checkpoints:
                checkpoints[kind] = write_checkpoint(f"{directory}/{kind}", *layouts[kind])
            RUNS[run](report, checkpoints[kind])
    print("\nFerry has", *report.rows, "", sep="\n")
    print("\n".join(report.failures) or "All bytes were right.")
    return 1 if report.failures else 0


if __name__ == "__main__":
    sys.exit(main())
