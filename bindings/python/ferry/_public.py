"""Marks what is public, and checks its arguments against their annotations before C sees them."""

from __future__ import annotations

import functools
import inspect
import numbers
import re
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Callable, Literal, SupportsFloat, TypeVar, Union, cast, get_args, get_origin

T = TypeVar("T", bound=Callable[..., Any])
Test = Callable[[Any], bool]

_SCALARS: dict[object, Test] = {
    None: lambda value: value is None,
    Any: lambda value: True,
    bool: lambda value: type(value).__name__ in ("bool", "bool_"),  # NumPy's too
    int: lambda value: isinstance(value, (int, numbers.Integral)) and not isinstance(value, bool),
    float: lambda value: isinstance(value, numbers.Real) and not isinstance(value, bool),
}


def _members(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) is Union else (hint,)


def _test_for(hint: Any) -> Test:
    """Tests types only. The function itself checks a Literal's value and an iterator's items."""
    origin, parameters = get_origin(hint), get_args(hint)
    if origin is Union:
        return _any_of(parameters)
    if origin is Literal:
        return _test_for(str)
    if origin is Mapping:
        key, item = map(_test_for, parameters)
        return lambda value: (
            isinstance(value, Mapping) and all(map(key, value)) and all(map(item, value.values()))
        )
    if origin in (Sequence, Iterable):
        item = _test_for(parameters[0])
        return lambda value: (
            isinstance(value, origin)
            and not isinstance(value, (str, bytes, bytearray))
            and (not isinstance(value, Collection) or all(map(item, value)))
        )
    return _SCALARS.get(hint) or (lambda value: isinstance(value, origin or hint))


def _any_of(hints: Sequence[Any]) -> Test:
    tests = [_test_for(hint) for hint in hints]
    return lambda value: any(test(value) for test in tests)


def type_name(kind: type) -> str:
    return f"ferry.{kind.__name__}" if kind.__module__ == "ferry" else kind.__name__


def _describe(hint: Any) -> str:
    origin, parameters = get_origin(hint), get_args(hint)
    if origin is Literal:
        return " or ".join(map(repr, parameters))
    if origin in (Mapping, Sequence, Iterable):
        return f"{origin.__name__}[{', '.join(map(_describe, parameters))}]"
    if hint is SupportsFloat:
        return "float"
    return "None" if hint is None else type_name(origin or hint)


class _Rule:
    """What one parameter takes."""

    def __init__(self, parameter: inspect.Parameter, names: dict[str, Any]) -> None:
        self.name = parameter.name
        annotation = "object" if parameter.annotation is parameter.empty else parameter.annotation
        # Python 3.9 cannot evaluate `A | B`.
        parts = [eval(part, names) for part in re.split(r" \| ", annotation)]
        self.hints = [member for part in parts for member in _members(part)]
        self.allows = _any_of(self.hints)
        # Most arguments are of exactly one of these, and every operation comes through here.
        self.classes = {type(None) if hint is None else hint for hint in self.hints}
        self.classes.update(str for hint in self.hints if get_origin(hint) is Literal)
        self.allows_all = object in self.classes or Any in self.classes

    def check(self, caller: str, value: object) -> None:
        if self.allows(value):
            return
        wanted = " or ".join(dict.fromkeys(map(_describe, self.hints)))
        given = type_name(type(value))
        containers = (Mapping, Sequence, Iterable)
        if isinstance(value, (list, tuple, dict)) and any(
            get_origin(hint) in containers for hint in self.hints
        ):
            given = f"this {given}"
        raise TypeError(f"{caller}(): {self.name} must be {wanted}, not {given}")


class _Rules:
    """A function's rules, but for the parameters that take anything."""

    def __init__(self, function: Callable[..., Any]) -> None:
        names = {**vars(sys.modules["ferry"]), **function.__globals__}
        self.by_place: list[tuple[int, _Rule]] = []
        self.variadic: list[tuple[int, _Rule]] = []
        self.by_name: dict[str, _Rule] = {}
        for place, each in enumerate(inspect.signature(function).parameters.values()):
            if (rule := _Rule(each, names)).allows_all:
                continue
            self.by_name[each.name] = rule
            if each.kind is each.VAR_POSITIONAL:
                self.variadic.append((place, rule))
            elif each.kind is not each.KEYWORD_ONLY:
                self.by_place.append((place, rule))


def _checked(function: Callable[..., Any], caller: str) -> Callable[..., Any]:
    """Leaves an argument too many, or of an unknown name, for Python to refuse."""
    rules: _Rules | None = None

    @functools.wraps(function)
    def call(*args: object, **kwargs: object) -> object:
        nonlocal rules
        rules = rules or _Rules(function)  # not before now, when its annotations' names exist
        for place, rule in rules.by_place:
            if place < len(args) and type(args[place]) not in rule.classes:
                rule.check(caller, args[place])
        for first, rule in rules.variadic:
            for value in args[first:]:
                rule.check(caller, value)
        for name, value in kwargs.items():
            if (named := rules.by_name.get(name)) and type(value) not in named.classes:
                named.check(caller, value)
        return function(*args, **kwargs)

    call.__module__ = "ferry"
    return call


def public(thing: T) -> T:
    """Gives a function, or a class and its methods, the package's name and checked arguments."""
    if not isinstance(thing, type):
        return cast(T, _checked(thing, thing.__name__))
    thing.__module__ = "ferry"
    for name in dir(thing):
        method = inspect.getattr_static(thing, name, None)
        is_open = name in ("__init__", "__call__") or not name.startswith("_")
        if is_open and inspect.isfunction(method) and method.__module__.startswith("ferry._"):
            caller = thing.__name__ if name == "__init__" else f"{thing.__name__}.{name}"
            setattr(thing, name, _checked(method, caller))
    return thing


class NotConstructible:
    """A class whose objects come only from Ferry's calls."""

    _obtained_from: str

    def __init__(self, *args: object, **kwargs: object) -> None:
        name = type(self).__name__
        raise TypeError(
            f"a ferry.{name} cannot be constructed; it comes from {self._obtained_from}"
        )
