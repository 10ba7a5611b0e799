"""Shapes, and NumPy's indexes in terms of them."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Sequence
from typing import Any, Union

Shape = Union[int, Sequence[int]]


def extents(shape: Shape) -> list[int]:
    return list(map(operator.index, shape if isinstance(shape, Sequence) else [shape]))


def extents_of_arguments(arguments: tuple[Shape, ...]) -> list[int]:
    """For a call that takes one sequence, or its items as separate arguments."""
    if len(arguments) == 1:
        return extents(arguments[0])
    if any(isinstance(each, Sequence) for each in arguments):
        raise TypeError(f"give one sequence or separate integers, not {arguments}")
    return extents(arguments)  # type: ignore[arg-type]


def is_integer(part: object) -> bool:
    return isinstance(part, numbers.Integral) and not isinstance(part, bool)


def expand_index(index: object, ndim: int) -> list[Any]:
    """An index as one entry for each axis."""
    parts = list(index) if isinstance(index, tuple) else [index]
    ellipses = [at for at, part in enumerate(parts) if part is ...]
    if len(ellipses) > 1:
        raise IndexError("there is more than one ellipsis")
    count = len(parts) - len(ellipses)
    if count > ndim:
        raise IndexError(f"there are {count} indexes for {ndim} axes")
    at = ellipses[0] if ellipses else count
    return parts[:at] + [slice(None)] * (ndim - count) + parts[at + 1 :]


def taken_by(part: Any, axis: int, extent: int) -> range:
    """The indexes that an integer or a slice takes along an axis."""
    if isinstance(part, slice):
        return range(extent)[part]
    if not is_integer(part):
        raise TypeError(f"an index is an integer, a slice or ..., not {type(part).__name__}")
    if not -extent <= part < extent:
        raise IndexError(f"{part} is not within axis {axis}, of {extent}")
    return range(extent)[part:][:1]


def _box(index: object, shape: Sequence[int]) -> list[range]:
    parts = expand_index(index, len(shape))
    if not all(isinstance(part, slice) for part in parts):
        raise TypeError("it is not made of slices")
    taken = [range(extent)[part] for part, extent in zip(parts, shape)]
    if any(each.step != 1 for each in taken):
        raise ValueError("it has a step")
    return taken


def load_bounds(name: str, index: object, shape: Sequence[int]) -> tuple[Any, Any]:
    """Where a load of part of a tensor begins and ends along each axis."""
    if index is None:
        return None, None
    try:
        taken = _box(index, shape)
    except (TypeError, ValueError, IndexError) as error:
        raise type(error)(
            f"cannot load {index!r} of {name!r} {shape}: {error}; give None, or slices without"
            " steps, one an axis at most, such as numpy.s_[..., 2:4]"
        ) from None
    return [each.start for each in taken], [each.start + len(each) for each in taken]
