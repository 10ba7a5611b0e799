"""examples/tensor_parallel.py."""

import numpy as np
from support import project_file, run_python

import ferry

RUN = "import runpy, sys; sys.argv.pop(0); runpy.run_path(sys.argv[0], run_name='__main__')"


def run_example(*arguments):
    return run_python(RUN, project_file("examples/tensor_parallel.py"), *arguments)


def test_it_checks_itself():
    assert run_example() == "the ranks' results add up"


def test_a_launched_rank_loads_its_share(monkeypatch, tmp_path):
    shapes = {"up_proj.weight": (8, 6), "down_proj.weight": (6, 8), "norm.weight": (6,)}
    ferry.save(tmp_path / "a.safetensors", {n: np.ones(each, "f4") for n, each in shapes.items()})
    monkeypatch.setenv("OMPI_COMM_WORLD_LOCAL_RANK", "1")
    monkeypatch.setenv("OMPI_COMM_WORLD_LOCAL_SIZE", "2")
    device = ferry.device(ferry.place(bind=False).selector)
    nbytes = 4 * (24 + 24 + 6)
    assert run_example(tmp_path) == f"rank 1 of 2: 3 tensors, {nbytes} bytes on {device.selector}"
