"""Ferry reaches PyTorch's memory on the host and on NVIDIA's GPUs. The rest goes by the host."""

from __future__ import annotations

from typing import Any

import torch

import ferry

HOST = torch.device("cpu")


def device_of(given: Any) -> torch.device:
    """An integer is a CUDA GPU, as in safetensors, and "cuda" is the one that is current now."""
    try:
        if isinstance(given, int):
            return torch.device("cuda", given)
        device = HOST if given is None else torch.device(given)
    except (RuntimeError, TypeError) as error:
        raise ferry.InvalidArgumentError(f"device {given!r} is invalid: {error}") from None
    is_current = device.type == "cuda" and device.index is None
    return torch.device("cuda", torch.cuda.current_device()) if is_current else device


def is_reachable(device: torch.device) -> bool:
    """PyTorch for ROCm calls AMD's GPUs "cuda" too."""
    return bool(device.type == "cpu" or (device.type == "cuda" and not torch.version.hip))


def selector_of(device: torch.device) -> str:
    return str(device) if device.type == "cuda" else "host"


def within_reach(tensor: torch.Tensor) -> torch.Tensor:
    """A meta tensor is left for Ferry to refuse, with its advice."""
    return tensor if is_reachable(tensor.device) or tensor.is_meta else tensor.cpu()
