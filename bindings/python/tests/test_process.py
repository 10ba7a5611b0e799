"""Exceptions, signals, threads, exit and fork."""

import copy
import errno
import gc
import os
import pickle
import signal
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import numpy as np
import pytest
from support import assert_same, random_array, run_python, stalled

import ferry
from ferry._library import lib


def test_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent") as raised:
        ferry.load(tmp_path / "absent", "host")
    for error in raised.value, pickle.loads(pickle.dumps(raised.value)):
        assert (error.status, error.path) == ("file_not_found", str(tmp_path / "absent"))
    assert b"ferry._" not in pickle.dumps(raised.value)
    assert (raised.value.errno, raised.value.filename) == (errno.ENOENT, raised.value.path)


def test_a_missing_device(cuda):
    with pytest.raises(LookupError) as raised:
        ferry.device("cuda:99")
    count = sum(each.backend == "cuda" for each in ferry.hardware())
    assert (raised.value.index, raised.value.count) == (99, count)


def test_a_handle_cannot_be_duplicated():
    with pytest.raises(TypeError, match="copied"):
        copy.copy(ferry.Buffer(1))


def test_a_wait_times_out():
    with stalled() as queue:
        with pytest.raises(TimeoutError):
            queue.wait(0.06)
        assert not queue.done()
    assert queue.done()


def test_a_lease_that_timed_out_can_be_released():
    buffer = ferry.Buffer(4)
    with stalled(buffer) as queue:
        with pytest.raises(TimeoutError) as kept, buffer.map(on=queue) as lease:
            lease.wait(0)
        ferry.fill(buffer, b"x", on=queue)
    assert bytes(buffer.map()) == b"xxxx" and kept.traceback


def test_a_queue_follows_another():
    follower, tensor = ferry.Queue("host"), ferry.empty(1, device="host")
    with stalled() as queue:
        follower.after(queue)
        filled = ferry.fill(tensor, 1, on=follower)
        with pytest.raises(TimeoutError):
            filled.wait(0.05)
    assert float(tensor) == 1


@contextmanager
def interrupted():
    """The signal comes from another Python thread, so it also takes a released GIL."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT))
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            yield
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, before)


WAITS = {
    "queue": lambda queue, tensor: queue.wait(),
    "event": lambda queue, tensor: queue.record().wait(),
    "lease": lambda queue, tensor: tensor.as_view().map(),
    "export": lambda queue, tensor: memoryview(tensor),
    "asarray": lambda queue, tensor: np.asarray(tensor),
}


@pytest.mark.parametrize("wait", WAITS)
def test_ctrl_c(wait):
    tensor = ferry.empty(4, device="host")
    with stalled(tensor) as queue:
        with interrupted():
            WAITS[wait](queue, tensor)
        assert not queue.done()


def test_ctrl_c_cancels(tmp_path):
    np.save(tmp_path / "a.npy", np.arange(9))
    array = np.zeros(9, "i8")
    with stalled(seconds=1) as queue, interrupted():
        ferry.save(tmp_path / "a.npy", array, on=queue)
    assert_same(np.load(tmp_path / "a.npy"), np.arange(9))
    with stalled(seconds=1) as queue, interrupted():
        ferry.load_into(tmp_path / "a.npy", {"a": array}, on=queue)
    assert not array.any()


def interrupt_after(monkeypatch, name):
    """As Python does with a signal that came during the call."""
    function = getattr(lib, name)

    def interrupted_call(*arguments):
        function(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(lib, name, interrupted_call)


def test_an_interrupted_copy_keeps_its_array(monkeypatch):
    target, arrays = ferry.empty(9, "float64", "host"), [np.ones(9)]
    alive = weakref.ref(arrays[0])
    with stalled() as queue:
        interrupt_after(monkeypatch, "tensor_copy")
        with suppress(KeyboardInterrupt):
            ferry.copy(target, arrays.pop(), on=queue)
        monkeypatch.undo()
        gc.collect()
        assert alive() is not None
    assert alive() is None
    assert_same(target, np.ones(9))


def test_an_interrupted_export_leaves_no_lease(device, monkeypatch):
    tensor = ferry.tensor(np.ones(9), device)
    interrupt_after(monkeypatch, "tensor_to_dlpack")
    with suppress(KeyboardInterrupt):
        tensor.__dlpack__()
    assert_same(tensor, np.ones(9))


def test_threads_share_a_device(device, tmp_path):
    def round_trip(seed):
        array, path = random_array((300, 50), seed=seed), tmp_path / f"{seed}.npy"
        ferry.save(path, ferry.tensor(array, device))
        return ferry.load(path, device)[str(seed)].to_numpy().tobytes() == array.tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(round_trip, range(16)))


def test_exit_with_everything_alive_finishes_queued_work(device, tmp_path):
    code = """
        import ferry, numpy as np, sys
        queue = ferry.Queue(sys.argv[1])
        array = np.asarray(ferry.tensor(np.ones(9), queue))
        capsule = ferry.tensor(np.ones(9), queue).__dlpack__()
        borrowed, lease = ferry.from_dlpack(np.ones(9)), ferry.Buffer(9).map("write")
        ferry.fill(borrowed, 2, on=queue)
        ferry.File(sys.argv[2], "write").write(np.ones(8 << 20, "u1"), on=queue)
    """
    run_python(code, device.selector, tmp_path / "out")
    assert (tmp_path / "out").read_bytes().count(1) == 8 << 20


UNHEARD = """
    import ferry, numpy as np, resource, sys
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
    queue = ferry.Queue("host")
    for name in "first", "second":
        ferry.File(f"{sys.argv[1]}/{name}", "write").write(np.ones(1 << 20, "u1"), on=queue)
"""


@pytest.mark.parametrize("ending", ["", "del queue"])
def test_each_failure_that_nobody_waited_for_is_printed(ending, tmp_path):
    printed = run_python(f"{UNHEARD}    {ending}", tmp_path, stream="stderr")
    assert printed.count(f"{tmp_path}/first") == printed.count(f"{tmp_path}/second") == 1


def test_a_write_from_the_last_exit_handler_keeps_its_array(tmp_path):
    code = """
        import atexit, sys
        atexit.register(lambda: file.write(np.ones(64 << 20, "u1"), on=ferry.Queue("host")))
        import ferry, numpy as np
        file = ferry.File(sys.argv[1], "write")
    """
    run_python(code, tmp_path / "out")
    assert (tmp_path / "out").read_bytes().count(1) == 64 << 20


@pytest.mark.parametrize("snapshot", [False, True])
def test_a_forked_worker_finishes_its_writes(snapshot, tmp_path):
    code = f"""
        import ferry, multiprocessing, numpy as np, sys
        def work():
            global kept
            kept = ferry.tensor(np.ones(64 << 20, "u1"), "host"), ferry.Queue("host")
            ferry.File(sys.argv[1], "write").write(kept[0], on=kept[1], snapshot={snapshot})
        multiprocessing.get_context("fork").Process(target=work).start()
    """
    run_python(code, tmp_path / "out")
    assert (tmp_path / "out").read_bytes().count(1) == 64 << 20


def test_what_a_forked_child_inherits_is_refused_and_it_ends_well():
    code = """
        import ferry, os, sys
        tensor = ferry.tensor(b"abc", "host")
        capsule = ferry.tensor(b"abc", "host").__dlpack__()
        if not os.fork():
            try:
                ferry.fill(tensor, 0)
            except ferry.UnsupportedError as error:
                del tensor, capsule
                sys.exit(7 if "fork" in str(error) else 1)
        print(os.WEXITSTATUS(os.wait()[1]), bytes(tensor))
    """
    assert run_python(code) == "7 b'abc'"


def test_a_forked_worker_has_a_context_of_its_own(device, tmp_path):
    code = """
        import ferry, multiprocessing, numpy as np, sys
        inherited = ferry.tensor(np.arange(9), sys.argv[1])
        ferry.save(f"{sys.argv[2]}/a.npy", inherited)
        def work():
            loaded = ferry.load(f"{sys.argv[2]}/a.npy")["a"]
            assert loaded.device.selector == "host"
            ferry.save_async(f"{sys.argv[2]}/b.npy", np.tile(loaded, 1 << 20))
        worker = multiprocessing.get_context("fork").Process(target=work)
        worker.start()
        worker.join()
        print(worker.exitcode, inherited.to_numpy().sum())
    """
    assert run_python(code, device.selector, tmp_path) == "0 36"
    assert_same(np.load(tmp_path / "b.npy"), np.tile(np.arange(9), 1 << 20))


def test_a_child_forked_after_the_import_alone_works_without_numpy():
    code = """
        import os, sys
        sys.modules["numpy"] = None
        import ferry
        if os.fork():
            os.wait()
        else:
            print(bytes(ferry.tensor(b"abc", "host")))
    """
    assert run_python(code) == "b'abc'"
