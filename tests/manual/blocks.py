"""The fenced blocks of the manual, with the marks above them. docs/development.md explains both."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent

MARKS_OF_LANGUAGE = {
    "c": {"needs", "skip", "check", "fails", "file"},
    "cmake": set(),
    "cpp": {"needs", "skip"},
    "cuda": {"skip"},
    "fortran": {"needs", "skip", "file"},
    "python": {"needs", "skip", "check"},
    "sh": {"needs", "skip", "check", "fails"},
    "text": {"output", "file"},
}
MARK = re.compile(r"<!-- (\w+)(?:: (.+))? -->")
FENCE = re.compile(r"[\s>]*(```|~~~)")


class Fault(AssertionError):
    """Something that is wrong with a page."""


@dataclass
class Block:
    page: Path
    line: int  # of the opening fence
    language: str
    code: str
    marks: dict[str, list[str]] = field(default_factory=dict)
    output: str | None = None  # what the page says that it prints

    def __str__(self) -> str:
        return f"{self.page.name}:{self.line}"

    def mark(self, name: str) -> str | None:
        return self.marks.get(name, [None])[0]

    @property
    def checks(self) -> list[str]:
        return self.marks.get("check", [])

    @property
    def needs(self) -> list[str]:
        return [each.strip() for mark in self.marks.get("needs", []) for each in mark.split(",")]


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("examples/*/README.md")]


def page_name(page: Path) -> str:
    """The stem of its files in pages/."""
    return page.parent.name if page.parent.parent.name == "examples" else page.stem


def read_blocks(page: Path) -> list[Block]:
    blocks: list[Block] = []
    marks: dict[str, list[str]] = {}
    lines = enumerate(page.read_text(encoding="utf-8").splitlines(), 1)
    for number, line in lines:
        if mark := MARK.fullmatch(line):
            marks.setdefault(mark[1], []).append(mark[2] or "")
        elif line.startswith("```"):
            block = Block(page, number, line[3:], "", marks)
            for _, inner in lines:
                if inner == "```":
                    break
                block.code += inner + "\n"
            else:
                raise Fault(f"{block}: the fence is not closed")
            add_block(blocks, block)
            marks = {}
        elif marks or FENCE.match(line) or line.lstrip().startswith("<!--"):
            raise Fault(f"{page.name}:{number}: expected a mark, or ``` in column 0 below one")
    return blocks


def add_block(blocks: list[Block], block: Block) -> None:
    if block.language not in MARKS_OF_LANGUAGE:
        raise Fault(f"{block}: the fence names none of {', '.join(MARKS_OF_LANGUAGE)}")
    for name, values in block.marks.items():
        if name not in MARKS_OF_LANGUAGE[block.language]:
            raise Fault(f"{block}: a {block.language} block takes no mark '{name}'")
        if name != "output" and not all(values):
            raise Fault(f"{block}: the mark '{name}' says nothing")
    if "output" in block.marks:
        if not blocks or blocks[-1].language in ("text", "cmake"):
            raise Fault(f"{block}: no block that runs comes before this output")
        blocks[-1].output = block.code
    blocks.append(block)


def check_output(block: Block, printed: str) -> None:
    if block.output is None:
        return
    parts = " ".join(block.output.split()).split("...")
    pattern = ".*".join(re.escape(part.strip()) for part in parts)
    if not re.fullmatch(pattern, " ".join(printed.split())):
        raise Fault(f"{block}: the page says that it prints\n{block.output}but it gave\n{printed}")
