"""How a checkpoint is divided into files, and among ranks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from . import _dtypes
from ._indexing import Shape, extents
from ._public import public
from ._tensor import Tensor


@public
@dataclass(frozen=True, init=False)
class Sharding:
    """Has `save` write shards and an index, named as transformers does. They appear all at once.

    shard_bytes: the most data in a shard, but for one larger tensor
    rank, ranks: the processes that save together, in one directory. None waits for another, and the
        checkpoint is there once the saves of all have succeeded.
    save_id: several ranks need it. It is the same on all, and was never used for this path, so have
        one rank draw it at random; a step's number will not do.
    """

    shard_bytes: int
    rank: int
    ranks: int
    save_id: int

    def __init__(
        self, shard_bytes: int = 5_000_000_000, *, rank: int = 0, ranks: int = 1, save_id: int = 0
    ) -> None:
        if shard_bytes < 1 or ranks < 1:
            raise ValueError("shard_bytes and ranks must be at least 1")
        vars(self).update(shard_bytes=shard_bytes, rank=rank, ranks=ranks, save_id=save_id)


@public
@dataclass(frozen=True, init=False)
class Part:
    """A rank's share of a tensor that several save. Exactly one of them gives each element.

    array: a tensor or an array, or None if this rank writes nothing of it
    shape: of the whole
    begin: for each axis, where the array starts in the whole; zeros by default
    dtype: needed only without an array
    """

    array: object
    shape: tuple[int, ...]
    begin: tuple[int, ...] | None
    dtype: str | None

    def __init__(
        self,
        array: object,
        shape: Shape,
        begin: Sequence[int] | None = None,
        *,
        dtype: object = None,
    ) -> None:
        whole, start = tuple(extents(shape)), None if begin is None else tuple(extents(begin))
        if start is not None and len(start) != len(whole):
            raise ValueError(f"begin has {len(start)} indexes for {len(whole)} axes")
        if array is None and dtype is None:
            raise TypeError("a part without an array needs a dtype")
        name = None if dtype is None else _dtypes.name_of(dtype)
        vars(self).update(array=array, shape=whole, begin=start, dtype=name)


def arrays_in(data: Mapping[str, object]) -> dict[str, object]:
    """What this rank writes."""
    return {
        name: each.array if isinstance(each, Part) else each
        for name, each in data.items()
        if not (isinstance(each, Part) and each.array is None)
    }


def checkpoint_item(name: str, given: object, tensor: Tensor | None) -> tuple[object, ...]:
    if not isinstance(given, Part):
        return name, tensor
    dtype = given.dtype if tensor is None else given.dtype or tensor.dtype
    return name, tensor, dtype, len(given.shape), given.shape, given.begin
