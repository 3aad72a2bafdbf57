"""NaN and infinity in weights or calibration data are refused, under their tensor's name."""

import numpy as np
import pytest
import torch
from onnx import helper

from tests.cli import models

SHAPES = {"w": (2, 2, 1, 1), "table": (3, 2), "gates": (1, 8, 2), "loop": (1, 8, 2)}
NORM = ["x", "scale", "bias", "mean", "variance"]
LAYERS = {
    "Conv": ({"x": [1, 2, 1, 1]}, ["x", "w"], {}),
    "BatchNormalization": ({"x": [1, 2, 1, 1]}, NORM, {}),
    "LayerNormalization": ({"x": [1, 2]}, NORM[:3], {}),
    "Gather": ({"x": [3]}, ["table", "index"], {}),
    "LSTM": ({"x": [2, 1, 2]}, ["x", "gates", "loop"], {"hidden_size": 2}),
}


@pytest.mark.parametrize(
    ("layer", "name", "number"),
    [
        ("Conv", "w", "nan"),
        ("Conv", "w", "-inf"),
        ("BatchNormalization", "scale", "inf"),
        ("BatchNormalization", "variance", "inf"),
        ("BatchNormalization", "mean", "nan"),
        ("LayerNormalization", "scale", "inf"),
        ("Gather", "table", "nan"),
        ("LSTM", "gates", "nan"),
        ("LSTM", "loop", "inf"),
    ],
)
def test_in_onnx_weights(refused, tmp_path, layer, name, number):
    inputs, operands, attributes = LAYERS[layer]
    weights = {n: np.ones(SHAPES.get(n, 2), "f4") for n in operands if n not in ("x", "index")}
    weights[name].flat[1] = float(number)
    nodes = [helper.make_node(layer, operands, ["y"], **attributes)]
    if "index" in operands:
        nodes.append(helper.make_node("ArgMax", ["x"], ["index"]))
    model = models.save(tmp_path / "m.onnx", nodes, inputs, {"y": None}, weights)
    command = "compile", model, "-o", tmp_path / "m.frl", "--target", "cpu"
    refused(command, f"element 1 of the weights '{name}' is {number}")


def test_a_masked_tensor_may_be_scaled(for_cpu, outputs_of, npy, tmp_path):
    nodes = [
        helper.make_node("Concat", ["x", "mask"], ["padded"], axis=0),
        helper.make_node("Div", ["padded", "temperature"], ["scaled"]),
        helper.make_node("Softmax", ["scaled"], ["y"]),
    ]
    weights = {"mask": np.full(2, -np.inf, "f4"), "temperature": np.float32([2])}
    bundle = for_cpu(models.save(tmp_path / "m.onnx", nodes, {"x": [2]}, {"y": [4]}, weights))
    [y] = outputs_of(bundle, npy(np.ones(2, "f4")))
    np.testing.assert_allclose(y, [0.5, 0.5, 0, 0], atol=1e-7)


def test_in_pytorch_weights(refused, tmp_path):
    layer = torch.nn.Sequential(torch.nn.Linear(2, 2))
    layer[0].weight.data[1, 0] = torch.inf
    torch.export.save(torch.export.export(layer, (torch.ones(1, 2),)), tmp_path / "m.pt2")
    command = "compile", tmp_path / "m.pt2", "-o", tmp_path / "m.frl", "--target", "cpu"
    refused(command, "element 2 of the weights '0.weight' is inf")


@pytest.mark.parametrize("number", [np.nan, np.inf])
def test_in_calibration_data(refused, tiny, npy, tmp_path, number):
    data = models.images(4, seed=1)
    data[2, 1, 3, 3] = number
    command = "compile", tiny.model, "-o", tmp_path / "m.frl", "--calibrate", npy(data)
    refused(command, "'image'", "sample 3 of 4")
