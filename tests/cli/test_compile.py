import json
import os
import pty
import subprocess

import numpy as np
import pytest
from onnx import helper

from tests.cli import models


def test_summary_gives_placement_memory_and_estimates(tiny):
    summary = tiny.compiled.stdout
    assert f"{models.CLASSIFIER_MACS:,} MACs, in 1 job" in summary
    for word in ["pynq-z2", "memory", "estimated", "cycles", "ms at 100 MHz"]:
        assert word in summary


def test_progress_in_a_log_is_plain_lines(tiny):
    lines = tiny.compiled.stderr.splitlines()
    assert 2 <= len(lines) < 20
    assert all(line.isprintable() for line in lines)


def test_progress_on_a_terminal_is_one_line_that_goes(tiny, build_dir, tmp_path):
    ours, theirs = pty.openpty()
    command = ["compile", tiny.model, "-o", tmp_path / "a.frl", "--target", "cpu"]
    subprocess.run(
        [build_dir / "bin/ferrule", *command],
        stderr=theirs,
        env=os.environ | {"TERM": "xterm"},
        check=True,
    )
    shown = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"importing" in shown
    assert b"\n" not in shown
    assert shown.endswith(b"\r\x1b[K")


def test_the_same_inputs_give_the_same_bytes(ferrule, tiny, tmp_path):
    ferrule("compile", tiny.model, "-o", tmp_path / "again.frl", *tiny.options)
    assert (tmp_path / "again.frl").read_bytes() == tiny.int8.read_bytes()


def test_another_target_gives_the_same_answers(ferrule, tiny, tmp_path, npy, outputs_of):
    ferrule("compile", tiny.model, "-o", tmp_path / "a.frl", "--target", "small", *tiny.options)
    assert json.loads(ferrule("inspect", tmp_path / "a.frl", "--json").stdout)["target"] == "small"
    data = npy(models.images(3, seed=3))
    np.testing.assert_array_equal(outputs_of(tmp_path / "a.frl", data), outputs_of(tiny.int8, data))


def test_hosts(ferrule, refused, for_cpu, tmp_path, npy):
    model = models.arithmetic(tmp_path / "m.onnx", [2])
    inputs = ["--input", npy(np.ones(2, "f4"))] * 2
    refused(["run", for_cpu(model, "--host", "cortex-a9"), *inputs], "armv7", "--host")
    both = for_cpu(model, "--host", "cortex-a9", "--host", "native")
    assert "cortex-a9" in json.loads(ferrule("inspect", both, "--json").stdout)["hosts"]
    ferrule("run", both, *inputs)


def test_shape_and_bind(ferrule, for_cpu, outputs_of, tmp_path, npy):
    a, b = np.arange(12, dtype="f4").reshape(2, 2, 3)
    model = models.arithmetic(tmp_path / "m.onnx", ["n", 3])
    bundle = for_cpu(model, "--shape", "a=2x3", "--bind", f"b={npy(b)}")
    inputs = json.loads(ferrule("inspect", bundle, "--json").stdout)["inputs"]
    assert inputs == [{"name": "a", "dtype": "float32", "shape": [2, 3]}]
    np.testing.assert_array_equal(outputs_of(bundle, npy(a)), [a - b, a * b])


def test_an_empty_array_can_be_bound(for_cpu, outputs_of, tmp_path, npy):
    nodes = [helper.make_node("Concat", ["past", "x"], ["y"], axis=0)]
    model = models.save(tmp_path / "m.onnx", nodes, {"past": [0], "x": [2]}, {"y": [2]})
    bundle = for_cpu(model, "--bind", f"past={npy(np.zeros(0, 'f4'))}")
    assert outputs_of(bundle, npy(np.float32([3, 4])))[0].tolist() == [3, 4]


@pytest.fixture
def compile_fails(refused, tmp_path):
    """Checks a refusal, and that it leaves an earlier bundle and nothing else."""

    def run(args, *words):
        output = tmp_path / "out" / "model.frl"
        output.parent.mkdir(exist_ok=True)
        output.write_text("earlier")
        result = refused(["compile", "-o", output, *args], *words)
        assert [path.read_text() for path in output.parent.iterdir()] == ["earlier"]
        return result

    return run


@pytest.mark.parametrize("contents", [b"", b"hello\n", b"\xff" * 999])
def test_a_file_that_is_no_model(compile_fails, tmp_path, contents):
    (tmp_path / "notes.onnx").write_bytes(contents)
    compile_fails([tmp_path / "notes.onnx", "--target", "cpu"], "notes.onnx", "ONNX")


def test_missing_external_data(compile_fails, tmp_path):
    options = {"save_as_external_data": True, "location": "m.onnx.data", "size_threshold": 0}
    model = models.classifier(tmp_path / "m.onnx", **options)
    (tmp_path / "m.onnx.data").unlink()
    compile_fails([model, "--target", "cpu"], "m.onnx.data")


def test_an_unsupported_operator(compile_fails, tmp_path):
    nodes = [helper.make_node("Teleport", ["x"], ["y"], name="beam\x1b[2J")]
    model = models.save(tmp_path / "m.onnx", nodes, {"x": [1]}, {"y": [1]})
    assert "\x1b" not in compile_fails([model, "--target", "cpu"], "Teleport", "beam").stderr


def test_a_float_model_without_calibration(compile_fails, tiny):
    compile_fails([tiny.model], "--calibrate", "--target cpu")


def test_data_that_does_not_suit_the_model(compile_fails, tiny, npy, tmp_path):
    nhwc = npy(models.images(4, seed=1).transpose(0, 2, 3, 1))
    compile_fails([tiny.model, "--calibrate", nhwc], "'image'", "NHWC")
    compile_fails([tiny.model, "--calibrate", f"photo={tiny.calibration}"], "'photo'", "'image'")
    compile_fails([tiny.model, "--target", "cpu", "--preprocess", "imagenet"], "224", "--crop")
    (tmp_path / "two.txt").write_text("cat\ndog\n")
    compile_fails([tiny.model, "--target", "cpu", "--labels", tmp_path / "two.txt"], "2", "7")


@pytest.mark.parametrize(
    ("options", "word"),
    [
        (["--labels", "absent.txt"], "absent.txt"),
        (["--calibrate", "absent"], "absent"),
        (["--calibrate", ""], "empty"),
        (["--target", "zedboard"], "pynq-z2"),
        (["--host", "z80"], "cortex-a9"),
        (["--shape", "1x3"], "NAME="),
        (["--shape", "image=1xx3"], "isn't a shape"),
        (["--shape", "image=1", "--shape", "image=2"], "twice"),
        (["--bind", "image=absent.npy"], "absent.npy"),
        (["--preprocess", "coco"], "imagenet"),
        (["--resize", "8", "--crop", "9"], "--crop 9"),
        (["--resize", "8", "--std", "0"], "--std"),
        (["--resize", "8", "--mean", "1,2"], "three"),
        (["--mean", "0.5"], "--resize"),
        (["--optimize"], "--help"),
    ],
)
def test_bad_options_are_refused_before_any_work(compile_fails, tiny, options, word):
    assert compile_fails([tiny.model, *options], word).stderr.startswith("ferrule: error")


def test_an_unwritable_output_is_refused_before_any_work(refused, tiny, tmp_path):
    for output in [tmp_path / "absent" / "a.frl", tmp_path, tiny.model]:
        result = refused(["compile", tiny.model, "-o", output, "--target", "cpu"], output, "-o")
        assert result.stderr.startswith("ferrule: error")


def test_no_file_that_is_read_is_replaced(refused, tiny, npy):
    data = npy(models.images(1, seed=1))
    before = data.read_bytes()
    for option, value in [("--calibrate", data), ("--bind", f"image={data}"), ("--ranges", data)]:
        refused(["compile", tiny.model, "-o", data, option, value], "-o", "another name")
    measuring = ["--data", data, "--reference", tiny.model]
    refused(["inspect", tiny.int8, "--html", data, *measuring], "--html", "another name")
    assert data.read_bytes() == before
