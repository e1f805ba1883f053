# SPDX-License-Identifier: MIT
"""Nets for devices on the plug-in kit, each with its input in x.npy, and ONNX Runtime's answers."""

import numpy as np
import onnxruntime

from command import floats, node, outputs, port, report, write_model

RUN = ["-i", "x.npy", "--devices"]


class Net:
    def __init__(self, shape, seed=0):
        self.random = np.random.default_rng(seed)
        self.nodes, self.weights, self.shape = [], {}, shape

    def noise(self, *shape):
        return self.random.standard_normal(shape, np.float32)

    def add(self, op, *inputs, count=1, **attributes):
        """An input that is no name becomes a constant."""
        names = []
        for each in inputs:
            names.append(each if isinstance(each, str) else f"c{len(self.weights)}")
            if not isinstance(each, str):
                self.weights[names[-1]] = np.asarray(each)
        results = [f"v{len(self.nodes)}_{index}" for index in range(count)]
        self.nodes.append(node(op, names, results, f"{op}{len(self.nodes)}", **attributes))
        return results[0] if count == 1 else results

    def conv(self, x, inner, outer, size=1, stride=1, group=1):
        weights = self.noise(outer, inner // group, size, size) / (size * (inner / group) ** 0.5)
        shape = {"strides": [stride] * 2, "pads": [size // 2] * 4, "group": group}
        return self.add("Conv", x, weights, self.noise(outer) / 4, **shape)

    def separable(self, x, inner, outer, stride=1):
        return self.conv(
            self.add("Relu", self.conv(x, inner, inner, 3, stride, inner)), inner, outer
        )

    def write(self, results):
        floats("x.npy", self.noise(*self.shape))
        ports = [port(name) for name in results]
        return write_model(self.nodes, [port("x", self.shape)], ports, self.weights)


def detector():
    """As UltraFace: a head of scores and one of boxes at each of three sizes, joined by anchor."""
    net = Net([1, 3, 24, 32])
    x, width = net.add("Relu", net.conv("x", 3, 8, 3, 2)), 8
    scores, boxes = [], []
    for anchors, wider in [(3, 12), (2, 16), (3, 20)]:
        x, width = net.add("Relu", net.separable(x, width, wider, 2)), wider
        for heads, length in [(scores, 2), (boxes, 4)]:
            head = net.separable(x, width, anchors * length)
            head = net.add("Transpose", head, perm=[0, 2, 3, 1])
            heads.append(net.add("Reshape", head, [1, -1, length]))
    scores = net.add("Softmax", net.add("Concat", *scores, axis=1), axis=2)
    return net.write([scores, net.add("Concat", *boxes, axis=1)])


def classifier():
    """With a residual sum, both pools, an activation that becomes a table, and a matmul."""
    net = Net([1, 3, 12, 12])
    x = net.add("Relu", net.conv("x", 3, 8, 3))
    x = net.add("Add", x, net.separable(x, 8, 8))
    x = net.add("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    x = net.conv(net.add("Sigmoid", net.conv(x, 8, 16)), 16, 16, 3)
    x = net.add("Flatten", net.add("GlobalAveragePool", x))
    return net.write([net.add("Gemm", x, net.noise(16, 10), net.noise(10))])


def step(net, x, shape):
    """One op that names axes, on x of that shape. Returns its result, with the shape of that."""
    random, rank, shape = net.random, len(shape), list(shape)
    axis, kind = int(random.integers(rank)), random.integers(11)
    length, before, after = shape[axis], shape[:axis], shape[axis + 1 :]
    if kind == 0:
        perm = random.permutation(rank).tolist()
        return net.add("Transpose", x, perm=perm), [shape[i] for i in perm]
    if kind == 1:
        return net.add("Softmax", x, axis=axis), shape
    if kind == 2 and rank > 1:
        keep = int(random.integers(2))
        return net.add("ReduceMean", x, axes=[axis], keepdims=keep), before + [1] * keep + after
    if kind == 3:
        joined = net.add("Concat", x, net.noise(*before, 2, *after), x, axis=axis)
        return joined, [*before, 2 * length + 2, *after]
    if kind == 4 and length > 1:
        parts = net.add("Split", x, [1, length - 1], count=2, axis=axis)
        return net.add("Sub", parts[1], parts[0]), [*before, length - 1, *after]
    if kind == 5:
        picks = [[], [3], [2, 2]][random.integers(3 if rank < 4 else 2) if rank > 1 else 1]
        indices = random.integers(-length, length, picks)
        return net.add("Gather", x, indices, axis=axis), before + picks + after
    if kind == 6:
        return net.add("Slice", x, [-1], [-99], [axis], [-2]), [*before, (length + 1) // 2, *after]
    if kind == 7:
        pads = random.integers(2, size=(2, rank))
        return net.add("Pad", x, pads.ravel(), np.float32(0.5)), (shape + pads.sum(0)).tolist()
    if kind == 8 and after:
        shape = [*before, length * after[0], *after[1:]]
        return net.add("Reshape", x, shape), shape
    if kind == 9 and rank > 1:
        return net.add("MatMul", x, net.noise(shape[-1], 3) / 3), [*shape[:-1], 3]
    return net.add("Mul", x, net.noise(length, *[1] * len(after))), shape


def chains(seed, count=12):
    """Random ops after one convolution, so that each finds its input in the device's order."""
    net = Net([2, 3, 5, 6], seed)
    start, results = net.conv("x", 3, 4, 3), []
    for _ in range(count):
        x, shape = start, [2, 4, 5, 6]
        for _ in range(4):
            x, shape = step(net, x, shape)
        results.append(x)
    return net.write(results)


def expected(model="net.onnx"):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options).run(None, {"x": np.load("x.npy")})


def assert_agrees(model, *flags):
    for got, truth in zip(outputs(model, *RUN, *flags), expected(), strict=True):
        np.testing.assert_allclose(got, truth, rtol=1e-4, atol=2e-5, strict=True)


def plan(model, *flags):
    return report("plan", model, "--no-predict", "--devices", *flags)["nodes"]
