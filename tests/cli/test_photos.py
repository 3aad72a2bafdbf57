"""An identity model shows exactly what a photo becomes."""

import json

import numpy as np
import pytest
from PIL import Image
from skimage import data

from tests.cli import models

MEAN = np.array([0.485, 0.456, 0.406])
STD = np.array([0.229, 0.224, 0.225])


def resize_and_crop(photo, resize=256, crop=224):
    """The calls to Pillow that torchvision's Resize and CenterCrop make."""
    size = [int(resize * side / min(photo.size)) for side in photo.size]
    left, top = (round((side - crop) / 2) for side in size)
    resized = photo.convert("RGB").resize(size, Image.Resampling.BILINEAR)
    return np.asarray(resized.crop((left, top, left + crop, top + crop)), "f8")


@pytest.fixture(scope="module")
def photo():
    return Image.fromarray(data.chelsea())


@pytest.fixture(scope="module")
def bundle(ferrule, tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    model = models.identity(folder / "m.onnx", [1, 3, 224, 224])
    ferrule("compile", model, "-o", folder / "m.frl", "--target", "cpu", "--preprocess", "imagenet")
    return folder / "m.frl"


@pytest.fixture
def pixels_of(bundle, outputs_of):
    return lambda path: (outputs_of(bundle, path)[0].transpose(0, 2, 3, 1) * STD + MEAN) * 255


@pytest.mark.parametrize("size", [(451, 300), (256, 341), (259, 256), (100, 137), (900, 1300)])
def test_resize_and_crop_agree_with_torchvision(photo, pixels_of, tmp_path, size):
    photo.resize(size).save(tmp_path / "a.png")
    error = abs(pixels_of(tmp_path / "a.png") - resize_and_crop(photo.resize(size)))
    assert error.mean() < 0.3
    assert error.max() < 4


def test_photos_as_people_save_them(photo, pixels_of, tmp_path):
    folder = tmp_path / "mes photos [été]"
    (folder / "b" / ".thumbnails").mkdir(parents=True)
    grey = photo.convert("L")
    sideways = Image.Exif()
    sideways[0x0112] = 6
    photo.save(folder / "a.JPEG", quality=98)
    grey.save(folder / "b" / "grey.png")
    Image.fromarray(np.asarray(grey, "u2") * 257).save(folder / "b" / "sixteen.png")
    photo.convert("RGBA").save(folder / "c.png")
    photo.save(folder / "d.jpg", "PNG")
    photo.rotate(90, expand=True).save(folder / "e.jpg", exif=sideways, quality=98)
    photo.save(folder / "f.bmp")
    for stray in [".DS_Store", "README.md", "._a.jpg", "b/.thumbnails/a.jpg"]:
        (folder / stray).write_text("not a photo")

    expected = [photo, grey, grey, photo, photo, photo, photo]
    for pixels, original in zip(pixels_of(folder), expected, strict=True):
        assert abs(pixels - resize_and_crop(original)).mean() < 1.5


def test_cmyk_goes_through_a_press_profile(photo, pixels_of, tmp_path):
    photo.convert("CMYK").save(tmp_path / "a.jpg", quality=98)
    pixels = pixels_of(tmp_path / "a.jpg")
    assert np.corrcoef(pixels.ravel(), resize_and_crop(photo).ravel())[0, 1] > 0.95


# What is saved, the RGB that it stands for, and the tolerance. Inks are SWOP's, and presses differ.
COLOURS = {
    "alpha.png": ("RGBA", (10, 100, 200, 77), (10, 100, 200), 0.01),
    "grey and alpha.png": ("LA", (90, 0), (90, 90, 90), 0.01),
    "sixteen.png": ("I;16", 0x8040, (128, 128, 128), 0.01),
    "paper.jpg": ("CMYK", (0, 0, 0, 0), (255, 255, 255), 2),
    "cyan.jpg": ("CMYK", (255, 0, 0, 0), (0, 174, 239), 20),
    "yellow.jpg": ("CMYK", (0, 0, 255, 0), (255, 242, 0), 20),
    "black.jpg": ("CMYK", (0, 0, 0, 255), (35, 31, 32), 20),
}


@pytest.mark.parametrize("name", COLOURS)
def test_a_flat_colour_keeps_its_value(pixels_of, tmp_path, name):
    mode, saved, expected, tolerance = COLOURS[name]
    Image.new(mode, (256, 256), saved).save(tmp_path / name)
    assert abs(pixels_of(tmp_path / name) - expected).max() < tolerance


def test_float_pixels_are_refused(refused, bundle, tmp_path):
    Image.new("F", (8, 8), 0.5).save(tmp_path / "a.tif")
    refused(["run", bundle, "--input", tmp_path], "a.tif", "8 or 16 bits")


def test_a_link_back_up_repeats_no_photo(photo, pixels_of, tmp_path):
    (tmp_path / "photos/sub").mkdir(parents=True)
    photo.save(tmp_path / "photos/a.jpg")
    (tmp_path / "photos/sub/up").symlink_to("..")
    assert len(pixels_of(tmp_path / "photos")) == 1


@pytest.mark.parametrize(("shape", "mode"), [([1, 20, 20, 3], "RGB"), (["n", 1, 20, 20], "L")])
def test_other_layouts(photo, for_cpu, outputs_of, tmp_path, shape, mode):
    small = photo.resize((20, 20)).convert(mode)
    small.save(tmp_path / "a.png")
    compiled = for_cpu(models.identity(tmp_path / "m.onnx", shape), "--crop", 20)
    [values] = outputs_of(compiled, tmp_path / "a.png")
    np.testing.assert_allclose(values.squeeze(), np.asarray(small) / 255, atol=1e-6)


@pytest.mark.parametrize("name", ["cut.jpg", "cut.png"])
def test_a_truncated_photo_is_named(photo, refused, bundle, tmp_path, name):
    photo.resize((256, 900)).save(tmp_path / name)
    whole = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) * 9 // 10])
    refused(["run", bundle, "--input", tmp_path], name, "truncated")


def test_other_refusals(photo, refused, bundle, tiny, tmp_path):
    refused(["run", bundle, "--input", tmp_path], "no photos", tmp_path)
    (tmp_path / "a.jpg").write_text("<html>")
    refused(["run", bundle, "--input", tmp_path / "a.jpg"], "a.jpg", "not a photo")
    photo.save(tmp_path / "a.jpg")
    refused(["run", tiny.float, "--input", tmp_path / "a.jpg"], "--preprocess imagenet", ".npy")
    compile_ = ["compile", tiny.model, "-o", tmp_path / "a.frl", "--calibrate", tmp_path]
    refused(compile_, "--preprocess imagenet")


def test_a_photo_gets_its_classes_by_name(ferrule, photo, tiny, tmp_path):
    small = photo.resize((models.SIDE, models.SIDE))
    small.save(tmp_path / "cat.png")
    image = (np.asarray(small, "f4").transpose(2, 0, 1) / 255 - 0.5) / 0.25
    [odds] = np.exp(models.classify(tiny.model, [image]))
    run = ["run", tiny.int8, "--input", tmp_path / "cat.png"]

    [top] = json.loads(ferrule(*run, "--json").stdout)["top"]
    assert len(top) == 5
    for entry in top:
        assert entry["probability"] == pytest.approx(odds[entry["index"]] / odds.sum(), abs=0.01)
    first_line = ferrule(*run).stdout.splitlines()[0].strip()
    assert first_line == f"{top[0]['probability']:.1%}  {models.CLASSES[odds.argmax()]}"


def test_calibration_photos_need_not_fill_the_last_batch(ferrule, photo, tmp_path):
    for angle in [0, 90, 180]:
        photo.rotate(angle).save(tmp_path / f"{angle}.jpg")
    model = models.classifier(tmp_path / "m.onnx", batch=2)
    options = ["--calibrate", tmp_path, "--resize", models.SIDE]
    assert "in 1 job" in ferrule("compile", model, "-o", tmp_path / "m.frl", *options).stdout
