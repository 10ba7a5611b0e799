"""Finds arrays that share memory, which the library misses: each import is a separate buffer."""

from __future__ import annotations

import operator
from collections.abc import Container, Mapping

from ._tensor import Tensor


def _addresses(tensor: Tensor) -> range:
    """From its first byte to its last; none if the memory is Ferry's, which the library checks."""
    span = tensor._info.span
    if not (origin := tensor._borrowed.address if tensor._borrowed else span.plain):
        return range(0)
    start = origin + span.offset
    return range(start, start + span.width)


def may_overlap(one: Tensor, other: Tensor) -> bool:
    if not (one._borrowed or other._borrowed or one._is_pytorchs or other._is_pytorchs):
        return False
    a, b = _addresses(one), _addresses(other)
    return max(a.start, b.start) < min(a.stop, b.stop)


def without_aliases(targets: Mapping[str, Tensor], stored: Container[str]) -> Mapping[str, Tensor]:
    """Of tied weights, keeps the last that is stored, which would win in load_state_dict."""
    spans = {name: _addresses(each) for name, each in targets.items()}
    in_order = sorted(filter(None, spans.values()), key=operator.attrgetter("start"))
    if all(before.stop <= after.start for before, after in zip(in_order, in_order[1:])):
        return targets
    last = {
        (spans[name], each.shape, each.strides) if spans[name] else name: name
        for name, each in sorted(targets.items(), key=lambda target: target[0] in stored)
    }
    gapless = [name for name in last.values() if len(spans[name]) == targets[name].nbytes > 0]
    gapless.sort(key=lambda name: spans[name].start)
    for before, after in zip(gapless, gapless[1:]):
        if spans[after].start < spans[before].stop:
            raise ValueError(f"the destinations of {before!r} and {after!r} overlap")
    return {name: targets[name] for name in last.values()}
