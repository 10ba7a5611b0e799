"""bench/checkpoints.py runs, and its checks can fail."""

import importlib
import subprocess
import sys
from argparse import Namespace

import pytest
from support import project_file

torch = pytest.importorskip("torch")

SCRIPT = project_file("bench/checkpoints.py")


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPT.parent)
    return importlib.import_module(SCRIPT.stem)


def test_a_small_run_on_the_cpu(tmp_path):
    options = [
        "--device=cpu",
        "--gib=0.01",
        "--tiny-count=99",
        "--rounds=1",
        "--directory",
        tmp_path,
    ]
    result = subprocess.run([sys.executable, SCRIPT, "save", "tiny", *options], capture_output=True)
    assert result.returncode == 0, result
    assert b"x the time of a pinned copy" in result.stdout and b"nan" not in result.stdout


def test_one_wrong_bit_fails_each_of_ferrys_loads(bench, tmp_path):
    checkpoint = bench.write_checkpoint(str(tmp_path / "a"), bench.decoder_shapes(1 << 20), 2)
    sides = bench.DEFAULT, bench.POOL, bench.MAPPED, bench.STREAM
    assert all(side.measure(checkpoint, "cpu").seconds > 0 for side in sides)
    with open(checkpoint.shards[1], "r+b") as file:
        content = bytearray(file.read())
        content[-9999] ^= 1
        file.seek(0)
        file.write(content)
    for side in sides:
        with pytest.raises(bench.WrongBytesError, match="bytes differ"):
            side.measure(checkpoint, "cpu")


def test_the_verdicts_on_made_up_times(bench):
    report, mapping = bench.Report(Namespace(device="cuda:0")), bench.instanttensor("MMAP")
    seconds = {bench.DEFAULT: 4, bench.MAPPED: 3, mapping: 2, bench.fastsafetensors(0): 5}
    samples = {side: [bench.Sample(each, 1 / each)] for side, each in seconds.items()}
    samples[bench.STREAM] = [bench.Sample(4, 1, peak_bytes=bench.GIB + 8)]
    report.run = lambda *_: bench.Results(samples)
    bench.run_cached(report, Namespace(entries=[Namespace(nbytes=8)]))
    expected = [
        "1.25 x the speed of fastsafetensors ODIRECT=0; must 1.0: met",
        "1.25 x the CPU time of fastsafetensors ODIRECT=0; must 1.0: MISSED",
        "nan x the speed of pinned copy to the device; goal 0.97: MISSED",
        "0.67 x the speed of InstantTensor MMAP; must 1.0: MISSED; goal 1.1: MISSED (by mmap",
        "1.00 x the speed of ferry.torch.load_file; must 0.9: met; goal 1.0: met",
        "1.00 x the memory of the largest tensor and 1 GiB; must 1.0: met",
    ]
    assert [text in row for text, row in zip(expected, report.rows)] == [True] * 6
    assert len(report.failures) == 2
