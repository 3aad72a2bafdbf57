"""Models, class names and photos for the demo, the tests and the benchmarks.

Each is made once and kept under ${FERRULE_CACHE:-~/.cache/ferrule}. `python -m tools.zoo` fetches
ResNet-18's and prints their paths; `python -m tools.zoo EXPORTER NAME...` does so for other models.
"""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Literal, cast

import numpy as np

from tools import photos

# Raise this when a change here alters what the cache holds.
CACHE_VERSION = 1

# With trained weights from Hugging Face: timm's by name and tag, and others by repository.
RESNET18 = "resnet18.a1_in1k"
RESNET50 = "resnet50.a1_in1k"
MOBILENET_V2_TRAINED = "mobilenetv2_100.ra_in1k"
MOBILENET_V3_SMALL_TRAINED = "mobilenetv3_small_100.lamb_in1k"
EFFICIENTNET_B0_TRAINED = "efficientnet_b0.ra_in1k"
DEIT_TINY = "deit_tiny_patch16_224.fb_in1k"
VIT_BASE = "google/vit-base-patch16-224"  # Trained with a mean and deviation of 0.5.

# With seeded random weights: any of timm's architectures, any of torchvision's, and our own.
MOBILENET_V2 = "mobilenetv2_100"
MOBILENET_V3 = "mobilenetv3_large_100"
EFFICIENTNET_B0 = "efficientnet_b0"
DENSENET121 = "densenet121"
RESNET_V2 = "resnetv2_50"
GHOSTNET = "ghostnet_100"
INCEPTION_V3 = "inception_v3"
VIT_TINY = "vit_tiny_patch16_224"
SQUEEZENET = "torchvision:squeezenet1_1"
GOOGLENET = "torchvision:googlenet"
SHUFFLENET_V2 = "torchvision:shufflenet_v2_x1_0"
LRASPP = "torchvision:lraspp_mobilenet_v3_large"
DEEPLAB_V3 = "torchvision:deeplabv3_mobilenet_v3_large"
YOLOV3_TINY = "yolov3_tiny"
YOLOV8N = "yolov8n"
UNET = "unet"

# PyTorch's two ONNX exporters, of which Dynamo's puts the weights in a file beside the model, and
# torch.export.
Exporter = Literal["dynamo", "torchscript", "pt2"]
EXPORTERS: tuple[Exporter, ...] = ("dynamo", "torchscript")  # Those that write ONNX.

# In scikit-image's wheel, whose documentation gives each as CC0 or free of known restrictions.
DEMO_PHOTO = "coffee.png"
DEMO_CLASS = "espresso"
CALIBRATION_PHOTOS = (
    "astronaut.png",
    "brick.png",
    "camera.png",
    "chelsea.png",
    "clock_motion.png",
    "coins.png",
    "grass.png",
    "gravel.png",
    "hubble_deep_field.jpg",
    "ihc.png",
    "retina.jpg",
    "rocket.jpg",
)


@dataclass(frozen=True)
class Model:
    path: Path
    example_input: Path  # The demo photo as a .npy.
    example_output: Path  # What PyTorch makes of it; the first, if there are several.

    @staticmethod
    def within(folder: Path, exporter: Exporter) -> "Model":
        name = "model.pt2" if exporter == "pt2" else "model.onnx"
        return Model(folder / name, folder / "input.npy", folder / "output.npy")


def model(name: str = RESNET18, exporter: Exporter = "dynamo") -> Model:
    """A model for one photo, `image_size(name)` pixels square."""

    def fill(folder: Path) -> None:
        from tools import export

        size = image_size(name)
        if "." in name or "/" in name:
            module = export.pretrained(name)
        else:
            module = export.seeded(name, photos.batch(sorted(calibration_photos().iterdir()), size))
        files = Model.within(folder, exporter)
        example = photos.batch([demo_photo()], size)
        np.save(files.example_output, export.export(module, example, files.path, exporter))
        np.save(files.example_input, example)

    return Model.within(cached(f"{re.sub('[/:]', '-', name)}-{exporter}", fill), exporter)


def demo_model() -> Path:
    """Pretrained ResNet-18 as ONNX, made without PyTorch."""

    def fill(folder: Path) -> None:
        from tools import resnet

        resnet.write_onnx(f"timm/{RESNET18}", folder / "resnet18.onnx")

    return cached("demo-model", fill) / "resnet18.onnx"


def image_size(name: str) -> int:
    return {YOLOV3_TINY: 416, YOLOV8N: 640, INCEPTION_V3: 299}.get(name, photos.CROP)


def labels() -> Path:
    """ImageNet's 1,000 classes, one a line, each by the first of its synonyms."""

    def lines(name: str) -> list[str]:
        table = package_file("timm", f"timm/data/_info/{name}")
        return table.read_text(encoding="utf-8").splitlines()

    def fill(folder: Path) -> None:
        synonyms = dict(line.split("\t") for line in lines("imagenet_synset_to_lemma.txt"))
        classes = (synonyms[synset] for synset in lines("imagenet_synsets.txt"))
        names = "".join(f"{words.split(',')[0]}\n" for words in classes)
        (folder / "imagenet.txt").write_text(names, encoding="utf-8")

    return cached("labels", fill) / "imagenet.txt"


def calibration_photos() -> Path:
    """A folder of freely licensed photos, without the demo's."""
    return _photos("calibration", CALIBRATION_PHOTOS)


def demo_photo() -> Path:
    return _photos("demo", (DEMO_PHOTO,)) / DEMO_PHOTO


def _photos(entry: str, names: tuple[str, ...]) -> Path:
    def fill(folder: Path) -> None:
        for name in names:
            shutil.copyfile(package_file("scikit-image", f"skimage/data/{name}"), folder / name)

    return cached(entry, fill)


def package_file(package: str, path: str) -> Path:
    """A data file of a package that isn't imported, since the demo lacks what it depends on."""
    return Path(str(metadata.distribution(package).locate_file(path)))


def cached(entry: str, fill: Callable[[Path], None]) -> Path:
    """The entry's folder, which appears whole or not at all, even if two processes make it."""
    cache = Path(os.environ.get("FERRULE_CACHE") or Path.home() / ".cache" / "ferrule")
    folder = cache.absolute() / f"zoo-{CACHE_VERSION}" / entry
    if folder.is_dir():
        return folder
    print(f"preparing {folder}", file=sys.stderr)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".partial-") as scratch:
        partial = Path(scratch) / entry
        partial.mkdir()
        fill(partial)
        try:
            partial.rename(folder)
        except OSError:
            if not folder.is_dir():
                raise
    return folder


if __name__ == "__main__":
    if sys.argv[1:]:
        for wanted in sys.argv[2:]:
            print(model(wanted, cast(Exporter, sys.argv[1])).path)
    else:
        print(*(model(RESNET18, exporter).path for exporter in EXPORTERS), sep="\n")
        print(labels(), calibration_photos(), demo_photo(), sep="\n")
