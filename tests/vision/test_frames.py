"""Frames of any size and format, from Python and C, here and on a server."""

import json
import subprocess

import numpy as np
import pytest
import torch

import ferrule as package
from tests.cli import models as small
from tests.vision import frames, models

FORMATS = ["rgb", "yuyv", "nv12"]
SIDE = 10


def seen(frame, pixel_format, shape=(1, 3, SIDE, SIDE), **options):
    program = torch.export.export(frames.Probe(), (torch.zeros(shape),))
    bundle = package.compile(program, target="cpu", detect="boxes", **options)
    found = package.load(bundle).submit_frame(frame, pixel_format).result()
    levels = np.reshape([each.class_index for each in found], shape[1:])
    return levels if shape[-1] == 3 else levels.transpose(1, 2, 0)


def noise(width, height):
    return np.random.default_rng(width).integers(90, 166, (height, width, 3), np.uint8)


@pytest.mark.parametrize("pixel_format", FORMATS)
@pytest.mark.parametrize("size", [(64, 48), (6, 4), (2, 2), (SIDE, SIDE)])
def test_a_stretched_frame_is_interpolated_bilinearly(pixel_format, size):
    frame, rgb = frames.encode(noise(*size), pixel_format)
    found = seen(frame, pixel_format, resize=(SIDE, SIDE))
    np.testing.assert_allclose(found, frames.resized(rgb, SIDE, SIDE), atol=2.2)


def test_crops_letterboxes_layouts_and_channel_orders():
    frame, rgb = frames.encode(noise(80, 40), "yuyv")
    cropped = frames.resized(rgb, 12, 24)[1:11, 7:17]
    np.testing.assert_allclose(seen(frame, "yuyv", resize=12, crop=SIDE), cropped, atol=2.2)
    found = seen(frame, "yuyv", (1, SIDE, SIDE, 3), resize=12, crop=SIDE, camera=True, bgr=True)
    np.testing.assert_allclose(found, cropped[..., ::-1], atol=2.2)
    found = seen(frame, "yuyv", (1, 1, SIDE, SIDE), resize=12, crop=SIDE)
    np.testing.assert_allclose(found[..., 0], cropped @ [0.299, 0.587, 0.114], atol=2.2)

    boxed = np.pad(frames.resized(rgb, 5, 10), [(2, 3), (0, 0), (0, 0)], constant_values=114)
    np.testing.assert_allclose(seen(frame, "yuyv", resize=SIDE, letterbox=True), boxed, atol=2.2)
    frame, rgb = frames.encode(noise(30, 80), "nv12")
    boxed = np.pad(frames.resized(rgb, 10, 3), [(0, 0), (0, 7), (0, 0)], constant_values=7)
    found = seen(frame, "nv12", resize=SIDE, letterbox=True, place="corner", pad=7)
    np.testing.assert_allclose(found, boxed, atol=2.2)


@pytest.mark.parametrize("colour", [(255, 0, 0), (0, 255, 0), (0, 0, 255), (255,) * 3, (0,) * 3])
def test_the_purest_colours_come_back(colour):
    frame, _ = frames.encode(np.full((4, 4, 3), colour), "nv12")
    np.testing.assert_allclose(seen(frame, "nv12", resize=SIDE)[0, 0], colour, atol=1)


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classifier")
    pixels = np.random.default_rng(0).integers(0, 256, (16, small.SIDE, small.SIDE, 3), np.uint8)
    options = {"resize": small.SIDE, "mean": 0.5, "std": 0.25, "labels": small.CLASSES}
    bundle = package.compile(
        small.classifier(folder / "m.onnx"), camera=True, calibrate=pixels, **options
    )
    bundle.save(folder / "m.frl")
    return folder / "m.frl"


def test_a_classifier_gives_its_five_best_classes(classifier):
    frame, model = models.scene(small.SIDE, small.SIDE), package.load(classifier)
    expected = torch.from_numpy(model.run(frame[None])[0][0]).softmax(0).topk(5)
    found = model.submit_frame(frame).result()
    assert [each.label for each in found] == [small.CLASSES[k] for k in expected.indices]
    np.testing.assert_allclose([each.score for each in found], expected.values, rtol=1e-5)
    assert found[0][:4] == (0, 0, small.SIDE, small.SIDE)


@pytest.mark.parametrize("pixel_format", FORMATS)
@pytest.mark.parametrize("device", ["sim", "board", "server"])
def test_c_takes_frames_with_strides(
    ferrule, build_dir, serve, classifier, pixel_format, device, tmp_path
):
    frame, _ = frames.encode(models.scene(62, 38), pixel_format)
    expected = package.load(classifier).submit_frame(frame, pixel_format).result()
    rows = np.pad(frame.reshape(len(frame), -1), [(0, 0), (0, 5)], constant_values=255)
    (tmp_path / "frame").write_bytes(rows.tobytes())

    server = serve(board=()) if device == "server" else None
    described = FORMATS.index(pixel_format), 62, 38, rows.shape[1]
    program = build_dir / "tests/run_frame", classifier, server.address if server else device
    command = *program, tmp_path / "frame", *described
    if device == "board":
        printed = ferrule("virtual-board", "--", *command).stdout
    else:
        environment = {"FERRULE_KEY_FILE": str(server.key)} if server else {}
        printed = subprocess.check_output(list(map(str, command)), env=environment, text=True)
    np.testing.assert_allclose(json.loads(printed), [each[:6] for each in expected], atol=1e-6)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((8, 8, 4), {}, r"rgb is uint8\[height, width, 3\], not uint8\[8, 8, 4\]"),
        ((8, 7, 2), {"pixel_format": "yuyv"}, "even width, not 7"),
        ((8, 8), {"pixel_format": "nv12"}, r"height \* 3 / 2"),
        ((0, 8, 3), {}, "from 1 to 16384"),
        ((1, 16385, 3), {}, "from 1 to 16384"),
        ((8, 8, 3), {"pixel_format": "bgr"}, "use rgb, yuyv or nv12"),
        ((8, 8, 3), {"min_score": 25}, "from 0 to 1"),
    ],
)
def test_a_wrong_frame_is_refused(classifier, shape, options, message):
    with pytest.raises(package.InputError, match=message):
        package.load(classifier).submit_frame(np.zeros(shape, np.uint8), **options)


@pytest.mark.parametrize(
    ("options", "message"), [({}, "nothing says how"), ({"resize": (64, 96)}, "with --detect")]
)
def test_a_model_that_takes_no_frames_says_what_it_lacks(options, message, tmp_path):
    bundle = package.compile(models.mirror(tmp_path / "m.onnx"), target="cpu", **options)
    with pytest.raises(package.InputError, match=message):
        package.load(bundle).submit_frame(np.zeros((8, 8, 3), np.uint8))


def test_the_estimate_has_each_step_and_names_the_bottleneck(ferrule, classifier, tmp_path):
    report = package.Bundle.read(classifier).inspect()
    whole, steps = (
        report["estimated_seconds"],
        [step["estimated_seconds"] for step in report["steps"]],
    )
    assert report["estimated_host"] == {"cpu": "cortex-a9", "clock_mhz": 650}
    assert whole["accelerator"] == pytest.approx(report["estimated_cycles"] / 100e6)
    assert all(step["host"] > 0 for step in steps)
    assert whole["host"] == pytest.approx(sum(step["host"] for step in steps))
    assert whole["total"] == pytest.approx(whole["host"] + whole["accelerator"])
    assert all(report["estimated_frame_seconds"][name]["host"] > whole["host"] for name in FORMATS)
    assert "bound by the" in ferrule("inspect", classifier).stdout
    ferrule("inspect", classifier, "--html", tmp_path / "page.html")
    assert "converting the frame" in (tmp_path / "page.html").read_text()

    model = small.classifier(tmp_path / "m.onnx", side=64)
    slow = package.compile(model, calibrate=np.ones((2, 3, 64, 64), "f4"), keep_float="stem")
    assert slow.inspect()["bottleneck"] == "step 0 (host)"
    assert "bound by the host in step 0 (host)" in str(slow)
