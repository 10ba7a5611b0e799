#!/usr/bin/env python3
"""Redraws headline.svg, the README's chart, from the tables of docs/performance.md.

Usage: docs/images/headline.py [PATH OF THE ferry COMMAND]

It turns the rows that CHART names into a benchmark report, which `ferry bench` then draws.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
DOCS = HERE.parent
KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30


class Bar(NamedTuple):
    label: str
    size: int  # in bytes, or 0 to show none
    row: str  # the first cell of a row in performance.md
    figure: int = 0  # which one, where the cells have two, as in "46.3 / 50.1"


# The title of each group, and the peer that Ferry is compared with, lead to the group's bars.
CHART = {
    ("Unmodified PyTorch", "the same program without ferry accelerate"): [
        Bar(".cuda()", GIB, "PyTorch `.cuda()` / `.cpu()`, 1 GiB"),
        Bar(".cpu()", GIB, "PyTorch `.cuda()` / `.cpu()`, 1 GiB", 1),
        Bar("training on data that stays on the GPU", 0, "training on data that stays on the GPU"),
    ],
    ("Checkpoint", "InstantTensor, which maps the file"): [
        Bar("load from the page cache", 6 * GIB, "mapped, against the fastest other loader"),
    ],
    ("Pageable memory", "cuMemcpy"): [
        Bar("upload", GIB, "`pageable`, 1 GiB"),
        Bar("download", GIB, "`pageable`, 1 GiB", 1),
        Bar("small upload", 256 * KIB, "`sweep`, 256 KiB"),
    ],
    ("Pinned memory", "cuMemcpyAsync"): [
        Bar("upload", GIB, "`pinned`, 1 GiB"),
    ],
    ("Scattered pieces", "cuMemcpyBatchAsync"): [
        Bar("upload of 4096 pieces", 16 * MIB, "`scatter`, unprepared, 256 B / 4 KiB", 1),
    ],
    ("File on disk", "the disk alone, with O_DIRECT"): [
        Bar("read to the GPU", 2 * GIB, "`file-cold`"),
    ],
    ("Kernel launch", "cuLaunchKernel"): [
        Bar("on three buffers", 0, "`launch`"),
    ],
    ("Solver step", "a hand-written CUDA graph"): [
        Bar("conjugate gradients, recorded", 0, "`solver`, graph"),
    ],
    ("Dot product", "cuBLAS"): [
        Bar("portable kernel, 2²⁵ doubles", 0, "`reduce`, 2¹⁶ / 2²⁵ doubles", 1),
    ],
    ("Host tasks", "StarPU"): [
        Bar("each depends on the one before", 0, "`task`, dependent / with a host read"),
    ],
}


def find_row(page: str, name: str) -> dict[str, str]:
    """The cells of the one row that starts with `name`, by the headings of their columns."""
    found = []
    for table in re.findall(r"(?:^\|.*\n)+", page, re.MULTILINE):
        headings, *rows = [
            [cell.strip(" *") for cell in line.split("|")[1:-1]] for line in table.splitlines()
        ]
        found += [dict(zip(headings, row)) for row in rows if row[0] == name]
    if len(found) != 1:
        sys.exit(f"performance.md has {len(found)} rows named '{name}', and the chart needs one")
    return found[0]


def read_figure(row: dict[str, str], columns: tuple[str, ...], bar: Bar) -> tuple[float, str]:
    """A number and its unit, which follows it in the cell, or a comma in the column's heading."""
    for heading, cell in row.items():
        column, _, unit = heading.partition(", ")
        match = re.fullmatch(r"([\d.]+(?: / [\d.]+)*) ?(.*)", cell.replace("*", ""))
        if column in columns and match and bar.figure < len(numbers := match[1].split(" / ")):
            return float(numbers[bar.figure]), unit or match[2]
    sys.exit(f"performance.md has no figure for '{bar.label}' in the column {' or '.join(columns)}")


def result_of(page: str, title: str, peer: str, bar: Bar) -> dict[str, object]:
    row = find_row(page, bar.row)
    ferry, unit = read_figure(row, ("Ferry", "accelerated"), bar)
    baseline, _ = read_figure(row, ("baseline", "plain"), bar)
    ratio, _ = read_figure(row, ("ratio",), bar)
    return {
        "case": title,
        "variant": bar.label,
        "baseline_name": peer,
        "bytes": bar.size,
        "unit": unit,
        "ratio": ratio,
        **dict.fromkeys(["ferry", "ferry_min", "ferry_max"], ferry),
        **dict.fromkeys(["baseline", "baseline_min", "baseline_max"], baseline),
    }


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else str(DOCS.parent / "build/bin/ferry")
    page = (DOCS / "performance.md").read_text("utf-8")
    report = {
        "schema": 1,
        "machine": json.loads((DOCS / "performance.json").read_text("utf-8"))["machine"],
        "results": [result_of(page, *group, bar) for group, bars in CHART.items() for bar in bars],
    }
    draw = [command, "bench", "--input", "-", "--svg", str(HERE / "headline.svg")]
    sys.exit(subprocess.run(draw, input=json.dumps(report).encode()).returncode)


if __name__ == "__main__":
    main()
