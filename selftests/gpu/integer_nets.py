# SPDX-License-Identifier: MIT
"""Nets of the quantised ops of <triga/ops.h>, as .triga files, with NumPy's result for each."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from triga_command import outputs, report
from triga_file import TYPES, File

RESHAPE, TRANSPOSE, SLICE, BROADCAST, CONCAT, PAD, GATHER = range(1, 8)
BINARY, CAST, REDUCE, POOL, RESIZE, QUANTISE, DEQUANTISE = 10, 12, 15, 18, 22, 29, 30
INTEGER_MATMUL, INTEGER_CONV, INTEGER_BINARY, INTEGER_POOL, LOOKUP = range(43, 48)
SCALED_MATMUL, SCALED_CONV = 48, 49
ADD, SUB, MUL, MIN, MAX = 1, 2, 3, 5, 6
POOL_MAX, POOL_MEAN, POOL_MEAN_PADDED = range(3)
CLIP = 1
TYPE_NUMBERS = TYPES | {"int4": 20, "uint4": 21, "int2": 22, "uint2": 23}


def limits(kind):
    bits = int(kind.lstrip("uint"))
    lowest = 0 if kind.startswith("u") else -(1 << bits - 1)
    return lowest, lowest + (1 << bits) - 1


def storage(kind):
    return np.uint8 if kind.startswith("u") else np.int8


@dataclass
class Value:
    number: int
    array: np.ndarray
    tolerance: float = 0  # of the largest element


@dataclass
class Window:
    strides: tuple = (1, 1)
    dilations: tuple = (1, 1)
    before: tuple = (0, 0)
    after: tuple = (0, 0)

    def words(self):
        parts = [self.strides, self.dilations, self.before, self.after]
        return [0, *(number for part in parts for number in [*part, 0])]

    def taps(self, x, kernel, filler=0):
        """[N, y, x, C, kernel y, kernel x]"""
        pads = [(0, 0), *zip(self.before, self.after, strict=True), (0, 0)]
        padded = np.pad(x, pads, constant_values=filler)
        reach = (np.array(kernel) - 1) * self.dilations + 1
        view = np.lib.stride_tricks.sliding_window_view(padded, reach, (1, 2))
        down, across, tall, wide = (slice(0, None, n) for n in self.strides + self.dilations)
        return view[:, down, across, :, tall, wide]

    def convolve(self, x, weights, groups):
        taps = self.taps(x, weights.shape[1:3])
        taps = taps.reshape(*taps.shape[:3], groups, -1, *taps.shape[4:])
        grouped = weights.reshape(groups, -1, *weights.shape[1:])
        return np.einsum("nyxgcij,goijc->nyxgo", taps, grouped).reshape(*taps.shape[:3], -1)


def array_of(operand, dtype=None):
    operand = operand.array if isinstance(operand, Value) else operand
    return np.asarray(0 if operand is None else operand, dtype)


def requantise(x, zero, kind, clip=None):
    clipped = np.clip(x, *np.float32(clip)) if clip else x
    whole = np.where(np.isnan(x), 0, np.rint(clipped)).astype(np.float64)
    return np.clip(whole + zero, *limits(kind)).astype(storage(kind))


def activation(clip):
    return [CLIP, *map(float, clip)] if clip else [0, 0, 0]


class Net:
    """An operand is a value, an array that becomes a constant, or None."""

    def __init__(self):
        self.file = File()
        self.random = np.random.default_rng(0)
        self.arguments = ["net.triga"]
        self.results = []

    def integers(self, kind, *shape):
        """A third are at the ends of the type's range."""
        lowest, highest = limits(kind)
        beyond = (highest - lowest + 1) // 4
        wide = self.random.integers(lowest - beyond, highest + beyond + 1, shape)
        return np.asarray(np.clip(wide, lowest, highest), storage(kind))

    def scales(self, size, *shape):
        return np.asarray(self.random.uniform(size / 2, size, shape), np.float32)

    def input(self, array):
        name, array = f"x{len(self.arguments)}", np.asarray(array)
        np.save(f"{name}.npy", array)
        self.arguments += ["-i", f"{name}={name}.npy"]
        return Value(self.file.input(name, array.dtype.name, array.shape), array)

    def node(self, op, operands, attributes, expected, tolerance=0):
        while operands[-1] is None:
            operands = operands[:-1]
        numbers = [0 if each is None else getattr(each, "number", each) for each in operands]
        name = f"y{len(self.results)}"
        number = self.file.node(op, numbers, attributes, [name], (name, "Op"))
        self.results.append(Value(number, expected, tolerance))
        return self.results[-1]

    def narrowed(self, array, kind):
        """A constant of a type that NumPy may lack."""
        return Value(self.file.node(CAST, [array], [TYPE_NUMBERS[kind]]), array)

    def product(self, x, weights, window, groups):
        """Returns the first attributes and the product; a matmul has no window."""
        if window:
            return [groups, *window.words()], window.convolve(x, weights, groups)
        return [0], x @ weights

    def integer_product(self, x, weights, window=None, groups=1, clip=None, **more):
        names = ["bias", "residual", "scale", "weights_zero", "x_zero", "result_zero"]
        operands = [more.get(name) for name in names]
        bias, residual, scale, weights_zero, x_zero, result_zero = map(array_of, operands)
        weights_zero = weights_zero.reshape(-1, 1, 1, 1) if window else weights_zero
        centred = array_of(x, np.int64) - x_zero, array_of(weights, np.int64) - weights_zero
        attributes, sums = self.product(*centred, window, groups)
        is_sum_bias = bias.dtype == np.int32
        expected, tolerance = (sums + bias * is_sum_bias).astype(np.int64).astype(np.int32), 0
        with np.errstate(all="ignore"):
            if "result_zero" in more:
                scaled = np.float32(expected) * scale
                expected = requantise(scaled, result_zero, result_zero.dtype.name, clip)
            elif "scale" in more:
                real = expected * np.float64(scale) + bias * (not is_sum_bias) + residual
                expected, tolerance = np.float32(np.clip(real, *clip) if clip else real), 1e-6
        op = INTEGER_CONV if window else INTEGER_MATMUL
        attributes += activation(clip)
        return self.node(op, [x, weights, *operands], attributes, expected, tolerance)

    def scaled_product(self, x, weights, scale, zero=None, bias=None, window=None, groups=1):
        def spread(parameter):
            parameter = np.broadcast_to(array_of(parameter, np.float64), scale.shape)
            each = np.repeat(parameter, weights.array.size // scale.size, -2)
            return each.T.reshape(weights.array.shape) if window else each

        real = (weights.array - spread(zero)) * spread(scale)
        attributes, sums = self.product(x.array, real, window, groups)
        op = SCALED_CONV if window else SCALED_MATMUL
        operands = [x, weights, bias, None, scale, zero]
        return self.node(op, operands, attributes, np.float32(sums + array_of(bias)), 1e-5)

    def quantise(self, x, scale, zero, kind):
        with np.errstate(all="ignore"):
            steps = array_of(x) / array_of(scale)
        expected = requantise(steps, array_of(zero), kind)
        expected[np.isnan(steps)] = 0
        return self.node(QUANTISE, [x, scale, zero], [TYPE_NUMBERS[kind]], expected)

    def dequantise(self, x, scale, zero=None):
        expected = (array_of(x, np.float32) - array_of(zero, np.float32)) * array_of(scale)
        return self.node(DEQUANTISE, [x, scale, zero], [], expected, 1e-30)

    def lookup(self, x, table):
        return self.node(LOOKUP, [x, table], [], array_of(table)[x.array.view(np.uint8)])

    def binary(self, function, sides, zeros, scales, kind, zero, clip=None):
        operators = {ADD: np.add, SUB: np.subtract, MUL: np.multiply}
        operators |= {MIN: np.minimum, MAX: np.maximum}
        a, b = (
            (array_of(side, np.float32) - np.float32(side_zero)) * np.float32(scale)
            for side, side_zero, scale in zip(sides, zeros, scales, strict=True)
        )
        attributes = [function, TYPES[kind], zero, *zeros, *map(float, scales), *activation(clip)]
        expected = requantise(operators[function](a, b), zero, kind, clip)
        return self.node(INTEGER_BINARY, sides, attributes, expected)

    def mean(self, x, kind, kernel, window, x_zero, divisor, zero):
        sums = window.taps(np.int64(x.array) - array_of(x_zero), kernel).sum((4, 5))
        counted = window.taps(np.ones(x.array.shape), kernel, kind == POOL_MEAN_PADDED)
        with np.errstate(all="ignore"):
            steps = np.float32(sums) / np.float32(counted.sum((4, 5))) / array_of(divisor)
        expected = requantise(steps, array_of(zero), array_of(zero).dtype.name)
        attributes = [kind, 0, *kernel, 0, *window.words()]
        return self.node(INTEGER_POOL, [x, x_zero, divisor, zero], attributes, expected)

    def save(self, device, precision):
        """Returns the command's arguments."""
        if not Path("net.triga").exists():
            self.file.finish([result.number for result in self.results])
            Path("net.triga").write_bytes(bytes(self.file))
        return [*self.arguments, "--devices", device, "--strict", "--precision", precision]

    def plan(self, device, precision="normal"):
        return report("plan", *self.save(device, precision), "--no-predict")

    def check(self, device, precision="normal", env=None):
        """Integers must be exact at each precision."""
        got = outputs(*self.save(device, precision), env=env)
        for index, (ours, result) in enumerate(zip(got, self.results, strict=True)):
            theirs = result.array
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), f"y{index}"
            tolerance = 5e-3 if result.tolerance and precision == "low" else result.tolerance
            allowed = tolerance and tolerance * np.abs(theirs).max(initial=0)
            np.testing.assert_allclose(np.float64(ours), theirs, 0, allowed, err_msg=f"y{index}")
