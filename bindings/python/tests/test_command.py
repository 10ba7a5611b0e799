"""The `ferry` command that the wheel installs."""

import importlib.metadata
import os
import subprocess
import sys
from pathlib import Path

import pytest

import ferry

PACKAGE = Path(ferry.__file__).resolve().parent


@pytest.fixture
def command():
    if not (PACKAGE / "bin/ferry").exists():
        pytest.skip("this build has no command")
    staged = PACKAGE.parent / "bin/ferry"  # where `pip install --target` puts it
    listed = (each.locate() for each in importlib.metadata.files("ferry") if each.name == "ferry")
    return next(each for each in (staged, *listed) if each.exists() and PACKAGE not in each.parents)


def output(*words, **options):
    return subprocess.run(words, capture_output=True, text=True, check=True, **options).stdout


def test_it_preloads_the_library_of_the_package(command):
    maps = output(sys.executable, command, "accelerate", "cat", "/proc/self/maps")
    assert f"{PACKAGE}/lib/libferry-preload.so" in maps


def test_a_program_that_it_starts_sees_nothing_of_python(command):
    kept = {n: v for n, v in os.environ.items() if not n.startswith(("LC_", "LANG"))}
    probe = "sh", "-c", 'grep SigIgn /proc/self/status; echo "$LC_CTYPE"'
    through_ferry = output(sys.executable, command, "accelerate", *probe, env=kept)
    assert through_ferry == output(*probe, env=kept)
