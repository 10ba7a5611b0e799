"""docs/environment.md has exactly the variables that the library and the command read or set."""

from __future__ import annotations

import re
import unittest

from blocks import ROOT
from tree import files_in, text_of

NAME = r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)*"

# Tables and helpers stand between many names and getenv, so in a file that uses the environment,
# every string in capitals counts as a variable, but for these.
OTHER_WORDS = {"BATCH", "COMPOSITE", "MPICH", "NVRTC", "PCI_BUS_ID"}


def variables_in(code: str) -> set[str]:
    if not re.search(r"\b(\w*getenv|setenv|unsetenv|putenv|export_variable)\(", code):
        return set()
    return set(re.findall(rf'"({NAME})(?:=[^"]*)?"', code)) - OTHER_WORDS


class Variables(unittest.TestCase):
    maxDiff = None

    def test_the_page_agrees_with_the_source(self) -> None:
        sources = [each for each in files_in("lib", "tools", "bench") if each.suffix == ".c"]
        used = {name for each in sources for name in variables_in(text_of(each))}
        rows = re.findall(r"^\|.*", text_of(ROOT / "docs/environment.md"), re.MULTILINE)
        listed = set(re.findall(rf"`({NAME})(?:=[^`]*)?`", " ".join(rows))) - OTHER_WORDS
        self.assertEqual(listed, used)

    def test_a_planted_variable_is_found(self) -> None:
        code = 'static const char *name = "FERRY_WARP"; getenv(name); setenv("TZ", "", 1);'
        self.assertEqual(variables_in(code), {"FERRY_WARP", "TZ"})
