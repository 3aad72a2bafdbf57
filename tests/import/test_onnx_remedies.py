"""Opsets and old attributes: what loads, and whether a refusal's advice works."""

import shlex
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest

from tests.support.model_server import RefusedError, assert_match

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(2, 3, 4)).astype("f4")


def refusal(server, model):
    with pytest.raises(RefusedError) as error:
        server.graph(model)
    return str(error.value)


def mended(server, model):
    """Runs the command on the last line of the refusal's advice."""
    [command] = [line for line in refusal(server, model).splitlines() if "python -c" in line]
    paths = {"python": sys.executable, "OLD.onnx": model, "NEW.onnx": model.with_name("new.onnx")}
    subprocess.run([paths.get(word, word) for word in shlex.split(command)], check=True)
    return paths["NEW.onnx"]


@pytest.mark.parametrize("opset", [1, 6])
def test_the_command_for_an_old_opset_works(server, save, opset):
    text = """g (float[2,3,4] x, float[4] k) => (float[2,3,4] y) {
        s = Add<broadcast = 1>(x, k) y = Relu(s) }"""
    model, k = save(text, opset), np.float32([1, 2, 3, -1])
    assert f"opset {opset}, which is too old" in refusal(server, model)
    assert_match(server.run(mended(server, model), X, k), [np.maximum(X + k, 0)])


def test_an_old_attribute_under_a_newer_opset(server, save):
    model = save("g (float[3] x) => (y) { y = Add<broadcast = 1>(x, x) }", 9)
    assert "upgrade the original file with onnx.version_converter" in refusal(server, model)


def batch_norm(save, shape):
    parameters = {name: RANDOM.uniform(0.5, 2, shape).astype("f4") for name in "sbmv"}
    text = """g (float[2,3,4] x) => (float[2,3,4] y) {
        y = BatchNormalization<spatial = 0>(x, s, b, m, v) }"""
    return save(text, 7, **parameters)


def onnx_runtimes(model):
    return onnxruntime.InferenceSession(model).run(None, {"x": X})


def test_batch_norm_with_parameters_for_each_element(server, save):
    model = batch_norm(save, (3, 4))
    assert_match(server.run(model, X), onnx_runtimes(model))


def test_the_command_for_a_mistaken_spatial_works(server, save):
    model = mended(server, batch_norm(save, 3))
    assert_match(server.run(model, X), onnx_runtimes(model))


def test_opset_27_changes_only_range(server, save):
    text = """g (float[2,3,4] x) => (y, r) {
        y = Softmax(x) wide = Range<stash_type = 1>(start, end, step) r = Cast<to = 1>(wide) }"""
    bounds = {"start": np.float16(2040), "end": np.float16(2060), "step": np.float16(1)}
    expected = [np.exp(X) / np.exp(X).sum(-1, keepdims=True), np.arange(2040, 2060).astype("f2")]
    assert_match(server.run(save(text, 27, **bounds), X), [each.astype("f4") for each in expected])
    in_half = save(text.replace("stash_type = 1", "stash_type = 10"), 27, **bounds)
    assert "'stash_type'" in refusal(server, in_half)
    new = save("g (float[2,3,4] x) => (y) { y = LinearAttention(x, x, x) }", 27)
    assert "LinearAttention (node 'y')" in refusal(server, new)


def test_a_model_without_an_opset(server, save):
    model = onnx.load(save("g (float[3] x) => (y) { y = Relu(x) }"))
    model.ClearField("opset_import")
    assert "states no opset" in refusal(server, save(model))


@pytest.fixture
def compile_(ferrule, tmp_path):
    def run(model, *options, status=2):
        command = "compile", model, "-o", tmp_path / "a.frl", "--target", "cpu", *options
        return ferrule(*command, status=status).stderr

    return run


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ('["p"] y = Relu(x) ["q"] y = Neg(x)', "called 'y': the output of node 'q' (Neg)"),
        ('["p"] x = Relu(x) y = Neg(x)', "its output has its input's name, 'x'"),
    ],
)
def test_tensors_of_one_name(compile_, save, nodes, cause):
    message = compile_(save(f"g (float[3] x) => (y) {{ {nodes} }}"))
    assert cause in message
    assert "a name of its own" in message
