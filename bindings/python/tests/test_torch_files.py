"""ferry.torch's load_file, save_file and safe_open, against those of safetensors.torch."""

import os
import random

import numpy as np
import public_names
import pytest
from support import project_file, run_python, write_raw

torch = pytest.importorskip("torch")

import safetensors  # noqa: E402
import safetensors.torch as theirs  # noqa: E402
from torch_support import (  # noqa: E402
    assert_same_tensor,
    assert_same_tensors,
    needs_gpu,
    on_each_device,
    stall_current_stream,
)

import ferry  # noqa: E402
import ferry.torch as ours  # noqa: E402

DTYPES = """bool uint8 int8 uint16 int16 uint32 int32 uint64 int64 float16 bfloat16 float32 float64
complex64 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0fnu
float4_e2m1fn_x2"""
CUBE = torch.arange(4 * 5 * 6, dtype=torch.int32).reshape(4, 5, 6)


def samples(where="cpu"):
    tensors = {"cube": CUBE, "scalar": torch.tensor(2.5), "empty": torch.zeros(0, 3)}
    tensors = {name: each.to(where) for name, each in tensors.items()}
    for name in DTYPES.split():
        bits = torch.randint(2 if name == "bool" else 256, (3, 16), dtype=torch.uint8)
        tensors[name] = bits.to(where).view(getattr(torch, name))
    return tensors


@pytest.fixture
def path(tmp_path):
    theirs.save_file(samples(), tmp_path / "a.safetensors", {"format": "pt", "é": ""})
    return tmp_path / "a.safetensors"


def test_the_names_are_those_promised():
    promised = project_file("abi/python-torch.txt").read_text().splitlines()
    assert list(public_names.lines(ours)) == promised


@on_each_device
@pytest.mark.parametrize("backend", ["mmap", "pread"])
def test_load_file(path, where, backend):
    got, expected = ours.load_file(path, where, backend=backend), theirs.load_file(path, where)
    assert list(got) == list(expected)
    assert_same_tensors(got, expected)


@on_each_device
def test_mapped_reads(path, where):
    expected = theirs.load_file(path, where)
    assert_same_tensors(ours.load_file(path, where, caching="map"), expected)
    file = ours.safe_open(path, "pt", where, caching="map")
    assert_same_tensors(dict(file.stream()), expected)
    assert_same_tensor(file.get_slice("cube")[1:], expected["cube"][1:])
    with pytest.raises(ValueError, match="mmap"):
        ours.load_file(path, where, caching="mmap")
    with pytest.raises(ValueError, match="mmap"):
        ours.load_model(torch.nn.Linear(1, 1), path, caching="mmap")


@on_each_device
def test_each_result_owns_memory_of_pytorchs(path, where):
    for tensor in ours.load_file(path, where).values():
        storage = tensor.untyped_storage()
        assert storage.nbytes() == tensor.nbytes and storage.resizable()


@on_each_device
@pytest.mark.parametrize("metadata", [None, {"step": "3"}])
def test_save_file(tmp_path, where, metadata):
    tensors = samples(where)
    tensors["parameter"] = torch.nn.Parameter(torch.ones(3, device=where))
    tensors["on the host"] = torch.arange(5)
    tensors["left"], tensors["right"] = torch.arange(8, device=where).chunk(2)
    ours.save_file(tensors, tmp_path / "ours", metadata)
    theirs.save_file(tensors, tmp_path / "theirs", metadata)
    assert_same_tensors(theirs.load_file(tmp_path / "ours"), theirs.load_file(tmp_path / "theirs"))
    assert safetensors.safe_open(tmp_path / "ours", "pt").metadata() == metadata
    assert ours.safe_open(tmp_path / "theirs", "pt").metadata() == metadata


@on_each_device
def test_load_and_save_of_bytes(tmp_path, where):
    tensors = samples(where)
    theirs.save_file(tensors, tmp_path / "theirs")
    expected = theirs.load_file(tmp_path / "theirs")
    assert_same_tensors(ours.load(theirs.save(tensors)), expected)
    (tmp_path / "ours").write_bytes(ours.save(tensors, {"step": "3"}))
    assert_same_tensors(theirs.load_file(tmp_path / "ours"), expected)
    assert safetensors.safe_open(tmp_path / "ours", "pt").metadata() == {"step": "3"}
    with pytest.raises(ours.SafetensorError, match="truncated"):
        ours.load(ours.save(tensors)[:-1])


def test_equal_dicts_give_equal_files(tmp_path):
    tensors = samples()
    ours.save_file(tensors, tmp_path / "a")
    ours.save_file(dict(reversed(tensors.items())), tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_file_without_tensors(tmp_path):
    ours.save_file({}, tmp_path / "a")
    assert ours.load_file(tmp_path / "a") == theirs.load_file(tmp_path / "a") == {}


REFUSED = {
    "a list": ([CUBE], None, ValueError, "dict"),
    "an array": ({"a": np.ones(2)}, None, ValueError, "'a' must be a torch.Tensor"),
    "sparse": ({"a": CUBE.to_sparse()}, None, ValueError, "'a' is sparse"),
    "transposed": ({"a": CUBE.mT}, None, ValueError, "'a' is a non contiguous"),
    "tied": ({"a": CUBE, "b": CUBE}, None, RuntimeError, r"share memory.*\['a', 'b'\]"),
    "a part": ({"a": CUBE, "b": CUBE[1]}, None, RuntimeError, r"share memory.*\['a', 'b'\]"),
    "a number in metadata": ({"a": CUBE}, {"step": 1}, TypeError, "metadata"),
    "a number as a name": ({1: CUBE}, None, TypeError, "str"),
}


@pytest.mark.parametrize("tensors, metadata, kind, message", REFUSED.values(), ids=REFUSED)
def test_save_file_refuses_alike(tmp_path, tensors, metadata, kind, message):
    with pytest.raises(kind):
        theirs.save_file(tensors, tmp_path / "a", metadata)
    with pytest.raises(kind, match=message):
        ours.save_file(tensors, tmp_path / "a", metadata)
    assert not list(tmp_path.iterdir())


@on_each_device
def test_safe_open(path, where):
    with ours.safe_open(path, "pt", where) as got, theirs.safe_open(path, "pt", where) as expected:
        assert got.keys() == expected.keys() and got.offset_keys() == expected.offset_keys()
        assert got.metadata() == expected.metadata()
        assert_same_tensors(got.get_tensors(), expected.get_tensors())
        assert_same_tensors(dict(got.stream(read_ahead_bytes=100)), expected.get_tensors())
        assert [name for name, _ in got.stream()] == expected.offset_keys()
        for name in expected.offset_keys():
            assert_same_tensor(got.get_tensor(name), expected.get_tensor(name))
            part, their_part = got.get_slice(name), expected.get_slice(name)
            assert part.get_shape() == their_part.get_shape()
            assert part.get_dtype() == their_part.get_dtype()
            assert_same_tensor(part[...], expected.get_tensor(name))
    assert_same_tensor(part[...], theirs.load_file(path, where)[name])  # It outlasts the block.


def random_index(choose):
    def bound():
        return choose([None, None, *range(-7, 8)])

    def part():
        sliced = slice(bound(), bound(), choose([None, None, 1, 2, 3, 9]))
        return choose([sliced, sliced, sliced, choose(range(-6, 6)), None])

    parts = [part() for _ in range(choose(range(5)))]
    if choose([False, True]):
        parts.insert(choose(range(len(parts) + 1)), ...)
    return tuple(parts)


@on_each_device
def test_slices(path, where):
    got = ours.safe_open(path, "pt", where).get_slice("cube")
    expected = theirs.safe_open(path, "pt", where).get_slice("cube")
    indexes = [1, np.int64(2), True, [2, 0], (1, [0, 3]), torch.tensor([1]), CUBE > 7, 1.5]
    indexes += [np.s_[::-1], np.s_[::0], np.s_[np.int32(1) : torch.tensor(3)]]
    choose = random.Random(1).choice
    for index in indexes + [random_index(choose) for _ in range(500)]:
        try:
            wanted = expected[index]
        except (IndexError, TypeError, ValueError) as error:
            with pytest.raises(type(error)):
                got[index]
            continue
        part = got[index]
        assert_same_tensor(part, wanted)
        assert part.untyped_storage().nbytes() == part.nbytes, index


def test_a_slice_reads_only_its_bytes(path):
    part, context = ours.safe_open(path, "pt").get_slice("cube"), ferry.default_context()
    before = context.traffic("file")
    taken = part[1:3, 2, :4]
    assert context.traffic("file") - before == taken.nbytes


def use_after_closing(module, path):
    with module.safe_open(path, "pt") as file:
        pass
    file.keys()


MISTAKES = {
    "no tensor 'cub'": lambda module, path: module.safe_open(path, "pt").get_tensor("cub"),
    "did you mean 'cube'": lambda module, path: module.safe_open(path, "pt").get_slice("cub"),
    "framework 'x'": lambda module, path: module.safe_open(path, "x"),
    "device 'x'": lambda module, path: module.load_file(path, "x"),
    "device -1": lambda module, path: module.load_file(path, -1),
    "backend 'x'": lambda module, path: module.load_file(path, backend="x"),
    "test_torch_files.py": lambda module, path: module.load_file(__file__),
    "nowhere": lambda module, path: module.save_file({}, path.parent / "nowhere/a"),
    "closed": use_after_closing,
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_safetensor_errors(path, message):
    with pytest.raises(safetensors.SafetensorError):
        MISTAKES[message](theirs, path)
    with pytest.raises(ours.SafetensorError, match=message):
        MISTAKES[message](ours, path)


@pytest.mark.parametrize("module", [ours, theirs])
def test_a_missing_file(tmp_path, module):
    with pytest.raises(FileNotFoundError):
        module.load_file(tmp_path / "a")


def test_a_dtype_that_pytorch_lacks(tmp_path):
    header = {"a": {"dtype": "F6_E2M3", "shape": [4], "data_offsets": [0, 3]}}
    file = ours.safe_open(write_raw(tmp_path / "a", header, b"abc"), "pt")
    assert file.get_slice("a").get_dtype() == "F6_E2M3"
    with pytest.raises(ours.SafetensorError, match="PyTorch has no float6_e2m3fn"):
        file.get_tensor("a")


def test_a_file_that_shrinks_is_an_error_and_loaded_tensors_stay(path):
    file = ours.safe_open(path, "pt")
    cube = file.get_tensor("cube")
    os.truncate(path, 8)
    with pytest.raises(ferry.OutOfRangeError):
        file.get_tensors()
    assert_same_tensor(cube, CUBE)


def test_the_ways_to_name_a_device(path):
    for device in None, "cpu", torch.device("cpu"):
        with torch.device("meta"):
            assert ours.load_file(path, device)["cube"].is_cpu
    file = ours.safe_open(path, "pt", "meta")  # It stands for the devices that Ferry cannot reach.
    taken = [file.get_tensor("cube"), file.get_slice("cube")[:], dict(file.stream())["cube"]]
    assert all(each.is_meta and each.shape == CUBE.shape for each in taken)


def test_a_data_loaders_workers_use_a_file_that_their_parent_opened(path):
    code = """
        import sys, torch
        from ferry.torch import load_file, safe_open
        part = safe_open(sys.argv[1], "pt").get_slice("cube")
        class Rows:
            def __len__(self): return 4
            def __getitem__(self, row): return part[row, 0, 0] + load_file(sys.argv[1])["scalar"]
        rows = torch.utils.data.DataLoader(Rows(), num_workers=2, multiprocessing_context="fork")
        print(*(each.item() for each in rows))
    """
    assert run_python(code, path) == "2.5 32.5 62.5 92.5"


@pytest.mark.parametrize("sharding", ["None", "ferry.Sharding()"])
def test_a_forked_child_does_not_take_a_newer_file_for_its_parents(tmp_path, sharding):
    code = f"""
        import os, sys, torch, ferry.torch
        ferry.save(sys.argv[1], dict(a=torch.zeros(2)), sharding={sharding})
        file = ferry.torch.safe_open(sys.argv[1])
        ferry.save(sys.argv[1], dict(a=torch.ones(2)), sharding={sharding})
        if not os.fork():
            try:
                print(file.get_tensor("a"), flush=True)
            except ferry.FileError as error:
                print(error, flush=True)
            os._exit(0)
        os.wait()
    """
    assert "has changed since the parent" in run_python(code, tmp_path / "a.safetensors")


@needs_gpu
def test_the_ways_to_name_a_gpu(path):
    last = torch.cuda.device_count() - 1
    for device in last, f"cuda:{last}", torch.device("cuda", last):
        assert_same_tensor(ours.load_file(path, device)["cube"], CUBE.to(last))
    with torch.cuda.device(last):
        assert_same_tensor(ours.load_file(path, "cuda")["cube"], CUBE.to(last))


@needs_gpu
def test_pytorchs_allocator_counts_the_results(tmp_path):
    ours.save_file({"a": torch.ones(8 << 20, dtype=torch.uint8)}, tmp_path / "a")
    before = torch.cuda.memory_allocated()
    loaded = ours.load_file(tmp_path / "a", 0)
    assert torch.cuda.memory_allocated() - before >= 8 << 20
    del loaded
    assert torch.cuda.memory_allocated() <= before


LOADS = {
    "get_tensor": lambda file: file.get_tensor("a"),
    "get_slice": lambda file: file.get_slice("a")[:],
    "stream": lambda file: dict(file.stream())["a"],
}


@needs_gpu
@pytest.mark.parametrize("load", LOADS.values(), ids=LOADS)
def test_a_load_follows_the_last_use_of_recycled_memory(tmp_path, load):
    ours.save_file({"a": torch.ones(1 << 20)}, tmp_path / "a")
    file = ours.safe_open(tmp_path / "a", "pt", 0)
    load(file)  # Ferry's start would outlast the stall.
    with torch.cuda.stream(torch.cuda.Stream()):
        old = torch.zeros(1 << 20, device=0)
        address = old.data_ptr()
        stall_current_stream()
        old.fill_(7)
        del old
        loaded = load(file)
        assert loaded.data_ptr() == address and bool((loaded == 1).all())


@needs_gpu
def test_a_save_follows_the_current_stream(tmp_path):
    with torch.cuda.stream(torch.cuda.Stream()):
        tensor = torch.zeros(1 << 20, device=0)
        ours.save_file({"a": tensor}, tmp_path / "a")  # Ferry's start would outlast the stall.
        stall_current_stream()
        ours.save_file({"a": tensor.fill_(7)}, tmp_path / "a")
    assert bool((theirs.load_file(tmp_path / "a")["a"] == 7).all())


@on_each_device
def test_many_tiny_tensors(tmp_path, where):
    header = {
        str(i): {"dtype": "I32", "shape": [3], "data_offsets": [12 * i, 12 * i + 12]}
        for i in range(12_000)
    }
    write_raw(tmp_path / "a", header, np.arange(36_000, dtype="<i4").tobytes())
    loaded = ours.load_file(tmp_path / "a", where)
    assert torch.cat([loaded[name] for name in header]).tolist() == list(range(36_000))
