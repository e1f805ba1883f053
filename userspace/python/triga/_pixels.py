# SPDX-License-Identifier: MIT
"""Where the rows of an image lie in the arrays and buffers that a caller gives."""

import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _arrays
from ._errors import ArgumentTypeError, InvalidArgumentError
from ._formats import PLANES, PlaneForm

FORMATS_BY_CHANNELS = {1: "grey", 3: "rgb", 4: "rgba"}
FORMATS_BY_MODE = {
    "L": ("grey", "nv12", "nv21", "i420", "yv12"),
    "RGB": ("rgb", "bgr"),
    **dict.fromkeys(("RGBA", "RGBX"), ("rgba", "bgra", "rgbx", "bgrx")),
}


class Span:
    """Bytes at an address, which `owner` keeps there. NumPy can view them."""

    __slots__ = ("__weakref__", "address", "bytes", "owner", "writable")

    def __init__(self, owner: object, address: int, size: int, writable: bool) -> None:
        self.owner = owner
        self.address = address
        self.bytes = size
        self.writable = writable

    @property
    def __array_interface__(self) -> dict[str, Any]:
        data = (self.address, not self.writable)
        return {"version": 3, "typestr": "|u1", "shape": (self.bytes,), "data": data}


class Rows(NamedTuple):
    span: Span
    offset: int
    stride: int

    def array(self, form: PlaneForm, width: int, height: int) -> NDArray[np.uint8]:
        shape: tuple[int, ...] = (form.rows(height), form.row_bytes(width) // form.channels)
        strides: tuple[int, ...] = (self.stride, form.channels)
        if form.channels > 1:
            shape, strides = (*shape, form.channels), (*strides, 1)
        return np.ndarray(shape, np.uint8, np.asarray(self.span), self.offset, strides)


def library_span(address: int, size: int, free: Callable[[int], None], handle: int) -> Span:
    span = Span(None, address, size, True)
    weakref.finalize(span, free, handle).atexit = False
    return span


def pixel_array(name: str, data: Any) -> NDArray[np.uint8]:
    array = _arrays.view(name, data)
    if array.dtype == "S1":
        array = array.view(np.uint8)
    if array.dtype != np.uint8:
        raise ArgumentTypeError(f"{name} must have uint8 pixels, not {array.dtype}")
    if not 1 <= array.ndim <= 3:
        raise InvalidArgumentError(f"{name} must have 1 to 3 axes, not {array.ndim}")
    return array


def check_mode(data: Any, format: str | None) -> None:
    """Of a Pillow image. PyTorch's `mode` is a method, and that of NumPy's memmap is a file's."""
    mode = getattr(data, "mode", None)
    if not isinstance(mode, str) or isinstance(data, np.ndarray):
        return
    if mode not in FORMATS_BY_MODE:
        raise InvalidArgumentError(f"data has the mode {mode}; convert it to RGB first")
    if format is not None and format not in FORMATS_BY_MODE[mode]:
        raise InvalidArgumentError(f"data has the mode {mode}, which is not {format}")


def _has_dense_rows(array: NDArray[np.uint8]) -> bool:
    if array.flags.c_contiguous:
        return True
    return array.ndim > 1 and array[0].flags.c_contiguous and array.strides[0] >= array[0].size


def rows_of(name: str, array: NDArray[np.uint8], offset: int, stride: int) -> Rows:
    """An array whose rows are not dense is copied. Writing to the copy would be in vain."""
    if array.ndim > 1 and (offset or stride):
        raise InvalidArgumentError(f"{name} has rows of its own; stride and offset need flat data")
    writable = array.flags.writeable
    if not _has_dense_rows(array):
        array, writable = np.ascontiguousarray(array), False
    size = array.size
    if array.ndim > 1 and size:
        row_bytes = size // len(array)
        stride = row_bytes if array.flags.c_contiguous else array.strides[0]
        size = stride * (len(array) - 1) + row_bytes
    return Rows(Span(array, array.ctypes.data, size, writable), offset, stride)


def guess_format(array: NDArray[np.uint8]) -> str:
    channels = array.shape[2] if array.ndim == 3 else 1
    if array.ndim == 1 or channels not in FORMATS_BY_CHANNELS:
        raise InvalidArgumentError(f"data of the shape {list(array.shape)} needs a format")
    return FORMATS_BY_CHANNELS[channels]


def plane_size(name: str, array: NDArray[np.uint8], format: str, index: int) -> tuple[int, int]:
    """The columns and rows of an array with two or three axes."""
    channels = PLANES[format][index].channels
    fits = array.shape[2] == channels if array.ndim == 3 else array.shape[1] % channels == 0
    if not fits:
        shape = list(array.shape)
        raise InvalidArgumentError(
            f"{name} has the shape {shape}, but in {format} it is [rows, columns, {channels}]"
        )
    return array.shape[1] * (array.shape[2] if array.ndim == 3 else 1) // channels, len(array)


def whole_size(array: NDArray[np.uint8], format: str) -> tuple[int, int]:
    """Chroma planes are further rows, as in OpenCV."""
    columns, rows = plane_size("data", array, format, 0)
    return (columns, rows) if len(PLANES[format]) == 1 else (columns, rows * 2 // 3)


def check_covers(name: str, array: NDArray[np.uint8], rows: int, row_bytes: int) -> None:
    """Between an array's rows lie bytes that are not its own, which the library cannot know."""
    if array.ndim > 1 and (len(array) != rows or array[:1].size < row_bytes):
        raise InvalidArgumentError(
            f"{name} has the shape {list(array.shape)}, but needs {rows} rows of {row_bytes} bytes"
        )


def check_whole(
    array: NDArray[np.uint8], format: str, width: int, height: int
) -> NDArray[np.uint8]:
    """Of an array with all planes. It returns what to show."""
    forms = PLANES[format]
    rows = height if len(forms) == 1 else height + forms[1].rows(height)
    check_covers("data", array, rows, max(form.row_bytes(width) for form in forms))
    if len(forms) < 3 or array.flags.c_contiguous:
        return array
    # Each row of the array holds two of chroma, so those have no one stride.
    packed = np.ascontiguousarray(array)
    packed.flags.writeable = False
    return packed
