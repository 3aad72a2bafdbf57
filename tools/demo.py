"""Compiles pretrained ResNet-18 and classifies a photo on the RTL: `python -m tools.demo`."""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from tools import zoo

FERRULE = Path("build/bin/ferrule")
BUNDLE = Path("build/resnet18.frl")


def ferrule(*arguments: str | Path) -> None:
    command = [str(word) for word in (FERRULE, *arguments)]
    print(f"\n$ {shlex.join(command)}", flush=True)
    if status := subprocess.run(command).returncode:
        sys.exit(status)


def main() -> None:
    ferrule(
        *("compile", zoo.demo_model(), "-o", BUNDLE, "--target", "pynq-z2-plus"),
        *("--calibrate", zoo.calibration_photos()),
        *("--preprocess", "imagenet", "--labels", zoo.labels()),
    )
    with tempfile.TemporaryDirectory() as output:
        ferrule("run", BUNDLE, "--input", zoo.demo_photo(), "--device", "rtl", "--output", output)
        logits = np.load(Path(output) / "output_0.npy")
    found = zoo.labels().read_text(encoding="utf-8").splitlines()[logits.argmax()]
    if found != zoo.DEMO_CLASS:
        sys.exit(f"the photo shows {zoo.DEMO_CLASS}, but was classified as {found}")


if __name__ == "__main__":
    main()
