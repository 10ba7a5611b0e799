"""DLPack's numbers."""

from __future__ import annotations

CPU, CUDA, CUDA_HOST, OPENCL, CUDA_MANAGED = 1, 2, 3, 4, 13
VERSION = (1, 1)


def dlpack_device(selector: str) -> tuple[int, int]:
    backend, _, index = selector.partition(":")
    return (CPU, 0) if backend == "host" else (CUDA if backend == "cuda" else OPENCL, int(index))


def selector_of(dl_device: tuple[int, int]) -> str:
    kind, index = map(int, dl_device)
    if kind in (CPU, CUDA_HOST):
        return "host"
    if kind not in (CUDA, CUDA_MANAGED, OPENCL):
        raise BufferError(f"Ferry has no backend for DLPack's device type {kind}")
    return f"{'opencl' if kind == OPENCL else 'cuda'}:{index}"
