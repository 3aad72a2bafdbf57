"""Folders that hold arrays, photos or both."""

import json

import numpy as np
from PIL import Image

from tests.cli import models


def test_an_array_beside_folders_of_photos_is_no_sample(ferrule, tiny, tmp_path):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        Image.new("RGB", (40, 30), "red").save(tmp_path / name / "photo.png")
    np.save(tmp_path / "mean.npy", models.images(1, seed=0))
    report = json.loads(ferrule("run", tiny.int8, "--input", tmp_path, "--json").stdout)
    assert report["photos"] == ["a/photo.png", "b/photo.png"]
