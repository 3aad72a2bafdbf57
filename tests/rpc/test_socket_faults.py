"""Each system call on a socket fails in turn, at either end."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from tests.rpc.conftest import NotReadyError
from tests.support.injection import each_injection

SHARED_CALLS = ["sendto", "recvfrom", "setsockopt", "epoll_create1", "epoll_ctl"]
# A server that loses touch with its launcher can't go on.
LAUNCHER_CALLS = ["sendmsg", "sendto", "recvfrom"]


@pytest.fixture
def visit(native, linear, tmp_path):
    """Runs a client, which must end in the right output or in none, and tells which."""

    def run(server, *prefix):
        model, output = linear(32), tmp_path / "output_0.npy"
        output.unlink(missing_ok=True)
        command = *prefix, *native, *model.run, *server.options, "--output", tmp_path
        result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
        if result.returncode == 0:
            assert np.load(output).tobytes() == model.expected
        else:
            assert result.returncode == 3, result.stderr
            assert "ferrule: error: " in result.stderr
            assert not output.exists()
        return result.returncode == 0

    return run


def descriptors_of(server):
    return len(list(Path(f"/proc/{server.process.pid}/fd").glob("*")))


def settles(server, descriptors):
    """Whether it is soon back to its launcher alone and this many descriptors; or has exited."""
    deadline = time.monotonic() + 60
    while server.process.poll() is None and time.monotonic() < deadline:
        if descriptors_of(server) <= descriptors and len(server.descendants()) == 1:
            return True
        time.sleep(0.01)
    return server.process.poll() == 3


@pytest.mark.parametrize("call", ["socket", "connect", *SHARED_CALLS])
def test_in_a_client(serve, visit, call, tmp_path):
    server = serve()
    assert visit(server)
    server.wait_for("ended")
    descriptors = descriptors_of(server)
    for prefix in each_injection(call, "error=ENOBUFS", tmp_path / "trace"):
        visit(server, *prefix)
        assert settles(server, descriptors)
    assert visit(server)


@pytest.mark.parametrize("call", ["accept", "socketpair", "sendmsg", *SHARED_CALLS[:3]])
def test_in_a_server(serve, native, visit, call, tmp_path):
    """Once strace has let go, it serves again, or has exited so that it can be restarted."""
    server = serve()
    assert visit(server)
    server.wait_for("ended")
    descriptors = descriptors_of(server)
    for strace, *options in each_injection(call, "error=ENOBUFS", tmp_path / "trace"):
        # With -D the server stays this process's child, and with -I1 its tracer can be ended.
        try:
            server = serve(program=(strace, "-D", "-I1", *options, *native))
        except NotReadyError as error:
            assert_clean(error)
            continue
        tracer = tracer_of(server)
        assert tracer > 0
        visit(server)
        with contextlib.suppress(ProcessLookupError):
            os.kill(tracer, signal.SIGTERM)
        while server.process.poll() is None and tracer_of(server):
            time.sleep(0.01)
        assert settles(server, descriptors)
        assert visit(server) or (call in LAUNCHER_CALLS and server.process.wait(timeout=60) == 3)
        server.process.kill()


def assert_clean(refusal):
    status, log = refusal.args
    assert status == 3
    assert "No buffer space available" in log


def tracer_of(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.partition("TracerPid:")[2].split()[0])
