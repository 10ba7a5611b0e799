"""Whether a block can run on this machine."""

from __future__ import annotations

import importlib.util
import os
import shutil
import subprocess
from collections.abc import Collection
from pathlib import Path

from blocks import Block, Fault

BACKENDS = ("host", "opencl", "cuda")
PROGRAMS = ("gfortran", "nvcc")
COMPILERS = {"fortran": ["gfortran"], "cuda": ["nvcc"]}


def uses_double() -> bool:
    directories = os.environ.get("LD_LIBRARY_PATH", "").split(":")
    return any(Path(directory).name == "double" for directory in directories)


def has_mpi() -> bool:
    """Debian's openmpi-bin brings mpirun and mpicc, but not the headers."""
    if not (shutil.which("mpirun") and shutil.which("mpicc")):
        return False
    command = ["mpicc", "-E", "-x", "c", "-"]
    return subprocess.run(command, input=b"#include <mpi.h>", capture_output=True).returncode == 0


def is_here(need: str, backends: Collection[str]) -> bool:
    if need in BACKENDS:
        return need in backends
    if need in PROGRAMS:
        return shutil.which(need) is not None
    if need == "mpirun":
        return has_mpi()
    if need == "gpu":
        return "cuda" in backends and not uses_double()
    if need == "torch":
        return importlib.util.find_spec(need) is not None
    raise Fault(f"'{need}' is nothing that a block can need")


def reason_to_skip(block: Block, backends: Collection[str]) -> str | None:
    """`backends` are those that have a device here."""
    needs = block.needs + COMPILERS.get(block.language, [])
    if missing := [need for need in needs if not is_here(need, backends)]:
        return f"{block} needs {' and '.join(missing)}"
    reason = block.mark("skip")
    return reason and f"{block}: {reason}"
