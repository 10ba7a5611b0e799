"""Lists the public API. `python public_names.py > abi/python.txt` takes in what was added."""

import dataclasses
import inspect
import re
import typing

import ferry

PROTOCOLS = re.compile(
    r"__(array|bool|call|contains|dlpack|dlpack_device|enter|exit|float|getitem|int|iter|len)__"
)


class Unquoted(str):
    __repr__ = str.__str__


def signature(function):
    """Annotations are text, so they read the same in every version of Python."""
    whole = inspect.signature(function)
    parameters = [
        each.replace(annotation=Unquoted(each.annotation))
        for each in whole.parameters.values()
        if each.name != "self"
    ]
    text = str(inspect.Signature(parameters)).replace("'", '"')
    result = whole.return_annotation
    return text if result in (None, "None") else f"{text} -> {result}"


def members(kind):
    """Those that Ferry defines, in this class or in a base."""
    own = [each for each in kind.__mro__ if each.__module__.partition(".")[0] == "ferry"]
    found = {name: value for each in reversed(own) for name, value in vars(each).items()}
    return {n: found[n] for n in sorted(found) if n[0] != "_" or PROTOCOLS.fullmatch(n)}


def can_be_constructed(kind):
    return inspect.isfunction(kind.__init__) and "_obtained_from" not in vars(kind)


def fields(kind):
    if dataclasses.is_dataclass(kind):
        return {each.name: each.type for each in dataclasses.fields(kind)}
    return kind.__annotations__ if kind is ferry.Error else {}


def class_lines(name, kind):
    bases = [each for each in kind.__mro__[1:] if each.__module__ in ("ferry", "builtins")]
    yield f"class {name}"
    yield from (f"{name} is a {each.__name__}" for each in bases if each is not object)
    if issubclass(kind, typing.Mapping):
        yield f"{name} is a Mapping"
    if hasattr(kind, "_fill_buffer"):
        yield f"{name} has the buffer protocol"
    # Ferry makes the records, which may gain fields.
    if can_be_constructed(kind) and (name == "Scratch" or not is_record(kind)):
        yield name + signature(kind.__init__)
    yield from (f"{name}.{field}: {hint}" for field, hint in fields(kind).items())
    for member, value in members(kind).items():
        if isinstance(value, property):
            yield f"{name}.{member}: {value.fget.__annotations__['return']}"
        elif inspect.isfunction(value):
            yield f"{name}.{member}{signature(value)}"


def is_record(kind):
    return dataclasses.is_dataclass(kind) and kind.__dataclass_params__.init


def spell(hint):
    if isinstance(hint, (str, type)) and not typing.get_args(hint):
        return getattr(hint, "__name__", f'"{hint}"')
    if hint is ...:
        return "..."
    if isinstance(hint, list):
        return f"[{', '.join(map(spell, hint))}]"
    origin, parts = typing.get_origin(hint), map(spell, typing.get_args(hint))
    if origin in (typing.Union, typing.Literal):
        return " | ".join(parts)
    return f"{origin.__name__}[{', '.join(parts)}]"


def lines(module=ferry):
    for name in module.__all__:
        thing = getattr(module, name)
        if typing.get_origin(thing):
            yield f"{name} = {spell(thing)}"
        elif isinstance(thing, type):
            yield from class_lines(name, thing)
        else:
            yield name + signature(thing)


if __name__ == "__main__":
    print(*lines(), sep="\n")
