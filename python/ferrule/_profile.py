"""Where one inference's time went."""

import json
import os
import pathlib
from typing import Any

from numpy.typing import ArrayLike

from ferrule._arrays import Path, to_raw
from ferrule._bundle import Bundle, as_bundle
from ferrule.lib import _core


class Profile:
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
