"""ONNX Runtime, the peer of each figure that names no other."""

import contextlib
import io
import logging
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnxruntime import quantization

METHODS = ("MinMax", "Percentile")


class Session:
    """A model with one input and one output. Zero `threads` are one for each core.

    Without VNNI its fastest int8 kernels saturate, and `exact` takes slower ones that don't.
    """

    def __init__(self, model: Path, threads: int = 1, *, exact: bool = False) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.x64quantprecision", str(int(exact)))
        self._session = onnxruntime.InferenceSession(model, options)
        self.input_name: str = self._session.get_inputs()[0].name

    def outputs(self, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        """Runs each row of `inputs` as a batch of one."""
        feeds = ({self.input_name: row[np.newaxis]} for row in inputs)
        return np.concatenate([self._session.run(None, feed)[0] for feed in feeds])

    def median_seconds(self, example: NDArray[np.float32], repeat: int) -> float:
        times = []
        for _ in range(repeat):
            start = time.perf_counter()
            self._session.run(None, {self.input_name: example})
            times.append(time.perf_counter() - start)
        return statistics.median(times)


@dataclass(frozen=True)
class Quantized:
    model: Path
    seconds: float


@dataclass(frozen=True)
class _Reader:
    feeds: Iterator[dict[str, NDArray[np.float32]]]

    def get_next(self) -> dict[str, NDArray[np.float32]] | None:
        return next(self.feeds, None)


def quantize(model: Path, result: Path, inputs: NDArray[np.float32], method: str) -> Quantized:
    """Static int8 with weights per channel, and uint8 activations, which it runs fastest."""
    name = Session(model).input_name
    logging.getLogger().setLevel(logging.ERROR)
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        quantization.quantize_static(
            model,
            result,
            _Reader({name: row[np.newaxis]} for row in inputs),
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            calibrate_method=quantization.CalibrationMethod[method],
        )
    return Quantized(result, time.perf_counter() - start)
