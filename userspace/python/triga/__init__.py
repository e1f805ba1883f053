# SPDX-License-Identifier: MIT
"""Triga runs neural networks on the CPU, GPU and NPU.

    session = triga.InferenceSession("resnet18.onnx")
    (scores,) = session.run(None, {"input": array})

The library's log goes to the logger "triga". `triga.backend` is the `onnx.backend` interface, and
`triga.train` trains nets; import them by those names.
"""

from . import _library, detect
from ._dlpack import from_dlpack, to_dlpack
from ._errors import (
    AccessError,
    ArgumentTypeError,
    BusyError,
    CancelledError,
    DeviceError,
    Error,
    FileError,
    InvalidArgumentError,
    MissingFileError,
    OutOfMemoryError,
    TimedOutError,
    UnsupportedError,
)
from ._feeds import ImageInput
from ._future import RunFuture
from ._image import Image, Plane
from ._matrix import Mapping, Matrix, Rect
from ._model import CompiledForm, FrameFormat, Model, NodeArg
from ._options import Pin, RunOptions, SessionOptions
from ._preprocess import Preprocess
from ._quantize import QuantizedLayer, QuantizeReport, quantize
from ._runtime import Device, Runtime, get_available_providers, get_devices, get_missing_devices
from ._session import InferenceSession, ModelMetadata
from ._steps import Job, MemoryUse, Schedule, Step, StepTensor, Transfer
from ._stream import Stream

__version__ = _library.decode(_library.core.version())

__all__ = [
    "AccessError",
    "ArgumentTypeError",
    "BusyError",
    "CancelledError",
    "CompiledForm",
    "Device",
    "DeviceError",
    "Error",
    "FileError",
    "FrameFormat",
    "Image",
    "ImageInput",
    "InferenceSession",
    "InvalidArgumentError",
    "Job",
    "Mapping",
    "Matrix",
    "MemoryUse",
    "MissingFileError",
    "Model",
    "ModelMetadata",
    "NodeArg",
    "OutOfMemoryError",
    "Pin",
    "Plane",
    "Preprocess",
    "QuantizeReport",
    "QuantizedLayer",
    "Rect",
    "RunFuture",
    "RunOptions",
    "Runtime",
    "Schedule",
    "SessionOptions",
    "Step",
    "StepTensor",
    "Stream",
    "TimedOutError",
    "Transfer",
    "UnsupportedError",
    "from_dlpack",
    "get_available_providers",
    "get_devices",
    "get_missing_devices",
    "quantize",
    "to_dlpack",
]

# So that tracebacks, help and pickles have the names that will last.
for _name in __all__:
    globals()[_name].__module__ = __name__

__all__ += ["detect"]
