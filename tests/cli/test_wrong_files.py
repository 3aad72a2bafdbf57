"""A file of the wrong kind, or a damaged one, gets a message with the cause and the next step."""

import gzip
import json
import pickle
import shutil
import zipfile

import flatbuffers
import numpy as np
import onnx
import pytest
import safetensors.numpy
from PIL import Image

from tests.cli import models

POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 9\n"


def flatbuffer(identifier):
    builder = flatbuffers.Builder()
    builder.StartObject(1)
    builder.PrependUint32Slot(0, 3, 0)
    builder.Finish(builder.EndObject(), file_identifier=identifier)
    return bytes(builder.Output())


MODELS = {
    "ort": (flatbuffer(b"ORTM"), "ORT format", "the ONNX model"),
    "pte": (flatbuffer(b"ET12"), "ExecuTorch", "torch.export.save"),
    "pb": (
        b"\n\x1d\n\x01x\x12\x0bPlaceholder*\x0b\n\x05dtype\x12\x020\x01",
        "frozen",
        "--graphdef",
    ),
    "h5": (b"\x89HDF\r\n\x1a\n" + bytes(64), "Keras", 'format="onnx"'),
    "safetensors": (safetensors.numpy.save({"w": np.ones(3)}), "no graph", "torch.onnx.export"),
    "gguf": (b"GGUF\x03\0\0\0" + bytes(16), "GGUF", "torch.onnx.export"),
    "pointer": (POINTER, "Git LFS pointer", "git lfs pull"),
    "html": (b"\n\n<!DOCTYPE html>\n<html>", "web page", "raw file"),
    "pkl": (pickle.dumps({"w": 1}), "pickle", "export"),
    "gz": (gzip.compress(b"model"), "gzip", "unpack"),
    "xml": (b'<?xml version="1.0"?>\n<net name="m" version="11">', "OpenVINO", "ONNX"),
}


@pytest.fixture
def refused_model(refused, tmp_path):
    return lambda model, *words: refused(
        ["compile", model, "-o", tmp_path / "a.frl"], model, *words
    )


@pytest.mark.parametrize("kind", MODELS)
def test_a_model_of_another_format_is_known_under_any_name(refused_model, tmp_path, kind):
    contents, *words = MODELS[kind]
    for name in (f"model.{kind}", "model.onnx", "model.pt2", "model.tflite", "model"):
        (tmp_path / name).write_bytes(contents)
        refused_model(tmp_path / name, *words)


def test_models_that_are_folders_or_archives(refused_model, tmp_path):
    for folder, file in [("saved", "saved_model.pb"), ("hub", "config.json")]:
        (tmp_path / folder).mkdir()
        (tmp_path / folder / file).write_bytes(b"\x08\x01\x12\x00")
    refused_model(tmp_path / "saved", "SavedModel", "--saved-model")
    refused_model(tmp_path / "saved/saved_model.pb", "SavedModel", "--saved-model")
    refused_model(tmp_path / "hub", "Hugging Face", "torch.onnx.export")
    with zipfile.ZipFile(tmp_path / "model.keras", "w") as archive:
        for member in ("metadata.json", "config.json", "model.weights.h5"):
            archive.writestr(member, "{}")
    refused_model(tmp_path / "model.keras", "Keras", 'format="onnx"')


def test_an_onnx_model_loads_under_any_name(for_cpu, tiny, tmp_path):
    for name in ("model.tflite", "saved_model.pb", "model.engine"):
        assert for_cpu(shutil.copy(tiny.model, tmp_path / name)).exists()


def test_external_data_that_is_a_pointer(refused, tiny, tmp_path):
    model = tmp_path / "model.onnx"
    options = {"save_as_external_data": True, "location": "data", "size_threshold": 0}
    onnx.save(onnx.load(tiny.model), model, **options)
    (tmp_path / "data").write_bytes(POINTER)
    refused(["compile", model, "-o", tmp_path / "a.frl"], "data is a Git LFS pointer")


MP4 = b"\0\0\0\x18ftypisom\0\0\x02\0isommp41" + bytes(64)
VIDEOS = {
    "clip.mp4": MP4,
    "CLIP.MOV": b"\0\0\0\x08wide" + bytes(64),
    "clip.jpg": MP4,
    "matroska": b"\x1a\x45\xdf\xa3" + bytes(64),
    "clip.dat": b"RIFF\x40\0\0\0AVI LIST" + bytes(64),
}


@pytest.fixture
def takers(tiny, tmp_path):
    """The commands that take photos, up to the path."""
    compile_ = ["compile", tiny.model, "-o", tmp_path / "a.frl"]
    return [
        ["run", tiny.int8, "--input"],
        ["run", tiny.float, "--input"],
        [*compile_, "--calibrate"],
        [*compile_, "--resize", models.SIDE, "--calibrate"],
        ["eval", tiny.int8, "--reference", tiny.model, "--data"],
    ]


@pytest.mark.parametrize("name", VIDEOS)
def test_a_video_given_as_a_photo(refused, takers, tmp_path, name):
    (tmp_path / name).write_bytes(VIDEOS[name])
    for command in takers:
        refused([*command, tmp_path / name], f"{name} is a video", "ffmpeg -i")


def test_videos_in_a_folder(ferrule, refused, takers, tmp_path):
    folder = tmp_path / "camera"
    (folder / "monday").mkdir(parents=True)
    (folder / "monday/clip.mp4").write_bytes(MP4)
    for command in takers:
        refused([*command, folder], "holds videos, but no photos", "ffmpeg -i")
    Image.new("RGB", (20, 20)).save(folder / "a.png")
    assert json.loads(ferrule(*takers[0], folder, "--json").stdout)["photos"] == ["a.png"]
    (folder / "b.jpg").write_bytes(MP4)
    refused([*takers[0], folder], "b.jpg is a video")


def test_a_photo_in_a_videos_container_is_no_video(ferrule, takers, tmp_path):
    Image.new("RGB", (20, 20)).save(tmp_path / "a.avif")
    assert "%" in ferrule(*takers[0], tmp_path / "a.avif").stdout


def test_a_damaged_photo_shows_none_of_the_decoders_internals(refused, takers, tmp_path):
    (tmp_path / "a.jpg").write_text("words")
    assert "Vips" not in refused([*takers[0], tmp_path / "a.jpg"], "not a photo").stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"", "it is empty"),
        (b'{"version": 1,\n"ranges": {', "cut short at line 2"),
        (b'{"version": 1,\n "ranges": {x}}', "isn't valid JSON at line 2, column 13"),
        (b"\xff\x00\x01", "isn't valid JSON at line 1, column 1"),
        (b'{"version": "1"}', "isn't a ranges file of version 1"),
        (b'{"version": 1, "ranges": 3}', "the section 'ranges' must give"),
        (b'{"version": 1, "ranges": {"image (input)": 3}}', "'image (input)' must be numbers"),
        (b'{"version": 1, "ranges": {"image (input)": [0, null]}}', "must be numbers"),
        (b'{"version": 1, "ranges": {"image (input)": [0, 1e999]}}', "too large"),
    ],
)
def test_a_damaged_ranges_file(refused, tiny, tmp_path, text, cause):
    (tmp_path / "ranges.json").write_bytes(text)
    command = [
        "compile",
        tiny.model,
        "-o",
        tmp_path / "a.frl",
        "--ranges",
        tmp_path / "ranges.json",
    ]
    assert "exception" not in refused(command, "ranges.json", cause, "--save-ranges").stderr
