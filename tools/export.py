"""The zoo's work that needs PyTorch, which takes seconds to import."""

import warnings
from pathlib import Path

import numpy as np
import onnxruntime
import timm
import torch
import torchvision
from numpy.typing import NDArray

from tools import unet, yolo, yolov8

# What keeps torchvision from downloading a backbone or adding heads that only training uses.
TORCHVISION_OPTIONS: dict[str, dict[str, object]] = {
    "googlenet": {"aux_logits": False, "init_weights": True},
    "deeplabv3_mobilenet_v3_large": {"weights_backbone": None},
    "lraspp_mobilenet_v3_large": {"weights_backbone": None},
}

# With seeded weights, forty layers of SiLU amplify any rounding until no signal is left. A positive
# bias keeps them nearer to linear.
BIAS_MEANS = {"yolov8n": 2.0}


class Entry(torch.nn.Module):
    """One result of a model that gives a dictionary."""

    def __init__(self, model: torch.nn.Module, key: str) -> None:
        super().__init__()
        self.model = model
        self.key = key

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return self.model(image)[self.key]


def pretrained(name: str) -> torch.nn.Module:
    if "/" not in name:
        return timm.create_model(f"hf-hub:timm/{name}", pretrained=True).eval()
    from transformers import AutoModelForImageClassification

    return Entry(AutoModelForImageClassification.from_pretrained(name), "logits").eval()


def seeded(name: str, inputs: NDArray[np.float32]) -> torch.nn.Module:
    """Random weights, with batch norms fitted to `inputs` so that every layer carries a signal."""
    torch.manual_seed(0)
    model = _architecture(name).eval()
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d | torch.nn.LayerNorm):
            # timm starts each residual branch at zero, which would hide its errors.
            branch_end = not module.weight.any()
            torch.nn.init.uniform_(module.weight, *((0.1, 0.3) if branch_end else (0.5, 1.5)))
            torch.nn.init.normal_(module.bias, BIAS_MEANS.get(name, 0.0), std=0.2)
    for parameter in model.parameters():
        if parameter.abs().max() < 1e-4:
            torch.nn.init.normal_(parameter, std=0.02)

    norms = [module for module in model.modules() if isinstance(module, torch.nn.BatchNorm2d)]
    for norm in norms:
        norm.train().momentum = 1.0
    if norms:
        with torch.no_grad():
            model(torch.from_numpy(inputs))
    return model.eval()


def _architecture(name: str) -> torch.nn.Module:
    if name == "yolov3_tiny":
        return yolo.YoloV3Tiny()
    if name == "yolov8n":
        return yolov8.YoloV8Nano()
    if name == "unet":
        return unet.UNet()
    if not name.startswith("torchvision:"):
        return timm.create_model(name)
    name = name.removeprefix("torchvision:")
    model = torchvision.models.get_model(name, **TORCHVISION_OPTIONS.get(name, {}))
    segments = name in torchvision.models.list_models(torchvision.models.segmentation)
    return Entry(model, "out") if segments else model


def export(
    model: torch.nn.Module, example: NDArray[np.float32], path: Path, exporter: str
) -> NDArray[np.float32]:
    """Writes `model` with one of the zoo's exporters, and gives its first output for `example`.

    Exporters have written wrong models that pass ONNX's checker, so the file is run and compared.
    """
    arguments = (torch.from_numpy(example),)
    with torch.no_grad():
        results = model(*arguments)
    expected: NDArray[np.float32] = (results[0] if isinstance(results, tuple) else results).numpy()
    if exporter == "pt2":
        torch.export.save(torch.export.export(model, arguments), path)
        return expected
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.simplefilter("ignore", FutureWarning)
        warnings.simplefilter("ignore", torch.jit.TracerWarning)
        torch.onnx.export(
            model,
            arguments,
            path,
            input_names=["image"],
            output_names=["logits"],
            dynamo=exporter == "dynamo",
            external_data=exporter == "dynamo",
            verbose=False,
        )
    # ONNX Runtime would merge zero padding into a max pool, which ignores its own padding.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    found, *_ = onnxruntime.InferenceSession(path, options).run(None, {"image": example})
    np.testing.assert_allclose(
        found, expected, atol=1e-4 * np.abs(expected).max(), err_msg="the export isn't the model"
    )
    return expected
