"""PyTorch's GPU tensors as plain memory. PyTorch is imitated, since the double cannot run it."""

import ctypes
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from support import assert_same, random_array

import ferry


class Float32:
    def __str__(self):
        return "torch.float32"


Float32.__module__, Float32.__name__ = "torch", "dtype"


class Tensor:
    """Floats in the driver's memory. Writes wait in a stream until that is synchronized."""

    is_cuda, is_cpu, is_nested, requires_grad = True, False, False, False
    layout, dtype = "strided", Float32()

    def __init__(self, driver, values):
        self.shape, self.pointer = values.shape, ctypes.c_uint64()
        size = ctypes.c_size_t(values.nbytes)
        assert not driver.cuMemAlloc_v2(ctypes.byref(self.pointer), size)
        self.write = lambda: driver.cuMemcpyHtoD_v2(self.pointer, values.ctypes, size)
        self.data_ptr, self.get_device = lambda: self.pointer.value, lambda: 0
        self.nbytes, self.stride = lambda: values.nbytes, lambda: (values.shape[1], 1)
        self.untyped_storage, self.is_inference = lambda: self, lambda: True
        self.is_neg = self.is_conj = lambda: False


@pytest.fixture
def on_gpu(cuda, monkeypatch):
    driver, context, stream, made = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), [], []

    def synchronize():
        while stream:
            assert not stream.pop(0)() and not driver.cuStreamSynchronize(None)

    def make(values):
        made.append(Tensor(driver, values))
        stream.append(made[-1].write)
        return made[-1]

    streams = SimpleNamespace(current_stream=lambda _: SimpleNamespace(synchronize=synchronize))
    names = {"nn": SimpleNamespace(Parameter=Tensor), "strided": "strided", "cuda": streams}
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(Tensor=Tensor, **names))
    assert not driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    assert not driver.cuCtxPushCurrent_v2(context)
    yield make
    synchronize()
    for each in made:
        driver.cuMemFree_v2(each.pointer)
    driver.cuCtxPopCurrent_v2(ctypes.byref(context))
    driver.cuDevicePrimaryCtxRelease_v2(0)


@pytest.mark.parametrize("on", [None, "host", "opencl:0"])
def test_saves_loads_and_copies_follow_the_stream(on_gpu, on, tmp_path):
    if on == "opencl:0" and "opencl" not in (each.backend for each in ferry.hardware()):
        pytest.skip("there is no OpenCL device")
    values = {"small": random_array((3, 5)), "large": random_array((1100, 1000), seed=1)}
    ferry.save(tmp_path / "a", {name: on_gpu(each) for name, each in values.items()}, on=on)
    targets = {name: on_gpu(np.zeros_like(each)) for name, each in values.items()}
    ferry.load_into(tmp_path / "a", targets, on=on)
    for name, expected in values.items():
        second, result = on_gpu(np.zeros_like(expected)), np.empty_like(expected)
        ferry.copy(second, targets[name], on=on)
        ferry.copy(result, second, on=on)
        assert_same(result, expected)
