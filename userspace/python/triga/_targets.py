# SPDX-License-Identifier: MIT
"""The arrays and tensors that an image is converted into."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _arguments, _arrays, _structs
from ._errors import ArgumentTypeError, InvalidArgumentError
from ._preprocess import CHANNEL_COUNTS, Preprocess
from ._types import code_of

Layout: TypeAlias = Literal["hwc", "chw", "nhwc", "nchw", "nc4hw4"]
# The library's layout, and the axes: height, width, channels, or a number.
LAYOUTS = {
    "hwc": (_structs.NHWC, "hwc"),
    "chw": (_structs.NCHW, "chw"),
    "nhwc": (_structs.NHWC, "1hwc"),
    "nchw": (_structs.NCHW, "1chw"),
    "nc4hw4": (_structs.NC4HW4, "11hw4"),
}
PICTURE_CHANNELS = (1, 3, 4)


def target_size(size: tuple[int, int] | None, how: Preprocess) -> tuple[int, int] | None:
    if size is None:
        return how.size
    width, height = _arguments.integers("size", size, "width, height", 1)
    if how.size not in (None, (width, height)):
        raise InvalidArgumentError(f"size is {(width, height)}, but preprocess has {how.size}")
    return width, height


def _channels(how: Preprocess) -> int:
    return CHANNEL_COUNTS[how.channels or "rgb"]


def _dtype(dtype: DTypeLike | None, how: Preprocess) -> np.dtype[Any]:
    if dtype is None:
        return np.dtype(np.float32 if how._normalises else np.uint8)
    try:
        return np.dtype(dtype)
    except TypeError as error:
        raise ArgumentTypeError(f"dtype: {error}") from None


def _read_out(out: Any, layout: str, axes: str) -> tuple[NDArray[Any], dict[str, int]]:
    array = _arrays.view("out", out)
    if not (array.flags.c_contiguous and array.flags.writeable):
        raise InvalidArgumentError("out must be contiguous and writable")
    if array.ndim != len(axes) or any(
        axis.isdigit() and dim != int(axis) for axis, dim in zip(axes, array.shape, strict=True)
    ):
        shapes = f"{list(array.shape)}, but the layout {layout} is [{', '.join(axes)}]"
        raise InvalidArgumentError(f"out has the shape {shapes}")
    return array, dict(zip(axes, array.shape, strict=True))


def array_target(
    source_size: tuple[int, int],
    how: Preprocess,
    size: tuple[int, int] | None,
    layout: Layout,
    dtype: DTypeLike | None,
    out: Any,
) -> tuple[NDArray[Any], _structs.Array]:
    code, axes = _arguments.choice("layout", layout, LAYOUTS)
    asked = target_size(size, how)
    if out is None:
        width, height = asked or how._picture_size(*source_size)
        dims = {"h": height, "w": width, "c": _channels(how)}
        array = np.empty([dims.get(axis) or int(axis) for axis in axes], _dtype(dtype, how))
    else:
        array, dims = _read_out(out, layout, axes)
        if asked not in (None, (dims["w"], dims["h"])):
            raise InvalidArgumentError(f"{asked} is asked for, but out has {dims['w'], dims['h']}")
        if dtype is not None and _dtype(dtype, how) != array.dtype:
            raise ArgumentTypeError(f"{_dtype(dtype, how)} is asked for, but out has {array.dtype}")
        if dims.get("c", 1) not in PICTURE_CHANNELS:
            shape = list(array.shape)
            raise InvalidArgumentError(
                f"out is {shape}, which in {layout} has {dims['c']} channels"
            )
    element = code_of(array.dtype)
    if element is None:
        raise ArgumentTypeError(f"an image cannot become an array of {array.dtype}")
    channels = dims.get("c") or _channels(how)
    how._check_channels(channels)
    return array, _structs.Array(
        data=array.ctypes.data,
        bytes=array.nbytes,
        type=element,
        layout=code,
        channels=channels,
        height=_arguments.integer("the height", dims["h"]),
        width=_arguments.integer("the width", dims["w"]),
    )


def tensor_shape(
    declared: Sequence[int | None] | None,
    layout: int,
    source_size: tuple[int, int],
    how: Preprocess,
    items: int,
) -> tuple[list[int], int]:
    """The shape and layout of an input for so many pictures, by the rules of <triga/image.h>.

    The library would let an open dimension keep the length that it had in the run before.
    """
    dims: list[int | None] = [None] * 4 if declared is None else list(declared)
    if len(dims) < 3:
        raise InvalidArgumentError(f"it has {len(dims)} axes, which is too few for an image")
    batch, picture = dims[:-3], dims[-3:]
    first, last = picture[0] in PICTURE_CHANNELS, picture[2] in PICTURE_CHANNELS
    if first != last:
        layout = _structs.NHWC if last else _structs.NCHW
    channels = picture.pop(2 if layout == _structs.NHWC else 0) or _channels(how)
    how._check_channels(channels)
    width, height = how.size or (picture[1], picture[0])
    own_width, own_height = how._picture_size(*source_size)
    width = width or max(round(own_width * (height or own_height) / own_height), 1)
    height = height or max(round(own_height * width / own_width), 1)

    known = int(np.prod([dim for dim in batch if dim is not None]))
    if None in batch and known:
        batch[batch.index(None)] = max(items // known, 1)
    lengths = [1 if dim is None else dim for dim in batch]
    if (held := int(np.prod(lengths))) != items:
        raise InvalidArgumentError(f"it takes {held} images, not {items}")
    sides = [height, width]
    return lengths + ([*sides, channels] if layout == _structs.NHWC else [channels, *sides]), layout
