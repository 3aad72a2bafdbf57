"""The parts of ferrule.h that the board's package calls, for ctypes."""

import ctypes
from ctypes import POINTER, c_char_p, c_float, c_int, c_int32, c_int64, c_size_t, c_uint8, c_void_p
from pathlib import Path
from typing import Any

from ferrule._errors import DeviceError, HangError, InputError, JobFaultError, LostConnectionError

MAX_PENDING = 16
DEVICE_FAULT = 3
DEVICE_ERRORS = {1: HangError, 2: LostConnectionError, 3: JobFaultError}
DTYPES = (
    "bool",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *("float16", "bfloat16", "float32", "float64"),
)


class Tensor(ctypes.Structure):
    _fields_ = (
        ("dtype", c_uint8),
        ("rank", c_size_t),
        ("shape", POINTER(c_int64)),
        ("data", c_void_p),
    )


class Dimension(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("min", c_int64), ("max", c_int64))


class Port(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("dtype", c_uint8),
        ("rank", c_size_t),
        ("shape", POINTER(Dimension)),
    )


class Frame(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("format", c_int),
        ("width", c_int64),
        ("height", c_int64),
        ("data", c_void_p),
        ("stride_bytes", c_size_t),
        ("chroma", c_void_p),
        ("min_score", c_float),
        ("max_overlap", c_float),
    )


class Detection(ctypes.Structure):
    _fields_ = (("edges", c_float * 4), ("score", c_float), ("class_index", c_int32))


# Handles are c_void_p and sizes are c_size_t, so ctypes needs only the types of results.
library = ctypes.CDLL(str(Path(__file__).with_name("libferrule_runtime.so")))
for name in ("version", "error_message", "bundle_label"):
    getattr(library, f"ferrule_{name}").restype = c_char_p
library.ferrule_bundle_inputs.restype = library.ferrule_bundle_outputs.restype = POINTER(Port)
library.ferrule_dtype_bytes.restype = c_size_t


def call(name: str, *arguments: Any) -> None:
    """Calls a function that gives a status, without the GIL, and raises its error."""
    error = c_void_p()
    status = getattr(library, f"ferrule_{name}")(*arguments, ctypes.byref(error))
    if status == 0:
        return
    message = library.ferrule_error_message(error).decode(errors="backslashreplace")
    failure = library.ferrule_error_device_failure(error)
    library.ferrule_error_free(error)
    raise (DEVICE_ERRORS.get(failure, DeviceError) if status == DEVICE_FAULT else InputError)(
        message
    )
