"""What the tests of ferry.torch share."""

import pytest
import torch


def bytes_of(tensor):
    return (
        tensor.detach()
        .cpu()
        .clone(memory_format=torch.contiguous_format)
        .view(-1)
        .view(torch.uint8)
    )


def assert_same_tensor(got, expected):
    assert (got.dtype, got.shape, got.device) == (expected.dtype, expected.shape, expected.device)
    assert torch.equal(bytes_of(got), bytes_of(expected))


def assert_same_tensors(got, expected):
    assert got.keys() == expected.keys()
    for name in expected:
        assert_same_tensor(got[name], expected[name])


def stall_current_stream():
    """What is queued next starts some tenths of a second later."""
    torch.cuda._sleep(500_000_000)


needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch has no GPU")
on_each_device = pytest.mark.parametrize("where", ["cpu", pytest.param("cuda", marks=needs_gpu)])
