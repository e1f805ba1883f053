# SPDX-License-Identifier: MIT
"""Random chains of layers, so that each op meets its input in every order of axes."""

import numpy as np

from harness import ints, make_model, node

ACTIVATIONS = "Relu Sigmoid Tanh HardSwish HardSigmoid LeakyRelu Elu Selu Softplus Mish Abs Erf Neg"
GRIDS = "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric"


class Chain:
    """Each layer reads `self.x`, which has `self.shape`, and replaces both."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.nodes, self.inputs, self.constants = [], {}, {}
        self.shape = [self.number(1, 2), self.pick(1, 3, 4, 8, 18)]
        self.shape += [self.number(1, 9) for _ in range(self.pick(1, 2, 2, 2, 3))]
        self.x = self.floats(*self.shape, fed=True)

    def model(self):
        return make_model(self.nodes, self.inputs, self.constants, self.x, opset=19)

    def number(self, least, most):
        return int(self.random.integers(least, most + 1))

    def pick(self, *choices):
        return choices[self.number(0, len(choices) - 1)]

    def axis(self):
        return self.number(0, len(self.shape) - 1)

    def tensor(self, array, fed=False):
        name = f"t{len(self.inputs) + len(self.constants)}"
        (self.inputs if fed else self.constants)[name] = array
        return name

    def floats(self, *shape, fed=None, scale=1.0):
        array = (self.random.standard_normal(shape) * scale).astype(np.float32)
        return self.tensor(array, not self.number(0, 3) if fed is None else fed)

    def ints(self, *values):
        return self.tensor(ints(*values))

    def add(self, op, *others, **attributes):
        output = f"v{len(self.nodes)}"
        self.nodes.append(node(op, " ".join([self.x, *others]), output, **attributes))
        self.x = output

    def spatial(self, least, most):
        return [self.number(least, most) for _ in self.shape[2:]]

    def groups(self):
        channels = self.shape[1]
        return self.pick(1, 1, channels, 2 if channels % 2 == 0 else 1)

    def epilogue(self):
        if self.number(0, 1):
            self.add("Add", self.floats(*self.shape, fed=True))
        if self.number(0, 1):
            self.unary()

    def window(self, dilated):
        """Pads that leave at least one window, and a tap of the input in each."""
        kernel, strides = self.spatial(1, 3), self.spatial(1, 3)
        dilations = [self.number(1, min(2, size) if dilated else 1) for size in self.shape[2:]]
        before, after, reach = [], [], []
        for size, taps, dilation in zip(self.shape[2:], kernel, dilations, strict=True):
            span = (taps - 1) * dilation + 1
            before.append(self.number(0, taps - 1))
            after.append(max(self.number(0, taps - 1), span - size - before[-1]))
            reach.append(size + before[-1] + after[-1] - span)
        attributes = {"kernel_shape": kernel, "strides": strides, "dilations": dilations}
        return attributes | {"pads": before + after}, reach

    def conv(self):
        groups = self.groups()
        channels = groups * self.pick(1, 1, 2, 5)
        window, reach = self.window(dilated=True)
        shape = [channels, self.shape[1] // groups, *window["kernel_shape"]]
        weights = self.floats(*shape, scale=np.prod(shape[1:]) ** -0.5)
        self.add("Conv", weights, self.pick("_", self.floats(channels)), group=groups, **window)
        sizes = [r // stride + 1 for r, stride in zip(reach, window["strides"], strict=True)]
        self.shape[1:] = [channels, *sizes]
        self.epilogue()

    def deconv(self):
        groups, each = self.groups(), self.pick(1, 1, 3)
        kernel, strides, dilations = self.spatial(1, 3), self.spatial(1, 2), self.spatial(1, 2)
        extra = [self.number(0, stride - 1) for stride in strides]
        spans = (np.array(kernel) - 1) * dilations + 1
        before, after = ([self.number(0, (span - 1) // 2) for span in spans] for _ in range(2))
        weights = self.floats(self.shape[1], each, *kernel, scale=0.3)
        window = {"strides": strides, "dilations": dilations, "pads": before + after}
        bias = self.pick("_", self.floats(groups * each))
        self.add("ConvTranspose", weights, bias, group=groups, output_padding=extra, **window)
        sizes = (np.array(self.shape[2:]) - 1) * strides + spans + extra - before - after
        self.shape[1:] = [groups * each, *map(int, sizes)]

    def pool(self):
        op, ceil = self.pick("MaxPool", "AveragePool"), self.number(0, 1)
        window, reach = self.window(dilated=op == "MaxPool")
        if op == "AveragePool":
            window["count_include_pad"] = self.number(0, 1)
        self.add(op, ceil_mode=ceil, **window)
        for axis, stride in enumerate(window["strides"]):
            last = (reach[axis] + ceil * (stride - 1)) // stride
            inside = last * stride < self.shape[2 + axis] + window["pads"][axis]
            self.shape[2 + axis] = last + inside

    def matmul(self):
        columns, depth = self.number(1, 19), self.shape[-1]
        leading = [self.pick(1, size) for size in self.shape[self.axis() : -2]]
        self.add("MatMul", self.floats(*leading, depth, columns, scale=depth**-0.5))
        self.shape[-1] = columns
        if self.number(0, 1):
            self.add("Add", self.floats(columns))
        self.epilogue()

    def unary(self):
        op = self.pick("Clip", "Clip", *ACTIVATIONS.split())
        bounds = [self.tensor(np.float32(self.pick(0, -0.3))), self.tensor(np.float32(0.9))]
        self.add(op, *(bounds if op == "Clip" else []))

    def binary(self):
        shape = [self.pick(1, size) for size in self.shape[self.number(0, len(self.shape)) :]]
        self.add(self.pick("Add", "Sub", "Mul", "Min", "Max", "PRelu"), self.floats(*shape))

    def transpose(self):
        perm = self.random.permutation(len(self.shape)).tolist()
        self.add("Transpose", perm=perm)
        self.shape = [self.shape[axis] for axis in perm]

    def reshape(self):
        self.shape = self.random.permutation(self.shape).tolist()
        self.add("Reshape", self.ints(*self.shape))

    def slice(self):
        axis, step = self.axis(), self.pick(1, 1, 2, -1, -3)
        start, end = self.number(0, self.shape[axis] - 1), 999 if step > 0 else -999
        self.add("Slice", *map(self.ints, [start, end, axis, step]))
        self.shape[axis] = len(range(self.shape[axis])[start::step])

    def broadcast(self):
        self.reduce()
        self.shape = [self.number(2, 3) if size == 1 else size for size in self.shape]
        self.add("Expand", self.ints(*self.shape))

    def concat(self):
        axis, shape = self.axis(), list(self.shape)
        shape[axis] = self.number(1, 3)
        self.add("Concat", self.floats(*shape), self.x, axis=axis)
        self.shape[axis] += self.shape[axis] + shape[axis]

    def pad(self):
        before = [self.pick(0, 0, 1, 3, -1 if size > 2 else 0) for size in self.shape]
        after = [self.pick(0, 0, 2, -1 if size > 2 else 0) for size in self.shape]
        if self.number(0, 1):
            before[:2] = after[:2] = [0, 0]
        mode = self.pick("constant", "constant", "edge", "reflect", "wrap")
        value = self.tensor(np.float32(self.pick(0, 1.5)))
        self.add("Pad", self.ints(*before, *after), value, mode=mode)
        self.shape = (np.array(self.shape) + before + after).tolist()

    def gather(self):
        axis, count = self.axis(), self.number(1, 5)
        indices = self.random.integers(-self.shape[axis], self.shape[axis], count)
        indices = indices.astype(self.pick(np.int32, np.int64))
        self.add("Gather", self.tensor(indices, self.pick(False, True)), axis=axis)
        self.shape[axis] = count

    def resize(self):
        self.shape[2:] = self.spatial(1, 11)
        self.add(
            "Resize",
            "_ _",
            self.ints(*self.shape),
            mode=self.pick("nearest", "linear", "cubic"),
            coordinate_transformation_mode=self.pick(*GRIDS.split()),
            nearest_mode=self.pick("floor", "ceil", "round_prefer_floor", "round_prefer_ceil"),
        )

    def reduce(self):
        axes = sorted({self.axis(), self.axis()})
        keep = len(self.shape) - len(axes) < 3 or self.pick(False, True)
        op = "Reduce" + self.pick("Sum", "Mean", "Max", "Min")
        self.add(op, self.ints(*axes), keepdims=int(keep))
        kept = [(axis, size) for axis, size in enumerate(self.shape) if keep or axis not in axes]
        self.shape = [1 if axis in axes else size for axis, size in kept]

    def softmax(self):
        self.add(self.pick("Softmax", "LogSoftmax"), axis=self.axis())

    def norm(self):
        if self.number(0, 1):
            terms = [self.floats(self.shape[1]) for _ in range(2)]
            self.add("InstanceNormalization", *terms, epsilon=0.01)
        else:
            axis = self.axis()
            terms = [self.floats(*self.shape[axis:]) for _ in range(2)]
            self.add("LayerNormalization", *terms, axis=axis, epsilon=0.003)


LAYERS = """conv deconv pool matmul unary binary transpose reshape slice broadcast concat pad gather
    resize reduce softmax norm""".split()  # noqa: SIM905


def chain_round(layer: str, seed: int) -> Chain:
    """`layer`, with up to two others before it and after it."""
    chain = Chain(seed * len(LAYERS) + LAYERS.index(layer))
    before, after = ([chain.pick(*LAYERS) for _ in range(chain.number(0, 2))] for _ in range(2))
    for name in [*before, layer, *after]:
        getattr(chain, name)()
    return chain
