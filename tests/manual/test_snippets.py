"""Every block of the manual runs, and one that is wrong would not."""

from __future__ import annotations

import atexit
import os
import shutil
import tempfile
import unittest
from functools import cache
from pathlib import Path

from blocks import Fault, page_name, pages
from build import Build
from page import Page


@cache
def the_build() -> Build:
    scratch = Path(tempfile.mkdtemp(prefix="ferry-manual-"))
    atexit.register(shutil.rmtree, scratch)
    return Build(Path(os.environ["FERRY_BUILD"]), scratch)


class Snippets(unittest.TestCase):
    """Has a test for each page."""

    def run_page(self, path: Path) -> None:
        page = Page(path, the_build())
        for block in page.blocks:
            if block.language != "python":
                with self.subTest(str(block)):
                    if reason := page.reason_to_skip(block):
                        self.skipTest(reason)
                    page.run(block)

    def test_the_required_backends_are_here(self) -> None:
        required = os.environ.get("FERRY_TEST_REQUIRE", "host").split(",")
        self.assertLessEqual(set(required), the_build().backends)


for each in pages():
    setattr(Snippets, f"test_{page_name(each)}", lambda self, path=each: self.run_page(path))


class Planted(unittest.TestCase):
    def assert_caught(self, cause: str, *lines: str) -> None:
        path = the_build().scratch / "planted.md"
        path.write_text("\n".join(lines))
        with self.assertRaisesRegex(Fault, cause):
            page = Page(path, the_build())
            for block in page.blocks:
                self.assertIsNone(page.reason_to_skip(block))
                page.run(block)

    def test_a_block_that_would_go_unrun(self) -> None:
        self.assert_caught("names none", "```", "true", "```")
        self.assert_caught("names none", "```bash", "true", "```")
        self.assert_caught("column 0", "  ```sh", "  true", "  ```")
        self.assert_caught("not closed", "```sh", "true")
        self.assert_caught("does not build", "```cmake", "project(app)", "```")

    def test_a_bad_mark(self) -> None:
        self.assert_caught("says nothing", "<!-- skip -->", "```sh", "true", "```")
        self.assert_caught("takes no mark", "<!-- chek: false -->", "```sh", "true", "```")
        self.assert_caught("can need", "<!-- needs: cdua -->", "```sh", "true", "```")
        self.assert_caught("column 0", "<!-- check: false -->", "", "```sh", "true", "```")

    def test_wrong_c(self) -> None:
        self.assert_caught("ferry_warp", "```c", "ferry_warp(queue);", "```")
        discard = "ferry_discard(ferry_slice(x, bytes, 1));"
        self.assert_caught("planted.md:2: ferry_discard failed", "```c", discard, "```")
        self.assert_caught("expected n == 1", "<!-- check: n == 1 -->", "```c", "", "```")
        self.assert_caught("pending", "<!-- fails: FERRY_BUSY -->", "```c", "", "```")
        program = ["#include <ferry/ferry.h>", "int main(void) { ferry_queue_wait(NULL); }"]
        self.assert_caught("ferry_queue_wait failed", "```c", *program, "```")

    def test_wrong_commands(self) -> None:
        self.assert_caught("exit status 2", "```sh", "ferry warp | cat", "true", "```")
        self.assert_caught("test -e out", "<!-- check: test -e out -->", "```sh", "```")
        claim = ["<!-- output -->", "```text", "app ... twice", "```"]
        self.assert_caught("says that it prints", "```sh", "./app", "```", *claim)
