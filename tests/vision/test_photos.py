"""Letterboxes and stretches against Pillow, and what `run --draw` writes."""

import numpy as np
import pytest
from PIL import Image

from tests.vision import models
from tests.vision.models import HEIGHT, WIDTH

SIZE = "--resize", f"{HEIGHT}x{WIDTH}"


@pytest.fixture
def compiled(ferrule, tmp_path):
    def build(model, *options):
        ferrule("compile", model, "-o", tmp_path / "a.frl", "--target", "cpu", *options)
        return tmp_path / "a.frl"

    return build


@pytest.mark.parametrize("size", [(301, 117), (75, 200), (41, 19), (50, 130), (WIDTH, HEIGHT)])
@pytest.mark.parametrize("fit", ["stretch", "centre", "corner"])
def test_a_photo_is_fitted_as_detectors_expect(ferrule, compiled, size, fit, tmp_path):
    photo = Image.fromarray(models.scene(*size))
    photo.save(tmp_path / "photo.png")
    factor = min(WIDTH / size[0], HEIGHT / size[1])
    rounded = round if fit == "centre" else lambda side: int(side + 1e-9)
    scaled = (WIDTH, HEIGHT) if fit == "stretch" else tuple(rounded(side * factor) for side in size)
    corner = ((WIDTH - scaled[0]) // 2, (HEIGHT - scaled[1]) // 2) if fit == "centre" else (0, 0)
    expected = Image.new("RGB", (WIDTH, HEIGHT), (114,) * 3)
    expected.paste(photo.resize(scaled, Image.Resampling.BILINEAR), corner)

    options = () if fit == "stretch" else ("--letterbox", "--place", fit)
    units = "--mean", "0,0.1,0.2", "--std", 1 / 255, "--bgr"
    bundle = compiled(models.mirror(tmp_path / "model.onnx"), *SIZE, *options, *units)
    ferrule("run", bundle, "--input", tmp_path / "photo.png", "--output", tmp_path)
    found = np.load(tmp_path / "output_0.npy")[0, ::-1].transpose(1, 2, 0) + np.array([0, 25.5, 51])
    errors = abs(found - np.asarray(expected))
    assert errors.max() < 8
    assert errors.mean() < 1.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--resize", "64x"), "such as 480x640"),
        (("--resize", "0x96"), "sides from 1"),
        (("--resize", "96x64"), "photos are prepared as float32[1, 3, 96, 64]"),
        ((*SIZE, "--crop", 64), "can't follow"),
        ((*SIZE, "--pad", 0), "add --letterbox"),
        ((*SIZE, "--letterbox", "--pad", 256), "from 0 to 255"),
        ((*SIZE, "--letterbox", "--place", "top"), "centre or corner"),
        (("--letterbox",), "add --resize"),
    ],
)
def test_wrong_options_are_refused(ferrule, options, message, tmp_path):
    command = "compile", models.mirror(tmp_path / "model.onnx"), "-o", tmp_path / "a.frl"
    assert message in ferrule(*command, "--target", "cpu", *options, status=2).stderr


def drawn(path):
    return np.asarray(Image.open(path).convert("RGB"))


@pytest.fixture
def detector(compiled, tmp_path):
    def build(label="cat"):
        (tmp_path / "labels.txt").write_text(label)
        rows = np.float32([[[[20, 30, 60, 50, 0.9, 0]]]])
        options = *SIZE, "--detect", "boxes", "--labels", tmp_path / "labels.txt"
        return compiled(models.scripted(tmp_path / "model.onnx", rows), *options)

    return build


def test_a_box_is_drawn_at_the_photos_size_and_its_name_stays_text(ferrule, detector, tmp_path):
    photo = models.flat_photo(tmp_path / "photo.png", 0, 4 * WIDTH, 4 * HEIGHT)

    def caption_width(label):
        ferrule("run", detector(label), "--input", photo, "--draw", tmp_path / "out.png")
        is_inked = drawn(tmp_path / "out.png").any(-1)
        assert is_inked.shape == (4 * HEIGHT, 4 * WIDTH)
        assert np.flatnonzero(is_inked[160]).tolist() == [80, 81, 238, 239]
        assert np.flatnonzero(is_inked[:, 230])[-2:].tolist() == [198, 199]
        return is_inked[118].sum()

    assert 20 < caption_width("cat") < caption_width("<i>cat</i>") - 20
    assert caption_width("a & <b") > 20


def test_a_folder_of_photos_gets_a_folder_of_drawings(ferrule, detector, tmp_path):
    for name in ("a.jpg", "deep/b.png", "c.tif", "in/a.jpg"):
        models.flat_photo(tmp_path / "in" / name, 0, 120, 90)
    run = "run", detector(), "--input"
    ferrule(*run, tmp_path / "in", "--draw", tmp_path / "out")
    for name in ("a.jpg", "deep/b.png", "c.tif.png"):
        assert drawn(tmp_path / "out" / name).max() > 150
    for given, place, message in (
        ("in", "in", "among the photos"),
        ("in", ".", "among the photos"),
        ("in", "in/drawn", "among the photos"),
        ("in/a.jpg", "in/a.jpg", "would replace"),
        ("in/a.jpg", "a.txt", ".png or .jpg"),
    ):
        assert message in ferrule(*run, given, "--draw", place, status=2, cwd=tmp_path).stderr


@pytest.mark.parametrize("form", ["scores", "channels_last", "logit", "probability", "classes"])
def test_a_mask_is_drawn_over_what_the_model_saw(ferrule, compiled, form, tmp_path):
    mask = np.zeros((1, HEIGHT // 4, WIDTH // 4), np.int64)
    mask[:, :6, 10:] = 1
    one_hot = np.eye(3, dtype="f4")[mask]
    output = {
        "scores": one_hot.transpose(0, 3, 1, 2),
        "channels_last": one_hot,
        "logit": np.float32(mask[None] - 0.75),
        "probability": np.float32(0.2 + 0.6 * mask[None]),
        "classes": mask,
    }[form]
    bundle = compiled(
        models.scripted(tmp_path / "m.onnx", output[None]), *SIZE, "--letterbox", "--pad", 0
    )
    photo = models.flat_photo(tmp_path / "photo.png", 0, 192, 96)
    ferrule("run", bundle, "--input", photo, "--draw", tmp_path / "out.png")
    expected = np.zeros((96, 192), bool)
    expected[:32, 80:] = True  # The letterbox took the mask's first two rows.
    np.testing.assert_array_equal(drawn(tmp_path / "out.png").any(-1), expected)
