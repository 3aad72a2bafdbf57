"""What a board has in place of the extension `ferrule.lib._core`: its runtime half, over the C API.

It needs no Python headers, so one wheel serves each version of Python that boards come with.
"""

import ctypes
import itertools
import json
import math
import os
from collections.abc import Sequence
from ctypes import POINTER, byref, c_int64, c_size_t, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np

from ferrule._arrays import Path, Raw
from ferrule._errors import InputError

from . import c_api
from .c_api import call, library

version: str = library.ferrule_version().decode()
max_pending = c_api.MAX_PENDING

# In a frame, zero asks for a default. This is as good as zero.
LEAST_LIMIT = 1e-30


def _text(text: bytes) -> str:
    return text.decode(errors="backslashreplace")


def _ports(function: Any, bundle: c_void_p) -> list[dict[str, Any]]:
    count = c_size_t()
    ports = function(bundle, byref(count))
    return [
        {
            "name": _text(port.name),
            "dtype": c_api.DTYPES[port.dtype],
            "shape": [d.min if d.min == d.max else _text(d.name) for d in port.shape[: port.rank]],
        }
        for port in ports[: count.value]
    ]


def _refuse_key_file(key_file: str) -> None:
    if key_file:
        raise InputError("on a board, name the key with FERRULE_KEY_FILE instead of key_file")


class Bundle:
    def __init__(self, function: str, *arguments: Any) -> None:
        self.handle, self._free = c_void_p(), library.ferrule_bundle_free
        call(function, *arguments, byref(self.handle))
        self.inputs = _ports(library.ferrule_bundle_inputs, self.handle)
        self.outputs = _ports(library.ferrule_bundle_outputs, self.handle)

    def __del__(self) -> None:
        self._free(self.handle)

    @staticmethod
    def load(path: Path) -> "Bundle":
        return Bundle("bundle_load", os.fsencode(path))

    @staticmethod
    def parse(file: bytes) -> "Bundle":
        return Bundle("bundle_parse", file, c_size_t(len(file)))

    def serialize(self) -> bytes:
        data, size = c_void_p(), c_size_t()
        call("bundle_serialize", self.handle, byref(data), byref(size))
        try:
            return ctypes.string_at(data, size.value)
        finally:
            ctypes.CDLL(None).free(data)

    def save(self, path: Path) -> None:
        call("bundle_save", self.handle, os.fsencode(path))

    def labels(self) -> list[str]:
        names = (library.ferrule_bundle_label(self.handle, c_size_t(i)) for i in itertools.count())
        return [_text(name) for name in itertools.takewhile(lambda name: name is not None, names)]

    def ranges(self) -> str:
        raise InputError("the board's package can't save ranges; use the full one")

    def warnings(self) -> list[str]:
        return []

    def report(self) -> str:
        return json.dumps({"inputs": self.inputs, "outputs": self.outputs, "labels": self.labels()})

    def summary(self) -> str:
        return f"inputs   {self.inputs}\noutputs  {self.outputs}"


@dataclass(frozen=True)
class Run:
    tensors: list[Raw]

    def outputs(self) -> list[Raw]:
        return self.tensors


class Model:
    def __init__(self, bundle: Bundle, device: str, key_file: str, threads: int, _: bool) -> None:
        self._handle, self._free = c_void_p(), library.ferrule_session_free
        self._bundle = bundle
        _refuse_key_file(key_file)
        call("session_open", bundle.handle, device.encode(), threads, byref(self._handle))

    def __del__(self) -> None:
        self.close()

    def run(self, inputs: Sequence[Raw]) -> Run:
        outputs = POINTER(c_api.Tensor)()
        self._give("session_run", inputs, byref(outputs))
        return Run(self._copies(outputs))

    def submit(self, inputs: Sequence[Raw]) -> None:
        self._give("session_submit", inputs)

    def wait(self) -> list[Raw]:
        outputs = POINTER(c_api.Tensor)()
        call("session_wait", self._handle, byref(outputs))
        return self._copies(outputs)

    def submit_frame(
        self, frame: Raw, pixel_format: int, min_score: float, max_overlap: float
    ) -> None:
        dtype, shape, elements = frame
        pixel_shape = ([3], [2], [])[pixel_format]
        if (
            dtype != "uint8"
            or len(shape) < 2
            or list(shape[2:]) != pixel_shape
            or (not pixel_shape and shape[0] % 3)
        ):
            raise InputError(f"{dtype}{list(shape)} is no frame in that format; see `submit_frame`")
        height = shape[0] if pixel_shape else shape[0] // 3 * 2
        described = c_api.Frame(
            ctypes.sizeof(c_api.Frame), pixel_format, shape[1], height, elements.ctypes.data
        )
        described.min_score, described.max_overlap = (
            min_score or LEAST_LIMIT,
            max_overlap or LEAST_LIMIT,
        )
        call("session_submit_frame", self._handle, byref(described))

    def wait_frame(self) -> list[tuple[Any, ...]]:
        found, count = POINTER(c_api.Detection)(), c_size_t()
        call("session_wait_frame", self._handle, byref(found), byref(count))
        return [(*each.edges, each.score, each.class_index) for each in found[: count.value]]

    def reset(self) -> None:
        call("session_reset", self._handle)

    def cancel(self) -> None:
        library.ferrule_session_cancel(self._handle)

    def close(self) -> None:
        handle, self._handle = self._handle, c_void_p()
        self._free(handle)

    def _give(self, function: str, inputs: Sequence[Raw], *results: Any) -> None:
        wanted = dict(enumerate(port["dtype"] for port in self._bundle.inputs))
        views, kept = (c_api.Tensor * len(inputs))(), []
        for i, (dtype, shape, elements) in enumerate(inputs):
            if dtype not in c_api.DTYPES:
                raise InputError(f"arrays of {dtype} aren't supported")
            if (dtype, wanted.get(i)) == ("float64", "float32"):
                dtype, elements = (
                    "float32",
                    elements.view(np.float64).astype(np.float32).view(np.uint8),
                )
            kept.append(elements)
            extents = (c_int64 * len(shape))(*shape)
            views[i] = c_api.Tensor(
                c_api.DTYPES.index(dtype), len(shape), extents, elements.ctypes.data
            )
        call(function, self._handle, views, c_size_t(len(inputs)), *results)

    def _copies(self, tensors: Any) -> list[Raw]:
        copies: list[Raw] = []
        for tensor in tensors[: len(self._bundle.outputs)]:
            shape = tensor.shape[: tensor.rank]
            size = math.prod(shape) * library.ferrule_dtype_bytes(tensor.dtype)
            elements = np.frombuffer(ctypes.string_at(tensor.data, size), np.uint8)
            copies.append((c_api.DTYPES[tensor.dtype], shape, elements))
        return copies


def program(device: str, key_file: str, bitstream: Path, target: str) -> None:
    _refuse_key_file(key_file)
    call("program", os.fsencode(bitstream), device.encode(), os.fsencode(target))
