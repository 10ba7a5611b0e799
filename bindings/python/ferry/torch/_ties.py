"""Finds tied weights: the names in a state dict whose tensors share memory."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Mapping

import torch


def _storage_of(tensor: object) -> object:
    """What identifies its storage, or None if it has no bytes there."""
    if not isinstance(tensor, torch.Tensor) or torch.nn.parameter.is_lazy(tensor):
        return None
    try:
        storage = tensor.untyped_storage()
        address = storage.data_ptr()
    except RuntimeError:  # It is sparse, or a subclass that wraps other tensors.
        return None
    return (tensor.device, address, storage.nbytes()) if address and tensor.numel() else None


def _span(tensor: torch.Tensor) -> tuple[int, int]:
    """The address of its first byte, and that after its last."""
    last = sum((extent - 1) * step for extent, step in zip(tensor.shape, tensor.stride()))
    return tensor.data_ptr(), tensor.data_ptr() + (last + 1) * tensor.element_size()


def tied_groups(tensors: Mapping[str, object]) -> list[list[str]]:
    """Each group has several names, sorted. Parts of a storage that lie apart are not tied."""
    by_storage = defaultdict(list)
    for name, tensor in tensors.items():
        if storage := _storage_of(tensor):
            by_storage[storage].append(name)
    groups: list[list[str]] = []
    for names in by_storage.values():
        if len(names) == 1:
            continue
        reached = 0
        for (start, end), name in sorted((_span(tensors[name]), name) for name in names):
            if start >= reached:
                groups.append([])
            groups[-1].append(name)
            reached = max(reached, end)
    return [sorted(group) for group in groups if len(group) > 1]


def _has_no_gaps(tensor: torch.Tensor) -> bool:
    axes = sorted(range(tensor.ndim), key=tensor.stride, reverse=True)
    return bool(tensor.permute(axes).is_contiguous())


def duplicates(tensors: Mapping[str, torch.Tensor], prefer: Container[str] = ()) -> dict[str, str]:
    """Maps each name that a file can do without to the name that has all of its bytes."""
    found = {}
    for group in tied_groups(tensors):
        starts, ends = zip(*(_span(tensors[name]) for name in group))
        whole = min(starts), max(ends)
        covering = [n for n in group if _span(tensors[n]) == whole and _has_no_gaps(tensors[n])]
        if not covering:
            raise RuntimeError(
                f"the tensors {group} share memory, and none of them covers the others; clone"
                " them, or register the whole tensor too"
            )
        kept = next((name for name in covering if name in prefer), covering[0])
        found.update({name: kept for name in group if name != kept})
    return found
