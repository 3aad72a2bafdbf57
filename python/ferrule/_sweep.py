"""One model on many accelerators: cycles against resources."""

import io
import pathlib
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from ferrule._arrays import Data, Path
from ferrule._compile import compile
from ferrule._errors import InputError
from ferrule._profile import profile
from ferrule._sources import File, Source, on_disk, portable
from ferrule._target import Target
from ferrule._tasks import map_on
from ferrule.lib import _core


@dataclass(frozen=True)
class Design:
    """What a model takes on one target."""

    target: Target
    cycles: int  # Counted if the sweep's device was "rtl", and otherwise the compiler's estimate.
    host_macs: int  # What didn't run on the accelerator, and so isn't in the cycles.


@dataclass(frozen=True)
class _Trial:
    model: File | str
    ranges: Mapping[int, File]  # By the version of the instruction set.
    shapes: Mapping[str, Sequence[int]] | None
    device: str

    def __call__(self, target: Target) -> Design:
        with on_disk(self.ranges.get(target.isa, ""), "ranges") as ranges:
            bundle = compile(self.model, target=target, ranges=ranges, shapes=self.shapes)
        report = bundle.inspect()
        cycles = report.get("estimated_cycles", 0)
        if self.device == "rtl":
            # The accelerator takes the same cycles on any values.
            zeros = (
                np.zeros(
                    [size if isinstance(size, int) else 1 for size in port["shape"]], port["dtype"]
                )
                for port in report["inputs"]
            )
            cycles = profile(bundle, *zeros, device="rtl").cycles or 0
        return Design(target, cycles, report["macs"]["host"])


def sweep(
    model: Source,
    targets: Iterable[Target],
    *,
    calibrate: Data | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    device: str = "sim",
    executor: Executor | None = None,
) -> list[Design]:
    """Calibrates once for each `isa` among the targets, and compiles for each target.

    Each compile is a task of `executor` if there is one. A path must then be one that its workers
    can read. With the device "rtl", each task also builds and runs its target's Verilator model.
    """
    if device not in ("sim", "rtl"):
        raise InputError(f"only sim and rtl run any hardware, so a sweep can't use {device}")
    file = portable(model)
    if isinstance(file, str):
        file = str(pathlib.Path(file).absolute())
    targets = list(targets)
    ranges: dict[int, File] = {}
    for target in targets if calibrate is not None else ():
        if target.isa not in ranges:
            calibrated = compile(file, target=target, calibrate=calibrate, shapes=shapes)
            ranges[target.isa] = File(".json", calibrated._contents.ranges().encode())
    trial = _Trial(file, ranges, shapes, device)
    return list(map_on(executor, trial, targets, ahead=len(targets)))


def _costs(design: Design) -> tuple[int, ...]:
    target = design.target
    return (
        design.host_macs,
        design.cycles,
        target.multipliers,
        target.buffer_bytes,
        target.ports * target.bus_bytes,
    )


def best_designs(designs: Iterable[Design]) -> list[Design]:
    """Those that no other beats in one of these without losing in another: host work, cycles,
    multipliers, buffers and the bus's width. The fastest is first."""
    best: list[Design] = []
    for design in sorted(designs, key=_costs):
        if not any(all(np.less_equal(_costs(other), _costs(design))) for other in best):
            best.append(design)
    return best


def plot_designs(designs: Iterable[Design], path: Path) -> None:
    """Draws cycles against buffers for each array, with the best trade-offs ringed.

    It needs matplotlib, which takes the format from the path's extension.
    """
    from matplotlib.figure import Figure

    def place(some: Iterable[Design]) -> tuple[list[float], list[int]]:
        some = list(some)
        return [design.target.buffer_bytes / 1024 for design in some], [d.cycles for d in some]

    def array_of(target: Target) -> tuple[int, int, int]:
        outputs = target.multipliers // target.lanes**2
        return target.lanes, outputs, 8 * target.ports * target.bus_bytes

    designs = list(designs)
    figure = Figure(layout="constrained")
    axes = figure.subplots()
    for array in sorted({array_of(design.target) for design in designs}):
        lanes, outputs, bus_bits = array
        name = f"{lanes}x{lanes}{'x2' if outputs > 1 else ''} array, {bus_bits}-bit bus"
        axes.scatter(*place(d for d in designs if array_of(d.target) == array), label=name)
    best = place(best_designs(designs))
    axes.scatter(*best, s=140, facecolors="none", edgecolors="black", label="best trade-offs")
    axes.set(xlabel="buffers on chip (KiB)", ylabel="cycles", yscale="log")
    axes.legend()
    picture = io.BytesIO()
    figure.savefig(picture, format=pathlib.Path(path).suffix[1:] or None)
    _core.write_file(path, picture.getvalue())
