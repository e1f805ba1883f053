# SPDX-License-Identifier: MIT
"""Matrices for warps, and the way back from a target to its source."""

from ctypes import byref
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _arguments, _structs
from ._errors import InvalidArgumentError
from ._library import check, imaging

Warp: TypeAlias = Literal["similarity", "affine", "perspective"]
WARPS = _arguments.numbered(Warp)


def doubles(name: str, values: ArrayLike) -> NDArray[np.float64]:
    try:
        return np.array(values, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InvalidArgumentError(f"{name} must be an array of numbers: {error}") from None


def point_array(name: str, values: ArrayLike) -> NDArray[np.float64]:
    points = doubles(name, values)
    if points.shape[-1:] != (2,):
        raise InvalidArgumentError(f"{name} must have the shape [..., 2], not {list(points.shape)}")
    return points


class Matrix:
    """Takes points (x, y) to others. It never changes: each method returns a new one.

    As in OpenCV, x runs to the right, y runs down, and the centre of pixel (i, j) is (i, j).
    `rows` are 3x3, or OpenCV's 2x3; without them it is the identity.
    """

    __slots__ = ("_values",)

    def __init__(self, rows: ArrayLike | None = None) -> None:
        values = np.eye(3) if rows is None else doubles("rows", rows)
        if values.shape == (2, 3):
            values = np.vstack([values, [0, 0, 1]])
        if values.shape != (3, 3):
            raise InvalidArgumentError(f"a matrix is 3x3 or 2x3, not {list(values.shape)}")
        if not np.isfinite(values).all():
            raise InvalidArgumentError("a matrix must have finite numbers")
        self._values = tuple(values.ravel().tolist())

    @staticmethod
    def _from_struct(struct: _structs.Matrix) -> "Matrix":
        matrix = Matrix.__new__(Matrix)
        matrix._values = tuple(struct.m)
        return matrix

    def _struct(self) -> _structs.Matrix:
        return _structs.Matrix(self._values)

    def _changed(self, function: Any, *arguments: Any) -> "Matrix":
        struct = self._struct()
        check(function(byref(struct), *arguments) or 0)
        return Matrix._from_struct(struct)

    @staticmethod
    def fit(source: ArrayLike, target: ArrayLike, kind: Warp = "affine") -> "Matrix":
        """The matrix that takes the points `source` to `target`, by least squares."""
        start, end = point_array("source", source), point_array("target", target)
        if start.size != end.size:
            counts = f"{start.size // 2} points, but target has {end.size // 2}"
            raise InvalidArgumentError(f"source has {counts}")
        code = _arguments.choice("kind", kind, WARPS)
        points = (start.ctypes.data, end.ctypes.data, start.size // 2)
        return Matrix()._changed(imaging.matrix_fit, code, *points)

    def then(self, following: "Matrix") -> "Matrix":
        """This, and after it `following`."""
        struct = _arguments.instance("following", following, Matrix)._struct()
        return self._changed(imaging.matrix_then, byref(struct))

    def translate(self, x: float, y: float) -> "Matrix":
        """This, and then a shift."""
        shift = _arguments.number("x", x), _arguments.number("y", y)
        return self._changed(imaging.matrix_translate, *shift)

    def scale(self, x: float, y: float | None = None) -> "Matrix":
        """This, and then a scaling about (0, 0)."""
        factors = _arguments.number("x", x), _arguments.number("y", x if y is None else y)
        return self._changed(imaging.matrix_scale, *factors)

    def rotate(self, degrees: float, x: float = 0, y: float = 0) -> "Matrix":
        """This, and then a clockwise turn about (x, y)."""
        centre = _arguments.number("x", x), _arguments.number("y", y)
        return self._changed(imaging.matrix_rotate, _arguments.number("degrees", degrees), *centre)

    def invert(self) -> "Matrix":
        """The matrix that undoes this one."""
        return self._changed(imaging.matrix_invert)

    def apply(self, points: ArrayLike) -> NDArray[np.float64]:
        """Where points of the shape [..., 2] go."""
        moved = point_array("points", points)
        imaging.matrix_apply(byref(self._struct()), moved.ctypes.data, moved.size // 2)
        return moved

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise InvalidArgumentError("a matrix becomes an array only by a copy")
        return np.array(self._values, dtype).reshape(3, 3)

    def __eq__(self, other: object) -> bool:
        return self._values == other._values if isinstance(other, Matrix) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._values)

    def __repr__(self) -> str:
        return f"triga.Matrix({np.array(self).tolist()})"


class Rect(NamedTuple):
    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True)
class Mapping:
    """Where a target's pixels came from: the way back, for boxes and landmarks."""

    to_source: Matrix
    """From a point of the target to that of the whole source."""
    source: Rect
    """The part of the source that was used."""
    width: int
    """Of the target, as is `height`."""
    height: int

    @staticmethod
    def _from_struct(struct: _structs.Mapping) -> "Mapping":
        part = struct.source
        source = Rect(part.x, part.y, part.width, part.height)
        return Mapping(Matrix._from_struct(struct.to_source), source, struct.width, struct.height)

    def _struct(self) -> _structs.Mapping:
        source = _arguments.integers("source", self.source, "x, y, width, height")
        return _structs.Mapping(
            to_source=_arguments.instance("to_source", self.to_source, Matrix)._struct(),
            source=_structs.Rect(*source),
            width=_arguments.integer("width", self.width),
            height=_arguments.integer("height", self.height),
        )
