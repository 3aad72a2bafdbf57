"""Real text and speech for the tests and the benchmarks, from Debian's packages.

The text is the quotations from literature in `fortunes-min`. The speech is `pocketsphinx-testdata`:
a LibriVox reading of Sense and Sensibility, and spoken commands and numbers.
"""

import wave
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 16_000

_QUOTATIONS = Path("/usr/share/games/fortunes/literature")
_RECORDINGS = Path("/usr/share/pocketsphinx/test/data")

# The two have no quotation or recording in common.
Part = Literal["calibration", "evaluation"]
PARTS: tuple[Part, Part] = ("calibration", "evaluation")


def _half(part: Part) -> slice:
    return slice(0 if part == "calibration" else 1, None, 2)


def quotations(part: Part) -> list[str]:
    entries = _QUOTATIONS.read_text(encoding="utf-8").split("\n%\n")
    return [" ".join(entry.split()) for entry in entries if entry.strip()][_half(part)]


def recordings(part: Part) -> list[NDArray[np.float32]]:
    """Each is a few seconds of one channel, from -1 to 1."""
    return [_samples_in(path) for path in _recording_paths(part)]


def spoken_sentence() -> Path:
    """A WAV file of the reading, from the part for evaluation."""
    return next(path for path in _recording_paths("evaluation") if path.parent.name == "librivox")


def _recording_paths(part: Part) -> list[Path]:
    return sorted([*_RECORDINGS.glob("*/*.wav"), *_RECORDINGS.glob("*.raw")])[_half(part)]


def _samples_in(path: Path) -> NDArray[np.float32]:
    if path.suffix == ".raw":
        data = path.read_bytes()
    else:
        with wave.open(str(path)) as file:
            data = file.readframes(file.getnframes())
    return np.asarray(np.frombuffer(data, "<i2") / 32768, np.float32)
