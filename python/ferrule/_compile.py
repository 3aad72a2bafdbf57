"""The compiler."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ferrule._arrays import Data, Path, stored
from ferrule._bundle import Bundle
from ferrule._errors import CompileWarning, InputError
from ferrule._sources import File, Source, on_disk, request_for
from ferrule._target import Target
from ferrule.lib import _core

# The value of one of the compiler's settings. Several values repeat it, and None leaves it out.
Setting: TypeAlias = float | Path | Iterable[str] | None


def _assignments(keyword: str, given: Setting) -> Iterator[str]:
    name = keyword.replace("_", "-")
    if name not in _core.setting_names:
        raise TypeError(f"compile() got an unexpected keyword argument '{keyword}'")
    if isinstance(given, os.PathLike):
        given = os.fspath(given)
    if isinstance(given, Iterable) and not isinstance(given, str):
        yield from (f"{name}={value}" for value in given)
    elif given is not None:
        yield f"{name}={given}"


def compile(
    model: Source,
    *,
    target: Path | Target = "pynq-z2",
    calibrate: Data | None = None,
    hosts: str | Iterable[str] = (),
    shapes: Mapping[str, Sequence[int]] | None = None,
    bind: Mapping[str, ArrayLike] | None = None,
    dims: Mapping[str, tuple[int, int | None]] | None = None,
    camera: tuple[Sequence[float], Sequence[float]] | bool | None = None,
    labels: Sequence[str] = (),
    preprocess: str = "",
    resize: int | tuple[int, int] | None = None,
    crop: int | None = None,
    letterbox: bool = False,
    pad: int | None = None,
    place: str = "",
    mean: ArrayLike = (),
    std: ArrayLike = (),
    bgr: bool = False,
    detect: str = "",
    **settings: Setting,
) -> Bundle:
    """Compiles a path, an `onnx.ModelProto` or a `torch.export.ExportedProgram`.

    The options are those of `ferrule compile`. `calibrate` is an array of samples, or any iterable
    of such arrays, or of tuples with one for each input. `dims` gives an open dimension its least
    and greatest size, and `camera` is the mean and the deviation that the model expects of pixels,
    or True to take those from the options for photos. `resize` is a side, or a height and a width.
    `settings` are `ranges`, `int16_budget`, `int16`, `int8`, `keep_float`, `goal_sqnr`, `min_sqnr`,
    `state` and `dump`. With `state`, as "IN=OUT", each item of `calibrate` is one sequence.

    A bundle that is probably not what was wanted gives a `CompileWarning`, and one with an output
    below `min_sqnr` an `AccuracyError`.
    """
    if isinstance(labels, str | os.PathLike):
        raise InputError("labels must be a list of names; read the lines of a file first")
    photos = _core.PhotoOptions()
    photos.preprocess, photos.crop, photos.bgr, photos.detect = preprocess, crop, bgr, detect
    photos.resize = "" if resize is None else "x".join(map(str, np.ravel(resize)))
    photos.letterbox, photos.pad, photos.place = letterbox, pad, place
    photos.mean, photos.std = ([float(x) for x in np.ravel(part)] for part in (mean, std))
    named = (
        File(".toml", target.to_toml().encode())
        if isinstance(target, Target)
        else os.fspath(target)
    )
    with request_for(model, shapes, bind, dims) as request, on_disk(named, "target") as target_name:
        for keyword, given in {"target": target_name, "host": hosts, **settings}.items():
            for assignment in _assignments(keyword, given):
                request.assign(assignment)
        if camera is not None and not isinstance(camera, bool):
            request.camera_mean, request.camera_std = ([float(x) for x in part] for part in camera)
        samples = None if calibrate is None else stored(calibrate)
        contents = _core.compile(request, samples, list(labels), photos, camera is True)
    for warning in contents.warnings():
        warnings.warn(warning, CompileWarning, stacklevel=2)
    return Bundle(contents)
