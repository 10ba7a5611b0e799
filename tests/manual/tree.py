"""The project's files, also where there is no git."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from blocks import ROOT


def is_generated(folder: Path) -> bool:
    if folder.name.startswith((".", "__")):
        return folder.name != ".ci"
    built = folder.parent == ROOT and folder.name.startswith("build")
    return built or any((folder / sign).exists() for sign in ("CMakeCache.txt", "pyvenv.cfg"))


def files_in(*tops: str) -> Iterator[Path]:
    for top in tops:
        for parent, folders, names in os.walk(ROOT / top):
            folders[:] = sorted(each for each in folders if not is_generated(Path(parent, each)))
            yield from filter(Path.is_file, (Path(parent, name) for name in sorted(names)))


@cache
def text_of(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")
