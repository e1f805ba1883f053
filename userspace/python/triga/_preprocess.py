# SPDX-License-Identifier: MIT
"""The way from a source image to a target."""

import numbers
from collections.abc import Sequence
from ctypes import pointer
from dataclasses import dataclass, fields
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _arguments, _structs
from ._errors import InvalidArgumentError
from ._formats import format_code
from ._matrix import Matrix

Flip: TypeAlias = Literal["none", "horizontal", "vertical", "both"]
Fit: TypeAlias = Literal["stretch", "crop", "letterbox", "corner"]
Sampling: TypeAlias = Literal[
    "linear", "nearest", "cubic", "area", "smooth_linear", "smooth_cubic", "centre"
]
Border: TypeAlias = Literal["fill", "edge"]
Channels: TypeAlias = Literal["rgb", "bgr", "rgba", "bgra", "grey"]
PerChannel: TypeAlias = float | Sequence[float] | NDArray[Any]

CHANNEL_COUNTS = {"rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4, "grey": 1, "gray": 1}
ENUMS = {
    "flip": _arguments.numbered(Flip),
    "fit": _arguments.numbered(Fit),
    "sampling": _arguments.numbered(Sampling),
    "border": _arguments.numbered(Border),
}


def _per_channel(name: str, values: Any) -> float | tuple[float, ...]:
    if isinstance(values, numbers.Real):
        return _arguments.number(name, values)
    given = tuple(_arguments.number(name, value) for value in _arguments.listed(name, values))
    if len(given) not in (1, 3, 4):
        raise InvalidArgumentError(f"{name} must have 1, 3 or 4 numbers, not {len(given)}")
    return given[0] if len(given) == 1 else given


@dataclass(frozen=True, kw_only=True)
class Preprocess:
    """What happens to a picture, in the order of these fields. It can be used again and again."""

    crop: tuple[int, int, int, int] | None = None
    """The part of the source to use: x, y, width, height."""
    rotate: int = 0
    """Clockwise, by 0, 90, 180 or 270 degrees."""
    flip: Flip = "none"
    warp: Matrix | NDArray[Any] | None = None
    """From the picture so far to the target, in place of `fit`."""
    fit: Fit = "stretch"
    """The others keep the aspect ratio. "corner" is a letterbox at the top left."""
    sampling: Sampling = "linear"
    """The first four are OpenCV's modes. The rest are Pillow's BILINEAR, BICUBIC and NEAREST."""
    border: Border = "fill"
    """What a warp finds outside its source."""
    channels: Channels | None = None
    """Of an array or tensor. Default: by their number; RGB if that is open."""
    size: tuple[int, int] | None = None
    """Width and height, where the target leaves them open. Default: the picture's."""
    fill: PerChannel = 0
    """From 0 to 255. Like `mean` and `scale`, it is one number or one for each target channel."""
    mean: PerChannel = 0
    scale: PerChannel = 1
    """A channel's result is (pixel - mean) * scale, with pixels from 0 to 255."""

    def __post_init__(self) -> None:
        settled: dict[str, Any] = {
            name: _per_channel(name, getattr(self, name)) for name in ("fill", "mean", "scale")
        }
        if self.crop is not None:
            settled["crop"] = _arguments.integers("crop", self.crop, "x, y, width, height")
        if self.size is not None:
            settled["size"] = _arguments.integers("size", self.size, "width, height", 1)
        if self.warp is not None and not isinstance(self.warp, Matrix):
            settled["warp"] = Matrix(self.warp)
        vars(self).update(settled)
        vars(self)["_made"] = self._make_struct()

    def _make_struct(self) -> _structs.Preprocess:
        struct = _structs.Preprocess(rotate=_arguments.integer("rotate", self.rotate))
        if self.rotate not in (0, 90, 180, 270):
            raise InvalidArgumentError(f"rotate must be 0, 90, 180 or 270, not {self.rotate}")
        for name, choices in ENUMS.items():
            setattr(struct, name, _arguments.choice(name, getattr(self, name), choices))
        for name in ("fill", "mean", "scale"):
            values = getattr(self, name)
            spread = values if isinstance(values, tuple) else (values,) * _structs.MAX_CHANNELS
            setattr(struct, name, spread)
        # To the library, these zeros would mean the default.
        if 0 in struct.scale[: np.size(self.scale)]:
            raise InvalidArgumentError(f"scale must not be 0, but is {self.scale}")
        if self.crop is not None:
            if 0 in self.crop[2:]:
                raise InvalidArgumentError(f"crop {self.crop} is empty")
            struct.crop = _structs.Rect(*self.crop)
        if isinstance(self.warp, Matrix):
            struct.warp = pointer(self.warp._struct())
        if self.channels is not None:
            _arguments.choice("channels", self.channels, CHANNEL_COUNTS)
            struct.channels = format_code(self.channels)
        struct.width, struct.height = self.size or (0, 0)
        return struct

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    @property
    def _struct(self) -> _structs.Preprocess:
        struct: _structs.Preprocess = vars(self)["_made"]
        return struct

    @property
    def _normalises(self) -> bool:
        return self.mean != 0 or self.scale != 1

    def _check_channels(self, count: int) -> None:
        """The library would leave the spare numbers unused."""
        for name, values in (("mean", self.mean), ("scale", self.scale)):
            if isinstance(values, tuple) and len(values) > count:
                raise InvalidArgumentError(f"{name} has {len(values)} numbers for {count} channels")

    def _picture_size(self, width: int, height: int) -> tuple[int, int]:
        """Of a source, after the crop and the turn."""
        if self.crop is not None:
            width, height = self.crop[2:]
        return (height, width) if self.rotate % 180 else (width, height)


PLAIN = Preprocess()


def given_or_plain(preprocess: Preprocess | None) -> Preprocess:
    if preprocess is None:
        return PLAIN
    return _arguments.instance("preprocess", preprocess, Preprocess)
