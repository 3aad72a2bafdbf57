"""Ferrule's runtime on a board. Compile models with the full package, on another machine."""

from ferrule._bundle import Bundle
from ferrule._errors import (
    DeviceError,
    Error,
    HangError,
    InputError,
    JobFaultError,
    LostConnectionError,
)
from ferrule._model import Detection, Model, load, program
from ferrule.lib._core import version as __version__

__all__ = [
    "Bundle",
    "Detection",
    "DeviceError",
    "Error",
    "HangError",
    "InputError",
    "JobFaultError",
    "LostConnectionError",
    "Model",
    "__version__",
    "load",
    "program",
]
