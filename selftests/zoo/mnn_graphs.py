# SPDX-License-Identifier: MIT
"""ONNX graphs for MNN's converter, which rewrites much of what it is given."""

from dataclasses import dataclass

import numpy as np
import onnx
from onnx import TensorProto, helper

from harness import floats, ints, make_model, node

IMAGE, STEPS = floats(1, 8, 6, 7), floats(5, 2, 3)
VOLUME = floats(1, 2, 4, 5, 6)
WINDOW = {"kernel_shape": [2, 3, 1], "strides": [1, 2, 1], "pads": [0] * 6, "dilations": [1] * 3}


@dataclass
class Graph:
    nodes: list[onnx.NodeProto]
    inputs: dict[str, np.ndarray]
    constants: dict[str, np.ndarray]
    outputs: str = "y"
    dynamic: bool = False

    def model(self) -> onnx.ModelProto:
        return make_model(self.nodes, self.inputs, self.constants, self.outputs, 17, self.dynamic)


def single(op: str, x: np.ndarray, *constants: np.ndarray, outputs="y", **attributes) -> Graph:
    named = {f"c{index}": array for index, array in enumerate(constants)}
    only = node(op, " ".join(["x", *named]), outputs, **attributes)
    return Graph([only], {"x": x}, named, outputs)


def recurrent(op: str, gates: int, outputs: str, **attributes) -> Graph:
    shapes = [(2, gates * 4, 3), (2, gates * 4, 4), (2, gates * 8)]
    weights = [floats(*shape) / 2 for shape in shapes]
    attributes |= {"hidden_size": 4, "direction": "bidirectional"}
    return single(op, STEPS, *weights, outputs=outputs, **attributes)


def subgraph(name: str, nodes, inputs: dict[str, int], outputs: dict[str, int]) -> onnx.GraphProto:
    ends = [
        [helper.make_tensor_value_info(name, kind, None) for name, kind in names.items()]
        for names in (inputs, outputs)
    ]
    return helper.make_graph(nodes, name, *ends)


def branches(x: np.ndarray) -> Graph:
    then = subgraph("then", [node("Add", "x total", "a")], {}, {"a": TensorProto.FLOAT})
    otherwise = subgraph("else", [node("Neg", "x", "b")], {}, {"b": TensorProto.FLOAT})
    nodes = [
        node("ReduceSum", "x", "total", keepdims=0),
        node("Greater", "total zero", "positive"),
        node("If", "positive", then_branch=then, else_branch=otherwise),
    ]
    return Graph(nodes, {"x": x}, {"zero": np.array(0, np.float32)})


def loop() -> Graph:
    real, truth = TensorProto.FLOAT, TensorProto.BOOL
    body = subgraph(
        "body",
        [node("Identity", "go", "on"), node("Mul", "v x", "next"), node("Abs", "next", "kept")],
        {"i": TensorProto.INT64, "go": truth, "v": real},
        {"on": truth, "next": real, "kept": real},
    )
    constants = {"trips": np.array(3, np.int64), "yes": np.array(True)}
    return Graph([node("Loop", "trips yes x", "y z", body=body)], {"x": STEPS}, constants, "y z")


def classifier() -> Graph:
    nodes = [
        node("Conv", "x w b", "c", pads=[1, 1, 1, 1]),
        node("PRelu", "c slopes", "r"),
        node("BatchNormalization", "r b b b variance", "n"),
        node("ConvTranspose", "n up", "u", strides=[2, 2]),
        node("GlobalAveragePool", "u", "g"),
        node("Flatten", "g", "f"),
        node("Gemm", "f matrix", "m", transB=1),
        node("Add", "m offsets", "s"),
        node("LayerNormalization", "s offsets offsets"),
    ]
    constants = {"w": floats(32, 8, 3, 3), "b": floats(32), "slopes": floats(32, 1, 1)}
    constants |= {"variance": np.abs(floats(32)) + 1, "up": floats(32, 64, 2, 2)}
    constants |= {"matrix": floats(1100, 64), "offsets": floats(1100)}
    return Graph(nodes, {"x": IMAGE}, constants)


def pruned() -> Graph:
    weights = floats(16, 8, 3, 3)
    return single("Conv", IMAGE, np.where(weights > 1.5, weights, 0).astype(np.float32))


def any_size() -> Graph:
    nodes = [
        node("Conv", "x w", "c", strides=[2, 2]),
        node("Shape", "c", "shape"),
        node("Slice", "shape zero two", "outer"),
        node("Concat", "outer rest", "wanted", axis=0),
        node("Reshape", "c wanted"),
    ]
    constants = {"w": floats(4, 8, 1, 1), "zero": ints(0), "two": ints(2), "rest": ints(-1)}
    return Graph(nodes, {"x": IMAGE}, constants, dynamic=True)


def positions() -> Graph:
    """The converter stores the table as NC4HW4."""
    nodes = [
        node("Shape", "x", "size"),
        node("Resize", "table _ _ size", "fitted", mode="linear"),
        node("Add", "x fitted"),
    ]
    return Graph(nodes, {"x": floats(2, 6, 5, 7)}, {"table": floats(2, 6, 3, 4)}, dynamic=True)


GRAPHS = {
    "resized constant": positions(),
    "conv 1-D": single("Conv", floats(2, 3, 9), floats(4, 3, 2), floats(4), pads=[1, 2]),
    "conv 3-D": single("Conv", VOLUME, floats(3, 2, 2, 3, 1), **WINDOW),
    "pool 3-D": single("MaxPool", VOLUME, **WINDOW),
    "conv groups": single("Conv", IMAGE, floats(6, 4, 3, 3), group=2),
    "deconv": single("ConvTranspose", IMAGE, floats(8, 3, 3, 3), strides=[2, 2], pads=[1] * 4),
    "pool 1-D": single("MaxPool", floats(2, 3, 9), kernel_shape=[3], strides=[2], pads=[1, 1]),
    "mean pool": single(
        "AveragePool", IMAGE, kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2], ceil_mode=1
    ),
    "instance norm": single("InstanceNormalization", IMAGE, floats(8), floats(8, seed=1)),
    "gather": single("Gather", IMAGE, ints(-1, 2), axis=2),
    "gather by batch": single("GatherND", IMAGE[0], ints(*[5, 0, 2, 1] * 2)[:, None], batch_dims=1),
    "triangle": single("Trilu", STEPS, upper=0),
    "pad": single("Pad", IMAGE, ints(0, 0, 1, 2, 0, 0, 2, 1), mode="reflect"),
    "expand": single("Expand", floats(3, 1), ints(2, 1, 4)),
    "split": single("Split", IMAGE, ints(3, 5), axis=1, outputs="y z"),
    "log softmax": single("LogSoftmax", IMAGE, axis=1),
    "einsum": single("Einsum", STEPS, floats(5, 3, 4), equation="bij,bjk->bik"),
    "rnn": recurrent("RNN", 1, "y h"),
    "gru": recurrent("GRU", 3, "y h", linear_before_reset=1),
    "lstm": recurrent("LSTM", 4, "y h c"),
    "then": branches(np.abs(STEPS)),
    "else": branches(-np.abs(STEPS)),
    "loop": loop(),
    "classifier": classifier(),
    "any size": any_size(),
}
