from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Raw: TypeAlias = tuple[str, Sequence[int], NDArray[np.uint8]]
_Batches: TypeAlias = Sequence[Sequence[_Raw]]
_Path: TypeAlias = str | PathLike[str]

version: str

class Bundle:
    @staticmethod
    def load(path: _Path, /) -> Bundle: ...
    @staticmethod
    def parse(file: bytes, /) -> Bundle: ...
    def serialize(self) -> bytes: ...
    def save(self, path: _Path, /) -> None: ...
    def camera(self) -> tuple[list[float], list[float]]: ...
    def ranges(self) -> str: ...
    def report(self) -> str: ...
    def summary(self) -> str: ...

class Request:
    target: str
    hosts: Sequence[str]
    ranges: str
    float_layers: Sequence[str]
    goal_sqnr_db: float
    camera_mean: Sequence[float]
    camera_std: Sequence[float]
    def __init__(
        self,
        model: _Path,
        shapes: Mapping[str, Sequence[int]],
        bindings: Mapping[str, _Raw],
        ranges: Mapping[str, tuple[int, int]],
        /,
    ) -> None: ...

class Run:
    def outputs(self) -> list[_Raw]: ...
    def report(self) -> str: ...
    def trace(self) -> str: ...
    def page(self, title: str, /) -> str: ...

class Model:
    def __init__(
        self, bundle: Bundle, device: str, key_file: str, threads: int, profile: bool, /
    ) -> None: ...
    def run(self, inputs: Sequence[_Raw], /) -> Run: ...

def compile(request: Request, calibration: _Batches | None, labels: Sequence[str], /) -> Bundle: ...
def evaluate(
    bundle: Bundle,
    reference: Bundle | None,
    data: _Batches,
    truth: Sequence[int],
    device: str,
    key_file: str,
    /,
) -> tuple[str, list[tuple[float, float] | None]]: ...
def sqnr_db(signal: float, noise: float, /) -> float: ...
def layer_errors(bundle: Bundle, request: Request, data: _Batches, /) -> str: ...
def write_file(path: _Path, contents: bytes, /) -> None: ...
