# SPDX-License-Identifier: MIT
"""Writes TNN's two files, and holds small nets with what TNN defines their outputs to be."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import nchw_reference as ref
from harness import floats, ints
from nchw_reference import column, onnx_op, sigmoid, softmax

MAGIC = {1: 0xFABC0002, 2: 0xFABC0004}
TYPES = {"float32": 0, "float16": 1, "int8": 2, "int32": 3}

# The parts of a resource. An int has four bytes and a bool one.
Part = np.ndarray | str | int | bool


def packed(part: Part, version: int) -> bytes:
    if isinstance(part, str):
        return struct.pack("<I", len(part)) + part.encode()
    if isinstance(part, int):
        return struct.pack("?" if isinstance(part, bool) else "<I", part)
    dims = [part.ndim, *part.shape] if version == 2 and part.size else []
    head = [MAGIC[version], TYPES[part.dtype.name], part.nbytes, *dims]
    return struct.pack(f"<{len(head)}I", *head) + part.tobytes()


def tnnmodel(
    resources: Sequence[Sequence[Part]], constants: Mapping[str, np.ndarray], version: int = 2
) -> bytes:
    """A resource starts with its layer's type, which old files lack, and name."""
    parts = [MAGIC[version], len(resources)]
    for resource in resources:
        parts += [0, *resource]
    if constants:
        parts += [MAGIC[version], len(constants)]
        parts += [part for pair in constants.items() for part in pair]
    return b"".join(packed(part, version) for part in parts)


def tnnproto(
    inputs: Mapping[str, np.ndarray], layers: Sequence[str], outputs: str = "y", version: int = 2
) -> str:
    def declared(name: str, x: np.ndarray) -> str:
        numbers = x.shape if version == 1 else [x.ndim, *x.shape, TYPES[x.dtype.name]]
        return " ".join(map(str, [name, *numbers]))

    first = [f"1 0 1 {MAGIC[version]}", " : ".join(declared(*pair) for pair in inputs.items())]
    return "".join(f'"{record} ,"\n' for record in [*first, "", outputs, len(layers), *layers])


def save(folder: Path, text: str, weights: bytes | None = None) -> Path:
    path = folder / "net.tnnproto"
    path.write_bytes(text.encode())
    if weights is not None:
        path.with_suffix(".tnnmodel").write_bytes(weights)
    return path


@dataclass
class Case:
    """One layer, given as its type and parameters. Its `constants` are its last inputs."""

    layer: str
    inputs: Sequence[np.ndarray]
    expected: np.ndarray | Sequence[np.ndarray]
    resource: Sequence[Part] = field(default_factory=list)
    constants: Sequence[np.ndarray] = field(default_factory=list)
    others: Mapping[str, np.ndarray] = field(default_factory=dict)
    version: int = 2

    @property
    def kind(self) -> str:
        return self.layer.split()[0]

    @property
    def feeds(self) -> dict[str, np.ndarray]:
        return {f"x{i}": array for i, array in enumerate(self.inputs)}

    @property
    def stored(self) -> dict[str, np.ndarray]:
        return {f"c{i}": array for i, array in enumerate(self.constants)}

    @property
    def outputs(self) -> list[np.ndarray]:
        types = {"f": np.float32, "i": np.int32, "b": np.int8}
        arrays = self.expected if isinstance(self.expected, list) else [self.expected]
        return [np.asarray(y, types[y.dtype.kind]) for y in arrays]

    @property
    def text(self) -> str:
        inputs, outputs = [*self.feeds, *self.stored], [f"y{i}" for i in range(len(self.outputs))]
        words = [self.kind, "it", len(inputs), len(outputs), *inputs, *outputs]
        record = " ".join(map(str, [*words, *self.layer.split()[1:]]))
        return tnnproto(self.feeds, [record], " ".join(outputs), self.version)

    @property
    def weights(self) -> bytes:
        resources = [[self.kind, "it", *self.resource]] if self.resource else []
        return tnnmodel(resources, {**self.stored, **self.others}, self.version)


X = floats(2, 4, 7, 6)
OTHER = floats(2, 4, 7, 6, seed=1)
FOUR, BIAS = floats(4), floats(4, seed=1)
POSITIVE = abs(X) + 0.5
EMPTY = floats(0)


def indices(*numbers: int) -> np.ndarray:
    return np.array(numbers, np.int32)


def activations() -> list[Case]:
    small, signs = np.tanh(X) * 0.9, (np.sign(X - 0.5) + 2) / 4
    alike = "Abs Acos Asin Atan Ceil Cos Erf Exp Floor Neg Relu Sigmoid Sign Sin"
    alike += " Softplus Softsign Tan Tanh"
    error = onnx_op("Erf", X / np.float32(2**0.5))
    return [
        *[Case(op, [small], onnx_op(op, small)) for op in alike.split()],
        *[Case(op, [POSITIVE], onnx_op(op, POSITIVE)) for op in ("Log", "Reciprocal", "Sqrt")],
        Case("Cast 3", [X * 9], (X * 9).astype(int)),
        Case("Cast 0", [indices(1, -7)], np.float32([1, -7])),
        Case("Clip -0.5 1.0", [X], X.clip(-0.5, 1)),
        Case("Elu 0.5", [X], onnx_op("Elu", X, alpha=0.5)),
        Case("GELU", [X], X * (1 + error) / 2),
        Case("GLU 3", [X], X[..., :3] * sigmoid(X[..., 3:])),
        Case("HardSigmoid 0.4 0.5", [X], (0.4 * X + 0.5).clip(0, 1)),
        Case("HardSwish 0.4 0.5", [X], X * (0.4 * X + 0.5).clip(0, 1)),
        Case("HardSwish 0.4 0.5", [X, OTHER], X * (0.4 * OTHER + 0.5).clip(0, 1)),
        Case("LogSigmoid", [X], np.log(sigmoid(X))),
        Case("Not", [np.int8([0, 2])], np.array([True, False])),
        Case("PReLU 0 0", [X], np.where(X > 0, X, X * column(FOUR)), ["it", FOUR]),
        Case("PReLU 1 0", [X], np.where(X > 0, X, X * FOUR[0]), ["it", FOUR[:1]], version=1),
        Case("Power 2 3 -1", [X], (3 * X - 1) ** 2),
        Case("ReLU", [X], X.clip(0)),
        Case("ReLU6", [X * 5], (X * 5).clip(0, 6)),
        Case("Rsqrt", [POSITIVE], POSITIVE**-0.5),
        Case("Selu 1.5 2", [X], onnx_op("Selu", X, alpha=1.5, gamma=2.0)),
        Case("SignedMul 0.5 2 4", [X], signs * signs[:, :1]),
        Case("Swish", [X], X * sigmoid(X)),
    ]


def arithmetic() -> list[Case]:
    functions = {
        "Add": np.add,
        "Sub": np.subtract,
        "Mul": np.multiply,
        "Div": np.divide,
        "Maximum": np.maximum,
        "Minimum": np.minimum,
        "Greater": np.greater,
        "Less": np.less,
        "SquaredDifference": lambda a, b: (a - b) ** 2,
    }
    reductions = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare"
    square, truth = floats(2, 4, 3, 4), (X > 0).astype(np.int8)
    return [
        *[Case(f"{op} -1", [X, POSITIVE[0]], f(X, POSITIVE[0])) for op, f in functions.items()],
        *[Case(f"{op} 0", [X], f(column(FOUR), X), [column(FOUR)]) for op, f in functions.items()],
        Case("Add", [X, OTHER, X], 2 * X + OTHER),
        Case("Sub 1", [square], square - FOUR, [FOUR]),
        Case("Sub 1", [square], square - column(FOUR), [FOUR], version=1),
        *[
            Case("Sub 1", [X], X - part, [part], version=1)
            for part in (OTHER[0], OTHER[0, 0], OTHER[0, 0, 0], FOUR[:1])
        ],
        Case("Mul 1", [indices(3, 4)], indices(6, 8), [indices(2)]),
        Case("And", [truth, truth[0]], (truth & truth[0]) > 0),
        Case("Equal", [indices(3, 4), indices(3, 5)], np.array([True, False])),
        Case("Where", [X, OTHER, truth], np.where(truth, X, OTHER)),
        *[
            Case(
                f"Reduce{op} 0 1 -1",
                [POSITIVE],
                onnx_op(f"Reduce{op}", POSITIVE, ints(1, -1), keepdims=0),
            )
            for op in reductions.split()
        ],
        Case("Reduce_Sum 0 2", [X], X.sum(2)),
        Case("ReduceMax 1", [X], X.max(keepdims=True)),
        Case("ArgMaxOrMin 1 2 1 0", [X], X.argmax(2, keepdims=True)),
        Case("ArgMaxOrMin 0 1 0 0", [X], X.argmin(1)),
        Case("TopK -1 0 1 2", [X], [np.sort(X)[..., :2], np.argsort(X)[..., :2]]),
    ]


def norms() -> list[Case]:
    scaled, row = X * column(FOUR) + column(BIAS), floats(6)
    grouped = onnx_op(
        "InstanceNormalization", X.reshape(2, 2, -1), np.float32([1, 1]), np.float32([0, 0])
    )
    return [
        Case("BatchNormCxx", [X], scaled, [FOUR, BIAS]),
        Case("BatchNormCxx", [X], X * FOUR[0], [FOUR[:1], EMPTY], version=1),
        Case("BiasAdd", [X], X + column(BIAS), [BIAS]),
        Case("Scale 1 1 1", [X], scaled, ["it", 1, FOUR, BIAS]),
        Case(
            "GroupNorm 2 1e-05",
            [X],
            grouped.reshape(X.shape) * column(FOUR) + column(BIAS),
            constants=[FOUR, BIAS],
        ),
        Case(
            "InstBatchNormCxx 4 0.1",
            [X],
            onnx_op("InstanceNormalization", X, FOUR, BIAS, epsilon=0.1),
            [FOUR, BIAS],
        ),
        Case(
            "LayerNorm 1 0.1",
            [X],
            onnx_op("LayerNormalization", X, row, -row, epsilon=0.1),
            constants=[row, -row],
        ),
        Case("LRN 0.5 0.6 2 3", [X], onnx_op("LRN", X, size=3, alpha=0.5, beta=0.6, bias=2.0)),
        Case("Normalize 0 1.5 1 1 2", [X], X / np.linalg.norm(X, axis=1, keepdims=True).clip(1.5)),
        Case("Normalize 0 0 1 1 1", [X], X / abs(X).sum(1, keepdims=True)),
        Case("Normalize 0 0 1 1 2147483647", [POSITIVE], POSITIVE / POSITIVE.max(1, keepdims=True)),
        Case("LogSoftmax 2", [X], np.log(softmax(X, 2))),
        Case("Softmax", [X], softmax(X, 1)),
        Case("SoftmaxCaffe 3", [X], softmax(X, 3)),
    ]


def lstm(direction: int, with_states: bool) -> Case:
    count, x = 1 + direction // 2, floats(5, 2, 4)
    weights = [floats(count, 12, 4), floats(count, 12, 3), floats(count, 24)]
    states = [floats(count, 2, 3, seed=seed) for seed in range(2 * with_states)]
    name = ["forward", "reverse", "bidirectional"][direction]
    steps, *last = onnx_op(
        "LSTM", x, *weights, None, *states, outputs=3, hidden_size=3, direction=name
    )
    expected = [steps.swapaxes(1, 2).reshape(5, 2, -1), *last]
    return Case(f"LSTMONNX 0 3 {direction}", [x], expected, constants=[*weights, *states])


def quantised_lstm() -> Case:
    """Each of its matrices has a scale among the constants, which is not an input."""
    x, bias = floats(5, 2, 4), floats(1, 24)
    small = [(floats(1, 12, length) * 20).astype("i1") for length in (4, 3)]
    real = [matrix / np.float32(32) for matrix in small]
    steps, *last = onnx_op("LSTM", x, *real, bias, outputs=3, hidden_size=3)
    scales = {f"c{i}_dynamic_range_quant_scale": np.float32([1 / 32]) for i in range(2)}
    layer = "DynamicRangeQuantizedLSTMONNX 0 3 0"
    return Case(layer, [x], [steps[:, 0], *last], constants=[*small, bias], others=scales)


def matrices() -> list[Case]:
    whole, bias, right, left = floats(5, 168), floats(5), floats(6, 3), floats(3, 7)
    half, small, scale = whole.astype("f2"), (whole * 20).astype("i1"), np.float32([0.25])
    flat = X.reshape(2, -1)
    return [
        Case("InnerProduct 5 1 0 1", [X], flat @ whole.T + bias, ["it", whole, bias], version=1),
        Case("InnerProduct 5 0 0 1", [X], flat @ half.T.astype("f4"), ["it", half.ravel(), EMPTY]),
        Case(
            "DynamicRangeQuantizedInnerProduct 5 0 0 1",
            [X],
            flat @ small.T / 4,
            ["it", small, EMPTY, scale],
        ),
        Case("DynamicRangeQuantizedMatMul 1", [flat], flat @ small.T / 4, [small.T, scale]),
        Case("MatMul 1", [X], X @ right, [right]),
        Case("MatMul 0", [X], left @ X, [left]),
        Case("MatMul -1", [X, right], X @ right),
        Case("Einsum nchw;wk->nkc", [X, right], np.einsum("nchw,wk->nkc", X, right)),
        lstm(0, False),
        lstm(1, True),
        lstm(2, True),
        quantised_lstm(),
        Case(
            "DynamicRangeQuantizedGather 0 1 0",
            [indices(4, 1)],
            (small * bias[:, None])[[4, 1]],
            [1, small, 0, bias],
        ),
    ]


def indexing() -> list[Case]:
    picks, pairs, rows = indices(3, 0, 3), indices(1, 2, 0, 3).reshape(2, 2), floats(2, 7, 6)
    matrix, places, news = floats(3, 4), indices(2, 0, 1).reshape(3, 1), floats(3, 1)
    scattered = onnx_op("ScatterElements", matrix, places, news, axis=1)
    return [
        Case("Const 2 2 2", [], FOUR.reshape(2, 2), [FOUR]),
        Case("ConstantOfShape", [indices(2, 3)], np.full((2, 3), FOUR[0]), [FOUR[:1]]),
        Case("Gather 1 0 1", [X], X[:, picks], [0, 1, picks]),
        Case("Gather 1 0 1", [X], X[:, 3], [0, 1, picks[0, ...]]),
        Case("Gather 0 1 0", [picks], X[0, picks], [1, X[0], 0]),
        Case("Gather -1 0 0", [X, picks], X[..., picks]),
        Case("GatherND 0", [X, pairs], X[[1, 0], [2, 3]]),
        Case("NonZero", [pairs], np.array(pairs.nonzero())),
        Case("OneHot -1 4 -1 2", [picks], np.eye(4)[picks] * 3 - 1),
        Case(
            "OneHot 0 -1 0 1",
            [picks],
            np.eye(5)[picks].T * 2,
            constants=[indices(5), np.float32([0, 2])],
        ),
        Case("Range", [indices(1), indices(9), indices(3)], indices(1, 4, 7)),
        Case("Range", list(np.float32([[0], [0.3], [0.1]])), np.float32([0, 0.1, 0.2])),
        Case("Scatter 1", [matrix, news], scattered, [True, places, False]),
        Case(
            "ScatterElements 1 1",
            [matrix, places, news],
            onnx_op("ScatterElements", matrix, places, news, axis=1, reduction="add"),
        ),
        Case("ScatterND", [X, pairs, rows], onnx_op("ScatterND", X, pairs.astype(int), rows)),
        Case("Shape", [X], indices(*X.shape)),
        Case("Size", [X], indices(X.size)),
    ]


def movement() -> list[Case]:
    last = X.transpose(0, 2, 3, 1)
    blocks, deep = floats(1, 8, 3, 2), floats(1, 2, 4, 6)
    pads = [(0, 0), (0, 0), (1, 2), (3, 0)]
    return [
        Case("Concat -2", [X, OTHER], np.concatenate([X, OTHER], 2)),
        Case("Expand 3 2 1 4", [column(FOUR)[:, 0]], np.broadcast_to(FOUR[:, None], (2, 4, 4))),
        Case("Flatten 2", [X], X.reshape(8, -1)),
        Case(
            "Pad 0 0 1 2 3 0 0 5 0 1.5",
            [X],
            np.pad(X, [(0, 0), (0, 5), *pads[2:]], constant_values=1.5),
        ),
        Case("Pad 0 0 1 2 3 0 0 0 1", [X], np.pad(X, pads, "reflect")),
        Case("Pad 0 0 1 2 3 0 0 0 2", [X], np.pad(X, pads, "edge")),
        Case("PadV2 4 0 0 1 3 0 0 2 0 0 2", [X], np.pad(X, pads, constant_values=2)),
        Case("Permute 4 0 2 3 1", [X], last),
        Case("PixelShuffle 2", [blocks], onnx_op("DepthToSpace", blocks, blocksize=2, mode="CRD")),
        Case("Reorg 2 1 0 0", [blocks], onnx_op("DepthToSpace", blocks, blocksize=2)),
        Case("Reorg 2 0 0 0", [deep], onnx_op("SpaceToDepth", deep, blocksize=2)),
        Case("Reshape 0 3 3 0 -1 3 0", [X], X.reshape(2, -1, 3)),
        Case("Reshape 2 1 1 -1", [X], X.reshape(2, 4, -1)),
        Case("Reshape 0 4 4 0 8 -1 1 1", [X], last.reshape(2, -1, 1, 8).transpose(0, 3, 1, 2)),
        Case("Reshape 0 0 0 0", [X], X.reshape(2, 12, -1), constants=[indices(0, 12, -1)]),
        Case("ShuffleChannel 2", [X], X[:, [0, 2, 1, 3]]),
        Case("SplitV 2 2 3 4", [X], np.split(X, [3], 2)),
        Case("SplitV 1", [X], np.split(X, 2, 1)),
        Case("Squeeze 2 0 2", [X[:1, :, :1]], X[0, :, 0]),
        Case("Unsqueeze 2 0 -1", [X], X[None, ..., None]),
        Case("StridedSlice 4 0 1 -4 0 4 0 3 0 -1 4 1 1 1 2", [X], X[:, 1:3, -4:, :-1:2]),
        Case(
            "StridedSliceV2 2 1 -1 2 2147483647 -2147483648 2 2 3 2 2 -1", [X], X[:, :, 1::2, ::-1]
        ),
        Case("StridedSliceV2 1 0 1 0 1 1 1 1", [X], X[:, 1:3], constants=[indices(1), indices(3)]),
        Case("Tile 2 3", [X], np.tile(X, (2, 3))),
        Case("Tile 2 1 3", [FOUR], np.tile(FOUR, (2, 1, 3))),
    ]


def convolution(
    layer: str, x: np.ndarray, *shape: int, after=None, seen=None, **attributes
) -> Case:
    """The weights are float16. `seen` is the part of `x` that the windows cover."""
    op = "ConvTranspose" if layer.startswith("Deconv") else "Conv"
    weights, bias = floats(*shape).astype("f2"), floats(int(layer.split()[3]))
    y = onnx_op(op, x if seen is None else seen, weights.astype("f4"), bias, **attributes)
    return Case(layer, [x], after(y) if after else y, ["it", 1, weights.ravel(), bias])


def convolutions() -> list[Case]:
    small, scales = (floats(4, 4, 1, 1) * 20).astype("i1"), abs(FOUR)
    dequantised = onnx_op("Conv", X, small * column(scales)[..., None])
    two = [2, 2]
    return [
        convolution(
            "Convolution 2 2 6 3 2 2 1 1 0 1 -1 1 2",
            X,
            6,
            2,
            3,
            2,
            group=2,
            strides=[2, 1],
            pads=[1, 0, 1, 0],
            dilations=[1, 2],
        ),
        convolution(
            "Convolution 1 4 5 3 3 2 2 0 0 1 0 1 1 1",
            X,
            5,
            4,
            3,
            3,
            after=lambda y: y.clip(0),
            strides=two,
            auto_pad="SAME_UPPER",
        ),
        convolution(
            "Convolution 1 4 5 3 3 2 2 9 9 1 1 1 1 2",
            X,
            5,
            4,
            3,
            3,
            after=lambda y: y.clip(0, 6),
            strides=two,
        ),
        convolution(
            "Convolution 1 4 5 1 1 1 1 0 0 1 -1 1 1 256",
            X,
            5,
            4,
            1,
            1,
            after=lambda y: y * sigmoid(y),
        ),
        convolution(
            "Convolution 1 4 5 1 1 4 4 0 0 1 0", X, 5, 4, 1, 1, seen=X[:, :, 1:], strides=[4, 4]
        ),
        convolution(
            "Convolution 1 4 5 4 4 4 4 0 0 1 1", X, 5, 4, 4, 4, seen=X[:, :, 1:, 1:], strides=[4, 4]
        ),
        convolution(
            "Convolution1D 1 2 3 3 2 0 2 1 -1 1 0",
            floats(1, 2, 9),
            3,
            2,
            3,
            strides=[2],
            pads=[2, 0],
        ),
        convolution(
            "Convolution3D 1 2 3 1 2 3 1 1 2 0 1 1 1 -1",
            floats(1, 2, 3, 4, 5),
            3,
            2,
            1,
            2,
            3,
            strides=[1, 1, 2],
            pads=[0, 1, 1] * 2,
        ),
        convolution(
            "Deconvolution 2 2 6 4 4 2 2 1 1 1 -1 1 1",
            X,
            4,
            3,
            4,
            4,
            group=2,
            strides=two,
            pads=[1] * 4,
        ),
        convolution(
            "Deconvolution 1 4 2 3 3 2 2 0 0 1 0", X, 4, 2, 3, 3, strides=two, pads=[0, 0, 1, 1]
        ),
        convolution(
            "Deconvolution 1 4 2 3 1 2 2 0 0 1 1", X, 4, 2, 3, 1, strides=two, output_padding=[0, 1]
        ),
        convolution(
            "Deconvolution 1 4 2 3 3 2 2 0 0 1 2", X, 4, 2, 3, 3, strides=two, pads=[2] * 4
        ),
        convolution(
            "Deconvolution 1 4 2 3 3 2 2 0 0 1 3", X, 4, 2, 3, 3, strides=two, pads=[1, 1, 0, 0]
        ),
        Case(
            "DynamicRangeQuantizedConvolution 1 4 4 1 1 1 1 0 0 0 -1",
            [X],
            dequantised,
            ["it", 0, small, np.zeros(4, "i1"), scales],
        ),
    ]


WIDE = floats(1, 1, 26, 14)


def nearest(length: int, count: int) -> np.ndarray:
    """TNN finds the pixels in float32, which at some lengths is not exact."""
    return (np.arange(count, dtype=np.float32) * (np.float32(length) / count)).astype(int)


def resized(height: int, width: int, mode: str, grid: str) -> np.ndarray:
    attributes = {"mode": mode, "coordinate_transformation_mode": grid, "nearest_mode": "floor"}
    return onnx_op("Resize", X, None, None, ints(2, 4, height, width), **attributes)


def pools_and_sampling() -> list[Case]:
    def pool(kernel, stride, pad, summary):
        return ref.pool(X, *[ref.windows(n, kernel, stride, pad) for n in (7, 6)], summary)

    bins = [
        [range(i * n // m, -(-(i + 1) * n // m)) for i in range(m)] for n, m in ((7, 3), (6, 4))
    ]
    line, cube, grid = floats(1, 2, 9), floats(1, 2, 4, 4, 5), floats(2, 3, 5, 2)
    return [
        Case("Pooling 1 3 3 2 2 1 1 -1 -1 -1 1", [X], pool(3, 2, 1, ref.mean_inside)),
        Case("Pooling 0 2 2 2 2 1 1 -1 -1 -1 1", [X], pool(2, 2, 1, ref.maximum)),
        Case(
            "Pooling 0 2 3 2 1 0 1 -1 -1 -1 0 0 0 0",
            [X],
            onnx_op("MaxPool", X, kernel_shape=[2, 3], strides=[2, 1], pads=[0, 1, 0, 1]),
        ),
        Case(
            "Pooling 1 3 3 2 2 0 0 -1 -1 0 1",
            [X],
            onnx_op("AveragePool", X, kernel_shape=[3, 3], strides=[2, 2], auto_pad="SAME_UPPER"),
        ),
        Case("Pooling 1 0 0 1 1 0 0 -1 -1 -1 0", [X], X.mean((2, 3), keepdims=True)),
        Case("Pooling 0 0 2 1 2 0 0 -1 -1 -1 0", [X], X.reshape(2, 4, 1, 7, 3, 2).max((3, 5))),
        Case("Pooling 1 0 0 1 1 0 0 -1 -1 -1 0 1 3 4", [X], ref.pool(X, *bins, ref.mean_inside)),
        Case(
            "Pooling1D 0 3 2 1 -1 -1 -1 0",
            [line],
            onnx_op("MaxPool", line, kernel_shape=[3], strides=[2], pads=[1, 1]),
        ),
        Case(
            "Pooling3D 1 2 1 3 2 1 2 0 0 0 -1 -1 -1 -1 0",
            [cube],
            onnx_op("AveragePool", cube, kernel_shape=[2, 1, 3], strides=[2, 1, 2]),
        ),
        Case("Upsample 1 2 3 0", [X], X.repeat(2, 2).repeat(3, 3)),
        Case("Upsample 1 0 0 0 10 4", [X], resized(10, 4, "nearest", "asymmetric")),
        Case("Upsample 1 0 0 0 44 46", [WIDE], WIDE[:, :, nearest(26, 44)][..., nearest(14, 46)]),
        Case("Upsample 2 1.5 0.5 0", [X], resized(11, 3, "linear", "half_pixel")),
        Case("Upsample 2 0.6 2 -1", [X], resized(4, 12, "linear", "align_corners")),
        Case("Upsample 3 -1 -1 0 9 8", [X], resized(9, 8, "cubic", "half_pixel")),
        Case(
            "Upsample 2 0 0 1",
            [X],
            resized(14, 9, "linear", "align_corners"),
            constants=[EMPTY, np.float32([1, 1, 2, 1.5])],
        ),
        Case(
            "Upsample 2 0 0 0",
            [X],
            resized(5, 9, "linear", "half_pixel"),
            constants=[EMPTY, EMPTY, indices(2, 4, 5, 9)],
        ),
        Case("GridSample 2 0 0", [X, grid], onnx_op("GridSample", X, grid)),
    ]


def suppression() -> list[Case]:
    anchors, offsets = abs(floats(30, 4)) + 1, floats(30, 4)
    scores = softmax(2 * floats(30, 4, seed=1), 1)
    centres = anchors[:, :2] + offsets[:, :2] / 10 * anchors[:, 2:]
    halves = np.exp(offsets[:, 2:] / 5) * anchors[:, 2:] / 2
    boxes, best = np.hstack([centres - halves, centres + halves]), scores[:, 1:].max(1)
    limits = ints(4), np.float32([0.4]), np.float32([0.3])
    chosen = onnx_op("NonMaxSuppression", boxes[None], best[None, None], *limits)
    kept = chosen[:, 2]
    found = [
        boxes[kept],
        scores[kept, 1:].argmax(1).astype("f4"),
        best[kept],
        np.float32([len(kept)]),
    ]
    return [
        Case("NonMaxSuppression 0 4 0.4 0.3", [boxes[None], best[None, None]], chosen),
        Case(
            "DetectionPostProcess 4 1 100 0 0.3 0.4 3 10 10 5 5 1 30 4",
            [x.T[None, ..., None] for x in (offsets, scores)],
            [y.reshape(1, len(y), -1, 1) for y in found],
            ["it", anchors],
        ),
    ]


def detectors() -> list[Case]:
    shapes = [(8, 8), (12, 12), (4, 16)]
    priors = ref.prior_boxes((7, 6), (28, 30), shapes, [0.1, 0.1, 0.2, 0.2])[..., None]
    offsets, scores = floats(2, 126, 1, 4), softmax(2 * floats(2, 126, 3), 2)
    found = ref.detections(
        offsets, scores, priors, coding="CENTER_SIZE", least=0.6, iou=0.45, top=20, keep=15
    )
    regions = [np.float32([[0, 1, 8, 9], [2, 2, 11, 7]]), indices(1, 0)]
    attributes = {"output_height": 2, "output_width": 3, "sampling_ratio": 2, "spatial_scale": 0.5}
    aligned = onnx_op(
        "RoiAlign",
        X,
        regions[0],
        ints(1, 0),
        coordinate_transformation_mode="output_half_pixel",
        **attributes,
    )
    return [
        Case(
            "PriorBox 1 8 1 18 0 1 4 0.1 0.1 0.2 0.2 2 1 4 0 0 0 0 0.5",
            [X, floats(2, 3, 28, 30)],
            priors,
        ),
        Case(
            "DetectionOutput 3 1 0 0 2 15 0.6 0.45 20 1",
            [offsets.reshape(2, -1, 1, 1), scores.reshape(2, -1, 1, 1), priors],
            found,
        ),
        Case("RoiAlign 1 2 3 2 0.5", [X, *regions], aligned),
    ]


CASES = [
    *activations(),
    *arithmetic(),
    *norms(),
    *matrices(),
    *indexing(),
    *movement(),
    *convolutions(),
    *pools_and_sampling(),
    *suppression(),
    *detectors(),
]
