# SPDX-License-Identifier: MIT
"""Pixel formats: their names, and the shapes of their planes."""

import errno
import functools
from typing import Literal, NamedTuple, TypeAlias, get_args

from . import _arguments
from ._errors import UnsupportedError
from ._library import decode, failure, imaging

Encoding: TypeAlias = Literal["bt601", "bt601_full", "bt709", "bt709_full"]
ENCODINGS = _arguments.numbered(Encoding)
ENCODING_NAMES: tuple[Encoding, ...] = get_args(Encoding)


class PlaneForm(NamedTuple):
    """A plane has cells of `bytes`, each for `across` by `down` pixels."""

    bytes: int
    across: int = 1
    down: int = 1

    def rows(self, height: int) -> int:
        return -(-height // self.down)

    def row_bytes(self, width: int) -> int:
        return -(-width // self.across) * self.bytes

    @property
    def channels(self) -> int:
        """The last axis of its array. YUYV has two bytes for each pixel, as in OpenCV."""
        return self.bytes // self.across if self.down == 1 else self.bytes


_BYTE = PlaneForm(1)
_HALF = PlaneForm(1, 2, 2)
PLANES = {
    **dict.fromkeys(("rgb", "bgr"), (PlaneForm(3),)),
    **dict.fromkeys(("rgba", "bgra", "rgbx", "bgrx"), (PlaneForm(4),)),
    "grey": (_BYTE,),
    **dict.fromkeys(("nv12", "nv21"), (_BYTE, PlaneForm(2, 2, 2))),
    **dict.fromkeys(("i420", "yv12"), (_BYTE, _HALF, _HALF)),
    **dict.fromkeys(("yuyv", "uyvy"), (PlaneForm(4, 2),)),
}


@functools.cache
def _find(name: str) -> int:
    code: int = imaging.format_find(_arguments.text("format", "grey" if name == "gray" else name))
    if not code:
        raise failure(-errno.EINVAL)
    return code


@functools.cache
def format_name(code: int) -> str:
    name = imaging.format_name(code)
    if not name:
        letters = code.to_bytes(4, "little").decode("ascii", "replace")
        raise UnsupportedError(
            f"format: the fourcc {code:#010x} ({letters!r}) is none of {', '.join(PLANES)}",
            errno.EOPNOTSUPP,
        )
    return decode(name)


def format_code(format: str | int) -> int:
    """Of a name, or of DRM's fourcc."""
    if isinstance(format, str):
        return _find(format)
    code = _arguments.integer("format", format)
    format_name(code)
    return code


def following_stride(forms: tuple[PlaneForm, ...], stride: int, width: int) -> int:
    """Of the chroma planes that follow a luma plane in one buffer, as <triga/image.h> has it."""
    return stride if len(forms) == 2 and stride > width else forms[1].row_bytes(stride)
