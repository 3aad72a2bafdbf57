"""Ferrule deploys neural networks to FPGA and edge boards."""

from ferrule._bundle import Bundle
from ferrule._compile import compile
from ferrule._errors import (
    AccuracyError,
    CompileWarning,
    DeviceError,
    Error,
    HangError,
    InputError,
    JobFaultError,
    LostConnectionError,
)
from ferrule._evaluate import Evaluation, LayerError, evaluate, layer_errors
from ferrule._model import Detection, Model, load, program
from ferrule._profile import Profile, profile
from ferrule._sweep import Design, best_designs, plot_designs, sweep
from ferrule._target import Target
from ferrule.lib._core import version as __version__

__all__ = [
    "AccuracyError",
    "Bundle",
    "CompileWarning",
    "Design",
    "Detection",
    "DeviceError",
    "Error",
    "Evaluation",
    "HangError",
    "InputError",
    "JobFaultError",
    "LayerError",
    "LostConnectionError",
    "Model",
    "Profile",
    "Target",
    "__version__",
    "best_designs",
    "compile",
    "evaluate",
    "layer_errors",
    "load",
    "plot_designs",
    "profile",
    "program",
    "sweep",
]
