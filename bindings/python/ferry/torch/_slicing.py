"""Works out which part of a stored tensor an index needs."""

from __future__ import annotations

import numbers
from typing import Any

import torch


def _is_basic(part: object) -> bool:
    is_integer = isinstance(part, numbers.Integral) and not isinstance(part, bool)
    return is_integer or isinstance(part, slice) or part is None or part is ...


def split_index(index: Any, shape: tuple[int, ...]) -> tuple[tuple[slice, ...], Any]:
    """A box without steps to read, and the index that takes the result from that box.

    With lists, masks or tensors in the index, the box is the whole.
    """
    parts = index if isinstance(index, tuple) else (index,)
    box = [slice(0, extent) for extent in shape]
    if not all(map(_is_basic, parts)) or parts.count(...) > 1:
        return tuple(box), index
    torch.empty(shape, device="meta")[index]  # PyTorch raises its own errors for a bad index.
    rest: list[object] = []
    axis = 0
    for part in parts:
        if part is None or part is ...:
            rest.append(part)
            axis += 0 if part is None else len(shape) - (len(parts) - parts.count(None) - 1)
            continue
        taken = range(shape[axis])[part]
        if isinstance(taken, range):
            box[axis] = slice(taken[0], taken[-1] + 1) if taken else slice(0, 0)
            rest.append(slice(None, None, taken.step))
        else:
            box[axis] = slice(taken, taken + 1)
            rest.append(0)
        axis += 1
    return tuple(box), tuple(rest)
