"""Runs sides in turn, and prints their figures beside the targets."""

from __future__ import annotations

import argparse
import math
import multiprocessing
import os
import statistics
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import ExitStack
from functools import partial

from .files import GIB, Checkpoint, set_cached
from .rounds import Sample, run_round, start_process
from .sides import Side


class Results:
    """The medians of the sides that ran together."""

    def __init__(self, samples: dict[Side, list[Sample]]) -> None:
        self.samples = samples

    def median(self, side: Side | None, figure: str = "seconds") -> float:
        """NaN for a side that was not measured, which meets no target."""
        samples = self.samples.get(side, []) if side else []
        figures: list[float] = [getattr(each, figure) for each in samples]
        return statistics.median(figures) if figures else math.nan

    def fastest(self, role: str, *, may_map: bool = True) -> Side | None:
        sides = [s for s in self.samples if s.role == role and (may_map or not s.maps)]
        return min(sides, key=self.median, default=None)


class Report:
    """The targets are for a GPU. On the CPU only a side that fails counts."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.rows: list[str] = []
        self.failures: list[str] = []

    def run(
        self,
        title: str,
        sides: list[Side],
        checkpoint: Checkpoint,
        *,
        cached: bool = True,
        cpu_count: int | None = None,
    ) -> Results:
        device, cpus = self.options.device, sorted(os.sched_getaffinity(0))[:cpu_count]
        size = f"{len(checkpoint.entries)} tensors, {checkpoint.nbytes / GIB:.3g} GiB"
        print(f"\n{title}: {size}, {len(cpus)} CPUs", flush=True)
        samples: dict[Side, list[Sample]] = {
            side: [] for side in sides if device != "cpu" or not side.needs_gpu
        }
        notes = {
            side: "left out: it reads the file only for a GPU"
            for side in sides
            if side not in samples
        }
        with ExitStack() as stack:
            # Importing PyTorch takes longer than the rounds, so only the server does it.
            processes, server = {}, multiprocessing.get_context("forkserver")
            server.set_forkserver_preload(["torch"])
            for side in samples:
                start = partial(start_process, side.variables, cpus, device)
                processes[side] = stack.enter_context(ProcessPoolExecutor(1, server, start))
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

    def target(
        self,
        work: str,
        value: float,
        against: str,
        must: float | None = None,
        goal: float | None = None,
        *,
        at_most: bool = False,
    ) -> None:
        def meets(bound: float) -> bool:
            return value <= bound if at_most else value >= bound

        row = f"  {work:32} {value:5.2f} x {against}"
        for kind, bound in ("must", must), ("goal", goal):
            if bound and self.options.device != "cpu":
                row += f"; {kind} {bound}: {'met' if meets(bound) else 'MISSED'}"
        self.rows.append(row)
        if must and self.options.device != "cpu" and not meets(must):
            self.failures.append(f"{work}: a must is missed")

    def speed(
        self,
        work: str,
        results: Results,
        ours: Side | None,
        theirs: Side | None,
        must: float | None = None,
        goal: float | None = None,
    ) -> None:
        ratio = results.median(theirs) / results.median(ours)
        self.target(work, ratio, f"the speed of {name_of(theirs)}", must, goal)

    def best_speed(self, work: str, results: Results, must: float, goal: float | None) -> None:
        self.speed(work, results, results.fastest("ferry"), results.fastest("peer"), must, goal)
        self.rows[-1] += f" (by {name_of(results.fastest('ferry'))})"


def name_of(side: Side | None) -> str:
    return side.name if side else "no side"


def describe(results: Results, side: Side, checkpoint: Checkpoint) -> str:
    seconds, every = results.median(side), [each.seconds for each in results.samples[side]]
    return (
        f"{seconds:7.3f} s ({min(every):.3f} to {max(every):.3f}),"
        f" {checkpoint.nbytes / seconds / 1e9:5.1f} GB/s,"
        f" {results.median(side, 'cpu_seconds'):5.2f} s of CPU"
    )
