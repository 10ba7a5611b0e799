"""Ferry gives PyTorch's own result or raises, on the CPU and on a GPU if there is one."""

import hashlib

import numpy as np
import pytest
from support import HOST_FUNCTION

import ferry

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(params=["cpu", "cuda"])
def where(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    return request.param


@pytest.fixture
def ones(tmp_path):
    np.save(tmp_path / "a.npy", np.ones(4, "f4"))
    return tmp_path / "a.npy"


def tensor_on(where, array):
    return ferry.tensor(array, "host" if where == "cpu" else "cuda:0")


CONVERSIONS = {
    "asarray": torch.asarray,
    "asarray with a copy": lambda tensor: torch.asarray(tensor, copy=True),
    "asarray with a dtype": lambda tensor: torch.asarray(tensor, dtype=torch.float64),
    "as_tensor": torch.as_tensor,
    "as_tensor with a dtype": lambda tensor: torch.as_tensor(tensor, dtype=torch.float64),
    "tensor": torch.tensor,
    "tensor of rows": lambda tensor: torch.tensor(list(tensor)),
    "Tensor": torch.Tensor,
}


@pytest.mark.parametrize("convert", CONVERSIONS.values(), ids=CONVERSIONS)
@pytest.mark.parametrize("dtype", ["u1", "i4", "f4", "f8"])
def test_conversions_are_right_or_raise(where, convert, dtype):
    array = np.arange(8, dtype=dtype).reshape(2, 4)
    for tensor in tensor_on(where, array), tensor_on(where, array).read_only():
        try:
            converted = convert(tensor)
        except (RuntimeError, TypeError, ValueError, BufferError):
            continue
        assert converted.tolist() == array.tolist()


def test_bytes_without_a_dtype_take_a_memoryview():
    tensor = ferry.tensor(np.arange(4, dtype="u1"), "host")
    with pytest.raises(RuntimeError, match="buffer"):
        torch.frombuffer(tensor, dtype=torch.uint8)
    with pytest.raises(BufferError, match=r"memoryview\(tensor\)"):
        hashlib.sha256(tensor)
    assert torch.frombuffer(memoryview(tensor), dtype=torch.uint8).tolist() == [0, 1, 2, 3]
    assert int(tensor[3]) == 3


def complex_numbers(where):
    return torch.tensor([1 + 2j, 3 + 4j], device=where)


DEFERRED = {
    "negative": lambda where: complex_numbers(where).conj().imag,
    "conjugate": lambda where: complex_numbers(where).conj(),
    "both": lambda where: complex_numbers(where).conj()._neg_view(),
    "zeros": lambda where: torch._efficientzerotensor(4, device=where)[1:],
}


@pytest.mark.parametrize("make", DEFERRED.values(), ids=DEFERRED)
def test_deferred_values_are_read_but_not_shared(where, make, tmp_path):
    theirs = make(where)
    expected = (theirs + torch.ones_like(theirs) - 1).tolist()
    ferry.save(tmp_path / "a.npy", theirs)
    assert np.load(tmp_path / "a.npy").tolist() == expected
    assert ferry.tensor(theirs, "host").to_numpy().tolist() == expected
    for share in ferry.from_dlpack, lambda each: ferry.fill(each, 1):
        with pytest.raises(BufferError, match="cannot use this PyTorch tensor"):
            share(theirs)


class Wrapper(torch.Tensor):
    """Like DTensor and most quantized types, it has a shape and an offset but no memory."""

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        return args[0]


def fake(where):
    with torch._subclasses.FakeTensorMode():
        return torch.ones(4, device=where)[1:]


def with_storage_of(nbytes, where):
    tensor = torch.ones(4, device=where)[1:]
    tensor.untyped_storage().resize_(nbytes)
    return tensor


NO_ARRAYS = {
    "Wrapper": lambda on: torch.Tensor._make_wrapper_subclass(
        Wrapper, (4,), strides=(1,), storage_offset=3, device=on
    ),
    "FakeTensor": fake,
    "MaskedTensor": lambda on: torch.masked.masked_tensor(
        torch.ones(4, device=on), torch.ones(4, device=on) > 1
    ),
    "meta": lambda on: torch.ones(4, device="meta")[1:],
    "sparse_coo": lambda on: torch.ones(4, device=on).to_sparse(),
    "sparse_csr": lambda on: torch.ones(2, 2, device=on).to_sparse_csr(),
    "quantized": lambda on: torch.quantize_per_tensor(torch.ones(4), 0.5, 1, torch.qint8),
    "torch.int4": lambda on: torch.empty(4, dtype=torch.int4, device=on),
    "torch.uint1": lambda on: torch.empty(4, dtype=torch.uint1, device=on),
    "nested": lambda on: torch.nested.nested_tensor([torch.ones(2), torch.ones(3)], device=on),
    "NestedTensor": lambda on: torch.nested.nested_tensor(
        [torch.ones(2), torch.ones(3)], layout=torch.jagged, device=on
    ),
    "no memory": lambda on: with_storage_of(0, on),
    "memory for its elements": lambda on: with_storage_of(12, on),
}


def check_refused(tensor, word, path):
    for use in (
        lambda: ferry.save(path, tensor),
        lambda: ferry.load_into(path, {"a": tensor}),
        lambda: ferry.from_dlpack(tensor),
    ):
        with pytest.raises((BufferError, ValueError), match=word):
            use()


@pytest.mark.parametrize("word", NO_ARRAYS)
def test_what_is_no_array_is_refused_by_name(where, word, ones):
    check_refused(NO_ARRAYS[word](where), word, ones)


def test_a_tensor_inside_a_transform_is_refused(ones):
    def check(inner):
        check_refused(inner[1:], "no memory", ones)
        return inner.sum()

    for transform in torch.vmap, torch.func.grad, torch.func.functionalize:
        transform(check)(torch.ones(2, 4))


def test_a_dtensor_is_refused_and_its_local_part_is_not(ones, monkeypatch):
    distributed = pytest.importorskip("torch.distributed.tensor")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    group = torch.distributed
    group.init_process_group("gloo", store=group.HashStore(), rank=0, world_size=1)
    try:
        mesh = group.device_mesh.init_device_mesh("cpu", (1,))
        part = distributed.distribute_tensor(torch.arange(4.0), mesh, [distributed.Shard(0)])[1:]
        check_refused(part, "to_local", ones)
        ferry.save(ones, part.to_local())
        assert np.load(ones).tolist() == [1, 2, 3]
    finally:
        group.destroy_process_group()


def test_memory_that_torch_has_moved_is_not_used(where):
    theirs = torch.ones(4, device=where)
    tensor = ferry.from_dlpack(theirs)
    theirs.resize_(1 << 20)
    with pytest.raises(BufferError, match="moved"):
        ferry.fill(tensor, 2)


def launch(tensor, path):
    program = ferry.Program(host={"k": HOST_FUNCTION(lambda tile, args: None)})
    program.kernel("k")(1, tensor, on="host")


WRITES = {
    "load_into": lambda each, path: ferry.load_into(path, {"a": each}),
    "copy": lambda each, path: ferry.copy(each, np.ones(4, "f4")),
    "fill": lambda each, path: ferry.fill(each, 1),
    "read": lambda each, path: ferry.File(path).read(each),
}
WRITES_OF_TENSORS = {
    **WRITES,
    "slice": lambda each, path: ferry.fill(each[1:].to("host"), 1),
    "view": lambda each, path: ferry.fill(each.as_view()[:4], b"x"),
    "tensor_over": lambda each, path: ferry.fill(ferry.tensor_over(each.as_view(), "u1", 4), 1),
    "map": lambda each, path: each.as_view().map("read_write").release(),
    "launch": launch,
}


def check_backward_raises(weight, write):
    x = torch.ones_like(weight, requires_grad=True)
    y = (weight * x).sum()
    write()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.backward()


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_autograd_knows_of_a_write(where, write, ones):
    weight = torch.nn.Parameter(torch.zeros(4, device=where))
    for given in weight, weight.detach(), weight[:]:
        check_backward_raises(weight, lambda given=given: write(given, ones))


@pytest.mark.parametrize("write", WRITES_OF_TENSORS.values(), ids=WRITES_OF_TENSORS)
def test_autograd_knows_of_a_write_to_a_borrowed_tensor(where, write, ones):
    weight = torch.zeros(4, device=where, requires_grad=True)
    borrowed = ferry.from_dlpack(weight.detach())
    check_backward_raises(weight, lambda: write(borrowed, ones))


def test_reading_is_no_write(where, ones):
    weight = torch.full((4,), 3.0, device=where, requires_grad=True)
    y = (weight * weight).sum()
    ferry.save(ones, weight)
    ferry.from_dlpack(weight).to_numpy()
    y.backward()
    assert weight.grad.tolist() == [6] * 4


def test_a_result_in_the_graph_is_written_only_without_grad(where):
    result = torch.ones(4, device=where, requires_grad=True) * 2
    for given in result, result[1:]:
        with pytest.raises(ValueError, match="autograd graph"):
            ferry.fill(given, 0)
    with torch.no_grad():
        ferry.fill(result, 0)
    assert not result.any()


def test_loading_in_inference_mode_and_into_tied_weights(where, tmp_path):
    ferry.save(tmp_path / "a", {"a": np.ones(4, "f4"), "b": np.full(4, 2, "f4")})
    with torch.inference_mode():
        tied = torch.zeros(4, device=where)
        ferry.load_into(tmp_path / "a", {"b": tied, "a": tied})
    assert tied.tolist() == [1] * 4
