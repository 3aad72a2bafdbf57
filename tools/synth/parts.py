"""The FPGAs that the presets are sized for, and what a design takes of one."""

from collections.abc import Mapping
from typing import NamedTuple


class Usage(NamedTuple):
    lut: int
    ff: int
    dsp: int
    bram36: float
    uram: int
    path_ns: float
    fast_path_ns: float | None = None  # In a doubled clock, if there is one.


class Part(NamedTuple):
    name: str
    family: str  # As Yosys calls it.
    limits: Usage


UNLIMITED = float("inf")

PARTS: Mapping[str, Part] = {
    # Less than the part has, which leaves room for the interconnect and for routing.
    "pynq-z2": Part("XC7Z020", "xc7", Usage(42_000, 106_400, 216, 130, 0, path_ns=7.0)),
    "kv260": Part("XCK26", "xcup", Usage(117_120, 234_240, 1_248, 144, 64, path_ns=UNLIMITED)),
    "pynq-z2-plus": Part("XC7Z020", "xc7", Usage(44_000, 106_400, 220, 136, 0, 4.0, 2.0)),
    "kv260-plus": Part("XCK26", "xcup", Usage(100_000, 234_240, 1_248, 140, 64, path_ns=UNLIMITED)),
    "small": Part("LFE5U-85F-8", "ecp5", Usage(83_640, 83_640, 156, 104, 0, path_ns=1000 / 75)),
}


def excesses(usage: Usage, limits: Usage) -> list[str]:
    return [
        f"{name} is {used:g}, past its limit of {limit:g}"
        for name, used, limit in zip(Usage._fields, usage, limits, strict=True)
        if used is not None and limit is not None and used > limit
    ]
