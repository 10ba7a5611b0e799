"""Saves PyTorch's tensors as safetensors.torch does."""

from __future__ import annotations

import os
from collections.abc import Mapping

import torch

import ferry

from ._devices import within_reach
from ._ties import tied_groups


def check_tensors(tensors: object) -> None:
    """Raises the kinds of exception that safetensors does."""
    if not isinstance(tensors, Mapping):
        raise ValueError(f"tensors must be a dict of tensors, not {type(tensors).__name__}")
    for name, tensor in tensors.items():
        if not isinstance(tensor, torch.Tensor):
            raise ValueError(f"{name!r} must be a torch.Tensor, not {type(tensor).__name__}")
        if tensor.layout != torch.strided:
            raise ValueError(f"{name!r} is sparse, so call to_dense() first")


def save_file(
    tensors: Mapping[str, torch.Tensor],
    filename: str | os.PathLike[str],
    metadata: Mapping[str, str] | None = None,
) -> None:
    """Saves contiguous tensors that share no memory. It replaces the file atomically and durably.

    metadata: text for the header
    """
    check_tensors(tensors)
    if groups := tied_groups(tensors):
        raise RuntimeError(
            f"some tensors share memory, which they would not once loaded: {groups}; use"
            " save_model, or ferry.save to write each of them"
        )
    for name, tensor in tensors.items():
        if not tensor.is_contiguous():
            raise ValueError(
                f"{name!r} is a non contiguous tensor; call contiguous() first, or use ferry.save"
            )
    # In sorted order, equal dicts give equal files.
    reachable = {name: within_reach(tensors[name]) for name in sorted(tensors, key=str)}
    ferry.save(filename, reachable, metadata=metadata)
