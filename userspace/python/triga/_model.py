# SPDX-License-Identifier: MIT
"""Models: opening, describing, compiling and saving them, and attaching preprocessing."""

import itertools
import os
import weakref
from collections.abc import Mapping as Table
from collections.abc import Sequence
from ctypes import addressof, byref, c_char_p, c_void_p
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeAlias, get_args

import numpy as np

from . import _arguments, _arrays, _structs
from ._arguments import Path
from ._errors import InvalidArgumentError
from ._formats import ENCODING_NAMES, Encoding, format_name
from ._image import Image, describe
from ._library import check, core, decode, imaging
from ._matrix import Mapping
from ._options import Precision
from ._preprocess import Preprocess, given_or_plain
from ._types import check_rank, dtype_of, make_shape, onnx_type, read_shape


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


@dataclass(frozen=True)
class CompiledForm:
    """Programs that a model holds for one device and target."""

    device: str
    target: str
    precision: Precision
    nbytes: int
    problem: str | None
    """Why this release cannot read it. Only `nbytes` is then known."""


class Model:
    """An immutable graph with its weights, which any number of sessions can share.

    `source` is the path of a file in any format that Triga reads, its bytes, or an
    `onnx.ModelProto`. `weights` is the second file of a format that has two, `signature` picks one
    of a TFLite file's, `verify` checks all weights of a .triga file now, and `name` is what
    messages call bytes. With `blob`, the name of a device, the source is a ready-made program of
    that device's compiler.
    """

    def __init__(
        self,
        source: ModelSource,
        *,
        weights: Path | None = None,
        signature: str | None = None,
        verify: bool = False,
        name: str | None = None,
        blob: str | None = None,
    ) -> None:
        options = _structs.ModelOptions(
            name=_arguments.optional_text("name", name),
            verify=bool(verify),
            weights=None if weights is None else _arguments.path("weights", weights),
            signature=_arguments.optional_text("signature", signature),
            blob=_arguments.optional_text("blob", blob),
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

    def _shapes(self, given: Table[str, Sequence[int]]) -> list[_structs.Shape | None]:
        if not isinstance(given, Table):
            raise _arguments.wrong_type("shapes", given, "a dict")
        names = [port.name for port in self.inputs]
        shapes: list[_structs.Shape | None] = [None] * len(names)
        for name, shape in given.items():
            if name not in names:
                raise InvalidArgumentError(f'{self.name}: no input is called "{name}"')
            what = f'the shape of "{name}"'
            dims = [_arguments.integer(what, n, 0, 2**62) for n in _arguments.listed(what, shape)]
            check_rank(what, len(dims))
            shapes[names.index(name)] = make_shape(dims)
        return shapes

    def compile(
        self,
        device: str,
        *,
        target: str | None = None,
        shapes: Table[str, Sequence[int]] | None = None,
        precision: Precision = "normal",
        job_us: int | None = None,
        strict: bool = False,
    ) -> "Model":
        """A model with fixed input `shapes`, and programs for a `device` that need not be present.

        `target` is its chip or firmware, and `strict` fails unless it takes every node.
        """
        fixed = [] if shapes is None else self._shapes(shapes)
        pointers = (c_void_p * len(fixed))(*(c_void_p(addressof(x) if x else 0) for x in fixed))
        options = _structs.AheadOptions(
            device=_arguments.text("device", device),
            target=_arguments.optional_text("target", target),
            shapes=addressof(pointers),
            shape_count=len(fixed),
            precision=_arguments.choice("precision", precision, _arguments.numbered(Precision)),
            job_us=_arguments.count("job_us", job_us),
            strict=bool(strict),
        )
        handle = c_void_p()
        result = core.model_compile(self._handle, byref(options), byref(handle))
        return Model.__new__(Model)._own(result, handle)

    @property
    def compiled(self) -> list[CompiledForm]:
        """What `compile()` has added, here or before the model was saved."""
        forms: list[CompiledForm] = []
        form = _structs.Compiled()
        while not core.model_compiled(self._handle, len(forms), byref(form)):
            names = decode(form.device), decode(form.target)
            precision = get_args(Precision)[form.precision]
            forms.append(CompiledForm(*names, precision, form.bytes, decode(form.problem) or None))
        return forms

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
