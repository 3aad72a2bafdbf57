"""What overlapping runs gains, on a device whose jobs take a fixed time."""

import queue
import socket
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import ferrule, rpc
from bench.table import Row, at_least
from bench.workbench import ROUNDS, Workbench
from tools import zoo

FIXED_DEVICE = ferrule.PROGRAM.parents[1] / "bench" / "fixed_device"
RUNS, IN_FLIGHT = 400, 16
JOB_SECONDS = DELAY_SECONDS = 0.005


def _local_rate(bundle: Path, job_seconds: float, in_flight: int) -> float:
    command = (FIXED_DEVICE, job_seconds, "run", bundle, RUNS, in_flight)
    return float(subprocess.check_output([str(word) for word in command]))


def _delay(source: socket.socket, sink: socket.socket, threads: ThreadPoolExecutor) -> None:
    """Passes each byte on `DELAY_SECONDS` after it came, until the source closes."""
    line: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

    def deliver() -> None:
        while (piece := line.get())[1]:
            time.sleep(max(0, piece[0] - time.perf_counter()))
            sink.sendall(piece[1])
        sink.shutdown(socket.SHUT_WR)

    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    threads.submit(deliver)
    try:
        while data := source.recv(1 << 20):
            line.put((time.perf_counter() + DELAY_SECONDS, data))
    finally:
        line.put((0, b""))


def _remote_rate(bundle: Path, server: rpc.Server, in_flight: int) -> float:
    options = ("--repeat", str(RUNS), "--in-flight", str(in_flight), "--key-file", server.key)
    with socket.create_server((rpc.LOOPBACK, 0)) as door, ThreadPoolExecutor(5) as threads:
        door.settimeout(60)
        device = f"tcp://{rpc.LOOPBACK}:{door.getsockname()[1]}"
        client = threads.submit(ferrule.run, bundle, zoo.demo_photo(), *options, device=device)
        with door.accept()[0] as near, socket.create_connection((rpc.LOOPBACK, server.port)) as far:
            threads.submit(_delay, far, near, threads)
            _delay(near, far, threads)
            return float(client.result()["runs_per_second"])


def overlap(bench: Workbench) -> Iterator[Row]:
    # Its first conv gives the host some milliseconds of work.
    bundle = bench.in_int8(zoo.RESNET18, "pynq-z2", "--keep-float", "conv1", "--host", "x86-64")
    seconds = 1 / max(_local_rate(bundle, 0, 1) for _ in range(ROUNDS))
    alone, overlapped = (
        max(_local_rate(bundle, seconds, count) for _ in range(ROUNDS)) for count in (1, IN_FLIGHT)
    )
    yield Row(
        f"Overlapped runs, with {1e3 * seconds:.1f} ms each of host code and job",
        f"{overlapped:.1f} a second ({overlapped / alone:.2f}x)",
        f"{alone:.1f} (one at a time)",
        at_least(overlapped / alone, 1.8, "x"),
    )

    bundle = bench.in_int8(zoo.RESNET18, "pynq-z2", "--camera")
    with rpc.serve(bench.scratch / "key", FIXED_DEVICE, str(JOB_SECONDS), "serve") as server:
        local = max(_local_rate(bundle, JOB_SECONDS, IN_FLIGHT) for _ in range(ROUNDS))
        remote = max(_remote_rate(bundle, server, IN_FLIGHT) for _ in range(ROUNDS))
        single = _remote_rate(bundle, server, 1)
    yield Row(
        "A 5 ms job over RPC, with 5 ms of delay each way",
        f"{remote:.1f} a second ({remote / local:.0%}; {single:.1f} one at a time)",
        f"{local:.1f} (local)",
        at_least(100 * remote / local, 85, "%"),
    )
