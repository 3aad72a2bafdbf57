"""Running bundles."""

import os
from concurrent.futures import Future
from typing import Any, NamedTuple

from numpy.typing import ArrayLike, NDArray

from ferrule._arrays import Path, from_raw, to_raw
from ferrule._bundle import Bundle, as_bundle
from ferrule._errors import InputError
from ferrule._turns import Turns
from ferrule.lib import _core

# In the order of the C API's values.
PIXEL_FORMATS = ("rgb", "yuyv", "nv12")


class Detection(NamedTuple):
    """A box in the frame's own pixels. A classifier's is the whole frame."""

    left: float
    top: float
    right: float
    bottom: float
    score: float
    class_index: int
    label: str | None


class Model:
    """A bundle on a device, which it holds until it is closed or deleted. Threads may share it."""

    def __init__(self, bundle: Bundle, device: str, key_file: Path, threads: int) -> None:
        self.bundle = bundle
        self._loaded = _core.Model(bundle._contents, device, os.fspath(key_file), threads, False)
        self._labels = dict(enumerate(bundle._contents.labels()))
        self._turns = Turns(_core.max_pending)

    def run(self, *inputs: ArrayLike) -> list[NDArray[Any]]:
        """Takes the inputs in the model's order, after any runs that are pending.

        Where their first dimensions are static, arrays N times as long hold N samples, and the
        outputs are concatenated likewise. A bundle's state carries on from sample to sample, and
        from call to call.
        """
        with self._turns.alone():
            run = self._loaded.run([to_raw(value) for value in inputs])
            return [from_raw(output) for output in run.outputs()]

    def submit(self, *inputs: ArrayLike) -> Future[list[NDArray[Any]]]:
        """Starts a run of one sample, which overlaps the others that are pending.

        The inputs are copied. With 16 runs pending, this first waits for the oldest. Futures end in
        order, and can't be cancelled. A device's failure ends all those that are pending.
        """
        arrays = [to_raw(value) for value in inputs]
        return self._turns.submit(
            lambda: self._loaded.submit(arrays),
            lambda: [from_raw(output) for output in self._loaded.wait()],
        )

    def submit_frame(
        self,
        frame: ArrayLike,
        pixel_format: str = "rgb",
        *,
        min_score: float = 0.25,
        max_overlap: float = 0.45,
    ) -> Future[list[Detection]]:
        """As `submit`, for a camera's frame of any size, which the device converts and resizes.

        `frame` is uint8: [height, width, 3] for "rgb", [height, width, 2] for "yuyv", and
        [height * 3 / 2, width] for "nv12". It gives a detector's boxes, or a classifier's five best
        classes, best first.
        """
        if pixel_format.lower() not in PIXEL_FORMATS:
            raise InputError(f"unknown pixel format '{pixel_format}'; use rgb, yuyv or nv12")
        pixels, code = to_raw(frame), PIXEL_FORMATS.index(pixel_format.lower())
        return self._turns.submit(
            lambda: self._loaded.submit_frame(pixels, code, min_score, max_overlap),
            lambda: [
                Detection(*row, self._labels.get(row[5])) for row in self._loaded.wait_frame()
            ],
        )

    def reset(self) -> None:
        """Returns any state to zeros, with each open dimension at its least."""
        with self._turns.alone():
            self._loaded.reset()

    def close(self) -> None:
        """Ends each pending run with a `DeviceError`, and frees the device."""
        self._turns.close(self._loaded.cancel, self._loaded.close)

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def load(
    bundle: Bundle | Path, device: str = "", *, threads: int = 1, key_file: Path = ""
) -> Model:
    """`device`, `threads` and `key_file`, and their defaults, are those of `ferrule run`."""
    return Model(as_bundle(bundle), device, key_file, threads)


def program(bitstream: Path, device: str = "", *, target: Path = "", key_file: Path = "") -> None:
    """Loads a bitstream into a board's FPGA. The arguments are those of `ferrule program`."""
    _core.program(device, os.fspath(key_file), bitstream, os.fspath(target))
