"""Runs the blocks of one page, but for those in Python, which need the package installed."""

from __future__ import annotations

import re
from functools import cached_property
from pathlib import Path

from blocks import HERE, Block, Fault, check_output, page_name, read_blocks
from build import Build
from directory import Command
from fragments import is_fragment, source_of
from needs import BACKENDS, is_here, reason_to_skip

BASH = ["bash", "-euo", "pipefail", "-c"]
CPP_COMPILERS = {
    "cpp": ["c++", "-Wall", "-Wextra", "-Werror", "program.cpp"],
    "cuda": ["nvcc", "-Werror=all-warnings", "-Xcompiler=-Wall,-Wextra,-Werror", "program.cu"],
}
FORTRAN_FLAGS = ["-std=f2018", "-Wall", "-Wextra", "-Werror", "-fcheck=all", "-Ibuild/fortran"]
FORTRAN_FLAGS += ["-fopenacc", "-Wno-unused-dummy-argument"]


class Page:
    def __init__(self, path: Path, build: Build) -> None:
        self.build = build
        self.blocks = read_blocks(path)
        self.directory = build.new_directory()
        prelude = HERE / "pages" / f"{page_name(path)}.sh"
        if prelude.exists():
            self.directory.run(prelude.name, [*BASH, f". '{prelude}'"])

    def reason_to_skip(self, block: Block) -> str | None:
        return reason_to_skip(block, self.build.backends)

    def run(self, block: Block) -> None:
        if name := block.mark("file"):
            self.directory.write(name, block.code)
        if is_fragment(block):
            self.run_fragment(block)
        elif block.language == "c":
            self.run_c_program(block)
        elif block.language in CPP_COMPILERS:
            self.run_cpp(block)
        elif block.language == "fortran":
            self.run_fortran(block)
        elif block.language == "sh":
            self.run_shell(block)
        elif block.language == "cmake":
            self.save_cmake(block)

    def expect(self, block: Block, command: Command, status: int = 0) -> None:
        check_output(block, self.directory.run(block, command, status))

    @cached_property
    def fragments_program(self) -> Path:
        fragments = [b for b in self.blocks if is_fragment(b) and not self.reason_to_skip(b)]
        source = self.directory.write("fragments.c", source_of(fragments))
        main = str(self.build.scratch / "fragment.o")
        return self.compile_c("the fragments", source, self.build.c_compiler, "-Wno-unused", main)

    def compile_c(self, what: object, source: Path, compiler: str, *more: str) -> Path:
        program, build = source.with_suffix(""), self.build
        flags = [*build.c_flags, *more, *build.c_libraries]
        self.directory.run(what, [compiler, source, "-o", program, *flags])
        return program

    def run_fragment(self, block: Block) -> None:
        named = [need for need in block.needs if need in BACKENDS]
        for backend in named[:1] or sorted(self.build.backends):
            selector = backend if backend == "host" else f"{backend}:0"
            command: Command = [self.fragments_program, str(block.line), selector]
            check_output(block, self.directory.run(f"{block} on {selector}", command))

    def run_c_program(self, block: Block) -> None:
        if block.checks or block.mark("fails"):
            raise Fault(f"{block}: a whole program is checked by its output alone")
        source = self.directory.write(
            "program.c", f'#line {block.line + 1} "{block.page}"\n{block.code}'
        )
        if "mpirun" in block.needs:
            self.expect(block, ["mpirun", "-n", "2", self.compile_c(block, source, "mpicc")])
        else:
            self.expect(block, [self.compile_c(block, source, self.build.c_compiler)])

    def run_cpp(self, block: Block) -> None:
        compiler = CPP_COMPILERS[block.language]
        self.directory.write(compiler[-1], block.code)
        headers = f"-I{self.build.scratch}/prefix/include"
        flags = ["-std=c++17", headers, "-o", "program", "-Lbuild/lib", "-lferry"]
        self.directory.run(block, [*compiler, *flags])
        # The CUDA runtime does not start on the double.
        if block.language == "cpp" or is_here("gpu", self.build.backends):
            self.expect(block, ["./program"])

    def run_fortran(self, block: Block) -> None:
        source = self.directory.write("program.f90", block.code)
        libraries = ["-Lbuild/lib", "-lferry_fortran", "-lferry"]
        is_parallel = "mpirun" in block.needs
        compiler = "mpifort" if is_parallel else "gfortran"
        self.directory.run(block, [compiler, *FORTRAN_FLAGS, source, "-o", "program", *libraries])
        self.expect(block, ["mpirun", "-n", "2", "./program"] if is_parallel else ["./program"])

    def run_shell(self, block: Block) -> None:
        self.expect(block, [*BASH, block.code], int(block.mark("fails") or 0))
        for check in block.checks:
            self.directory.run(f"{block}: {check}", [*BASH, check])

    def save_cmake(self, block: Block) -> None:
        following = self.blocks[self.blocks.index(block) + 1 :][:1]
        if not any(b.language == "sh" and re.search(r"\bcmake --build", b.code) for b in following):
            raise Fault(f"{block}: the next block does not build this")
        self.directory.write("CMakeLists.txt", block.code)
