"""The options of `compile` that steer quantization, and the error of each layer."""

import json
import re

import numpy as np
import onnx
import pytest
from PIL import Image

from tests.cli import models


@pytest.fixture
def inspect(ferrule):
    return lambda bundle: json.loads(ferrule("inspect", bundle, "--json").stdout)


@pytest.fixture
def evaluate(ferrule):
    def run(bundle, model, data, *options):
        command = ["eval", bundle, "--data", data, "--reference", model, "--json", *options]
        return json.loads(ferrule(*command).stdout)

    return run


@pytest.fixture(scope="module")
def fragile(ferrule, tiny, tmp_path_factory):
    """A model with one layer that int8 ruins, and its bundle."""
    model = models.fragile(tmp_path_factory.mktemp("fragile") / "m.onnx")
    ferrule("compile", model, "-o", model.with_suffix(".frl"), "--calibrate", tiny.calibration)
    return model, model.with_suffix(".frl")


def test_saved_ranges_need_no_data(ferrule, tiny, tmp_path, npy, outputs_of):
    ranges, bundle = tmp_path / "ranges.json", tmp_path / "a.frl"
    ferrule("compile", tiny.model, "-o", bundle, *tiny.options, "--save-ranges", ranges)
    ferrule("compile", tiny.model, "-o", bundle, "--target", "kv260", "--ranges", ranges)
    data = npy(models.images(3, seed=3))
    np.testing.assert_array_equal(outputs_of(bundle, data), outputs_of(tiny.int8, data))


def test_an_edited_range_takes_effect(ferrule, evaluate, tiny, tmp_path):
    path, bundle = tmp_path / "ranges.json", tmp_path / "a.frl"
    ferrule("compile", tiny.model, "-o", bundle, *tiny.options, "--save-ranges", path)
    file = json.loads(path.read_text())
    [name] = [name for name in file["ranges"] if name.startswith("image")]
    file["ranges"][name] = [-1, 1]
    path.write_text("\ufeff" + json.dumps(file, indent=1).replace("\n", "\r\n"))
    ferrule("compile", tiny.model, "-o", bundle, "--ranges", path)

    images = np.load(tiny.calibration)
    clipped = models.classify(tiny.model, images.clip(-1, 1))
    expected = models.sqnr_db(clipped, models.classify(tiny.model, images))
    found = evaluate(bundle, tiny.model, tiny.calibration)["sqnr_db"]
    assert found == pytest.approx(expected, abs=0.5)


def test_a_layer_kept_in_float_runs_on_the_host(ferrule, inspect, tiny, tmp_path):
    bundle = tmp_path / "a.frl"
    summary = ferrule("compile", tiny.model, "-o", bundle, *tiny.options, "--keep-float", "head")
    assert "kept in float  head" in summary.stdout
    report = inspect(bundle)
    assert report["float_layers"] == ["head"]
    places = {layer["name"]: layer["on_accelerator"] for layer in report["layers"] if layer["macs"]}
    assert places == {"stem": True, "head": False}


def test_layer_errors_match_onnx_runtime(evaluate, tiny, tmp_path, npy, outputs_of):
    batch = np.load(tiny.calibration)[:6]
    report = evaluate(tiny.int8, tiny.model, npy(batch), "--layers")
    shared = evaluate(tiny.int8, tiny.model, npy(batch), "--layers", "--jobs", 3)
    assert shared == report | {"timing": shared["timing"]}
    figures = [layer["sqnr_db"] for layer in report["layers"]]
    assert figures == sorted(figures)

    layers = {layer["name"]: layer for layer in report["layers"]}
    assert 25 < layers["stem"]["sqnr_db"] < 60
    [logits] = outputs_of(tiny.int8, npy(batch))
    expected = models.classify(tiny.model, batch)
    assert layers["head"]["sqnr_db"] == pytest.approx(models.sqnr_db(logits, expected), abs=0.01)
    assert layers["head"]["largest_error"] == pytest.approx(abs(logits - expected).max(), rel=0.01)


def test_a_loss_is_found_and_fixed(ferrule, evaluate, fragile, tiny, tmp_path, npy):
    model, bundle = fragile
    data = npy(np.load(tiny.calibration)[:6])
    before = evaluate(bundle, model, data, "--layers")
    assert max(before["layers"], key=lambda layer: layer["drop_db"] or 0)["name"] == "cancel"
    assert before["sqnr_db"] < 15
    text = ferrule("eval", bundle, "--data", data, "--reference", model, "--layers").stdout
    assert "drops most at 'cancel'" in text

    options = ["--calibrate", tiny.calibration, "--goal-sqnr", 25]
    assert "in 1 job" in ferrule("compile", model, "-o", tmp_path / "a.frl", *options).stdout
    after = evaluate(tmp_path / "a.frl", model, data, "--layers")
    assert after["sqnr_db"] > 22
    assert after["layers"][0]["sqnr_db"] > 22


def test_layers_of_a_model_with_a_fixed_shape(ferrule, evaluate, tiny, tmp_path):
    model = models.classifier(tmp_path / "m.onnx", side="side")
    shape = ["--shape", "image=1x3x16x16"]
    ferrule("compile", model, "-o", tmp_path / "m.frl", *tiny.options, *shape)
    report = evaluate(tmp_path / "m.frl", model, tiny.calibration, "--layers", *shape)
    assert {"stem", "head"} <= {layer["name"] for layer in report["layers"]}


def test_a_camera_takes_pixels(ferrule, inspect, evaluate, tiny, tmp_path, npy, outputs_of):
    mean, std = np.array([0.4, 0.5, 0.6], "f4"), np.array([0.2, 0.25, 0.3], "f4")
    pixels = (models.images(12, seed=4) * 60 + 128).clip(0, 255).astype("u1").transpose(0, 2, 3, 1)
    photos, bundle = tmp_path / "photos", tmp_path / "a.frl"
    photos.mkdir()
    for i, image in enumerate(pixels):
        Image.fromarray(image).save(photos / f"{i:02}.png")
    options = ["--crop", 16, "--mean", "0.4,0.5,0.6", "--std", "0.2,0.25,0.3", "--camera"]
    ferrule("compile", tiny.model, "-o", bundle, "--calibrate", photos, *options)
    assert inspect(bundle)["inputs"] == [
        {"name": "image", "dtype": "uint8", "shape": [1, 16, 16, 3]}
    ]

    [logits] = outputs_of(bundle, npy(pixels))
    np.testing.assert_array_equal(outputs_of(bundle, photos)[0], logits)
    normalised = ((pixels.astype("f4") / 255 - mean) / std).transpose(0, 3, 1, 2)
    expected = models.sqnr_db(logits, models.classify(tiny.model, normalised))
    assert expected > 25
    report = evaluate(bundle, tiny.model, photos, "--layers")
    assert report["sqnr_db"] == pytest.approx(expected, abs=0.05)
    assert report["layers"][0]["sqnr_db"] > 25


@pytest.mark.parametrize("channels_last", [False, True])
def test_ranges_serve_with_or_without_a_camera(ferrule, tmp_path, outputs_of, channels_last):
    model, photos = models.classifier(tmp_path / "m.onnx"), tmp_path / "photos"
    if channels_last:
        nodes = [onnx.helper.make_node("MatMul", ["image", "w"], ["y"])]
        weights = {"w": np.float32([[1, 2], [-3, 1], [2, 0.5]])}
        models.save(model, nodes, {"image": [1, 16, 16, 3]}, {"y": None}, weights)
    photos.mkdir()
    for i, image in enumerate((models.images(8, seed=4) * 60 + 128).clip(0, 255).astype("u1")):
        Image.fromarray(image.transpose(1, 2, 0)).save(photos / f"{i}.png")
    command = ["compile", model, "-o", tmp_path / "a.frl", "--crop", 16, "--std", "0.2,0.25,0.3"]
    for saving, reading in ([], ["--camera"]), (["--camera"], []):
        ferrule(*command, *saving, "--calibrate", photos, "--save-ranges", tmp_path / "r.json")
        expected = outputs_of(tmp_path / "a.frl", photos)
        ferrule(*command, *reading, "--ranges", tmp_path / "r.json")
        np.testing.assert_array_equal(outputs_of(tmp_path / "a.frl", photos), expected)


def test_refusals(refused, tiny, tmp_path):
    output = tmp_path / "a.frl"
    command = ["compile", tiny.model, "-o", output]
    (tmp_path / "ranges.json").write_text("{")
    refused([*command, "--ranges", tmp_path / "ranges.json"], "ranges.json")
    refused([*command, "--save-ranges", tmp_path / "r.json"], "--calibrate")
    refused([*command, *tiny.options, "--save-ranges", output], "--save-ranges", "another name")
    refused([*command, *tiny.options, "--keep-float", "tail"], "'tail'", "inspect")
    refused([*command, *tiny.options, "--goal-sqnr", "0"], "--goal-sqnr")
    refused([*command, "--calibrate", tiny.calibration, "--camera"], "--preprocess")
    assert not output.exists()

    layers = ["--data", tiny.calibration, "--layers"]
    refused(["eval", tiny.int8, *layers, "--against", "rtl"], "--reference")
    refused(["eval", tiny.int8, *layers, "--reference", tiny.float], "rather than the bundle")
    refused(["eval", tiny.float, *layers, "--reference", tiny.model], "wasn't quantized")


@pytest.mark.parametrize(
    ("scale", "side", "key"), [(1.05, 16, "(reshape) 4"), (0.75, "side", "(reshape) 11")]
)
def test_ranges_find_a_resize_by_the_keys_of_release_1(ferrule, tiny, tmp_path, scale, side, key):
    model, ranges = models.classifier(tmp_path / "m.onnx", side=side), tmp_path / "r.json"
    proto = onnx.load(model)
    scales = onnx.numpy_helper.from_array(np.float32([1, 1, scale, scale]), "scales")
    proto.graph.initializer.append(scales)
    proto.graph.node[0].input[0] = "resized"
    inputs = ["image", "", "scales"]
    resize = onnx.helper.make_node("Resize", inputs, ["resized"], name="zoom", mode="linear")
    proto.graph.node.insert(0, resize)
    onnx.save(proto, model)

    command = ["compile", model, "--target", "cpu", "-o"]
    ferrule(*command, tmp_path / "a.frl", "--calibrate", tiny.calibration, "--save-ranges", ranges)
    # A resize that keeps the size does nothing now, so the range is the input's.
    text, count = re.subn(r'"(zoom|image) \([^"]*"', f'"zoom {key}"', ranges.read_text())
    assert count > 0
    ranges.write_text(text)
    ferrule(*command, tmp_path / "b.frl", "--ranges", ranges)
    for name in "ab":
        bundle = tmp_path / f"{name}.frl"
        ferrule("run", bundle, "--input", tiny.calibration, "--output", tmp_path / name)
    assert (tmp_path / "a/output_0.npy").read_bytes() == (tmp_path / "b/output_0.npy").read_bytes()
