"""Running bundles."""

import json
import os
import pathlib
import threading
from typing import Any

from numpy.typing import ArrayLike, NDArray

from ferrule._arrays import Path, from_raw, to_raw
from ferrule._bundle import Bundle, as_bundle
from ferrule.lib import _core


class Model:
    """A bundle on a device, which it holds until it is deleted. Threads take turns to run it."""

    def __init__(self, bundle: Bundle, device: str, key_file: Path, threads: int) -> None:
        self.bundle = bundle
        self._loaded = _core.Model(bundle._contents, device, os.fspath(key_file), threads, False)
        self._turn = threading.Lock()

    def run(self, *inputs: ArrayLike) -> list[NDArray[Any]]:
        """Takes the inputs in the model's order.

        Where their first dimensions are static, arrays N times as long hold N samples, and the
        outputs are concatenated likewise. A bundle's state carries on from sample to sample, and
        from call to call.
        """
        with self._turn:
            run = self._loaded.run([to_raw(value) for value in inputs])
            return [from_raw(output) for output in run.outputs()]

    def reset(self) -> None:
        """Returns any state to zeros, with each open dimension at its least."""
        with self._turn:
            self._loaded.reset()


def load(
    bundle: Bundle | Path, device: str = "", *, threads: int = 1, key_file: Path = ""
) -> Model:
    """`device`, `threads` and `key_file`, and their defaults, are those of `ferrule run`."""
    return Model(as_bundle(bundle), device, key_file, threads)


class Profile:
    """Where one inference's time went."""

    def __init__(self, run: _core.Run) -> None:
        self._run = run
        # What `ferrule run --profile --json` prints.
        self.report: dict[str, Any] = json.loads(run.report())
        # Only hardware and the RTL count cycles, so on `sim` these are None and empty.
        self.cycles: int | None = self.report.get("cycles")
        self.layers: list[dict[str, Any]] = self.report["profile"]["layers"]

    def save_trace(self, path: Path) -> None:
        """Writes a trace that Perfetto opens."""
        _core.write_file(path, self._run.trace().encode())

    def save_html(self, path: Path) -> None:
        """Writes the page of `ferrule inspect --html`."""
        _core.write_file(path, self._run.page(pathlib.Path(path).stem).encode())


def profile(
    bundle: Bundle | Path,
    *inputs: ArrayLike,
    device: str = "",
    threads: int = 1,
    key_file: Path = "",
) -> Profile:
    loaded = _core.Model(as_bundle(bundle)._contents, device, os.fspath(key_file), threads, True)
    return Profile(loaded.run([to_raw(value) for value in inputs]))
