"""Arrays that Ferry has borrowed, and that their owners go on using."""

import importlib.util

import numpy as np
import pytest
from support import Foreign, assert_same, random_array, run_python, stalled
from test_kernels import CUDA, OPENCL, OPTIONS, scale_on_host

import ferry

COUNT = 1000


def scale(y, x, on):
    """y = 2 x + 1"""
    program = ferry.Program(cuda=CUDA, opencl=OPENCL, host={"scale": scale_on_host}, **OPTIONS)
    arguments = ferry.Out(y), ferry.In(x), np.float32(2), np.uint32(COUNT)
    return program.kernel("scale")(COUNT, *arguments, on=on)


def by_kernel(tensor, on, path):
    result = ferry.empty(COUNT, device=on)
    scale(result, tensor, on)
    return (result.to_numpy() - 1) / 2


def by_saving(tensor, on, path):
    ferry.save(path, tensor, on=on)
    return np.load(path)


READS = {
    "kernel": by_kernel,
    "save": by_saving,
    "clone": lambda tensor, on, path: tensor.clone(on).to_numpy(),
    "slice": lambda tensor, on, path: tensor[1:].to(on).to_numpy(),
    "resize": lambda tensor, on, path: tensor.resized(5, device=on).to_numpy(),
}


@pytest.mark.parametrize("read", READS.values(), ids=READS)
def test_ferry_sees_the_owners_writes(device, read, tmp_path):
    array = np.zeros(COUNT, "f4")
    tensor = ferry.from_dlpack(array)
    for value in 5, 6:
        ferry.prefetch(tensor, on=device)
        scale(ferry.empty(COUNT, device=device), tensor, device)
        array[:] = value
        assert (read(tensor, device, tmp_path / "a.npy") == value).all()


WRITES = {
    "fill": lambda tensor, on, path: ferry.fill(tensor, 7, on=on),
    "copy": lambda tensor, on, path: ferry.copy(tensor, np.load(path), on=on),
    "kernel": lambda tensor, on, path: scale(tensor, ferry.tensor(np.full(COUNT, 3, "f4")), on),
    "file": lambda tensor, on, path: ferry.File(path).read(tensor.as_view(), 128, on=on),
    "load": lambda tensor, on, path: ferry.load_into(path, {"a": tensor}, on=on) or on.record(),
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_write_has_arrived_when_its_event_has(device, write, tmp_path):
    array, queue = np.zeros(COUNT, "f4"), ferry.Queue(device)
    np.save(tmp_path / "a.npy", array + 7)
    tensor = ferry.from_dlpack(array)
    write(tensor, queue, tmp_path / "a.npy").wait()
    assert (array == 7).all()


def test_a_kernel_on_a_borrowed_array_does_not_block_the_caller(accelerator):
    array, x = np.zeros(COUNT, "f4"), ferry.empty(COUNT, device="host")
    tensor = ferry.from_dlpack(array)
    with stalled(x) as earlier:
        ferry.fill(x, 1, on=earlier)
        done = scale(tensor, x, accelerator.queue)
        assert not done.done()
    done.wait()
    assert (array == 3).all()


def test_the_gaps_stay_the_owners(device):
    whole = np.zeros((4, 6), "f4")
    tensor = ferry.from_dlpack(whole[:, ::2])
    ferry.prefetch(tensor, on=device)
    whole[:, 1::2] = 1
    ferry.fill(tensor, 2, on=device)
    assert whole.tolist() == [[2, 1] * 3] * 4


def test_copies_are_kept_on_request(cuda):
    array, result = np.ones(COUNT, "f4"), ferry.empty(COUNT, device=cuda)
    tensor, context = ferry.from_dlpack(array, keep_copies=True), cuda.context
    before = context.traffic()
    for _ in range(3):
        scale(result, tensor, cuda)
    assert context.traffic() - before == array.nbytes
    array[:] = 2
    tensor.declare_write()
    scale(result, tensor, cuda)
    scale(tensor, result, cuda)
    tensor.publish()
    assert (array == 11).all()


def test_an_array_on_another_device_is_a_read_only_copy(cuda):
    owner = ferry.tensor(np.zeros(4), cuda)
    tensor, owners_alias = (ferry.from_dlpack(Foreign(owner)) for _ in range(2))
    array = np.asarray(tensor[::2])
    ferry.fill(owners_alias, 5)
    assert array.tolist() == [0, 0] and not array.flags.writeable
    del array
    assert np.asarray(tensor).tolist() == [5] * 4
    with pytest.raises(BufferError, match="keep_copies"):
        tensor.to("host").__dlpack__(max_version=(1, 0))


@pytest.mark.parametrize("borrowed", ["destination", "source", "both"])
def test_a_copy_within_one_array_is_numpys(device, borrowed):
    array = random_array((1 << 12, 300), "u1")
    expected = array.copy()
    expected[1:, 1:] = expected[:-1, :-1]
    to = array[1:, 1:] if borrowed == "source" else ferry.from_dlpack(array[1:, 1:])
    source = array[:-1, :-1] if borrowed == "destination" else ferry.from_dlpack(array[:-1, :-1])
    ferry.copy(to, source, on=device)
    assert_same(array, expected)


def test_the_last_of_tied_destinations_wins_and_others_may_not_overlap(tmp_path):
    ferry.save(tmp_path / "a", {"a": np.full(4, 1), "b": np.full(4, 2)})
    array = np.zeros(8, "i8")
    ferry.load_into(tmp_path / "a", {name: ferry.from_dlpack(array[:4]) for name in "ba"})
    assert array.tolist() == [1] * 4 + [0] * 4
    ferry.load_into(tmp_path / "a", {"a": ferry.from_dlpack(array[::2]), "b": array[1::2]})
    assert array.tolist() == [1, 2] * 4
    with pytest.raises(ValueError, match="'a' and 'b' overlap"):
        ferry.load_into(tmp_path / "a", {"a": ferry.from_dlpack(array[:4]), "b": array[3:7]})


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_a_file_needs_only_one_name_of_tied_destinations(tmp_path, names):
    ferry.save(tmp_path / "a", {"a": np.arange(4)})
    array = np.zeros(2, "i8")
    parts = dict.fromkeys(names, np.s_[2:])
    ferry.load_into(tmp_path / "a", dict.fromkeys(names, array[:]), slices=parts)
    assert array.tolist() == [2, 3]
    with pytest.raises(KeyError, match="no tensor 'b'"):
        ferry.load_into(tmp_path / "a", {name: np.zeros(4, "i8") for name in names})
    with pytest.raises(KeyError, match="no tensor 'c'"):
        ferry.load_into(tmp_path / "a", {"b": array, "c": array})


def test_jaxs_arrays_are_read_but_never_written():
    if not importlib.util.find_spec("jax"):
        pytest.skip("JAX is not installed")
    code = """
        import os
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        import ferry, jax.numpy as jnp
        array = jnp.arange(3)
        for each in array, ferry.from_dlpack(array):
            try:
                ferry.fill(each, 9)
            except ValueError as error:
                print(error, ferry.tensor(each, "host").to_numpy(), end=";")
    """
    assert run_python(code) == "the destination is read-only [0 1 2];" * 2
