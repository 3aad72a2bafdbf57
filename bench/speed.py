"""The time of an inference, on the simulators and as host code."""

import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx.parser

from bench import ferrule, peer
from bench.table import Row, Target, at_least, at_most
from bench.workbench import REPEAT, ROUNDS, TITLES, Workbench
from tools import zoo

CNNS = (zoo.RESNET18, zoo.RESNET50, zoo.MOBILENET_V2)
FUNCTIONS = ("Softmax", "Sigmoid", "Erf", "Tanh")


@dataclass(frozen=True)
class Race:
    ours: float
    theirs: float

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs

    def row(self, figure: str, target: Target | None = None) -> Row:
        ours = f"{self.ours * 1e3:.1f} ms ({self.ratio:.2f}x)"
        return Row(figure, ours, f"{self.theirs * 1e3:.1f} ms", target)


def _seconds(example: Path, bundle: Path, *options: str, kernel: str = "") -> float:
    report = ferrule.run(bundle, example, "--repeat", str(REPEAT), *options, kernel=kernel)
    return float(report["seconds"])


def _race_on(
    example: Path, bundle: Path, model: Path, kernel: str = "", *, exact: bool = False
) -> Race:
    session, array = peer.Session(model, exact=exact), np.load(example)
    rounds = [
        (_seconds(example, bundle, kernel=kernel), session.median_seconds(array, REPEAT))
        for _ in range(ROUNDS)
    ]
    return Race(*np.min(rounds, axis=0))


def _race(name: str, bundle: Path, model: Path, kernel: str = "") -> Race:
    return _race_on(zoo.model(name).example_input, bundle, model, kernel)


def _mean_row(figure: str, races: list[Race], limit: float) -> Row:
    mean = statistics.geometric_mean(race.ratio for race in races)
    return Row(f"{figure}, geometric mean", f"{mean:.2f}x", target=at_most(mean, limit, "x"))


def sim(bench: Workbench) -> Iterator[Row]:
    for name in (zoo.RESNET18, zoo.RESNET50):
        model = bench.peer_in_int8(name)
        for target, bundle, limit in (
            ("pynq-z2", bench.in_int8(name), 2),
            ("pynq-z2-plus", bench.by_default(name, "pynq-z2-plus"), 1.5),
            ("kv260-plus", bench.by_default(name, "kv260-plus"), 1.5),
        ):
            race = _race(name, bundle, model)
            title = f"Functional simulator, {TITLES[name]} on {target}"
            yield race.row(title, at_most(race.ratio, limit, "x"))
        yield _race(name, bench.in_int8(name), model, "avx2").row(
            f"Its AVX2 kernel, {TITLES[name]}"
        )

    bundle, example = bench.in_int8(zoo.RESNET18), zoo.model().example_input
    load_ms = 1e3 * min(ferrule.run(bundle, example)["load_seconds"] for _ in range(ROUNDS))
    yield Row("Loading ResNet-18", f"{load_ms:.1f} ms", target=at_most(load_ms, 30, " ms"))


def _rtl_run(bundle: Path) -> tuple[float, int]:
    """Its seconds, with loading, and its cycles."""
    start = time.perf_counter()
    report = ferrule.run(bundle, zoo.model().example_input, device="rtl")
    return time.perf_counter() - start, report["cycles"]


def rtl(bench: Workbench) -> Iterator[Row]:
    bundles = [bench.in_int8(zoo.RESNET18, target) for target in ("pynq-z2", "pynq-z2-plus")]
    rounds = [[_rtl_run(bundle) for bundle in bundles] for _ in range(ROUNDS)]
    (seconds, cycles), (plus_seconds, _) = np.min(rounds, axis=0)
    rate, ratio = cycles / seconds / 1e6, plus_seconds / seconds
    yield Row(
        "RTL simulation, ResNet-18 on pynq-z2, with loading",
        f"{rate:.2f} M cycles/s ({seconds:.1f} s)",
        target=at_least(rate, 0.6, " M"),
    )
    yield Row(
        "Likewise on pynq-z2-plus",
        f"{plus_seconds:.1f} s ({ratio:.2f}x)",
        target=at_most(ratio, 1.5, "x"),
    )


def cpu(bench: Workbench) -> Iterator[Row]:
    races = []
    for name in (*CNNS, zoo.VIT_TINY):
        races.append(race := _race(name, bench.in_float(name), zoo.model(name).path))
        yield race.row(f"Host code, float, {TITLES[name]}", at_most(race.ratio, 1.3, "x"))
    yield _mean_row("Host code, float", races, 1.15)

    races = []
    for name in CNNS:
        races.append(race := _race(name, bench.in_int8(name, "cpu"), bench.peer_in_int8(name)))
        yield race.row(f"Host code, int8, {TITLES[name]}")
    yield _mean_row("Host code, int8", races, 1.15)
    for name in CNNS:
        pair = bench.in_int8(name, "cpu"), bench.peer_in_int8(name)
        race = _race_on(zoo.model(name).example_input, *pair, exact=True)
        yield race.row(f"Against kernels that never saturate, {TITLES[name]}")


def function_model(bench: Workbench, operator: str) -> tuple[Path, Path]:
    """One operator on 4 million numbers in rows of 1,000, and its input."""
    path, kind = bench.scratch / f"{operator}.onnx", "float[4000, 1000]"
    graph = f"g ({kind} x) => ({kind} y) {{ y = {operator}(x) }}"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {graph}'), path)
    return path, bench.save(np.random.default_rng(0).normal(0, 3, (4000, 1000)).astype(np.float32))


def functions(bench: Workbench) -> Iterator[Row]:
    for operator in FUNCTIONS:
        model, example = function_model(bench, operator)
        race = _race_on(example, bench.compile(model, "--target", "cpu").bundle, model)
        yield race.row(f"Host code, {operator}", at_most(race.ratio, 1.5, "x"))


def _gain(rounds: list[list[float]]) -> float:
    one, two = np.min(rounds, axis=0)
    return float(one / two)


def cores(bench: Workbench) -> Iterator[Row]:
    bundle = bench.in_float(zoo.RESNET50)
    model = zoo.model(zoo.RESNET50)
    example = np.load(model.example_input)
    ours, theirs = [], []
    for _ in range(2 * ROUNDS):
        ours.append(
            [_seconds(model.example_input, bundle, "--threads", threads) for threads in "12"]
        )
        theirs.append([peer.Session(model.path, n).median_seconds(example, REPEAT) for n in (1, 2)])
    yield Row(
        "Host code on two threads, ResNet-50",
        f"{_gain(ours):.2f}x one",
        f"{_gain(theirs):.2f}x one",
        at_least(_gain(ours), 1.7, "x"),
    )

    bundle, folder = bench.in_int8(zoo.RESNET18), bench.repeated_photos(4)

    def evaluation_seconds(jobs: str) -> float:
        start = time.perf_counter()
        ferrule.evaluate(bundle, "--data", folder, "--max-cycles", str(2**40), "--jobs", jobs)
        return time.perf_counter() - start

    gain = _gain([[evaluation_seconds(jobs) for jobs in "12"] for _ in range(ROUNDS)])
    yield Row(
        "eval on two cores, ResNet-18, 400 photos",
        f"{gain:.2f}x one",
        target=at_least(gain, 1.8, "x"),
    )
