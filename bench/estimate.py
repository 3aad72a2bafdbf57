"""The host's estimated time: beside the accelerator's, and against this machine's clock."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from bench import ferrule, sequences, speed
from bench.table import Row, Target
from bench.workbench import REPEAT, ROUNDS, TITLES, Workbench
from tools import zoo

# Both of AMD's and Intel's CPUs of the last ten years run its code.
CHECKED_HOST = "x86-64-v3"


def _measured_seconds(bench: Workbench, bundle: Path, example: Path) -> float:
    """Of the host steps alone."""
    options = ("--repeat", str(REPEAT), "--profile", bench.new_path(".json"))
    profiles = (ferrule.run(bundle, example, *options)["profile"] for _ in range(ROUNDS))
    return min(
        sum(step["seconds"] for step in each["steps"] if step["kind"] == "host")
        for each in profiles
    )


def _cases(bench: Workbench) -> Iterator[tuple[str, Path, Path]]:
    host = ("--host", CHECKED_HOST)
    for name in (*speed.CNNS, zoo.VIT_TINY):
        model = zoo.model(name)
        yield (
            f"float {TITLES[name]}",
            bench.compile(model.path, "--target", "cpu", *host).bundle,
            model.example_input,
        )
        yield f"int8 {TITLES[name]}", bench.in_int8(name, "cpu", *host), model.example_input
    for name in (zoo.RESNET18, zoo.VIT_TINY):
        yield (
            f"{TITLES[name]} on pynq-z2",
            bench.in_int8(name, "pynq-z2", *host),
            zoo.model(name).example_input,
        )
    yield (
        "ResNet-18 with --camera",
        bench.in_int8(zoo.RESNET18, "pynq-z2", "--camera", *host),
        zoo.demo_photo(),
    )
    for operator in speed.FUNCTIONS:
        path, example = speed.function_model(bench, operator)
        yield operator, bench.compile(path, "--target", "cpu", *host).bundle, example


def estimate(bench: Workbench) -> Iterator[Row]:
    for target in sequences.PRESETS:
        report = ferrule.inspect(bench.in_int8(zoo.RESNET18, target, "--camera"))
        seconds, frame = report["estimated_seconds"], report["estimated_frame_seconds"]["yuyv"]
        share = seconds["host"] / seconds["accelerator"]
        yield Row(
            f"ResNet-18 with --camera on {target}, estimated host time",
            f"{1e3 * seconds['host']:.2f} ms ({share:.1%})",
            f"{1e3 * seconds['accelerator']:.2f} ms (accelerator)",
            Target("< 10%", share < 0.1),
        )
        yield Row("From a YUYV frame", f"{1e3 * frame['host']:.2f} ms")

    ratios = []
    for title, bundle, example in _cases(bench):
        steps = ferrule.inspect(bundle)["steps"]
        estimated = sum(
            step["estimated_seconds"]["host"] for step in steps if step["kind"] == "host"
        )
        measured = _measured_seconds(bench, bundle, example)
        ratios.append(estimated / measured)
        yield Row(
            f"Estimate for {CHECKED_HOST}, {title}",
            f"{1e3 * estimated:.3f} ms ({ratios[-1]:.2f}x)",
            f"{1e3 * measured:.3f} ms (measured)",
        )
    # This machine's clock isn't the estimate's, which scales every ratio alike.
    mean = statistics.geometric_mean(ratios)
    yield Row(
        "Their geometric mean",
        f"{mean:.2f}x, and each is {min(ratios) / mean:.2f} to {max(ratios) / mean:.2f} of that",
    )
