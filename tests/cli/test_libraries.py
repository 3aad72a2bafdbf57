"""The two libraries that users link, and what the program links itself."""

import re
import subprocess

import numpy as np
import pytest

from tests.cli import models


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    ("library", "left_out"),
    [
        ("libferrule.so", set()),
        ("libferrule_runtime.so", {"ferrule_compile", "ferrule_compile_graph"}),
    ],
)
def test_a_library_exports_the_public_api_alone(build_dir, pytestconfig, library, left_out):
    header = (pytestconfig.rootpath / "api/ferrule.h").read_text()
    declared = set(re.findall(r"^FERRULE_API [^(]*?(ferrule_\w+)\(", header, re.MULTILINE))
    symbols = output_of("nm", "-D", "--defined-only", "-j", build_dir / "lib" / library)
    assert {symbol.split("@")[0] for symbol in symbols.split()} == declared - left_out


@pytest.mark.parametrize("path", ["bin/ferrule", "lib/libferrule_runtime.so"])
def test_running_needs_no_heavy_library(build_dir, path):
    contents = output_of("nm", build_dir / path) + output_of("ldd", build_dir / path)
    assert not re.search(r"_ZN4llvm|libLLVM|protobuf|libvips|Verilated", contents)


def test_the_runtime_needs_no_glib(build_dir):
    assert "libglib" not in output_of("ldd", build_dir / "lib/libferrule_runtime.so")


def test_a_c_program_compiles_and_runs_a_model(build_dir, tmp_path):
    model = models.classifier(tmp_path / "m.onnx", batch="n")
    printed = output_of(build_dir / "tests/compile_and_run", model, tmp_path / "m.frl")
    ramp = (np.arange(3 * models.SIDE**2, dtype="f4") / 256 - 1).reshape(1, 3, 16, 16)
    logits = np.array(printed.split(), "f4")
    assert 25 < models.sqnr_db(logits, models.classify(model, ramp)[0]) < 80
    assert (tmp_path / "m.frl").exists()
