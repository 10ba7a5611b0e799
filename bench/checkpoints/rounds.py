"""Times one round in a side's process, and checks the bytes that it has loaded."""

from __future__ import annotations

import gc
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Callable

from .files import CHUNK_BYTES, MULTIPLIER, Checkpoint, Entry

if TYPE_CHECKING:
    import torch


class WrongBytesError(Exception):
    pass


@dataclass
class Sample:
    seconds: float = 0
    cpu_seconds: float = 0
    peak_bytes: int = 0


Tensors = dict[str, "torch.Tensor"]
Load = Callable[[Checkpoint, str], Tensors]
Measure = Callable[[Checkpoint, str], Sample]


@contextmanager
def timed(device: str) -> Iterator[Sample]:
    import torch

    def synchronize() -> None:
        if device != "cpu":
            torch.cuda.synchronize(device)

    sample = Sample()
    synchronize()
    start, cpu_start = time.perf_counter(), time.process_time()
    yield sample
    synchronize()
    sample.seconds = time.perf_counter() - start
    sample.cpu_seconds = time.process_time() - cpu_start


def expected_bytes(start: int, nbytes: int, device: str) -> torch.Tensor:
    import torch

    words = torch.arange(start // 8, (start + nbytes) // 8, device=device)
    return words.mul_(MULTIPLIER).view(torch.uint8)


def check(tensors: Tensors, entries: list[Entry], device: str) -> None:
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


def time_load(load: Load, checkpoint: Checkpoint, device: str) -> Sample:
    with timed(device) as sample:
        tensors = load(checkpoint, device)
    check(tensors, checkpoint.entries, device)
    return sample


def start_process(variables: dict[str, str], cpus: list[int], device: str) -> None:
    os.environ.update(variables)
    os.sched_setaffinity(0, cpus)
    import torch

    torch.set_num_threads(len(cpus))
    if device != "cpu":
        torch.cuda.set_device(device)
        torch.cuda.synchronize()


def run_round(measure: Measure, checkpoint: Checkpoint, device: str) -> Sample:
    """Afterwards the device's memory goes back to the driver, so each round allocates afresh."""
    import torch

    sample = measure(checkpoint, device)
    gc.collect()
    if device != "cpu":
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
    return sample
