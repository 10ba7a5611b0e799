"""What DLPack leaves out of a PyTorch tensor. Ferry never imports PyTorch itself."""

from __future__ import annotations

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any

# PyTorch exports these as integers of 8 bits, so a file would get another dtype.
_NARROW_INTEGERS = {f"torch.{kind}{bits}" for kind in ("int", "uint") for bits in range(1, 8)}


def is_loaded() -> bool:
    return sys.modules.get("torch") is not None


def is_tensor(array: object) -> bool:
    return isinstance(array, getattr(sys.modules.get("torch"), "Tensor", ()))


def _has_own_dispatch(tensor: Any) -> bool:
    plain = sys.modules["torch"].Tensor
    return type(tensor).__torch_dispatch__ is not plain.__torch_dispatch__


def _has_memory(tensor: Any) -> bool:
    """FSDP frees a storage under its tensors, and those inside vmap or grad have none."""
    if not tensor.numel():
        return True
    try:
        storage = tensor.untyped_storage()
        address = storage.data_ptr()
    except (RuntimeError, NotImplementedError):
        return False
    last = sum((extent - 1) * step for extent, step in zip(tensor.shape, tensor.stride()))
    needed = (tensor.storage_offset() + last + 1) * tensor.element_size()
    return bool(address and needed <= storage.nbytes())


def _why_not_an_array(tensor: Any) -> str | None:
    if _has_own_dispatch(tensor):
        return (
            f"a {type(tensor).__name__} computes its own values, so give the plain tensor that it"
            " stands for, such as a DTensor's to_local() or full_tensor()"
        )
    if tensor.is_meta:
        return "it is on the meta device, so give it memory with to_empty() first"
    if tensor.is_nested:
        return "it is nested, so give the parts that unbind() returns"
    if tensor.layout != sys.modules["torch"].strided:
        return f"its layout is {tensor.layout}, so call to_dense() first"
    if tensor.is_quantized:
        return "it is quantized, so call dequantize() or int_repr() first"
    if str(tensor.dtype) in _NARROW_INTEGERS:
        return f"Ferry has no {tensor.dtype}, so give its bytes with view(torch.uint8)"
    if tensor.is_neg() or tensor.is_conj():
        return "it has the negative or conjugate bit, so call resolve_neg().resolve_conj() first"
    return None if _has_memory(tensor) else "it has no memory for its elements"


def check_memory(tensor: Any) -> None:
    """Refuses tensors whose memory does not hold their values. PyTorch would export some."""
    if reason := _why_not_an_array(tensor):
        raise BufferError(f"Ferry cannot use this PyTorch tensor's memory: {reason}")


def resolved(tensor: Any) -> Any:
    """The same values for reading: a copy, if PyTorch has put off working them out."""
    if _has_own_dispatch(tensor):
        return tensor
    return tensor.clone() if tensor._is_zerotensor() else tensor.resolve_conj().resolve_neg()


def is_ordinary(tensor: Any) -> bool:
    """Whether it is surely an array on the host or a GPU. This is faster than check_memory."""
    torch = sys.modules["torch"]
    return (
        type(tensor) in (torch.Tensor, torch.nn.Parameter)
        and (tensor.is_cpu or tensor.is_cuda)
        and tensor.layout is torch.strided
        and not (tensor.is_nested or tensor.is_neg() or tensor.is_conj())
    )


def wait_for_gpu(ordinal: int) -> None:
    """Waits for the work in PyTorch's current stream there."""
    sys.modules["torch"].cuda.current_stream(ordinal).synchronize()


def make_gpu_current(tensor: Any) -> AbstractContextManager[object]:
    """PyTorch exports a tensor only while its GPU is the current one."""
    return sys.modules["torch"].cuda.device(tensor.device) if tensor.is_cuda else nullcontext()


def _base_of(tensor: Any) -> Any:
    return tensor if tensor._base is None else tensor._base


def note_write(tensor: Any) -> None:
    """As after a write under torch.no_grad(), a backward pass that needs the old values raises."""
    torch = sys.modules["torch"]
    if tensor.requires_grad and torch.is_grad_enabled() and _base_of(tensor).grad_fn is not None:
        raise ValueError(
            "the destination is a result in PyTorch's autograd graph, which cannot record Ferry's"
            " write; detach() it, or write under torch.no_grad()"
        )
    if not tensor.is_inference():  # those have no version
        torch.autograd.graph.increment_version(tensor)
