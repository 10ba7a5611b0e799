"""What 0.1 promises: names, signatures, and documentation that needs no C header."""

import inspect
import re

import public_names
import pytest
from support import project_file

import ferry

THINGS = {
    name: thing
    for name in ferry.__all__
    if inspect.isfunction(thing := getattr(ferry, name)) or inspect.isclass(thing)
}
CLASSES = {name: thing for name, thing in THINGS.items() if inspect.isclass(thing)}


def baseline():
    return set(project_file("abi/python.txt").read_text().splitlines())


def test_nothing_promised_is_gone_or_changed():
    assert sorted(baseline() - set(public_names.lines())) == []


def test_everything_new_is_listed():
    new = sorted(set(public_names.lines()) - baseline())
    assert new == [], "add these to abi/python.txt"
    shown = {name for name in vars(ferry) if name[0] != "_"}
    assert shown - {"torch"} == set(ferry.__all__)  # That module is there once it is imported.


def test_no_private_module_shows():
    assert {thing.__module__ for thing in THINGS.values()} == {"ferry"}


def test_everything_is_documented():
    missing = [name for name, thing in THINGS.items() if not thing.__doc__]
    for name, kind in CLASSES.items():
        for member, value in public_names.members(kind).items():
            is_code = isinstance(value, property) or inspect.isfunction(value)
            if is_code and member[0] != "_" and not value.__doc__:
                missing.append(f"{name}.{member}")
        words = re.findall(r"\w+", kind.__doc__)
        missing += [f"{name}.{each}" for each in public_names.fields(kind) if each not in words]
        if kind.__doc__.startswith(f"{name}("):  # what a dataclass makes up
            missing.append(name)
    assert missing == []


@pytest.mark.parametrize("name", ["Tensor", "Event", "View", "Lease", "Kernel", "Device", "Rank"])
def test_a_constructor_that_is_not_public_says_what_is(name):
    with pytest.raises(TypeError, match=rf"ferry.{name} cannot be constructed; it comes from \w"):
        CLASSES[name](3, ferry.device("host"))
