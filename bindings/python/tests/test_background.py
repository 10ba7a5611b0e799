"""Loads and saves that do not block, streams of tensors, and conversion."""

import gc
import os
import weakref

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file
from support import Foreign, assert_same, random_array, run_python, stalled

import ferry

ARRAYS = {f"t{index}": random_array((256, 1024), seed=index) for index in range(8)}
EACH_BYTES = 1 << 20


@pytest.fixture
def archive(tmp_path):
    ferry.save(tmp_path / "a", ARRAYS)
    return ferry.Archive(tmp_path / "a")


def test_a_load_returns_before_its_bytes_are_there(archive):
    with stalled() as queue:
        tensors, loaded = archive.load_async(queue, slices={"t1": np.s_[2:4]})
        archive.close()
        assert not loaded.done()
    assert_same(tensors["t1"], ARRAYS["t1"][2:4])
    assert loaded.done()


def test_tensors_that_are_loading_can_be_used(archive, device):
    tensors, loaded = archive.load_async(device)
    for name, expected in ARRAYS.items():
        assert_same(tensors[name], expected)
    loaded.wait()


def test_a_load_keeps_its_array_until_the_event(archive):
    arrays = {"t0": np.zeros_like(ARRAYS["t0"]), "t1": np.zeros_like(ARRAYS["t0"])}
    kept, alive = arrays["t0"], weakref.ref(arrays["t1"])
    with stalled() as queue:
        loaded = archive.load_into_async(arrays, on=queue)
        del arrays
        gc.collect()
        assert alive() is not None and not kept.any()
    assert_same(kept, ARRAYS["t0"])
    assert loaded.done()


def test_a_load_lets_go_of_its_array_with_the_event(archive, device):
    array = np.zeros_like(ARRAYS["t0"])
    alive, loaded = weakref.ref(array), archive.load_into_async({"t0": array}, on=device)
    loaded.wait()
    assert_same(array, ARRAYS["t0"])
    del array
    assert alive() is None


def test_a_load_into_a_foreign_array(archive, device):
    tensor = ferry.empty((256, 1024), device=device)
    archive.load_into_async({"t3": Foreign(tensor)}).wait()
    assert_same(tensor, ARRAYS["t3"])


def test_a_file_that_shrinks_fails_the_event(archive):
    with pytest.raises(ferry.OutOfRangeError), stalled() as queue:
        tensors, loaded = archive.load_async(queue)
        os.truncate(archive.path, EACH_BYTES)
    for use in loaded.wait, tensors["t7"].to_numpy:
        with pytest.raises(ferry.OutOfRangeError):
            use()


def test_a_save_has_the_values_of_its_call(device, tmp_path):
    array, tensor = ARRAYS["t0"].copy(), ferry.tensor(ARRAYS["t1"], device)
    saved = ferry.save_async(tmp_path / "b", {"t0": array, "t1": tensor}, metadata={"step": "1"})
    array[:] = 0
    ferry.fill(tensor, 0)
    saved.wait()
    for name, got in load_file(tmp_path / "b").items():
        assert_same(got, ARRAYS[name])
    assert ferry.Archive(tmp_path / "b").metadata == {"step": "1"}


def test_an_exit_finishes_saves_in_their_order(device, tmp_path):
    code = """
        import ferry, numpy as np, sys
        for step, size in enumerate([32 << 20, 5]):
            ferry.save_async(sys.argv[2], ferry.tensor(np.full(size, step, "u1"), sys.argv[1]))
    """
    run_python(code, device.selector, tmp_path / "b.npy")
    assert np.load(tmp_path / "b.npy").tolist() == [1] * 5


def test_a_stream_has_the_order_of_the_file(archive, device):
    got = list(archive.stream(device, names=["t5", "t2"], slices={"t5": np.s_[:, 7:]}))
    assert [(name, each.device) for name, each in got] == [("t2", device), ("t5", device)]
    assert_same(got[0][1], ARRAYS["t2"])
    assert_same(got[1][1], ARRAYS["t5"][:, 7:])


@pytest.mark.parametrize("ahead", [0, 3])
def test_a_stream_holds_no_more_than_it_may(archive, ahead):
    made, most = [], 0

    def allocate(name, dtype, shape):
        made.append(weakref.ref(array := np.empty(shape, dtype)))
        return array

    for name, array in archive.stream(
        "host", read_ahead_bytes=ahead * EACH_BYTES, allocate=allocate
    ):
        assert_same(array, ARRAYS[name])
        del array
        most = max(most, sum(each() is not None for each in made))
    assert len(made) == len(ARRAYS) and ahead <= most <= ahead + 1


@pytest.mark.parametrize("taken", [0, 1])
def test_a_stream_that_is_left_lets_go_of_its_arrays(archive, taken):
    made = []

    def allocate(name, dtype, shape):
        made.append(weakref.ref(array := np.empty(shape, dtype)))
        return array

    stream = archive.stream("host", allocate=allocate)
    for _ in range(taken):
        next(stream)
    del stream
    assert made and not any(each() is not None for each in made)


def test_a_stream_raises_what_allocate_does(archive):
    def allocate(name, dtype, shape):
        if name == "t4":
            raise ZeroDivisionError
        return np.empty(shape, dtype)

    with pytest.raises(ZeroDivisionError):
        list(archive.stream("host", read_ahead_bytes=0, allocate=allocate))
    with pytest.raises(ValueError, match="t0"):
        list(archive.stream("host", allocate=lambda *_: np.empty(3)))


def test_floating_types_are_converted_on_request(device, tmp_path):
    floats, path = np.random.default_rng(0).normal(size=(33, 7)).astype("f4"), tmp_path / "a"
    ferry.save(path, {"floats": floats, "integers": np.arange(3)})
    archive, expected = ferry.Archive(path), floats.astype(ml_dtypes.bfloat16)
    for loaded in (
        ferry.load(path, device, dtype="bfloat16"),
        archive.load_async(device, dtype=ml_dtypes.bfloat16)[0],
        dict(archive.stream(device, dtype="bfloat16")),
    ):
        assert_same(loaded["floats"], expected)
        assert_same(loaded["integers"], np.arange(3))

    halves = np.empty(floats.shape, "f2")
    with pytest.raises(ValueError, match="float16"):
        ferry.load_into(path, {"floats": halves}, on=device)
    ferry.load_into(path, {"floats": halves}, on=device, convert=True)
    assert_same(halves, floats.astype("f2"))
    with pytest.raises(ValueError, match="int32"):
        ferry.load(path, device, dtype="int32")
