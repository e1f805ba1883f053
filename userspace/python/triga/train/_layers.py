# SPDX-License-Identifier: MIT
"""Layers and losses."""

from collections.abc import Callable, Iterable, Sequence
from ctypes import byref, c_void_p
from typing import Literal, TypeAlias

from .. import _arguments
from .._errors import ArgumentTypeError, InvalidArgumentError
from .._model import Model, ModelSource, as_model
from . import _structs
from ._library import training
from ._net import BareNet
from ._value import FAR, Operand, Value, address_in, is_bool

Sizes: TypeAlias = int | Sequence[int]
Padding: TypeAlias = Sizes | Literal["same"]
MAX_INT32 = 2**31 - 1


def _count(name: str, value: int) -> int:
    return _arguments.integer(name, value, 1, MAX_INT32)


def _sizes(name: str, x: Value, sizes: Sizes, lowest: int = 1) -> tuple[int, ...]:
    axes = min(len(x.shape) - 2, _structs.MAX_SPATIAL)
    given = _arguments.listed(name, sizes) if isinstance(sizes, Iterable) else [sizes] * axes
    if axes > 0 and len(given) != axes:
        raise InvalidArgumentError(f"{name} has {len(given)} numbers for {axes} spatial axes")
    return tuple(_arguments.integer(name, size, lowest, MAX_INT32) for size in given[:axes])


class Net(BareNet):
    """A graph whose weights can change: an empty one, or that of `model`.

    With a parameter's name, `seed` decides the numbers that it starts from. An imported net ends at
    the tensor `output`, if that is given. With `classes`, a new linear layer "head" with so many
    logits takes the place of its last layer.

    Layers take float32 with the channels last. One called NAME has the parameters "NAME.weight" and
    "NAME.bias", which start as in PyTorch. A size is one number, or one for each spatial axis.
    The padding "same" is half of the dilated kernel at each end.

    Once the library has refused a layer or an expression, nothing more can be added. The net
    can then be trained and exported only if it has had a trainer before.
    """

    def _add(self, function: Callable[..., int], *arguments: object) -> Value:
        return Value(self._graph, self._graph.add(function, self._graph.net, *arguments))

    def _layer(
        self, function: Callable[..., int], name: str, x: Value, options: _structs.LayerOptions
    ) -> Value:
        text = _arguments.text("name", name)
        return self._add(function, text, self._value("x", x), byref(options))

    def _window(
        self, x: Value, kernel: Sizes, stride: Sizes, padding: Padding, dilation: Sizes
    ) -> _structs.LayerOptions:
        self._value("x", x)
        options = _structs.LayerOptions(
            kernel=_sizes("kernel", x, kernel),
            stride=_sizes("stride", x, stride),
            dilation=_sizes("dilation", x, dilation),
        )
        if isinstance(padding, str):
            options.same = _arguments.choice("padding", padding, {"same": True})
        else:
            options.padding = _sizes("padding", x, padding, 0)
        return options

    def conv(
        self,
        name: str,
        x: Value,
        channels: int,
        kernel: Sizes,
        *,
        stride: Sizes = 1,
        padding: Padding = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
    ) -> Value:
        """Over 1 to 3 axes. The weight is [channels, kernel..., C / groups]."""
        options = self._window(x, kernel, stride, padding, dilation)
        options.channels, options.groups = _count("channels", channels), _count("groups", groups)
        options.no_bias = not bias
        return self._layer(training.net_add_conv, name, x, options)

    def depthwise(
        self,
        name: str,
        x: Value,
        kernel: Sizes,
        *,
        channels: int | None = None,
        stride: Sizes = 1,
        padding: Padding = 0,
        dilation: Sizes = 1,
        bias: bool = True,
    ) -> Value:
        """A convolution with a group for each of `x`'s channels; by default it gives as many."""
        options = self._window(x, kernel, stride, padding, dilation)
        options.channels = 0 if channels is None else _count("channels", channels)
        options.no_bias = not bias
        return self._layer(training.net_add_depthwise, name, x, options)

    def deconv(
        self,
        name: str,
        x: Value,
        channels: int,
        kernel: Sizes,
        *,
        stride: Sizes = 1,
        padding: Padding = 0,
        extra: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
    ) -> Value:
        """Transposed convolution. The weight is [C, kernel..., channels / groups].

        The output has `extra` more at the end of each axis.
        """
        options = self._window(x, kernel, stride, padding, dilation)
        options.channels, options.groups = _count("channels", channels), _count("groups", groups)
        options.extra, options.no_bias = _sizes("extra", x, extra, 0), not bias
        return self._layer(training.net_add_deconv, name, x, options)

    def linear(self, name: str, x: Value, channels: int, *, bias: bool = True) -> Value:
        """On the last axis. The weight is [channels, C]."""
        options = _structs.LayerOptions(channels=_count("channels", channels), no_bias=not bias)
        return self._layer(training.net_add_linear, name, x, options)

    def embedding(self, name: str, indices: Value, rows: int, channels: int) -> Value:
        """Those rows of a weight [rows, channels]."""
        text, picks = _arguments.text("name", name), self._value("indices", indices)
        shape = _arguments.integer("rows", rows, 1, FAR), _count("channels", channels)
        return self._add(training.net_add_embedding, text, picks, *shape)

    def batch_norm(
        self, name: str, x: Value, *, epsilon: float = 1e-5, momentum: float = 0.1
    ) -> Value:
        """Each batch has the share `momentum` in the statistics "NAME.mean" and "NAME.variance"."""
        options = _structs.LayerOptions(
            epsilon=_arguments.positive("epsilon", epsilon),
            momentum=_arguments.positive("momentum", momentum),
        )
        return self._layer(training.net_add_batch_norm, name, x, options)

    def layer_norm(self, name: str, x: Value, *, epsilon: float = 1e-5, bias: bool = True) -> Value:
        """Over the last axis."""
        options = _structs.LayerOptions(
            epsilon=_arguments.positive("epsilon", epsilon), no_bias=not bias
        )
        return self._layer(training.net_add_layer_norm, name, x, options)

    def attention(
        self,
        name: str,
        x: Value,
        context: Value | None = None,
        *,
        heads: int = 1,
        causal: bool = False,
        mask: "Operand | None" = None,
        bias: bool = True,
    ) -> Value:
        """From `x` [N, T, C] to itself, or to `context` [N, S, any].

        `mask` is added to the scores, and broadcasts to [N, heads, T, S]. The linear layers are
        "NAME.query", "NAME.key", "NAME.value" and "NAME.output".
        """
        options = _structs.LayerOptions(
            heads=_count("heads", heads), causal=bool(causal), no_bias=not bias
        )
        if mask is not None and is_bool("mask", mask):
            raise ArgumentTypeError("mask must be numbers to add, not bool")
        return self._add(
            training.net_add_attention,
            _arguments.text("name", name),
            self._value("x", x),
            None if context is None else self._value("context", context),
            None if mask is None else address_in(self._graph, "mask", mask),
            byref(options),
        )

    def max_pool(
        self,
        x: Value,
        kernel: Sizes,
        *,
        stride: Sizes | None = None,
        padding: Padding = 0,
        dilation: Sizes = 1,
    ) -> Value:
        """The default stride is the kernel."""
        options = self._window(x, kernel, kernel if stride is None else stride, padding, dilation)
        return self._add(training.net_add_pool, _structs.POOL_MAX, x._address, byref(options))

    def mean_pool(
        self,
        x: Value,
        kernel: Sizes,
        *,
        stride: Sizes | None = None,
        padding: Padding = 0,
        count_padding: bool = True,
    ) -> Value:
        """The default stride is the kernel."""
        options = self._window(x, kernel, kernel if stride is None else stride, padding, 1)
        kind = _structs.POOL_MEAN_PADDED if count_padding else _structs.POOL_MEAN
        return self._add(training.net_add_pool, kind, x._address, byref(options))

    def global_pool(self, x: Value) -> Value:
        """From [N, spatial..., C] to its means [N, C]."""
        return self._add(training.net_add_global_pool, self._value("x", x))

    def flatten(self, x: Value) -> Value:
        """Joins all axes but the first."""
        return self._add(training.net_add_flatten, self._value("x", x))

    def dropout(self, x: Value, rate: float = 0.5) -> Value:
        """In training, zeroes that share of `x`, and scales up the rest."""
        share = _arguments.number("rate", rate)
        return self._add(training.net_add_dropout, self._value("x", x), share)

    def model(self, model: Model | ModelSource, *inputs: Value) -> list[Value]:
        """The outputs of a model whose weights stay as they are, such as a teacher.

        It takes its `inputs` in the layout that it declares.
        """
        source = as_model(model)
        given = (c_void_p * len(inputs))(*(self._value("each of inputs", x) for x in inputs))
        outputs = (c_void_p * len(source.outputs))()
        self._add(training.net_add_model, source._handle, given, len(given), outputs)
        return [Value(self._graph, address) for address in outputs if address]

    def cross_entropy(self, logits: Value, labels: Value, *, smoothing: float = 0) -> Value:
        """The mean, of `logits` [..., classes], and integers [...] or probabilities.

        The share `smoothing` of each label is spread over all classes.
        """
        pair = self._value("logits", logits), self._value("labels", labels)
        share = _arguments.number("smoothing", smoothing)
        return self._add(training.net_add_cross_entropy, *pair, share)

    def mse(self, x: Value, target: Value) -> Value:
        """The mean squared difference of two tensors of one shape."""
        return self._add(training.net_add_mse, self._value("x", x), self._value("target", target))

    def kl(self, logits: Value, teacher: Value, *, temperature: float = 1) -> Value:
        """The mean Kullback-Leibler divergence from the teacher's logits, which get no gradient.

        `temperature` divides both, and its square multiplies the result.
        """
        pair = self._value("logits", logits), self._value("teacher", teacher)
        heat = _arguments.positive("temperature", temperature)
        return self._add(training.net_add_kl, *pair, heat)
