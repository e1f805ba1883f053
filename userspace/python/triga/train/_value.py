# SPDX-License-Identifier: MIT
"""Expressions."""

import ctypes
import math
from collections.abc import Iterable, Sequence
from types import EllipsisType
from typing import Any, Literal, NoReturn, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _arguments
from .._errors import ArgumentTypeError, InvalidArgumentError
from .._library import core, decode
from .._types import dtype_of, read_shape
from . import _structs
from ._graph import Graph
from ._library import builder, training
from ._memory import FLOAT32, as_it_is, converted, type_code

Activation: TypeAlias = Literal[
    "relu",
    "relu6",
    "leaky_relu",
    "elu",
    "sigmoid",
    "hard_sigmoid",
    "silu",
    "hard_swish",
    "gelu",
    "gelu_tanh",
    "softplus",
    "mish",
    "tanh",
]
Function: TypeAlias = Literal[
    "erf",
    "exp",
    "log",
    "sqrt",
    "reciprocal",
    "square",
    "abs",
    "neg",
    "sign",
    "floor",
    "ceil",
    "round",
    "sin",
    "cos",
    "tan",
    "atan",
]
Operand: TypeAlias = "Value | ArrayLike"
Axes: TypeAlias = int | Sequence[int] | None
Index: TypeAlias = int | slice | EllipsisType | None

FUNCTIONS = _arguments.numbered(Function, 13)
FAR = 2**62


class Value:
    """A tensor of a net. Its operators and methods are NumPy's, and add to the net.

    The other operand may be a number or an array, which becomes a constant of this one's type.
    """

    __array_ufunc__ = None  # so that an array leaves `array * value` to the value

    def __init__(self, graph: Graph, address: int) -> None:
        self._graph = graph
        self._address = address

    @property
    def name(self) -> str:
        """Most have none, which is ""."""
        return decode(core.value_name(self._address))

    @property
    def dtype(self) -> np.dtype[Any]:
        return dtype_of(core.value_type(self._address))

    @property
    def shape(self) -> tuple[int | None, ...]:
        """A dynamic dimension is None."""
        shape = read_shape(core.value_shape(self._address))
        if shape is None:
            raise InvalidArgumentError("the value's rank is not known until it is computed")
        return shape

    def named(self, name: str) -> "Value":
        """The same tensor, which `Net.find()` and sessions on the export know by this name."""
        text = _arguments.text("name", name)
        address = self._graph.add(builder.graph_name, self._graph.address, self._address, text)
        return Value(self._graph, address)

    def _node(self, op: int, attrs: ctypes.Structure | None, *more: Sequence[int]) -> "Value":
        """`more` are further inputs."""
        vectors = (self._graph.add_constant(np.array(x, np.int64)) for x in more)
        return Value(self._graph, self._graph.add_node(op, attrs, self._address, *vectors))

    def _axis(self, axis: int) -> int:
        rank = len(self.shape)
        return _arguments.integer("axis", axis, -rank, rank - 1) % rank

    def __add__(self, other: Operand) -> "Value":
        return _binary(_structs.ADD, self, other)

    def __radd__(self, other: Operand) -> "Value":
        return _binary(_structs.ADD, other, self)

    def __sub__(self, other: Operand) -> "Value":
        return _binary(_structs.SUB, self, other)

    def __rsub__(self, other: Operand) -> "Value":
        return _binary(_structs.SUB, other, self)

    def __mul__(self, other: Operand) -> "Value":
        return _binary(_structs.MUL, self, other)

    def __rmul__(self, other: Operand) -> "Value":
        return _binary(_structs.MUL, other, self)

    def __truediv__(self, other: Operand) -> "Value":
        return _binary(_structs.DIV, self._float(), other)

    def __rtruediv__(self, other: Operand) -> "Value":
        return _binary(_structs.DIV, other, self._float())

    def _float(self) -> "Value":
        if "float" not in self.dtype.name:
            raise ArgumentTypeError(f"cannot divide {self.dtype}; use astype() first")
        return self

    def __pow__(self, other: Operand) -> "Value":
        return _binary(_structs.POW, self, other)

    def __rpow__(self, other: Operand) -> "Value":
        return _binary(_structs.POW, other, self)

    def __matmul__(self, other: Operand) -> "Value":
        """Both need two axes or more."""
        return _joined(_structs.OP_MATMUL, None, self, other)

    def __rmatmul__(self, other: Operand) -> "Value":
        return _joined(_structs.OP_MATMUL, None, other, self)

    def __lt__(self, other: Operand) -> "Value":
        return _binary(_structs.LESS, self, other)

    def __le__(self, other: Operand) -> "Value":
        return _binary(_structs.LESS_EQUAL, self, other)

    def __gt__(self, other: Operand) -> "Value":
        return _binary(_structs.LESS, other, self)

    def __ge__(self, other: Operand) -> "Value":
        return _binary(_structs.LESS_EQUAL, other, self)

    def equal(self, other: Operand) -> "Value":
        """For each element; `==` is left to Python."""
        return _binary(_structs.EQUAL, self, other)

    def __neg__(self) -> "Value":
        return self.apply("neg")

    def __abs__(self) -> "Value":
        return self.apply("abs")

    def __bool__(self) -> NoReturn:
        raise ArgumentTypeError("a value has no numbers while the net is built; use where()")

    def __iter__(self) -> NoReturn:
        raise ArgumentTypeError("a value cannot be iterated over; index it")

    def apply(self, kind: Activation | Function) -> "Value":
        """A function of each element. Activations have PyTorch's usual constants."""
        codes: dict[str, int | None] = dict.fromkeys(get_args(Activation)) | FUNCTIONS
        if code := _arguments.choice("kind", kind, codes):
            return self._node(_structs.OP_UNARY, _structs.UnaryAttrs(code))
        add, graph = training.net_add_activation, self._graph
        return Value(graph, graph.add(add, graph.net, kind.encode(), self._address))

    def relu(self) -> "Value":
        return self.apply("relu")

    def relu6(self) -> "Value":
        return self.apply("relu6")

    def silu(self) -> "Value":
        return self.apply("silu")

    def gelu(self) -> "Value":
        return self.apply("gelu")

    def sigmoid(self) -> "Value":
        return self.apply("sigmoid")

    def tanh(self) -> "Value":
        return self.apply("tanh")

    def exp(self) -> "Value":
        return self.apply("exp")

    def log(self) -> "Value":
        return self.apply("log")

    def sqrt(self) -> "Value":
        return self.apply("sqrt")

    def clip(self, low: float | None = None, high: float | None = None) -> "Value":
        low = -math.inf if low in (None, -math.inf) else _arguments.number("low", low)
        high = math.inf if high in (None, math.inf) else _arguments.number("high", high)
        return self._node(_structs.OP_UNARY, _structs.UnaryAttrs(_structs.CLIP, low, high))

    def softmax(self, axis: int = -1) -> "Value":
        return self._node(_structs.OP_SOFTMAX, _structs.SoftmaxAttrs(self._axis(axis), False))

    def log_softmax(self, axis: int = -1) -> "Value":
        return self._node(_structs.OP_SOFTMAX, _structs.SoftmaxAttrs(self._axis(axis), True))

    def astype(self, dtype: DTypeLike) -> "Value":
        return self._node(_structs.OP_CAST, _structs.CastAttrs(type_code("dtype", dtype)))

    def stop_gradient(self) -> "Value":
        """The same numbers, through which no gradient goes."""
        graph = self._graph
        return Value(graph, graph.add(training.net_add_stop_gradient, graph.net, self._address))

    def _reduce(self, kind: int, axis: Axes, keepdims: bool) -> "Value":
        attrs = _structs.ReduceAttrs(kind, bool(keepdims))
        if axis is None:
            return self._node(_structs.OP_REDUCE, attrs)
        return self._node(_structs.OP_REDUCE, attrs, [self._axis(x) for x in _spread((axis,))])

    def sum(self, axis: Axes = None, *, keepdims: bool = False) -> "Value":
        return self._reduce(_structs.REDUCE_SUM, axis, keepdims)

    def mean(self, axis: Axes = None, *, keepdims: bool = False) -> "Value":
        return self._float()._reduce(_structs.REDUCE_MEAN, axis, keepdims)

    def max(self, axis: Axes = None, *, keepdims: bool = False) -> "Value":
        return self._reduce(_structs.REDUCE_MAX, axis, keepdims)

    def min(self, axis: Axes = None, *, keepdims: bool = False) -> "Value":
        return self._reduce(_structs.REDUCE_MIN, axis, keepdims)

    def _reshape(self, mode: int, operand: Sequence[int]) -> "Value":
        return self._node(_structs.OP_RESHAPE, _structs.ReshapeAttrs(mode), operand)

    def reshape(self, *shape: int | None | Sequence[int | None]) -> "Value":
        """One -1 takes what is left. None keeps the dimension that is at its place now."""
        given = _spread(shape)
        if 0 in given:
            raise InvalidArgumentError(f"the shape {tuple(given)} is empty")
        dims = [0 if x is None else _arguments.integer("a dimension", x, -1, FAR) for x in given]
        return self._reshape(_structs.RESHAPE_KEEP_ZEROS, dims)

    def transpose(self, *axes: int | Sequence[int]) -> "Value":
        """Axis i of the result is `axes[i]` of this. Without any, they are reversed."""
        order, rank = [self._axis(x) for x in _spread(axes)], len(self.shape)
        if order and sorted(order) != list(range(rank)):
            raise InvalidArgumentError(f"{tuple(order)} is no order of {rank} axes")
        return self._node(_structs.OP_TRANSPOSE, _structs.TransposeAttrs(len(order), tuple(order)))

    def take(self, indices: Operand, axis: int) -> "Value":
        attrs = _structs.GatherAttrs(axis=self._axis(axis))
        if is_bool("indices", indices):
            raise ArgumentTypeError("indices must be integers, not bool")
        picks = address_in(self._graph, "indices", indices, np.dtype(np.int64))
        graph = self._graph
        return Value(graph, graph.add_node(_structs.OP_GATHER, attrs, self._address, picks))

    def __getitem__(self, key: Index | tuple[Index, ...]) -> "Value":
        cuts: list[tuple[int, int, int, int]] = []
        dropped: list[int] = []
        added: list[int] = []
        axis, shape = 0, self.shape
        for index in _without_ellipsis(key if isinstance(key, tuple) else (key,), len(shape)):
            if index is None:
                added.append(axis - len(dropped) + len(added))
                continue
            if not isinstance(index, slice):
                length = shape[axis] or FAR
                at = _arguments.integer(f"the index of axis {axis}", index, -length, length - 1)
                cuts.append((at, at + 1 or FAR, axis, 1))
                dropped.append(axis)
            elif index != slice(None):
                cuts.append(_cut(index, axis, shape[axis]))
            axis += 1
        result = self._node(_structs.OP_SLICE, None, *zip(*cuts, strict=True)) if cuts else self
        result = result._reshape(_structs.RESHAPE_SQUEEZE, dropped) if dropped else result
        return result._reshape(_structs.RESHAPE_UNSQUEEZE, added) if added else result

    def __repr__(self) -> str:
        shape = read_shape(core.value_shape(self._address))
        return f"<triga.train.Value {f'{self.name!r} ' if self.name else ''}{self.dtype} {shape}>"


def _spread(given: tuple[Any, ...]) -> list[Any]:
    """They come one by one, or in one sequence."""
    return list(given[0] if len(given) == 1 and isinstance(given[0], Iterable) else given)


def _without_ellipsis(key: tuple[Index, ...], rank: int) -> list[Index]:
    spare = rank - sum(index is not None and index is not ... for index in key)
    if spare < 0 or sum(index is ... for index in key) > 1:
        raise InvalidArgumentError(f"there are too many indices for {rank} axes")
    if any(isinstance(index, bool) for index in key):
        raise ArgumentTypeError("an index must not be a bool")
    return [x for index in key for x in ([slice(None)] * spare if index is ... else [index])]


def _cut(cut: slice, axis: int, length: int | None) -> tuple[int, int, int, int]:
    start, stop, step = (
        x if x is None else _arguments.integer("a slice's part", x, -FAR, FAR)
        for x in (cut.start, cut.stop, cut.step)
    )
    if step == 0:
        raise InvalidArgumentError("a slice's step must not be 0")
    # Backwards from before the start, the op would still take the first element.
    if length is not None and not range(length)[start:stop:step]:
        return 0, 0, axis, 1
    first, last = (FAR, -FAR) if step and step < 0 else (0, FAR)
    return first if start is None else start, last if stop is None else stop, axis, step or 1


def address_in(graph: Graph, name: str, operand: Operand, dtype: np.dtype[Any] = FLOAT32) -> int:
    """What is no value becomes a constant of `dtype`."""
    if not isinstance(operand, Value):
        return graph.add_constant(converted(name, operand, dtype))
    if operand._graph is not graph:
        raise InvalidArgumentError(f"{name} is a value of another net")
    return operand._address


def is_bool(name: str, operand: Operand) -> bool:
    return (operand if isinstance(operand, Value) else as_it_is(name, operand)).dtype.kind == "b"


def _first_value(operands: Iterable[Operand]) -> Value:
    for operand in operands:
        if isinstance(operand, Value):
            return operand
    raise ArgumentTypeError("at least one operand must be a triga.train.Value")


def _joined(op: int, attrs: ctypes.Structure | None, *operands: Operand) -> Value:
    like = _first_value(operands)
    inputs = [address_in(like._graph, "an operand", x, like.dtype) for x in operands]
    return Value(like._graph, like._graph.add_node(op, attrs, *inputs))


def _binary(kind: int, a: Operand, b: Operand) -> Value:
    return _joined(_structs.OP_BINARY, _structs.BinaryAttrs(kind), a, b)


def maximum(a: Operand, b: Operand) -> Value:
    return _binary(_structs.MAX, a, b)


def minimum(a: Operand, b: Operand) -> Value:
    return _binary(_structs.MIN, a, b)


def concat(values: Iterable[Operand], axis: int = 0) -> Value:
    parts = _arguments.listed("values", values)
    attrs = _structs.ConcatAttrs(_first_value(parts)._axis(axis))
    return _joined(_structs.OP_CONCAT, attrs, *parts)


def where(condition: Operand, a: Operand, b: Operand) -> Value:
    """`a` where the condition holds, and else `b`. If neither is a value, they become float32."""
    graph = _first_value((condition, a, b))._graph
    dtype = next((x.dtype for x in (a, b) if isinstance(x, Value)), FLOAT32)
    test = address_in(graph, "condition", condition, np.dtype(bool))
    choices = address_in(graph, "a", a, dtype), address_in(graph, "b", b, dtype)
    return Value(graph, graph.add_node(_structs.OP_SELECT, None, test, *choices))
