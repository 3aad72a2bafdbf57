"""Quantized ONNX with 1-D convs, with 16 bits, and with scales that each run finds."""

import json
import logging
import types

import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime import quantization
from onnxruntime.quantization import QuantType
from onnxruntime.transformers import optimizer

from tests.cli.models import sqnr_db
from tests.quantize.test_quantized_onnx import NETWORKS, RANDOM, images, save
from tests.support import exact_onnx
from tools import sequences

SHAPES = {"first": (8, 3, 5), "each": (8, 1, 3), "last": (6, 8, 1), "b": (8,)}
FILTERS = {name: RANDOM.normal(0, 0.3, shape).astype("f4") for name, shape in SHAPES.items()}
SOUND = """c = Conv<strides = [2], pads = [2, 2]>(x, first, b) r = Relu(c)
    d = Conv<group = 8, dilations = [2], pads = [4, 0]>(r, each) s = Add(d, r)
    p = MaxPool<kernel_shape = [2], strides = [2]>(s) y = Conv(p, last)"""


def statically(model, batch, **options):
    logging.getLogger().setLevel(logging.ERROR)
    feeds = ({"x": x[None]} for x in batch)
    reader = types.SimpleNamespace(get_next=lambda: next(feeds, None))
    quantization.quantize_static(model, model.with_stem("quantized"), reader, **options)
    return model.with_stem("quantized")


def dynamically(model, result, **options):
    """Seven bits of weights keep ONNX Runtime's sums from saturating."""
    logging.getLogger().setLevel(logging.ERROR)
    quantization.quantize_dynamic(model, result, reduce_range=True, **options)
    return result


@pytest.fixture
def run(ferrule, tmp_path):
    """Gives the output, whether it is one job with all the MACs, and the warnings."""

    def given(option, arrays):
        for name, array in arrays.items():
            np.save(tmp_path / f"{option}-{name}.npy", array)
            yield from (f"--{option}", f"{name}={tmp_path}/{option}-{name}.npy")

    def run(model, inputs, *options, typical=None, target="pynq-z2"):
        bundle, data = tmp_path / "model.frl", given("calibrate", typical or {})
        compiled = ferrule("compile", model, "-o", bundle, "--target", target, *options, *data)
        report = json.loads(ferrule("inspect", bundle, "--json").stdout)
        ferrule("run", bundle, *given("input", inputs), "--output", tmp_path)
        jobs = sum(step["kind"] == "job" for step in report["steps"])
        return (
            np.load(tmp_path / "output_0.npy"),
            (jobs, report["macs"]["host"]) == (1, 0),
            compiled.stderr,
        )

    return run


@pytest.mark.parametrize("form", list(quantization.QuantFormat), ids=str)
def test_1d_convs_are_one_job(run, tmp_path, form):
    model = save(tmp_path / "float.onnx", SOUND, "(float[1, 3, 144] x) => (float y)", FILTERS)
    typical, x = (images(seed).reshape(-1, 3, 144) for seed in (1, 2))
    model = statically(
        model, typical, quant_format=form, per_channel=True, activation_type=QuantType.QUInt8
    )
    found, is_whole, _ = run(model, {"x": x})
    assert is_whole
    assert sqnr_db(found, exact_onnx.run(model, x)) > 45


@pytest.mark.parametrize(
    ("activations", "weights", "least_db"),
    [
        (QuantType.QInt16, QuantType.QInt8, 50),
        (QuantType.QUInt16, QuantType.QInt8, 50),
        (QuantType.QInt16, QuantType.QInt16, 35),  # The accelerator rounds its weights to 8 bits.
    ],
    ids=str,
)
@pytest.mark.parametrize("name", NETWORKS)
def test_16_bits_are_one_job(run, tmp_path, name, activations, weights, least_db):
    model = save(tmp_path / "float.onnx", NETWORKS[name])
    model = statically(
        model, images(1), per_channel=True, activation_type=activations, weight_type=weights
    )
    found, is_whole, _ = run(model, {"x": images(2)}, target="pynq-z2-plus")
    assert is_whole
    assert sqnr_db(found, exact_onnx.run(model, images(2))) > least_db


def test_calibration_fixes_the_scales_that_each_run_would_find(run, tmp_path):
    model = dynamically(
        save(tmp_path / "float.onnx", NETWORKS["resnet"]),
        tmp_path / "dynamic.onnx",
        weight_type=QuantType.QUInt8,
    )
    session = onnxruntime.InferenceSession(model)
    expected = np.concatenate([session.run(None, {"x": x[None]})[0] for x in images(2)])
    found, is_whole, messages = run(model, {"x": images(2)})
    assert not is_whole
    assert "--calibrate" in messages
    assert sqnr_db(found, expected) > 50

    typical = np.concatenate([images(seed) for seed in range(3, 11)])
    found, is_whole, _ = run(model, {"x": images(2)}, typical={"x": typical})
    assert is_whole
    assert sqnr_db(found, expected) > 25


@pytest.fixture(scope="module")
def minilm(tmp_path_factory):
    """As ONNX Runtime's optimiser leaves it, and as its dynamic quantizer then does."""
    folder = tmp_path_factory.mktemp("minilm")
    optimised = optimizer.optimize_model(
        str(sequences.text_encoder()), "bert", num_heads=12, hidden_size=384
    )
    optimised.save_model_to_file(str(folder / "optimised.onnx"))
    options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    dynamically(folder / "optimised.onnx", folder / "dynamic.onnx", extra_options=options)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "calibrates"), [("optimised", True), ("dynamic", True), ("dynamic", False)]
)
def test_minilm(run, minilm, name, calibrates):
    model = minilm / f"{name}.onnx"
    assert "com.microsoft" in {node.domain for node in onnx.load(model).graph.node}
    typical, unseen = (
        np.concatenate([ids[:, :16] for ids in sequences.sentences(part, 64) if ids.size >= 16])
        for part in ("calibration", "evaluation")
    )
    inputs, typical = ({"ids": x, "mask": np.ones_like(x)} for x in (unseen[:1], typical[:32]))
    found, is_whole, _ = run(
        model,
        inputs,
        *("--shape", "ids=1,16", "--shape", "mask=1,16"),
        typical=typical if calibrates else None,
        target="pynq-z2-plus",
    )
    ours, theirs = (
        found[0].mean(0),
        onnxruntime.InferenceSession(model).run(None, inputs)[0][0].mean(0),
    )
    assert ours @ theirs / np.linalg.norm(ours) / np.linalg.norm(theirs) > 0.99
    assert is_whole == calibrates
