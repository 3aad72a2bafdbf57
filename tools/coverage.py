"""Runs the RTL's tests on models that count, and reports the line coverage of three presets.

The last line of the output is JSON. A line counts as covered if every branch on it was taken.
"""

import argparse
import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from tools.rtl import ToolError, run_logged

REQUIRED_PERCENT = 95
PRESETS = ("pynq-z2", "pynq-z2-plus", "kv260-plus")
PROGRAMS = ("sim_test", "rtl_test")


def collect(build: Path, preset: str) -> str:
    """Gives an LCOV report. The tests' copies find the counting models beside them, in lib/."""
    cases = f"*Rtl/*/{preset.replace('-', '_')}"
    folder = build / "coverage" / preset
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    share = folder.with_name("share")
    share.unlink(missing_ok=True)
    share.symlink_to(build / "share")
    for program in PROGRAMS:
        copy = shutil.copy(build / "tests" / program, folder)
        run_logged([copy, f"--gtest_filter={cases}"], folder / f"{program}.log")
    counts = [path.name for path in folder.glob("*.dat")]
    run_logged(["verilator_coverage", "--write-info", "lcov.info", *counts], folder / "merge.log")
    return (folder / "lcov.info").read_text()


def lines_of(report: str) -> Iterator[tuple[str, int]]:
    """Each line's place, and how often it ran."""
    file = ""
    for record in report.splitlines():
        kind, _, value = record.partition(":")
        if kind == "SF":
            file = value
        elif kind == "DA":
            line, count = value.split(",")
            yield f"{file}:{line}", int(count)


def measure(build: Path, preset: str) -> dict[str, float]:
    lines = dict(lines_of(collect(build, preset)))
    if not lines:
        raise ToolError(f"the model of {preset} counted nothing")
    missed = [place for place, count in lines.items() if count == 0]
    for place in missed:
        print(f"{place}: never reached on {preset}", file=sys.stderr)
    percent = 100 * (1 - len(missed) / len(lines))
    return {"lines": len(lines), "missed": len(missed), "percent": round(percent, 1)}


def least(figures: dict[str, dict[str, float]]) -> dict[str, float]:
    return min(figures.values(), key=lambda own: own["percent"])


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev coverage", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the CMake build folder")
    build = parser.parse_args().build.resolve()
    try:
        figures = {preset: measure(build, preset) for preset in PRESETS}
    except (ToolError, OSError) as error:
        print(f"coverage: {error}", file=sys.stderr)
        return 2
    print(json.dumps(least(figures) | {"presets": figures}))
    return 0 if least(figures)["percent"] >= REQUIRED_PERCENT else 1


if __name__ == "__main__":
    sys.exit(main())
