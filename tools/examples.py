"""Fills a folder with what the tutorials use: `python -m tools.examples FOLDER`."""

import shutil
import sys
from pathlib import Path

import numpy as np

from tools import corpus, photos, sequences, zoo

TUTORIALS = Path(__file__).resolve().parents[1] / "tutorials"


def _write_language_model(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for file in sequences.gpt2_step().parent.glob("model.onnx*"):
        shutil.copy(file, folder)
    np.save(folder / "tokens.npy", sequences.passages("calibration", 1, 256).T)
    np.save(folder / "positions.npy", np.arange(256)[:, np.newaxis])


def _write_voice_detector(folder: Path) -> None:
    (folder / "frames").mkdir(parents=True, exist_ok=True)
    shutil.copy(sequences.voice_detector(), folder / "model.onnx")
    np.save(folder / "rate.npy", corpus.SAMPLE_RATE)
    for index, sound in enumerate(corpus.recordings("calibration")):
        np.save(folder / "frames" / f"{index}.npy", sequences.voice_frames(sound))
    shutil.copy(corpus.spoken_sentence(), folder / "speech.wav")


def _write_detector(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for file in sequences.detr().parent.glob("model.onnx*"):
        shutil.copy(file, folder)
    (folder / "labels.txt").write_text("".join(f"{name}\n" for name in sequences.detr_labels()))


def write_examples(folder: Path) -> None:
    shutil.copytree(TUTORIALS, folder, dirs_exist_ok=True)
    shutil.copytree(zoo.calibration_photos(), folder / "photos", dirs_exist_ok=True)
    model = zoo.model()
    for file in (*model.path.parent.glob("model.onnx*"), model.example_input, zoo.labels()):
        shutil.copy(file, folder)
    shutil.copy(zoo.demo_photo(), folder)
    (folder / "coffee.rgb").write_bytes(photos.pixels(zoo.demo_photo()).tobytes())
    _write_language_model(folder / "gpt2")
    _write_voice_detector(folder / "vad")
    _write_detector(folder / "detr")


if __name__ == "__main__":
    write_examples(Path(sys.argv[1]))
