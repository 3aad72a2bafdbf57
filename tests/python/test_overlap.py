"""Overlapped runs, from Python and the command line."""

import json
import subprocess
import sys
import threading

import numpy as np
import pytest

import ferrule as package
from tests.rpc.conftest import launch, native, serve, spawn  # noqa: F401


@pytest.fixture(params=["sim", "rtl", "server"])
def place(request, serve):  # noqa: F811
    if request.param != "server":
        return {"device": request.param}
    server = serve(board=())
    return {"device": server.address, "key_file": server.key}


@pytest.fixture
def samples(images):
    return [images[k % len(images)][None] * (1 + k / 40) for k in range(40)]


def test_futures_give_runs_bytes_in_order(bundle, place, samples):
    expected = [package.load(bundle).run(x)[0] for x in samples]
    buffer, futures = np.empty_like(samples[0]), []
    with package.load(bundle, **place) as model:
        for x in samples:
            buffer[:] = x
            futures.append(model.submit(buffer))
        assert not futures[-1].cancel()
        np.testing.assert_array_equal(model.run(samples[0])[0], expected[0])
        np.testing.assert_array_equal([future.result()[0] for future in futures], expected)
    assert len({x.tobytes() for x in expected}) > 30


def test_closing_ends_pending_runs_with_an_error(bundle, samples):
    model = package.load(bundle, "rtl")
    futures = [model.submit(x) for x in samples[:16]]
    model.close()
    assert isinstance(futures[-1].exception(), package.DeviceError)
    assert "closed" in str(futures[-1].exception())
    model.close()
    for use in (model.run, model.submit):
        with pytest.raises(package.InputError, match="closed"):
            use(samples[0])


def test_a_future_outlives_its_model_and_callbacks_may_use_the_model(bundle, samples):
    [expected] = package.load(bundle).submit(samples[0]).result()
    model, found, ended = package.load(bundle), [], threading.Semaphore(0)

    def again(_):
        found.append(model.run(samples[0])[0])
        model.submit(samples[0]).result()
        ended.release()

    for x in samples:
        model.submit(x).add_done_callback(again)
    assert all(ended.acquire(timeout=60) for _ in samples)
    np.testing.assert_array_equal(found, [expected] * len(samples))


def test_ctrl_c_and_the_main_threads_end_leave_each_future_its_own_result(
    bundle, environment, tmp_path
):
    script = """
import signal, sys, threading, numpy, ferrule
model = ferrule.load(sys.argv[1])
inputs = [numpy.full((1, 3, 16, 16), k, "f4") for k in (-1, 1)]
expected = [model.run(x)[0] for x in inputs]
assert not numpy.array_equal(*expected)

def check():
    for x, wanted in zip(inputs, expected):
        assert numpy.array_equal(model.submit(x).result()[0], wanted)

def interrupt(*_):
    raise KeyboardInterrupt

signal.signal(signal.SIGALRM, interrupt)
submit = model._loaded.submit

class Interrupted:
    def __getattr__(self, name):
        return getattr(submit.__self__, name)

    def submit(self, arrays):
        submit(arrays)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGALRM)
        is_handled.wait()

model._loaded, is_handled = Interrupted(), threading.Event()
try:
    model.submit(inputs[1])
except KeyboardInterrupt:
    model._loaded = submit.__self__
    is_handled.set()
check()

def later():
    threading.main_thread().join()
    with model:
        check()
    print("checked")

threading.Thread(target=later).start()
"""
    bundle.save(tmp_path / "a.frl")
    command = sys.executable, "-c", script, tmp_path / "a.frl"
    assert subprocess.check_output(command, env=environment, timeout=60) == b"checked\n"


def test_bad_input_is_refused_at_once(bundle, images):
    model = package.load(bundle)
    with pytest.raises(package.InputError, match="submit each by itself"):
        model.submit(images[:2])
    with pytest.raises(package.InputError, match="found int64"):
        model.submit(images[:1].astype(np.int64))
    assert model.submit(images[:1].astype(np.float64)).result()[0].shape == (1, 7)


def test_a_hang_ends_the_pending_runs_and_later_ones_work(ferrule, bundle, environment, tmp_path):
    script = """
import sys, numpy, ferrule
model, x = ferrule.load(sys.argv[1], "board"), numpy.zeros((1, 3, 16, 16), "f4")
model.run(x)
print(*(type(future.exception()).__name__ for future in [model.submit(x) for _ in range(8)][3:]))
print(model.submit(x).result()[0].shape)
"""
    bundle.save(tmp_path / "a.frl")
    program = sys.executable, "-c", script, tmp_path / "a.frl"
    printed = ferrule("virtual-board", "--hang-job", 2, "--", *program, env=environment).stdout
    assert printed.splitlines() == [" ".join(["HangError"] * 5), "(1, 7)"]


def test_run_and_eval_overlap_many_samples(ferrule, bundle, samples, serve, tmp_path):  # noqa: F811
    bundle.save(tmp_path / "a.frl")
    np.save(tmp_path / "x.npy", np.concatenate(samples))
    server, outputs = serve(), []
    for options, in_flight in (((), 16), (("--in-flight", 1), 1), (server.options, 16)):
        run = "run", "a.frl", "--input", "x.npy", "--output", "out", *options
        report = json.loads(ferrule(*run, "--json", cwd=tmp_path).stdout)
        assert report["in_flight"] == in_flight
        assert min(report["seconds"], report["runs_per_second"]) > 0
        outputs.append((tmp_path / "out/output_0.npy").read_bytes())
    assert len(set(outputs)) == 1
    assert "runs a second, with 16 in flight" in ferrule(*run, cwd=tmp_path).stdout

    evaluation = "eval", "a.frl", "--data", "x.npy", *server.options, "--against", "sim", "--json"
    assert json.loads(ferrule(*evaluation, cwd=tmp_path).stdout)["timing"]["in_flight"] == 16
