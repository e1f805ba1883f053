# SPDX-License-Identifier: MIT
"""A net without its layers: its ends, its parameters, and the ways from and to a model."""

import errno
from collections.abc import Sequence
from ctypes import byref, c_void_p
from typing import Self

from numpy.typing import ArrayLike, DTypeLike

from .. import _arguments
from .._errors import InvalidArgumentError
from .._library import check, core
from .._model import Model, ModelSource, as_model
from .._structs import Shape
from .._types import check_rank, make_shape
from . import _structs
from ._graph import Graph
from ._library import builder, training
from ._memory import FLOAT32, as_it_is, converted, type_code, wide
from ._parameters import Parameters
from ._value import FAR, Value, address_in


def _shape(dims: Sequence[int | None]) -> Shape:
    given = _arguments.listed("shape", dims)
    check_rank("shape", len(given))
    what = "a dimension of shape"
    return make_shape([-1 if x is None else _arguments.integer(what, x, 0, FAR) for x in given])


def inputs_of(graph: Graph) -> list[Value]:
    """Those without a name are the library's own."""
    count = core.graph_input_count(graph.address)
    addresses = (core.graph_input(graph.address, index) for index in range(count))
    return [Value(graph, address) for address in addresses if core.value_name(address)]


class BareNet:
    def __init__(
        self,
        model: Model | ModelSource | None = None,
        *,
        seed: int = 0,
        output: str | None = None,
        classes: int | None = None,
    ) -> None:
        options = _structs.NetOptions(
            seed=wide("seed", seed),
            output=_arguments.optional_text("output", output),
            classes=wide("classes", classes, 1),
        )
        handle = c_void_p()
        if model is None:
            check(training.net_create(byref(options), byref(handle)))
        else:
            source = as_model(model)
            check(training.net_import(source._handle, byref(options), byref(handle)))
        self._graph = Graph(handle)

    def _value(self, name: str, value: Value) -> int:
        if not isinstance(value, Value):
            raise _arguments.wrong_type(name, value, "a triga.train.Value")
        return address_in(self._graph, name, value)

    def input(self, name: str, shape: Sequence[int | None], dtype: DTypeLike = "float32") -> Value:
        """The next field of each batch. A dynamic dimension is None."""
        described = _arguments.text("name", name), type_code("dtype", dtype), byref(_shape(shape))
        if not name:
            raise InvalidArgumentError("an input needs a name")
        graph = self._graph
        return Value(graph, graph.add(builder.graph_add_input, graph.address, *described))

    def output(self, name: str, value: Value) -> Value:
        """Makes `value` the next output, of evaluations and of the export."""
        self._value("value", value)
        named, graph = value if value.name == name else value.named(name), self._graph
        graph.add(builder.graph_add_output, graph.address, named._address)
        return named

    def constant(self, array: ArrayLike) -> Value:
        """Of the array's type; Python's numbers become int64 or float32."""
        return Value(self._graph, self._graph.add_constant(as_it_is("array", array)))

    def parameter(
        self,
        name: str,
        array: ArrayLike | None = None,
        *,
        shape: Sequence[int] | None = None,
        deviation: float | None = None,
    ) -> Value:
        """For a layer of your own: a copy of `array`, or normal numbers times `deviation`, or 0."""
        text, graph = _arguments.text("name", name), self._graph
        if array is None and shape is not None:
            described, data = _shape(shape), None
        elif array is not None and shape is None and deviation is None:
            start = converted("array", array, FLOAT32)
            described, data = make_shape(start.shape), start.ctypes.data
        else:
            raise InvalidArgumentError(f'parameter "{name}" needs either an array or a shape')
        spread = _arguments.number("deviation", deviation or 0)
        add = training.net_add_parameter
        return Value(graph, graph.add(add, graph.net, text, byref(described), data, spread))

    @property
    def inputs(self) -> list[Value]:
        with self._graph.turns.held(in_fit=True):
            return inputs_of(self._graph)

    @property
    def outputs(self) -> list[Value]:
        graph = self._graph
        with graph.turns.held(in_fit=True):
            count = core.graph_output_count(graph.address)
            return [Value(graph, core.graph_output(graph.address, at)) for at in range(count)]

    @property
    def parameters(self) -> Parameters:
        return Parameters(self._graph)

    def find(self, name: str) -> Value:
        """The parameter of this name, or else the tensor."""
        text, graph = _arguments.text("name", name), self._graph
        with graph.turns.held(in_fit=True):
            if (index := training.net_find(graph.net, text)) >= 0:
                return Value(graph, graph.parameter(index).value)
            if address := core.graph_look_up(graph.address, text):
                return Value(graph, address)
        raise InvalidArgumentError(f'no parameter or tensor is called "{name}"', errno.ENOENT)

    def _freeze(self, pattern: str, frozen: bool) -> int:
        text = _arguments.text("pattern", pattern)
        with self._graph.turns.held(in_fit=True):
            count: int = training.net_freeze(self._graph.net, text, frozen)
            check(count)
        return count

    def freeze(self, pattern: str = "*") -> int:
        """Training leaves alone the parameters that match, as in the shell. Gives their number.

        A batch norm whose mean is frozen uses its stored statistics in training too.
        """
        return self._freeze(pattern, True)

    def thaw(self, pattern: str = "*") -> int:
        return self._freeze(pattern, False)

    def set_loss(self, loss: Value) -> None:
        """Says what training makes small: the mean of these elements."""
        address, graph = self._value("loss", loss), self._graph
        check(graph.add(training.net_set_loss, graph.net, address))

    def add_metadata(self, key: str, text: str) -> None:
        """A note for the export. The lines of "labels" are the names of the classes."""
        pair = _arguments.text("key", key), _arguments.text("text", text)
        self._graph.add(builder.graph_add_metadata, self._graph.address, *pair)

    def quantized(self) -> Self:
        """A copy that trains with the rounding of int8, and whose export is an int8 model.

        Each tensor between layers gets a statistic "NAME.range", which follows the batches.
        """
        handle, copy = c_void_p(), type(self).__new__(type(self))
        with self._graph.turns.held(in_fit=True):
            self._graph.check_usable()
            check(training.net_quantize(self._graph.net, byref(handle)))
        copy._graph = Graph(handle)
        return copy

    def export(self) -> Model:
        """The outputs as they are in evaluation, with the inputs that they need."""
        handle = c_void_p()
        with self._graph.turns.held(in_fit=True):
            self._graph.check_usable()
            result = training.net_export(self._graph.net, byref(handle))
            return Model.__new__(Model)._own(result, handle)
