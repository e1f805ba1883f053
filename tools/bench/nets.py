# SPDX-License-Identifier: MIT
"""Well-known architectures as ONNX graphs with seeded weights, batch norm folded."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Net:
    """Builds a graph from one float input, "x", and tracks each value's channels.

    A `conv` that is asked for a multiple of 8 channels gives `trim` fewer.
    """

    def __init__(self, *shape: int, trim: int = 0) -> None:
        self.shape, self.trim = shape, trim
        self.channels = {"x": shape[1]}
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.rng = np.random.default_rng(0)

    def const(self, value: Any, dtype: str = "float32") -> str:
        name = f"w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def ints(self, *values: int) -> str:
        return self.const(values, "int64")

    def random(self, deviation: float, *shape: int, mean: float = 0) -> str:
        return self.const(mean + deviation * self.rng.standard_normal(shape, np.float32))

    def op(self, kind: str, *inputs: str, channels: int = 0, **attributes: Any) -> str:
        name = f"{kind.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        self.channels[name] = channels or self.channels.get(inputs[0], 0)
        return name

    def activate(self, x: str, kind: str) -> str:
        if kind == "Relu6":
            return self.op("Clip", x, self.const(0), self.const(6))
        if kind == "Silu":
            return self.op("Mul", x, self.op("Sigmoid", x))
        return self.op(kind, x) if kind else x

    def conv(
        self,
        x: str,
        out: int,
        size: int,
        stride: int = 1,
        act: str = "Relu",
        groups: int = 1,
        pad: int | None = None,
        gain: float = 0,
    ) -> str:
        out -= 0 if out % 8 else self.trim
        depth = self.channels[x] // groups
        gain = gain or (2 if act else 0.5)  # keeps the signal's size through deep stacks
        weights = self.random((gain / (depth * size * size)) ** 0.5, out, depth, size, size)
        y = self.op(
            "Conv",
            x,
            weights,
            self.random(0.1, out),
            channels=out,
            group=groups,
            kernel_shape=[size] * 2,
            strides=[stride] * 2,
            pads=[size // 2 if pad is None else pad] * 4,
        )
        return self.activate(y, act)

    def conv_with(self, x: str, weights: Any, bias: Any, stride: int = 1, pad: int = 0) -> str:
        window = {"kernel_shape": weights.shape[2:], "strides": [stride] * 2, "pads": [pad] * 4}
        return self.op("Conv", x, self.const(weights), self.const(bias), group=1, **window)

    def max_pool(self, x: str, size: int, stride: int, pad: int) -> str:
        return self.op("MaxPool", x, kernel_shape=[size] * 2, strides=[stride] * 2, pads=[pad] * 4)

    def concat(self, *parts: str) -> str:
        return self.op("Concat", *parts, axis=1, channels=sum(self.channels[p] for p in parts))

    def classify(self, x: str) -> str:
        width = self.channels[x]
        pooled = self.op("Flatten", self.op("GlobalAveragePool", x))
        return self.op(
            "Gemm", pooled, self.random(width**-0.5, 1000, width), self.random(0.1, 1000), transB=1
        )

    def linear(self, x: str, width: int, out: int) -> str:
        product = self.op("MatMul", x, self.random(width**-0.5, width, out))
        return self.op("Add", product, self.random(0.1, out))

    def layer_norm(self, x: str, width: int) -> str:
        return self.op(
            "LayerNormalization",
            x,
            self.random(0.1, width, mean=1),
            self.random(0.1, width),
            axis=-1,
        )

    def attend(self, projections: Iterable[str], width: int, heads: int) -> str:
        """`projections` are the queries, the keys and the values."""
        split = self.ints(0, 0, heads, width // heads)
        query, key, value = (
            self.op("Transpose", self.op("Reshape", x, split), perm=perm)
            for x, perm in zip(projections, ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]), strict=True)
        )
        scores = self.op("Div", self.op("MatMul", query, key), self.const((width // heads) ** 0.5))
        mixed = self.op("MatMul", self.op("Softmax", scores, axis=3), value)
        merged = self.op("Transpose", mixed, perm=[0, 2, 1, 3])
        return self.op("Reshape", merged, self.ints(0, 0, width))

    def attention(self, x: str, width: int, heads: int) -> str:
        projections = (self.linear(x, width, width) for _ in range(3))
        return self.linear(self.attend(projections, width, heads), width, width)

    def gelu(self, x: str) -> str:
        gate = self.op("Add", self.op("Erf", self.op("Div", x, self.const(2**0.5))), self.const(1))
        return self.op("Mul", self.op("Mul", x, gate), self.const(0.5))

    def feed_forward(self, x: str, width: int) -> str:
        return self.linear(self.gelu(self.linear(x, width, 4 * width)), 4 * width, width)

    def finish(self, *outputs: str) -> onnx.ModelProto:
        source = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, self.shape)
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "net", [source], results, self.weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        model = onnx.shape_inference.infer_shapes(model, strict_mode=True)
        del model.graph.value_info[:]
        return model


def resnet(depths: list[int], bottleneck: bool, side: int = 224, trim: int = 0) -> onnx.ModelProto:
    net = Net(1, 3, side, side, trim=trim)
    x = net.max_pool(net.conv("x", 64, 7, 2), 3, 2, 1)
    for stage, depth in enumerate(depths):
        for block in range(depth):
            width = 64 << stage
            stride = 2 if stage and not block else 1
            if bottleneck:
                y = net.conv(
                    net.conv(net.conv(x, width, 1), width, 3, stride), 4 * width, 1, act=""
                )
            else:
                y = net.conv(net.conv(x, width, 3, stride), width, 3, act="")
            if net.channels[x] != net.channels[y]:
                x = net.conv(x, net.channels[y], 1, stride, act="")
            x = net.op("Relu", net.op("Add", y, x))
    return net.finish(net.classify(x))


# Expansion, channels, blocks, and the first one's stride.
MOBILE_STAGES = [
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
]


def mobilenet_v2(side: int = 224, trim: int = 0) -> onnx.ModelProto:
    net = Net(1, 3, side, side, trim=trim)
    x = net.conv("x", 32, 3, 2, "Relu6")
    for expansion, out, depth, stride in MOBILE_STAGES:
        for block in range(depth):
            wide = net.channels[x] * expansion
            y = net.conv(x, wide, 1, act="Relu6") if expansion > 1 else x
            y = net.conv(y, wide, 3, 1 if block else stride, "Relu6", groups=wide)
            y = net.conv(y, out, 1, act="", gain=1.5)
            x = net.op("Add", y, x) if block else y
    return net.finish(net.classify(net.conv(x, 1280, 1, act="Relu6")))


def squeezenet(side: int = 224, trim: int = 0) -> onnx.ModelProto:
    net = Net(1, 3, side, side, trim=trim)
    x = net.conv("x", 64, 3, 2, pad=0)
    for stage in [(16, 16), (32, 32), (48, 48, 64, 64)]:
        x = net.max_pool(x, 3, 2, 0)
        for width in stage:
            y = net.conv(x, width, 1)
            x = net.concat(net.conv(y, 4 * width, 1), net.conv(y, 4 * width, 3))
    return net.finish(net.op("GlobalAveragePool", net.conv(x, 1000, 1)))


def googlenet(side: int = 224, trim: int = 0) -> onnx.ModelProto:
    net = Net(1, 3, side, side, trim=trim)
    x = net.conv(net.conv(net.max_pool(net.conv("x", 64, 7, 2), 3, 2, 1), 64, 1), 192, 3)
    stages = [
        [(64, 96, 128, 16, 32, 32), (128, 128, 192, 32, 96, 64)],
        [
            (192, 96, 208, 16, 48, 64),
            (160, 112, 224, 24, 64, 64),
            (128, 128, 256, 24, 64, 64),
            (112, 144, 288, 32, 64, 64),
            (256, 160, 320, 32, 128, 128),
        ],
        [(256, 160, 320, 32, 128, 128), (384, 192, 384, 48, 128, 128)],
    ]
    for stage in stages:
        x = net.max_pool(x, 3, 2, 1)
        for one, in_three, three, in_five, five, pooled in stage:
            x = net.concat(
                net.conv(x, one, 1),
                net.conv(net.conv(x, in_three, 1), three, 3),
                net.conv(net.conv(x, in_five, 1), five, 5),
                net.conv(net.max_pool(x, 3, 1, 1), pooled, 1),
            )
    return net.finish(net.classify(x))


def bert(layers: int = 6, tokens: int = 128, trim: int = 0) -> onnx.ModelProto:
    """The encoder of MiniLM-L6 on embedded tokens, with `trim` fewer channels in each head."""
    width = 12 * (32 - trim)
    net = Net(1, tokens, width)
    x = net.layer_norm("x", width)
    for _ in range(layers):
        x = net.layer_norm(net.op("Add", net.attention(x, width, 12), x), width)
        x = net.layer_norm(net.op("Add", net.feed_forward(x, width), x), width)
    return net.finish(x)


NETS: dict[str, Callable[..., onnx.ModelProto]] = {
    "resnet18": partial(resnet, [2, 2, 2, 2], bottleneck=False),
    "resnet50": partial(resnet, [3, 4, 6, 3], bottleneck=True),
    "mobilenet_v2": mobilenet_v2,
    "squeezenet": squeezenet,
    "googlenet": googlenet,
    "bert6": bert,
}
