# SPDX-License-Identifier: MIT
"""Models: opening, describing and saving them, and attaching preprocessing."""

import itertools
import os
import weakref
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_void_p
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np

from . import _arguments, _arrays, _structs
from ._arguments import Path
from ._formats import ENCODING_NAMES, Encoding, format_name
from ._image import Image, describe
from ._library import check, core, decode, imaging
from ._matrix import Mapping
from ._preprocess import Preprocess, given_or_plain
from ._types import dtype_of, onnx_type, read_shape


class Serializable(Protocol):
    """Such as `onnx.ModelProto`."""

    def SerializeToString(self) -> bytes: ...


ModelSource: TypeAlias = Path | bytes | bytearray | memoryview | Serializable


@dataclass(frozen=True)
class NodeArg:
    """An input or output, as the model declares it."""

    name: str
    shape: list[int | str | None] | None
    """A dynamic dimension is its name, or None. The shape is None if even the rank is unknown."""
    dtype: np.dtype[Any]
    layout: Literal["nchw", "nhwc"]

    @property
    def type(self) -> str:
        """As ONNX Runtime has it, such as "tensor(float)"."""
        return onnx_type(self.dtype)


def node_arg(value: int) -> NodeArg:
    dims = read_shape(core.value_shape(value))
    shape: list[int | str | None] | None = None if dims is None else list(dims)
    for axis, dim in enumerate(dims or ()):
        if shape and dim is None and (name := core.value_dim_name(value, axis)):
            shape[axis] = decode(name)
    dtype = dtype_of(core.value_type(value))
    last = core.value_layout(value) == _structs.NHWC
    return NodeArg(decode(core.value_name(value)), shape, dtype, "nhwc" if last else "nchw")


@dataclass(frozen=True)
class FrameFormat:
    """The frames that a model with attached preprocessing takes."""

    format: str | int
    width: int
    height: int
    encoding: Encoding = "bt601"
    strides: Sequence[int] = field(default=(), compare=False)
    """One, or one for each plane. A GPU reads a frame with gaps in place only if they are these."""

    def _struct(self) -> _structs.Image:
        struct = describe(self.format, self.width, self.height, self.encoding)
        strides = _arguments.listed("strides", self.strides)
        struct.plane_count = _arguments.integer("the number of strides", len(strides), 0, 3)
        for plane, stride in zip(struct.planes, strides, strict=False):
            plane.stride = _arguments.count("strides", stride)
        return struct


class Model:
    """An immutable graph with its weights, which any number of sessions can share.

    `source` is the path of a file in any format that Triga reads, its bytes, or an
    `onnx.ModelProto`. `weights` is the second file of a format that has two, `signature` picks one
    of a TFLite file's, `verify` checks all weights of a .triga file now, and `name` is what
    messages call bytes.
    """

    def __init__(
        self,
        source: ModelSource,
        *,
        weights: Path | None = None,
        signature: str | None = None,
        verify: bool = False,
        name: str | None = None,
    ) -> None:
        options = _structs.ModelOptions(
            name=_arguments.optional_text("name", name),
            verify=bool(verify),
            weights=None if weights is None else _arguments.path("weights", weights),
            signature=_arguments.optional_text("signature", signature),
        )
        handle = c_void_p()
        if isinstance(source, str | os.PathLike):
            result = core.model_open(
                _arguments.path("the model", source), byref(options), byref(handle)
            )
        else:
            content = source.SerializeToString() if hasattr(source, "SerializeToString") else source
            data = _arrays.flat_bytes("a model that is not a path", content)
            result = core.model_load(data.ctypes.data, data.size, byref(options), byref(handle))
        self._own(result, handle, about_file=True)

    def _own(self, result: int, handle: c_void_p, about_file: bool = False) -> "Model":
        check(result, about_file)
        self._handle = handle
        self._graph = core.model_graph(handle)
        weakref.finalize(self, core.model_destroy, handle).atexit = False
        return self

    @property
    def name(self) -> str:
        """The path, or the name that was given."""
        return decode(core.model_name(self._handle))

    @property
    def format(self) -> str:
        """Such as "onnx" or "triga"."""
        return decode(core.model_format(self._handle))

    @property
    def inputs(self) -> list[NodeArg]:
        count = core.graph_input_count(self._graph)
        return [node_arg(core.graph_input(self._graph, index)) for index in range(count)]

    @property
    def outputs(self) -> list[NodeArg]:
        count = core.graph_output_count(self._graph)
        return [node_arg(core.graph_output(self._graph, index)) for index in range(count)]

    def _notes(self) -> list[tuple[str, str]]:
        pairs, key, text = [], c_char_p(), c_char_p()
        for index in itertools.count():
            if not core.graph_metadata(self._graph, index, byref(key), byref(text)):
                break
            pairs.append((decode(key.value or b""), decode(text.value or b"")))
        return pairs

    @property
    def metadata(self) -> dict[str, str]:
        """Of pairs with one key, the first counts."""
        pairs: dict[str, str] = {}
        for key, text in self._notes():
            pairs.setdefault(key, text)
        return pairs

    @property
    def labels(self) -> list[str]:
        """The names of the classes, if the metadata has them."""
        count = core.model_label_count(self._handle)
        return [decode(core.model_label(self._handle, index)) for index in range(count)]

    def save(self, path: Path, *, keep_tensors: bool = False) -> None:
        """Writes it, optimised, as a .triga file. `keep_tensors` keeps all that have a name."""
        options = _structs.SaveOptions(keep_tensors=bool(keep_tensors))
        result = core.model_save(self._handle, _arguments.path("path", path), byref(options))
        check(result, about_file=True)

    def attach(
        self,
        frame: FrameFormat | Image,
        preprocess: Preprocess | None = None,
        *,
        input: str | None = None,
    ) -> "Model":
        """A model whose `input` takes images like `frame`, and preprocesses them among its ops."""
        if isinstance(frame, Image):
            frame = FrameFormat(frame.format, *frame.size, frame.encoding, frame.strides)
        described = _arguments.instance("frame", frame, FrameFormat)._struct()
        name, how = _arguments.optional_text("input", input), given_or_plain(preprocess)._struct
        handle = c_void_p()
        result = imaging.model_attach(self._handle, name, *map(byref, (described, how, handle)))
        return Model.__new__(Model)._own(result, handle)

    def _frame(self, input: str | None) -> tuple[_structs.Image, _structs.Mapping]:
        frame, mapping = _structs.Image(), _structs.Mapping()
        name = _arguments.optional_text("input", input)
        check(imaging.model_frame(self._handle, name, byref(frame), byref(mapping)))
        return frame, mapping

    def get_frame_format(self, input: str | None = None) -> FrameFormat:
        """Of an input with attached preprocessing; by default the only one."""
        frame = self._frame(input)[0]
        encoding = ENCODING_NAMES[frame.encoding]
        return FrameFormat(format_name(frame.format), frame.width, frame.height, encoding)

    def get_frame_mapping(self, input: str | None = None) -> Mapping:
        """The way back from such an input to its frames."""
        return Mapping._from_struct(self._frame(input)[1])

    def __reduce__(self) -> Any:
        raise TypeError("a model cannot be copied or pickled; save() it")

    def __repr__(self) -> str:
        return f"<triga.Model {self.name!r}>"


def as_model(source: Model | ModelSource) -> Model:
    return source if isinstance(source, Model) else Model(source)
