"""Models that are no float32 image classifier, on the accelerator and under `eval`."""

import json

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest

from tests.cli import models

RANDOM = np.random.default_rng(0)
WEIGHTS = {"w": (8, 8), "v": (8, 8), "taps": (6, 5, 3)}
CONSTANTS = {name: RANDOM.normal(0, 0.3, shape).astype("f4") for name, shape in WEIGHTS.items()}
CONSTANTS |= {"zero": np.float32(0), "large": np.float32(640), "first": np.int64([0])}
CONSTANTS |= {"half": CONSTANTS["w"].astype("f2")}
DATA = RANDOM.normal(0, 1, (40, 5, 8)).astype("f4")


@pytest.fixture
def build(ferrule, npy, tmp_path):
    """Gives a model of x, and its bundle."""

    def build(body, *options, inputs="float[n, 5, 8] x", outputs="float y", data=DATA, status=0):
        header = '<ir_version: 10, opset_import: ["" : 21]>'
        model = onnx.parser.parse_model(f"{header} m ({inputs}) => ({outputs}) {{ {body} }}")
        for output in model.graph.output:
            output.type.tensor_type.ClearField("shape")
        for name in {name for node in model.graph.node for name in node.input} & set(CONSTANTS):
            model.graph.initializer.append(onnx.numpy_helper.from_array(CONSTANTS[name], name))
        path = npy(data).with_suffix(".onnx")
        onnx.save(model, path)
        command = "compile", path, "-o", path.with_suffix(".frl"), "--calibrate", npy(data)
        return path, path.with_suffix(".frl"), ferrule(*command, *options, status=status).stderr

    return build


@pytest.fixture
def evaluate(ferrule, npy):
    def run(bundle, reference, *options, status=0):
        command = "eval", bundle, "--data", npy(DATA), "--reference", reference, "--json"
        result = ferrule(*command, *options, status=status)
        return json.loads(result.stdout) if result.stdout else result.stderr

    return run


LAYERS = {
    "a 1-D conv": ("c = Conv<pads = [1, 1]>(x, taps) y = Relu(c)", "f4"),
    "a constant on the left": ("t = Transpose<perm = [0, 2, 1]>(x) y = MatMul(w, t)", "f4"),
    "an open batch second": (
        "t = Transpose<perm = [1, 0, 2]>(x) a = MatMul(t, w) s = Add(a, t) y = MatMul(s, v)",
        "f4",
    ),
    "float16": ("a = MatMul(x, half) r = Relu(a) y = MatMul(r, half)", "f2"),
}


@pytest.mark.parametrize("name", LAYERS)
def test_its_products_reach_the_accelerator(build, ferrule, npy, outputs_of, name):
    body, dtype = LAYERS[name]
    data, kind = DATA.astype(dtype), "float" if dtype == "f4" else "float16"
    model, bundle, _ = build(body, inputs=f"{kind}[n, 5, 8] x", outputs=f"{kind} y", data=data)
    macs = json.loads(ferrule("inspect", bundle, "--json").stdout)["macs"]
    assert macs["host"] == 0 < macs["accelerator"]
    [expected] = onnxruntime.InferenceSession(model).run(None, {"x": data})
    [found] = outputs_of(bundle, npy(data))
    assert found.dtype == expected.dtype
    assert models.sqnr_db(found, expected) > 30


def test_a_size_found_in_the_data_goes_to_the_host_and_is_left_out_of_eval(build, evaluate):
    body = """a = MatMul(x, w) p = Greater(a, zero) at = NonZero(p) t = Transpose(at)
        kept = GatherND(a, t) row = Unsqueeze(kept, first) column = Transpose(row)
        peaks = ReduceMax(v, first) wide = Mul(column, peaks) u = Unsqueeze(wide, first)
        y = MatMul(u, v)"""
    model, bundle, _ = build(body, inputs="float[1, 5, 8] x")
    report = evaluate(bundle, model, "--layers")
    assert 0 < report["unlike_sizes"] < len(DATA)
    assert report["layers"]


def test_agreement_is_of_the_classes_that_a_model_picks_itself(build, evaluate):
    picking = "a = MatMul(x, {}) y = ArgMax<axis = 2>(a)"
    model, bundle, _ = build(picking.format("w"), outputs="int64 y")
    other, *_ = build(picking.format("v"), outputs="int64 y")
    assert 0.9 < evaluate(bundle, model)["agreement"] <= 1
    assert evaluate(bundle, other)["agreement"] < 0.4
    *_, message = build(picking.format("w"), "--goal-sqnr", 40, outputs="int64 y", status=2)
    assert "float32 outputs" in message


def test_a_batch_of_picked_classes_has_a_top1(build, ferrule, npy, outputs_of, tmp_path):
    body, rows = "a = MatMul(x, w) y = ArgMax<axis = 1, keepdims = 0>(a)", DATA[:, 0]
    _, bundle, _ = build(body, inputs="float[4, 8] x", outputs="int64 y", data=rows)
    [truth] = outputs_of(bundle, npy(rows))
    truth[:10] += 1
    np.savetxt(tmp_path / "truth.csv", truth, "%d")
    command = "eval", bundle, "--data", npy(rows), "--truth", tmp_path / "truth.csv", "--json"
    report = json.loads(ferrule(*command).stdout)
    assert (report["samples"], report["top1"]) == (40, 0.75)


def test_the_worst_output_counts_and_a_map_has_no_agreement(build, evaluate):
    body = "a = MatMul(x, w) y = Mul(a, large) b = MatMul(x, {}) z = Sigmoid(b)"
    model, bundle, _ = build(body.format("v"), outputs="float y, float z")
    other, *_ = build(body.format("w"), outputs="float y, float z")
    assert evaluate(bundle, other)["sqnr_db"] < 15 < 30 < evaluate(bundle, model)["sqnr_db"]
    assert evaluate(bundle, model)["agreement"] is None
    assert "--min-sqnr" in evaluate(bundle, model, "--min-agreement", "1%", status=2)
