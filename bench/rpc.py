"""What a server on loopback costs, in time, traffic and memory."""

import contextlib
import re
import select
import socket
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench import ferrule
from bench.table import Row, Target
from bench.workbench import REPEAT, ROUNDS, Workbench
from tools import zoo

MAX_OVERHEAD_MS = 2
MAX_SECOND_LOAD_KB = 10
MAX_EXTRA_MB = 32

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Server:
    pid: int
    port: int
    key: Path


@contextlib.contextmanager
def serve(key: Path, *command: str | Path) -> Iterator[Server]:
    """`command` takes the key's path last."""
    with subprocess.Popen(
        (*command, key), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        try:
            assert process.stdout is not None
            if not (ready := process.stdout.readline()):
                raise subprocess.CalledProcessError(process.wait(), process.args)
            yield Server(process.pid, int(ready.rpartition(b":")[2]), key)
        finally:
            process.terminate()


def _seconds(bench: Workbench, repeat: int, server: Server | None = None, port: int = 0) -> float:
    options: tuple[str | Path, ...] = ("--repeat", str(repeat))
    device = "sim"
    if server:
        options += ("--key-file", server.key)
        device = f"tcp://{LOOPBACK}:{port or server.port}"
    bundle = bench.in_int8(zoo.RESNET18)
    report = ferrule.run(bundle, zoo.model().example_input, *options, device=device)
    return float(report["seconds"])


def _bytes_to_load(bench: Workbench, server: Server) -> int:
    """What a client sends for one inference, counted on the wire, less its input."""
    sent = 0
    with socket.create_server((LOOPBACK, 0)) as door, ThreadPoolExecutor() as background:
        door.settimeout(60)
        client = background.submit(_seconds, bench, 1, server, door.getsockname()[1])
        with door.accept()[0] as near, socket.create_connection((LOOPBACK, server.port)) as far:
            while True:
                source = select.select([near, far], [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    break
                (far if source is near else near).sendall(data)
                sent += len(data) if source is near else 0
        client.result()
    return sent - int(np.load(zoo.model().example_input).nbytes)


def _resident_bytes(pid: int) -> list[int]:
    """Of a process and each of its descendants. A page that they share counts for each."""
    folder = Path(f"/proc/{pid}")
    (resident_kib,) = re.findall(r"VmRSS:\s*(\d+)", (folder / "status").read_text())
    children = map(int, (folder / f"task/{pid}/children").read_text().split())
    return [int(resident_kib) * 1024, *(size for c in children for size in _resident_bytes(c))]


def _bytes_while_running(bench: Workbench, server: Server) -> int:
    samples = []
    with ThreadPoolExecutor() as background:
        client = background.submit(_seconds, bench, ROUNDS * REPEAT, server)
        while not client.done():
            # The worker may end between two reads.
            with contextlib.suppress(OSError, ValueError):
                samples.append(_resident_bytes(server.pid))
            time.sleep(0.05)
        client.result()
    processes = max(map(len, samples))
    return int(np.median([sum(sizes) for sizes in samples if len(sizes) == processes]))


def rpc(bench: Workbench) -> Iterator[Row]:
    options = ("--listen", f"{LOOPBACK}:0", "--device", "sim", "--key-file")
    with serve(bench.scratch / "key", ferrule.PROGRAM, "serve", *options) as server:
        first, second = _bytes_to_load(bench, server), _bytes_to_load(bench, server)
        # A small difference of two times needs more rounds than a ratio does.
        turns = range(5 * ROUNDS)
        rounds = [(_seconds(bench, REPEAT), _seconds(bench, REPEAT, server)) for _ in turns]
        resident = _bytes_while_running(bench, server)

    local_ms, remote_ms = 1e3 * np.min(rounds, axis=0)
    added_ms = remote_ms - local_ms
    yield Row(
        "RPC on loopback, time added",
        f"{added_ms:.2f} ms to {local_ms:.1f} ms",
        target=Target(f"<= {MAX_OVERHEAD_MS} ms", bool(added_ms <= MAX_OVERHEAD_MS)),
    )
    yield Row(
        "RPC, sent for a second load",
        f"{second / 1e3:.1f} kB (the first: {first / 1e6:.1f} MB)",
        target=Target(f"<= {MAX_SECOND_LOAD_KB} kB", second / 1e3 <= MAX_SECOND_LOAD_KB),
    )
    extra_mb = (resident - bench.in_int8(zoo.RESNET18).stat().st_size) / 1e6
    yield Row(
        "Server's processes, resident beyond the bundle's size",
        f"{extra_mb:.1f} MB",
        target=Target(f"< {MAX_EXTRA_MB} MB", extra_mb < MAX_EXTRA_MB),
    )
