# SPDX-License-Identifier: MIT
"""From a detector's outputs to boxes in the source picture.

    boxes = Head("yolo_v8").decode(outputs, threshold=0.25).suppress(0.45).to_source(feed.mapping)

Pixel (i, j) here reaches from (i, j) to (i + 1, j + 1), as detectors have it.
"""

from collections.abc import Iterator, Sequence
from ctypes import byref, c_float, c_size_t
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arguments, _arrays, _structs
from ._errors import ArgumentTypeError, InvalidArgumentError
from ._library import check, imaging
from ._matrix import Mapping, doubles, point_array
from ._types import check_rank, code_of, make_shape

__all__ = ["Box", "Boxes", "Head", "Level", "Output", "points_to_source"]

Kind: TypeAlias = Literal[
    "corners",
    "centres",
    "ssd",
    "yolo_v5",
    "yolo_v8",
    "yolo_v10",
    "yolo_v3_grids",
    "yolo_v5_grids",
    "yolox_grids",
    "yolo_v8_grids",
    "detections",
]
Scores: TypeAlias = Literal["usual", "ready", "sigmoid", "softmax"]

_RECORD = np.dtype(
    [
        ("corners", np.float32, 4),
        ("score", np.float32),
        *((name, np.uint32) for name in ("label", "output", "candidate")),
        ("user", np.uint64),
    ]
)
_FLAGS = {
    "normalised": 1 << 0,
    "y_first": 1 << 1,
    "every_class": 1 << 4,
    "linear_sizes": 1 << 5,
    "spread_priors": 1 << 6,
    "clamp_priors": 1 << 7,
}
_BACKGROUNDS = {"none": 0, "first": 1 << 2, "last": 1 << 3}
_LAYOUTS = {"nchw": _structs.NCHW, "nhwc": _structs.NHWC}
_ACROSS_CLASSES = 1
_FIRST_ROOM = 4096
_TINIEST = float(np.finfo(np.float32).tiny)


def _rows(name: str, values: ArrayLike, columns: int) -> NDArray[np.float32]:
    rows = doubles(name, values)
    if rows.size and (rows.ndim != 2 or rows.shape[1] != columns):
        shape = list(rows.shape)
        raise InvalidArgumentError(f"{name} must have the shape [N, {columns}], not {shape}")
    return rows.reshape(-1, columns).astype(np.float32)


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float
    score: float
    label: int
    """Its class: the place among the scores, in which a background counts."""
    output: int
    """Which of the outputs has its box."""
    candidate: int
    """Its row or column there, which also has its masks or keypoints."""


class Boxes:
    """A list of Box, with an array for each field. Its methods return new ones.

    `corners` is [N, 4]: left, top, right and bottom. Each box's `candidate` is then its row.
    """

    __slots__ = ("_records",)

    def __init__(
        self, corners: ArrayLike, scores: ArrayLike, labels: ArrayLike | None = None
    ) -> None:
        sides = _rows("corners", corners, 4)
        columns: dict[str, NDArray[Any]] = {"score": doubles("scores", scores)}
        if labels is not None:
            columns["label"] = _arrays.from_numbers("labels", labels, np.dtype(np.uint32))
        self._records = np.zeros(len(sides), _RECORD)
        self._records["corners"], self._records["candidate"] = sides, np.arange(len(sides))
        for name, values in columns.items():
            if values.shape != (len(sides),):
                shapes = f"[{len(sides)}], not {list(values.shape)}"
                raise InvalidArgumentError(f"{name}s must have the shape {shapes}")
            self._records[name] = values

    @staticmethod
    def _of(records: NDArray[Any]) -> "Boxes":
        boxes = Boxes.__new__(Boxes)
        boxes._records = records.copy()
        return boxes

    def _changed(self, function: Any, how: _structs.Sized) -> "Boxes":
        records, count = self._records.copy(), c_size_t(len(self))
        check(function(byref(how), records.ctypes.data, byref(count)))
        return Boxes._of(records[: count.value])

    def suppress(
        self, overlap: float = 0.5, *, across_classes: bool = False, limit: int | None = None
    ) -> "Boxes":
        """Non-maximum suppression; the best come first.

        A box goes if its intersection over union with a better one that stays is above `overlap`.
        """
        how = _structs.Suppression(
            # To the library, 0 would mean the default.
            overlap=c_float(_arguments.number("overlap", overlap)).value or _TINIEST,
            flags=_ACROSS_CLASSES if across_classes else 0,
            limit=_arguments.count("limit", limit),
        )
        return self._changed(imaging.boxes_suppress, how)

    def to_source(self, mapping: Mapping) -> "Boxes":
        """In pixels of the source, and clipped to the part that was used. Those outside it go."""
        way_back = _arguments.instance("mapping", mapping, Mapping)._struct()
        return self._changed(imaging.boxes_to_source, way_back)

    @property
    def corners(self) -> NDArray[np.float32]:
        """[N, 4]: left, top, right and bottom."""
        return self._records["corners"]

    @property
    def scores(self) -> NDArray[np.float32]:
        return self._records["score"]

    @property
    def labels(self) -> NDArray[np.uint32]:
        return self._records["label"]

    @property
    def outputs(self) -> NDArray[np.uint32]:
        return self._records["output"]

    @property
    def candidates(self) -> NDArray[np.uint32]:
        return self._records["candidate"]

    def __len__(self) -> int:
        return len(self._records)

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> Box: ...

    @overload
    def __getitem__(self, index: slice | list[int] | NDArray[Any]) -> "Boxes": ...

    def __getitem__(self, index: Any) -> "Box | Boxes":
        """One box; or some, by a slice, indices or a mask."""
        picked = self._records[index]
        if picked.ndim:
            return Boxes._of(picked.ravel())
        corners, *rest, _ = picked.item()
        return Box(*corners.tolist(), *rest)

    def __iter__(self) -> Iterator[Box]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"<triga.detect.Boxes {list(self[:3])}, {len(self)} in all>"


@dataclass(frozen=True)
class Level:
    """One grid, whose cells cover the model's input."""

    stride: int
    anchors: ArrayLike = ()
    """A (width, height) for each anchor of a cell, in pixels of the input."""
    reach: float | None = None
    """Darknet's scale_x_y. Default: 1 for the grids of v3, and 2 for those of v5."""

    def _struct(self) -> _structs.Level:
        sides = _rows("anchors", self.anchors, 2).ravel().tolist()
        return _structs.Level(
            stride=_arguments.integer("stride", self.stride, 1),
            anchor_count=len(sides) // 2,
            anchors=(c_float * len(sides))(*sides) if sides else None,
            reach=_arguments.positive("reach", self.reach),
        )


@dataclass(frozen=True)
class Output:
    """An output with what its array does not tell. An integer is (it - zero_point) * scale."""

    array: Any
    scale: float | None = None
    zero_point: int = 0
    layout: Literal["nchw", "nhwc"] | None = None
    """Where the shape fits both: "nchw" if the values come before the candidates or cells."""

    def _struct(self, name: str) -> tuple[_structs.HeadOutput, NDArray[Any]]:
        array = _arrays.view(name, self.array)
        dtype = array.dtype.newbyteorder("=")
        if "float" in dtype.name and dtype != np.float16:
            dtype = np.dtype(np.float32)
        check_rank(name, array.ndim)
        if (code := code_of(dtype)) is None:
            raise ArgumentTypeError(f"{name} must have floats or bytes, not {dtype}")
        array = np.require(array, dtype, ["C", "A"])
        struct = _structs.HeadOutput(
            data=array.ctypes.data,
            bytes=array.nbytes,
            shape=make_shape(array.shape),
            type=code,
            layout=0 if self.layout is None else _arguments.choice("layout", self.layout, _LAYOUTS),
            scale=_arguments.positive("scale", self.scale),
            zero_point=_arguments.integer("zero_point", self.zero_point, -(2**31), 2**31 - 1),
        )
        return struct, array


@dataclass(frozen=True)
class Head:
    """How to read a detector's outputs; <triga/detect.h> has the shapes of each kind."""

    kind: Kind
    size: tuple[int, int] | None = None
    """Width and height of the model's input. Needed for grids and for what is normalised."""
    _: KW_ONLY
    scores: Scores = "usual"
    """What is left to do to them."""
    classes: int | None = None
    """With any background. Default: all values that are left."""
    background: Literal["none", "first", "last"] = "none"
    """The class that is no object."""
    extras: int = 0
    """How many more values end each candidate, such as masks or keypoints."""
    levels: Sequence[Level] = ()
    """For grids, in the order of the outputs; and for SSD without `priors`."""
    bins: int | None = None
    """For each side, in the grids of v8. Default: 16."""
    priors: ArrayLike | None = None
    """For SSD, [N, 4]: centre x and y, width and height, from 0 to 1."""
    variances: tuple[float, float, float, float] = (0.1, 0.1, 0.2, 0.2)
    normalised: bool = False
    """The boxes run from 0 to 1."""
    y_first: bool = False
    """They have y before x, as TensorFlow's do."""
    every_class: bool = False
    """A candidate gives a box for each class that passes, not only for its best."""
    linear_sizes: bool = False
    """SSD's sizes are multiples of the prior's, not logarithms, as in BlazeFace."""
    spread_priors: bool = False
    """The cells of priors divide the input evenly, rather than by the stride."""
    clamp_priors: bool = False
    """Priors that are made from levels are at most 1."""

    def _struct(self) -> tuple[_structs.Head, object]:
        """With what it points to."""
        listed = _arguments.listed("levels", self.levels)
        levels = [_arguments.instance("each of levels", level, Level)._struct() for level in listed]
        variances = _arguments.listed("variances", self.variances)
        if len(variances) != 4:
            raise InvalidArgumentError(f"variances must have 4 numbers, not {len(variances)}")
        struct = _structs.Head(
            kind=_arguments.choice("kind", self.kind, _arguments.numbered(Kind, 1)),
            flags=sum(flag for name, flag in _FLAGS.items() if getattr(self, name))
            | _arguments.choice("background", self.background, _BACKGROUNDS),
            scores=_arguments.choice("scores", self.scores, _arguments.numbered(Scores)),
            classes=_arguments.count("classes", self.classes),
            extras=_arguments.integer("extras", self.extras),
            bins=_arguments.count("bins", self.bins),
            levels=(_structs.Level * len(levels))(*levels) if levels else None,
            level_count=len(levels),
        )
        if self.kind == "ssd":
            struct.variances = tuple(_arguments.positive("variances", x) for x in variances)
        if self.size is not None:
            struct.width, struct.height = _arguments.integers("size", self.size, "width, height", 1)
        priors = None if self.priors is None else _rows("priors", self.priors, 4)
        if priors is not None:
            struct.priors, struct.prior_count = priors.ctypes.data, len(priors)
        return struct, (levels, priors)

    def decode(
        self, outputs: Any, threshold: float, *, item: int = 0, limit: int | None = None
    ) -> Boxes:
        """The candidates whose score is above `threshold`, best first, in pixels of the input.

        `outputs` is an array or an Output, or a list of them, such as a run's results.
        `item` is a picture of the batch. With `limit`, only so many are kept.
        """
        head, _kept = self._struct()
        head.threshold = _arguments.number("threshold", threshold)
        head.item = _arguments.integer("item", item)
        given = outputs if isinstance(outputs, list | tuple) else [outputs]
        described = [
            (output if isinstance(output, Output) else Output(output))._struct(f"output {index}")
            for index, output in enumerate(given)
        ]
        structs = (_structs.HeadOutput * len(described))(*(struct for struct, _ in described))
        most = _arguments.count("limit", limit) or _arguments.MAX_UINT32
        room, count, dropped = min(most, _FIRST_ROOM), c_size_t(), c_size_t()
        while True:
            records = np.empty(room, _RECORD)
            results = records.ctypes.data, room, byref(count), byref(dropped)
            check(imaging.boxes_decode(byref(head), structs, len(structs), *results))
            if not dropped.value or room == most:
                return Boxes._of(records[: count.value])
            room = min(most, count.value + dropped.value)

    def make_priors(self) -> NDArray[np.float32]:
        """[N, 4], as the levels of an SSD head give them; for landmarks."""
        (head, _kept), count = self._struct(), c_size_t()
        check(imaging.head_priors(byref(head), None, 0, byref(count)))
        priors = np.empty((count.value, 4), np.float32)
        check(imaging.head_priors(byref(head), priors.ctypes.data, len(priors), byref(count)))
        return priors


def points_to_source(points: ArrayLike, mapping: Mapping) -> NDArray[np.float64]:
    """Keypoints [..., 2], from pixels of the model's input to those of the source."""
    moved = point_array("points", points)
    way_back = _arguments.instance("mapping", mapping, Mapping)._struct()
    check(imaging.points_to_source(byref(way_back), moved.ctypes.data, moved.size // 2))
    return moved
