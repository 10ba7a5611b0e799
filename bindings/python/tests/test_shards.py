"""Checkpoints in shards, saved by one process or by several."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from safetensors.numpy import load_file
from support import assert_same, random_array, run_python

import ferry


def read_with_safetensors(directory):
    index = json.loads((directory / "model.safetensors.index.json").read_text())["weight_map"]
    return {name: load_file(directory / shard)[name] for name, shard in index.items()}


@pytest.mark.parametrize("waits", [True, False])
def test_fewer_shards_replace_more(device, tmp_path, waits):
    for count in 4, 2:
        arrays = {f"t{index}": random_array((10, 10), seed=count + index) for index in range(count)}
        data = {name: ferry.tensor(each, device) for name, each in arrays.items()}
        save = ferry.save if waits else lambda *a, **k: ferry.save_async(*a, **k).wait()
        save(tmp_path / "model.safetensors", data, sharding=ferry.Sharding(400))
        assert len(list(tmp_path.glob("*.safetensors"))) == count
        got = read_with_safetensors(tmp_path)
        assert list(got) == list(arrays)
        for name, expected in arrays.items():
            assert_same(got[name], expected)


def test_ranks_save_their_parts(tmp_path):
    code = """
        import ferry, numpy as np, sys
        rank, whole = int(sys.argv[2]), np.arange(24, dtype="f4").reshape(4, 6)
        data = {
            "columns": ferry.Part(whole[:, 2 * rank : 2 * rank + 2], whole.shape, (0, 2 * rank)),
            "shared": np.arange(5) if rank == 1 else ferry.Part(None, 5, dtype="int64"),
        }
        ferry.save(sys.argv[1], data, sharding=ferry.Sharding(rank=rank, ranks=3, save_id=77))
    """
    with ThreadPoolExecutor(3) as pool:
        list(
            pool.map(lambda rank: run_python(code, tmp_path / "model.safetensors", rank), range(3))
        )
    got = read_with_safetensors(tmp_path)
    assert_same(got["columns"], np.arange(24, dtype="f4").reshape(4, 6))
    assert_same(got["shared"], np.arange(5))


def test_parts_that_leave_a_gap_make_no_checkpoint(tmp_path):
    path, half = tmp_path / "model.safetensors", {"a": ferry.Part(np.ones(2), 4)}
    with pytest.raises(TypeError, match="sharding="):
        ferry.save(path, half)
    with pytest.raises(ferry.InvalidArgumentError, match="`a`"):
        ferry.save(path, half, sharding=ferry.Sharding())
    with pytest.raises(FileNotFoundError):
        ferry.Archive(path)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ferry.Part(np.ones((1, 1)), (2, 2), [0]), "1 indexes for 2 axes"),
        (lambda: ferry.Part(None, 2), "needs a dtype"),
        (lambda: ferry.Sharding(0), "at least 1"),
    ],
)
def test_what_describes_no_checkpoint_is_refused(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_separate_saves_to_one_path_at_once_leave_one_of_them_whole(tmp_path):
    def save(value, context):
        data = {str(i): ferry.tensor(np.full(8, value), context.device("host")) for i in range(8)}
        try:
            ferry.save(tmp_path / "model.safetensors", data, sharding=ferry.Sharding(64))
        except ferry.Error as error:
            assert "overtaken" in str(error)

    contexts = [ferry.Context() for _ in range(3)]  # As processes, they do not order their saves.
    with ThreadPoolExecutor(3) as threads:
        for first in range(0, 90, 3):
            list(threads.map(save, range(first, first + 3), contexts))
            [value] = np.unique(list(read_with_safetensors(tmp_path).values()))
            assert first <= value < first + 3
