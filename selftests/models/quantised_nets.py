# SPDX-License-Identifier: MIT
"""Builds ONNX nets in QDQ form, and computes their bytes in NumPy as <triga/ops.h> defines them."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from harness import ints, make_model, node

F32 = np.float32


@dataclass(frozen=True)
class Bytes:
    name: str
    data: np.ndarray
    scale: np.ndarray
    zero: np.ndarray

    @property
    def levels(self):
        return self.data.astype(np.float64) - self.zero

    @property
    def reals(self):
        return F32(self.levels) * self.scale


def saturated(steps, zero):
    limits = np.iinfo(zero.dtype)
    return np.clip(np.rint(steps) + zero.astype(float), limits.min, limits.max).astype(zero.dtype)


def windows(x, kernel, stride, pad, fill=0, dilation=1):
    """Of [N, C, H, W], as [N, C, H', W', kernel, kernel]."""
    padded = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)], constant_values=fill)
    span = (kernel - 1) * dilation + 1
    view = sliding_window_view(padded, (span, span), (2, 3))
    return view[:, :, ::stride, ::stride, ::dilation, ::dilation]


class Net:
    """Every other seed has only scales that are powers of two, which make ties."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.ties = seed % 2
        self.nodes, self.inputs, self.constants, self.tensors = [], {}, {}, []

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def draw(self, dtype, shape):
        """Half of the numbers are at an end of the type."""
        limits = np.iinfo(dtype)
        numbers = self.random.integers(limits.min - 128, limits.max + 129, shape)
        return np.asarray(np.clip(numbers, limits.min, limits.max), dtype)

    def scale_near(self, scale, shape=()):
        scale = max(scale, 1e-9) * self.random.uniform(0.7, 1.4, shape)
        return np.asarray(2 ** np.rint(np.log2(scale)) if self.ties else scale, F32)

    def grid_for(self, reals):
        dtype = self.pick(np.int8, np.uint8)
        zero = np.asarray(np.iinfo(dtype).min + self.random.integers(64, 192), dtype)
        return self.scale_near(np.sqrt(np.mean(np.square(reals, dtype=float))) / 50), zero

    def constant(self, array):
        name = f"c{len(self.constants)}"
        self.constants[name] = np.asarray(array)
        return name

    def op(self, kind, *inputs, **attributes):
        name = f"t{len(self.nodes)}"
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self.nodes.append(node(kind, " ".join(names), name, **attributes))
        return name

    def real(self, x):
        return self.op("DequantizeLinear", x.name, x.scale, x.zero)

    def quantised(self, name, data, scale, zero):
        self.tensors.append(Bytes(self.op("QuantizeLinear", name, scale, zero), data, scale, zero))
        return self.tensors[-1]

    def input(self, *shape):
        dtype, name = self.pick(np.int8, np.uint8), f"x{len(self.inputs)}"
        self.inputs[name] = self.draw(dtype, shape)
        return Bytes(name, self.inputs[name], self.scale_near(0.02), self.draw(dtype, ()))

    def weights(self, shape, axis):
        """As TFLite has them: int8 with a scale for each channel, or uint8 with a zero point."""
        if self.pick(True, True, False):
            data, scale = self.draw(np.int8, shape), self.scale_near(0.002, shape[axis])
            return self.op("DequantizeLinear", data, scale, axis=axis), data.astype(float), scale
        data, scale, zero = self.draw(np.uint8, shape), self.scale_near(0.002), np.uint8(131)
        return self.op("DequantizeLinear", data, scale, zero), data - float(zero), scale

    def requantised(self, name, sums, unit):
        scale, zero = self.grid_for(sums * unit)
        steps = F32(sums) * (unit / scale)
        if self.pick(True, False):
            name, steps = self.op("Relu", name), np.maximum(steps, 0)
        return self.quantised(name, saturated(steps, zero), scale, zero)

    def conv(self, x, channels, kernel=1, stride=1, groups=1, dilation=1):
        depth, pad = x.data.shape[1] // groups, kernel // 2 * dilation
        name, levels, scale = self.weights((channels, depth, kernel, kernel), 0)
        bias, unit = self.random.integers(-30000, 30000, channels, np.int32), x.scale * scale
        patches = np.split(windows(x.levels, kernel, stride, pad, 0, dilation), groups, 1)
        parts = zip(patches, np.split(levels, groups), strict=True)
        sums = np.concatenate([np.tensordot(*part, ([1, 4, 5], [1, 2, 3])) for part in parts], 3)
        window = {"strides": [stride] * 2, "pads": [pad] * 4, "dilations": [dilation] * 2}
        real_bias = self.op("DequantizeLinear", bias, unit, axis=0)
        y = self.op("Conv", self.real(x), name, real_bias, group=groups, **window)
        return self.requantised(y, (sums + bias).transpose(0, 3, 1, 2), unit.reshape(-1, 1, 1))

    def dense(self, x, columns):
        name, levels, scale = self.weights((x.data.shape[-1], columns), 1)
        y = self.op("MatMul", self.real(x), name)
        return self.requantised(y, x.levels @ levels, x.scale * scale)

    def matmul(self, a, b):
        y = self.op("MatMul", self.real(a), self.real(b))
        return self.requantised(y, a.levels @ b.levels, a.scale * b.scale)

    def binary(self, kind, a, b):
        function = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Max": np.maximum}[kind]
        scale, zero = self.grid_for(function(a.reals, b.reals))
        factors = a.scale / scale, b.scale / scale
        if kind == "Mul":
            factors = a.scale * b.scale / scale, F32(1)
        steps = function(F32(a.levels) * factors[0], F32(b.levels) * factors[1])
        y = self.op(kind, self.real(a), self.real(b))
        return self.quantised(y, saturated(steps, zero), scale, zero)

    def averaged(self, name, x, sums, taps):
        means = F32(sums) / F32(taps)
        scale, zero = self.grid_for(means * x.scale)
        return self.quantised(name, saturated(means / (scale / x.scale), zero), scale, zero)

    def mean_pool(self, x, stride, count_padding):
        sums = windows(x.levels, 3, stride, 1).sum((4, 5))
        taps = windows(np.ones(x.data.shape), 3, stride, 1, count_padding).sum((4, 5))
        window = {"kernel_shape": [3, 3], "strides": [stride] * 2, "pads": [1] * 4}
        y = self.op("AveragePool", self.real(x), count_include_pad=count_padding, **window)
        return self.averaged(y, x, sums, taps)

    def global_mean(self, x):
        y = self.op("AveragePool", self.real(x), kernel_shape=x.data.shape[2:])
        return self.averaged(y, x, x.levels.sum((2, 3), keepdims=True), x.data[0, 0].size)

    def leaky_relu(self, x):
        reals = np.where(x.reals < 0, x.reals * F32(0.3), x.reals)
        scale, zero = self.grid_for(reals)
        y = self.op("LeakyRelu", self.real(x), alpha=0.3)
        return self.quantised(y, saturated(reals / scale, zero), scale, zero)

    def concat(self, a, b):
        scale, zero = self.grid_for(a.reals)
        data = saturated(np.concatenate([a.reals, b.reals], 1) / scale, zero)
        y = self.op("Concat", self.real(a), self.real(b), axis=1)
        return self.quantised(y, data, scale, zero)

    def moved(self, x, data, kind, *operands, **attributes):
        y = self.op(kind, self.real(x), *operands, **attributes)
        return self.quantised(y, data, x.scale, x.zero)

    def max_pool(self, x, stride):
        data = windows(x.data, 3, stride, 1, np.iinfo(x.data.dtype).min).max((4, 5))
        window = {"kernel_shape": [3, 3], "strides": [stride] * 2, "pads": [1] * 4}
        return self.moved(x, data, "MaxPool", **window)

    def pad(self, x):
        data = np.pad(x.data, [(0, 0), (0, 1), (2, 0), (1, 1)], constant_values=x.zero)
        return self.moved(x, data, "Pad", ints(0, 0, 2, 1, 0, 1, 0, 1))

    def enlarge(self, x):
        data = x.data.repeat(2, 2).repeat(2, 3)
        return self.moved(x, data, "Resize", "_", F32([1, 1, 2, 2]), mode="nearest")

    def transpose(self, x):
        return self.moved(x, x.data.swapaxes(2, 3), "Transpose", perm=[0, 1, 3, 2])

    def reversed(self, x):
        """The NPU declines this."""
        name = self.op("Slice", x.name, ints(-1), ints(-(2**62)), ints(-1), ints(-1))
        return replace(x, name=name, data=x.data[..., ::-1])

    def finish(self):
        """The model, whose outputs are the tensors that nothing reads, and their values."""
        read = {name for each in self.nodes for name in each.input}
        ends = [tensor for tensor in self.tensors if tensor.name not in read]
        outputs = " ".join(tensor.name for tensor in ends)
        model = make_model(self.nodes, self.inputs, self.constants, outputs)
        return model, [tensor.data for tensor in ends]


def add_random_layer(net, x):
    channels, pick = x.data.shape[1], net.pick
    alike = [other for other in net.tensors if other.data.shape == x.data.shape and other is not x]
    other = pick(*alike) if alike else None
    groups = pick(*(count for count in (1, 2, 3, 4) if channels % count == 0))
    layers = [
        lambda: net.conv(x, pick(3, 8, 17, 40)),
        lambda: net.conv(x, groups * pick(2, 5), 3, pick(1, 2), groups, pick(1, 2)),
        lambda: net.conv(x, channels * pick(1, 1, 2), pick(3, 5), pick(1, 2), channels),
        lambda: net.dense(x, pick(2, 7, 20)),
        lambda: net.matmul(x, net.transpose(x)),
        lambda: net.binary(pick("Add", "Sub", "Max"), x, other or net.input(*x.data.shape)),
        lambda: net.binary("Mul", x, net.input(channels, 1, 1)),
        lambda: net.binary("Add", x, net.conv(x, channels)),
        lambda: net.concat(x, other or net.conv(x, 5)),
        lambda: net.mean_pool(x, pick(1, 2), pick(0, 1)),
        lambda: net.global_mean(x),
        lambda: net.max_pool(x, pick(1, 2)),
        lambda: net.leaky_relu(x),
        lambda: net.pad(x),
        lambda: net.enlarge(x),
    ]
    return pick(*layers)()


def random_net(seed):
    net = Net(seed)
    x = net.input(net.pick(1, 2), *net.random.integers(3, 20, 3).tolist())
    for _ in range(8):
        y = add_random_layer(net, x)
        x = net.pick(x, y, y, y)
    return net
